//! Values that check themselves as they are read. A refusal that starts with "must be" gets its key
//! put in front.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_spanned::Spanned;
use squadpost_domain::{AllowList, GateOnError, limits};
use squadpost_local::runtime::{Access, Runtime};
use squadpost_wire::Subagents;

const A_TABLE: &str = "a table of keys and values";

/// A struct that is given as a table. Serde alone would also fill its fields from a list.
#[derive(Default)]
pub(crate) struct Table<T>(pub(crate) T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Table<PhantomData<T>> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(A_TABLE)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Table<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Table)
    }
}

/// A table whose keys are the author's: in the file's order, and with any that JSON repeats.
pub(crate) struct Entries<K, V>(pub(crate) Vec<(K, V)>);

pub(crate) type Named<V> = Entries<Spanned<String>, V>;

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(A_TABLE)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// Without the spaces around it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Text<const MOST_CHARS: usize>(pub(crate) String);

pub(crate) type Description = Text<{ limits::DESCRIPTION_CHARS }>;

impl<const MOST_CHARS: usize> TryFrom<String> for Text<MOST_CHARS> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().chars().count() > MOST_CHARS {
            return Err(format!("must be at most {MOST_CHARS} characters long"));
        }
        Ok(Self(text.trim().to_owned()))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Entries<Pattern, bool>")]
pub(crate) struct Patterns(pub(crate) Subagents);

impl TryFrom<Entries<Pattern, bool>> for Patterns {
    type Error = String;

    fn try_from(Entries(given): Entries<Pattern, bool>) -> Result<Self, String> {
        let mut entries: Vec<(String, bool)> = Vec::new();
        for (Pattern(pattern), allowed) in given {
            // As in the API, a repeated pattern keeps its last place.
            entries.retain(|(earlier, _)| *earlier != pattern);
            entries.push((pattern, allowed));
            if entries.len() > limits::PATTERNS {
                break;
            }
        }
        Ok(Self((&AllowList::new(entries).map_err(|cause| cause.to_string())?).into()))
    }
}

/// Checked alone, so that a bad one is refused at its own line.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern = text.trim().to_owned();
        AllowList::new(vec![(pattern.clone(), true)]).map_err(|cause| cause.to_string())?;
        Ok(Self(pattern))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Gate(pub(crate) GateOnError);

impl TryFrom<String> for Gate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "open" => Ok(Self(GateOnError::Open)),
            "closed" => Ok(Self(GateOnError::Closed)),
            _ => Err("must be \"open\" or \"closed\""),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RuntimeName(pub(crate) Runtime);

impl TryFrom<String> for RuntimeName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let runtime = Runtime::named(&text.trim().to_ascii_lowercase());
        runtime.map(Self).ok_or("must be claude, codex, gemini or opencode")
    }
}

/// One, or a list.
#[derive(Deserialize)]
#[serde(try_from = "LineOrWords")]
pub(crate) struct Fallbacks(pub(crate) Vec<crate::Fallback>);

impl TryFrom<LineOrWords> for Fallbacks {
    type Error = &'static str;

    fn try_from(given: LineOrWords) -> Result<Self, Self::Error> {
        let all = match given {
            LineOrWords::Line(one) => vec![one],
            LineOrWords::Words(all) => all,
        };
        all.iter().map(|one| one.parse()).collect::<Result<_, _>>().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct AccessName(pub(crate) Access);

impl TryFrom<String> for AccessName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// A program and its arguments.
#[derive(Deserialize)]
#[serde(try_from = "LineOrWords")]
pub(crate) struct Command(pub(crate) Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "must be text in quotes, or a list of such in square brackets")]
pub(crate) enum LineOrWords {
    /// Split as a shell would split it.
    Line(String),
    Words(Vec<String>),
}

impl TryFrom<LineOrWords> for Command {
    type Error = &'static str;

    fn try_from(given: LineOrWords) -> Result<Self, Self::Error> {
        let words = match given {
            LineOrWords::Line(line) => {
                shlex::split(line.trim()).ok_or("must be text whose quotes are closed")?
            }
            LineOrWords::Words(words) => words,
        };
        if words.is_empty() { Err("must be at least one word") } else { Ok(Self(words)) }
    }
}

/// A command for a shell. In a list, each word is taken literally.
#[derive(Deserialize)]
#[serde(try_from = "LineOrWords")]
pub(crate) struct ShellLine(pub(crate) String);

impl TryFrom<LineOrWords> for ShellLine {
    type Error = shlex::QuoteError;

    fn try_from(given: LineOrWords) -> Result<Self, Self::Error> {
        match given {
            LineOrWords::Line(line) => Ok(Self(line)),
            LineOrWords::Words(words) => {
                shlex::try_join(words.iter().map(String::as_str)).map(Self)
            }
        }
    }
}

/// The name of an environment variable.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct VariableName(pub String);

impl TryFrom<String> for VariableName {
    type Error = &'static str;

    /// The refusal does not quote the text, which may be a secret given in its name's place.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim();
        if name.is_empty() || !name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_') {
            return Err("a variable's name has only A-Z, a-z, 0-9 and `_`");
        } else if name.starts_with("SQUADPOST_") {
            return Err("the runner itself sets the variables that start with `SQUADPOST_`");
        }
        Ok(Self(name.to_owned()))
    }
}

#[derive(Deserialize)]
#[serde(from = "Entries<VariableName, VariableValue>")]
pub(crate) struct Variables(pub(crate) BTreeMap<String, String>);

impl From<Entries<VariableName, VariableValue>> for Variables {
    fn from(Entries(given): Entries<VariableName, VariableValue>) -> Self {
        Self(given.into_iter().map(|(name, value)| (name.0, value.0)).collect())
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct VariableValue(String);

impl TryFrom<String> for VariableValue {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('\0') { Err("must be text with no zero byte") } else { Ok(Self(text)) }
    }
}
