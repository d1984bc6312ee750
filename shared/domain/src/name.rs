//! Names, how they compare, and refs.

use std::borrow::Borrow;
use std::fmt;

use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use uuid::Uuid;

use crate::{PartyId, limits};

/// The name of an actor or a squad, as its owner spelt it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Name(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name cannot be empty; give 1 to {} characters", limits::NAME_CHARS)]
    Empty,
    #[error("a name has at most {} characters; shorten it", limits::NAME_CHARS)]
    TooLong,
    #[error("a name cannot hold a control character (U+{:04X}); remove it", u32::from(*.0))]
    Control(char),
    #[error("a name cannot start with an at sign, which refs and mentions add; leave it out")]
    AtSign,
    #[error("a name cannot be a UUID, which would be taken for an id; choose another")]
    Uuid,
    #[error("the name `all` is reserved; choose another")]
    Reserved,
}

impl Name {
    pub fn new(text: &str) -> Result<Self, NameError> {
        let text = text.trim();
        if text.chars().count() > limits::NAME_CHARS {
            return Err(NameError::TooLong);
        }
        if let Some(control) = text.chars().find(|&c| steers_text(c)) {
            return Err(NameError::Control(control));
        }
        match NameKey::of(text).as_str() {
            "" => Err(NameError::Empty),
            "all" => Err(NameError::Reserved),
            key if key.len() > NameKey::MAX_BYTES => Err(NameError::TooLong),
            key if key.starts_with('@') => Err(NameError::AtSign),
            key if key.parse::<Uuid>().is_ok() => Err(NameError::Uuid),
            _ => Ok(Self(text.to_owned())),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn key(&self) -> NameKey {
        NameKey::of(&self.0)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Control codes, and the separators and direction overrides that would let a name rearrange
/// the text around it.
pub(crate) fn steers_text(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The form in which names compare: Unicode's compatibility caseless match, trimmed.
///
/// Two names have one key exactly when they agree after NFKC and case folding. The key is left
/// decomposed because it can then be built up piece by piece as a body is scanned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NameKey(String);

impl NameKey {
    /// A key is a sort key in the table. Only names made of ligatures come near this.
    pub const MAX_BYTES: usize = 900;

    pub fn of(text: &str) -> Self {
        let mut key = String::with_capacity(text.len());
        fold_into(&mut key, text);
        Self::from_folded(&key)
    }

    pub(crate) fn from_folded(folded: &str) -> Self {
        Self(folded.trim().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for NameKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

pub(crate) fn fold_into(key: &mut String, text: &str) {
    if text.is_ascii() {
        key.extend(text.chars().map(|c| c.to_ascii_lowercase()));
    } else {
        key.extend(text.nfd().default_case_fold().nfkd().default_case_fold().nfkd());
    }
}

/// How a request points at an actor or a squad.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ref {
    Id(PartyId),
    Name(NameKey),
}

impl Ref {
    /// An id or a name, with or without a leading at sign. `None` if no name could match.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.len() > 2 * NameKey::MAX_BYTES {
            return None;
        }
        let key = NameKey::of(text);
        let key = key.0.strip_prefix('@').map_or_else(|| key.clone(), NameKey::from_folded);
        match key.0.parse() {
            Ok(id) => Some(Self::Id(id)),
            Err(_) => (1..=NameKey::MAX_BYTES).contains(&key.0.len()).then_some(Self::Name(key)),
        }
    }
}

/// Up to three names that `typed` may have been meant for, the likeliest first.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a Name>) -> Vec<Name> {
    let typed = NameKey::of(&typed.chars().take(limits::NAME_CHARS).collect::<String>());
    let mut scored: Vec<_> = names
        .into_iter()
        .map(|name| (likeness(typed.as_str(), name.key().as_str()), name))
        .filter(|(likeness, _)| *likeness >= NEAR)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, name)| name.clone()).collect()
}

const NEAR: f64 = 0.75;

/// Jaro's measure misses two letters that change places in a name of three.
fn likeness(typed: &str, name: &str) -> f64 {
    let is_one_slip = name.chars().count() > 2 && strsim::osa_distance(typed, name) == 1;
    strsim::jaro_winkler(typed, name).max(if is_one_slip { NEAR } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slip_in_a_short_name_is_near_it() {
        let names = ["dev", "ops"].map(|name| Name::new(name).unwrap());
        assert_eq!(nearest("dve", &names), names[..1]);
        assert_eq!(nearest("qa", &names), []);
    }

    #[test]
    fn names_compare_after_normalising_folding_and_trimming() {
        for (a, b) in [
            ("Lead", " lead "),
            ("Ｂｏ", "bo"),
            ("Zoe\u{308}", "ZOË"),
            ("Straße", "STRASSE"),
            ("ΟΔΟΣ", "οδος"),
        ] {
            assert_eq!(NameKey::of(a), NameKey::of(b), "{a} and {b}");
        }
        assert_ne!(NameKey::of("zoe"), NameKey::of("zoë"));
    }

    #[test]
    fn bad_names_are_refused_with_their_cause() {
        let cases = [
            (" ", NameError::Empty),
            (&"x".repeat(65), NameError::TooLong),
            (&"\u{fdfa}".repeat(64), NameError::TooLong),
            ("a\nb", NameError::Control('\n')),
            ("a\u{202e}b", NameError::Control('\u{202e}')),
            ("＠bo", NameError::AtSign),
            ("ＡＬＬ", NameError::Reserved),
            ("67E55044-10B1-426F-9247-BB680E5FE0C8", NameError::Uuid),
        ];
        for (text, error) in cases {
            assert_eq!(Name::new(text), Err(error), "{text:?}");
        }
    }

    #[test]
    fn the_longest_names_fit_in_any_script() {
        for letter in ["x", "张", "뷁", "🎉"] {
            assert!(Name::new(&letter.repeat(64)).is_ok(), "{letter}");
        }
    }

    #[test]
    fn a_ref_is_an_id_or_a_name_with_or_without_an_at_sign() {
        assert_eq!(Ref::parse("@Lead"), Some(Ref::Name(NameKey::of("lead"))));
        assert_eq!(Ref::parse(&format!("@{}", Uuid::max())), Some(Ref::Id(PartyId(Uuid::max()))));
        assert_eq!(Ref::parse("@"), None);
    }

    #[test]
    fn a_typo_finds_its_name() {
        let names = ["worker", "lead", "web-dev"].map(|name| Name::new(name).unwrap());
        assert_eq!(nearest("wroker", &names), [names[0].clone()]);
        assert_eq!(nearest("xyz", &names), []);
    }
}
