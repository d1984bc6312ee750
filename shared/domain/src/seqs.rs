//! Sets of a thread's comments.

use std::ops::RangeInclusive;

use rangemap::RangeInclusiveSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The `seq` of some comments. Neighbours are kept as one range, so that any number of messages in
/// a row take the room of one. Stored as `[3, [5, 9]]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seqs(RangeInclusiveSet<u64>);

impl Seqs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|range| range.clone().count()).sum()
    }

    pub fn contains(&self, seq: u64) -> bool {
        self.0.contains(&seq)
    }

    pub fn first(&self) -> Option<u64> {
        self.0.first().map(|range| *range.start())
    }

    pub fn last(&self) -> Option<u64> {
        self.0.last().map(|range| *range.end())
    }

    /// Ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.0.iter().cloned().flatten()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|range| other.0.overlaps(range))
    }

    pub fn insert(&mut self, seq: u64) {
        self.0.insert(seq..=seq);
    }

    pub fn remove(&mut self, seq: u64) {
        self.0.remove(seq..=seq);
    }

    pub fn insert_all(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Returns whether it had any of them.
    pub fn remove_all(&mut self, other: &Self) -> bool {
        let had_any = self.overlaps(other);
        if had_any {
            other.0.iter().for_each(|range| self.0.remove(range.clone()));
        }
        had_any
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.0 = &self.0 & &other.0;
    }
}

impl From<u64> for Seqs {
    fn from(seq: u64) -> Self {
        (seq..=seq).into()
    }
}

impl From<RangeInclusive<u64>> for Seqs {
    fn from(range: RangeInclusive<u64>) -> Self {
        Self((!range.is_empty()).then_some(range).into_iter().collect())
    }
}

impl FromIterator<u64> for Seqs {
    fn from_iter<I: IntoIterator<Item = u64>>(seqs: I) -> Self {
        Self(seqs.into_iter().map(|seq| seq..=seq).collect())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stretch {
    One(u64),
    Range(u64, u64),
}

impl Serialize for Seqs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|range| match (*range.start(), *range.end()) {
            (first, last) if first == last => Stretch::One(first),
            (first, last) => Stretch::Range(first, last),
        }))
    }
}

impl<'de> Deserialize<'de> for Seqs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let range = |stretch| match stretch {
            Stretch::One(seq) => Ok(seq..=seq),
            Stretch::Range(first, last) if first <= last => Ok(first..=last),
            Stretch::Range(..) => Err(de::Error::custom("a range ends before it starts")),
        };
        Vec::deserialize(deserializer)?.into_iter().map(range).collect::<Result<_, _>>().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_are_stored_as_a_range_and_a_plain_list_is_read() {
        let seqs: Seqs = serde_json::from_str("[3,5,6,7]").unwrap();
        assert_eq!(serde_json::to_string(&seqs).unwrap(), "[3,[5,7]]");
        assert_eq!(serde_json::from_str::<Seqs>("[3,[5,7]]").unwrap(), seqs);
        assert!(serde_json::from_str::<Seqs>("[[7,5]]").is_err());
    }
}
