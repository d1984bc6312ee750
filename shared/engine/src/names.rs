//! From a ref to its party, or to an error that says which names would work.

use squadpost_domain::{Actor, ActorId, Name, NameKey, Party, PartyKind, Ref, Squad, limits, text};
use squadpost_store::records::NameEntry;
use squadpost_store::{Address, Record, Unit, boxed};

use crate::{Error, Refusal, Result};

/// How many names are compared with a mistyped one.
const COMPARED: usize = 500;

/// Where a ref stands in a request, which decides the error if it matches nothing.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Path,
    Field(&'static str),
}

/// The first read of resolving `text`.
pub fn prefetch_keys(text: &str) -> Option<Address> {
    Some(match Ref::parse(text)? {
        Ref::Id(id) => Party::at(id),
        Ref::Name(key) => NameEntry::at(key),
    })
}

#[boxed]
pub async fn resolve(unit: &Unit, text: &str) -> Result<Option<Party>> {
    let id = match Ref::parse(text) {
        Some(Ref::Id(id)) => Some(id),
        Some(Ref::Name(key)) => unit.get::<NameEntry>(key).await?.map(|entry| entry.party),
        None => None,
    };
    match id {
        Some(id) => Ok(unit.get(id).await?),
        None => Ok(None),
    }
}

/// Reads all that resolving `texts` needs in two round trips.
#[boxed]
pub async fn preload(unit: &Unit, texts: &[String]) -> Result<()> {
    let (mut ids, mut keys) = (Vec::new(), Vec::new());
    for parsed in texts.iter().filter_map(|text| Ref::parse(text)) {
        match parsed {
            Ref::Id(id) => ids.push(id),
            Ref::Name(key) => keys.push(key),
        }
    }
    ids.extend(unit.get_all::<NameEntry>(keys).await?.iter().map(|entry| entry.party));
    Ok(unit.load_parties(ids).await?)
}

/// A party of one of `kinds`.
#[boxed]
pub async fn party(unit: &Unit, text: &str, kinds: &[PartyKind], place: Place) -> Result<Party> {
    let wanted = kinds.iter().map(|kind| kind.as_str()).collect::<Vec<_>>().join(" or ");
    let detail = match resolve(unit, text).await? {
        Some(party) if kinds.contains(&party.kind()) => return Ok(party),
        Some(party) => format!(
            "{} is of the kind {}; name one of the kind {wanted}.",
            quoted(text),
            party.kind().as_str()
        ),
        None => {
            let advice = did_you_mean(&nearest(unit, text, kinds).await?);
            format!("No {wanted} in this workspace goes by {}. {advice}", quoted(text))
        }
    };
    Err(match place {
        Place::Path => Error::not_found(detail),
        Place::Field(field) => {
            Refusal::Invalid.error("unknown_ref", format!("`{field}`: {detail}"))
        }
    })
}

pub const ANY_KIND: &[PartyKind] = &[PartyKind::Agent, PartyKind::Human, PartyKind::Squad];
pub const ACTOR_KINDS: &[PartyKind] = &[PartyKind::Agent, PartyKind::Human];

/// `kinds` is [`ACTOR_KINDS`] or one of them.
#[boxed]
pub async fn actor(unit: &Unit, text: &str, kinds: &[PartyKind], place: Place) -> Result<Actor> {
    match party(unit, text, kinds, place).await? {
        Party::Actor(actor) => Ok(actor),
        Party::Squad(_) => unreachable!("only actors were asked for"),
    }
}

#[boxed]
pub async fn squad(unit: &Unit, text: &str, place: Place) -> Result<Squad> {
    match party(unit, text, &[PartyKind::Squad], place).await? {
        Party::Squad(squad) => Ok(squad),
        Party::Actor(_) => unreachable!("only squads were asked for"),
    }
}

#[boxed]
pub async fn nearest(unit: &Unit, typed: &str, kinds: &[PartyKind]) -> Result<Vec<Name>> {
    Ok(nearest_to_each(unit, &[typed.to_owned()], kinds).await?.pop().unwrap_or_default())
}

/// In a large workspace, only names that start alike are sure to be compared.
pub(crate) async fn nearest_to_each(
    unit: &Unit,
    words: &[String],
    kinds: &[PartyKind],
) -> Result<Vec<Vec<Name>>> {
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let first = unit.list_up_to(NameEntry::all(), COMPARED).await?;
    let mut found = Vec::new();
    for word in words {
        let word = text::head(word, NameKey::MAX_BYTES).trim().trim_start_matches('@');
        let start: String = NameKey::of(word).as_str().chars().take(2).collect();
        let mut alike = Vec::new();
        if first.len() == COMPARED {
            alike = unit.list_up_to(NameEntry::starting_with(&start), COMPARED).await?;
            alike.retain(|entry| first.iter().all(|known| known.party != entry.party));
        }
        let names = first.iter().chain(&alike).filter(|entry| kinds.contains(&entry.kind));
        found.push(squadpost_domain::nearest(word, names.map(|entry| &entry.name)));
    }
    Ok(found)
}

pub fn did_you_mean(nearest: &[Name]) -> String {
    if nearest.is_empty() {
        return "No name is close to it; check the spelling.".to_owned();
    }
    format!("Did you mean {}?", nearest.iter().map(Name::as_str).collect::<Vec<_>>().join(" or "))
}

/// The first names of `total`, as a `detail` lists them.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a Name>, total: usize) -> String {
    let shown: Vec<_> = names.into_iter().take(limits::NAMES_IN_DETAIL).map(Name::as_str).collect();
    match (shown.join(", "), total.saturating_sub(shown.len())) {
        (names, 0) if names.is_empty() => "nobody".to_owned(),
        (names, 0) => names,
        (names, more) => format!("{names} and {more} more"),
    }
}

/// A caller's own text, made fit to stand in a `detail`.
pub fn quoted(text: &str) -> String {
    format!("{:?}", text::head(text, 256))
}

/// The actor that a request's `field` names, or the roster of that squad.
#[boxed]
pub async fn actors_of(
    unit: &Unit,
    field: &'static str,
    text: Option<&str>,
) -> Result<Option<Vec<ActorId>>> {
    let Some(text) = text else { return Ok(None) };
    Ok(Some(match party(unit, text, ANY_KIND, Place::Field(field)).await? {
        Party::Actor(actor) => vec![actor.id],
        Party::Squad(squad) => squad.roster().collect(),
    }))
}
