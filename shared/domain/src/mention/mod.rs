//! Mentions: finding them in a body, and writing them as links.
//!
//! Finding takes two steps, with the table in between: [`Scan::lookups`] says which names a body
//! might hold, and [`Scan::find`] takes those of them that exist.

mod bare;
mod elements;
mod markdown;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::markdown::Markdown;
use self::markdown::Span;
use crate::{Directory, Name, NameKey, PartyId, PartyKind, Warning};

/// Past either of these, reading every name is cheaper than looking up each possible one.
const MOST_AT_SIGNS: usize = 200;
const MOST_LOOKUPS: usize = 1_000;
/// Warnings of one kind that a comment keeps.
const MOST_WARNINGS: usize = 10;

/// The link that mentions a party. No name can break out of it.
pub fn link(id: PartyId, kind: PartyKind, name: &Name) -> String {
    let kind = match kind {
        PartyKind::Human => "member",
        other => other.as_str(),
    };
    format!("[@{}](mention://{kind}/{id})", markdown::escape(name.as_str()))
}

/// Why an `@name` is no mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mute {
    Code,
    Quotation,
    Html,
    /// In a URL, or in a link or an image that leads elsewhere.
    Link,
    /// In text that Markdown does not show, such as a link's definition.
    Markup,
    Escaped,
    /// Part of a longer word, such as an address or a path.
    Joined,
}

#[derive(Debug)]
pub struct Scan<'a> {
    body: &'a str,
    spans: Vec<Span>,
}

/// The mentions in a body.
#[derive(Debug)]
pub struct Found<'a> {
    body: &'a str,
    mentions: Vec<Mention>,
    /// The `@words` that name nobody.
    pub unknown: Vec<String>,
    /// For each party, the first `@name` that is no mention.
    muted: BTreeMap<PartyId, (Range<usize>, Mute)>,
}

#[derive(Debug)]
struct Mention {
    range: Range<usize>,
    id: PartyId,
    /// What a link showed. A bare name has none.
    label: Option<String>,
}

impl<'a> Scan<'a> {
    pub fn new(body: &'a str) -> Self {
        let may_mention = body.contains(bare::is_at_sign) || body.contains("://");
        Self { body, spans: if may_mention { markdown::spans(body) } else { Vec::new() } }
    }

    /// Every key that a bare name in the body could have, or `None` if they are too many.
    pub fn lookups(&self) -> Option<BTreeSet<NameKey>> {
        let mut keys = BTreeSet::new();
        let mut at_signs = 0;
        for span in &self.spans {
            let Span::Text { range, .. } = span else { continue };
            for site in bare::sites(self.body, range.clone()) {
                at_signs += 1;
                if at_signs > MOST_AT_SIGNS || keys.len() > MOST_LOOKUPS {
                    return None;
                }
                keys.extend(site.readings(|_| true).map(|(key, _)| key));
            }
        }
        Some(keys)
    }

    /// The mentions that are links, which need no names to be looked up.
    pub fn links(&self) -> Found<'a> {
        self.find(&BTreeMap::new())
    }

    pub fn find(&self, names: &BTreeMap<NameKey, PartyId>) -> Found<'a> {
        let mut found = Found {
            body: self.body,
            mentions: Vec::new(),
            unknown: Vec::new(),
            muted: BTreeMap::new(),
        };
        for span in &self.spans {
            match span {
                Span::Link { range, id: Some(id), label } => {
                    found.mentions.push(Mention {
                        range: range.clone(),
                        id: *id,
                        label: Some(label.clone()),
                    });
                }
                Span::Link { id: None, label, .. } => {
                    found.note_unknown(label.trim_start_matches(bare::is_at_sign))
                }
                Span::Text { range, mute } => found.read_text(range.clone(), *mute, names),
            }
        }
        found
    }
}

impl Found<'_> {
    fn read_text(
        &mut self,
        span: Range<usize>,
        mute: Option<Mute>,
        names: &BTreeMap<NameKey, PartyId>,
    ) {
        let starts_a_name = |start: &str| {
            let from = (std::ops::Bound::Included(start), std::ops::Bound::Unbounded);
            names
                .range::<str, _>(from)
                .next()
                .is_some_and(|(key, _)| key.as_str().starts_with(start))
        };
        for site in bare::sites(self.body, span.clone()) {
            let since = self.mentions.last().map_or(0, |mention| mention.range.end);
            if site.at < since {
                continue;
            }
            let mute = mute.or_else(|| site.mute(since));
            let readings = site.readings(starts_a_name);
            let named: Vec<_> =
                readings.filter_map(|(key, end)| Some((*names.get(&key)?, end))).collect();
            let whole = named.iter().rfind(|&&(_, end)| !bare::is_scope(&self.body[end..]));
            match (mute, whole, named.last()) {
                (None, Some(&(id, end)), _) => {
                    self.mentions.push(Mention { range: site.at..end, id, label: None })
                }
                (_, _, Some(&(id, end))) => {
                    self.muted.entry(id).or_insert((site.at..end, mute.unwrap_or(Mute::Joined)));
                }
                (None, _, None) => self.note_unknown(site.word()),
                (Some(_), _, None) => {}
            }
        }
    }

    fn note_unknown(&mut self, word: &str) {
        let word: String =
            word.chars().filter(|c| !c.is_control()).take(crate::limits::NAME_CHARS).collect();
        if !word.is_empty() && self.unknown.len() < MOST_WARNINGS && !self.unknown.contains(&word) {
            self.unknown.push(word);
        }
    }

    /// Who is mentioned, each once, in the order of the body.
    pub fn parties(&self) -> Vec<PartyId> {
        let mut seen = BTreeSet::new();
        self.mentions.iter().map(|mention| mention.id).filter(|&id| seen.insert(id)).collect()
    }

    /// Where in the body each mention stands.
    pub fn ranges(&self) -> impl Iterator<Item = (Range<usize>, PartyId)> {
        self.mentions.iter().map(|mention| (mention.range.clone(), mention.id))
    }

    /// The body with each mention as its party's link of today, and nothing else changed.
    pub fn rewrite(&self, directory: &Directory) -> String {
        self.rewrite_as(directory, |party| link(party.id(), party.kind(), party.name()))
    }

    /// The same with each as a plain `@name`, which is all that a model needs to read.
    pub fn with_names(&self, directory: &Directory) -> String {
        self.rewrite_as(directory, |party| format!("@{}", party.name()))
    }

    /// The same for a client, which has no directory: each link becomes what it shows.
    pub fn with_labels(&self) -> String {
        self.replace(|mention| mention.label.clone())
    }

    fn rewrite_as(&self, directory: &Directory, spell: impl Fn(&crate::Party) -> String) -> String {
        self.replace(|mention| directory.party(mention.id).map(&spell))
    }

    fn replace(&self, spell: impl Fn(&Mention) -> Option<String>) -> String {
        let mut body = String::with_capacity(self.body.len());
        let mut copied = 0;
        for mention in &self.mentions {
            let Some(spelt) = spell(mention) else { continue };
            body.push_str(&self.body[copied..mention.range.start]);
            body.push_str(&spelt);
            copied = mention.range.end;
        }
        body + &self.body[copied..]
    }

    /// A warning for each party that is named, and yet not mentioned.
    pub fn muted(&self) -> Vec<Warning> {
        let mentioned = BTreeSet::from_iter(self.parties());
        let mut muted: Vec<_> =
            self.muted.iter().filter(|(id, _)| !mentioned.contains(id)).collect();
        muted.sort_by_key(|(_, (range, _))| range.start);
        let warnings = muted.into_iter().map(|(&party, (range, mute))| Warning::Muted {
            party,
            written: self.body[range.clone()].to_owned(),
            mute: *mute,
        });
        warnings.take(MOST_WARNINGS).collect()
    }

    /// A warning for each party whose link showed another name than its own.
    pub fn mismatches(&self, directory: &Directory) -> Vec<Warning> {
        let mut seen = BTreeSet::new();
        let mismatch = |mention: &Mention| {
            let (label, party) = (mention.label.as_ref()?, directory.party(mention.id)?);
            (label.strip_prefix('@') != Some(party.name().as_str()) && seen.insert(mention.id))
                .then(|| Warning::LabelMismatch {
                    party: mention.id,
                    label: label.chars().take(80).collect(),
                })
        };
        self.mentions.iter().filter_map(mismatch).take(MOST_WARNINGS).collect()
    }
}
