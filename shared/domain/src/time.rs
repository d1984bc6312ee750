//! Instants, to the millisecond.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

/// An instant, written as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The start of the year 9000. Sums stop here, so that every instant can be written.
    const LAST: u64 = 221_845_392_000_000;

    /// From milliseconds since the Unix epoch.
    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(Self::LAST))
    }

    pub fn millis(self) -> u64 {
        self.0
    }

    /// The time since `earlier`, or zero if another machine's clock put that in the future.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn start_of_hour(self) -> Self {
        Self(self.0 - self.0 % 3_600_000)
    }

    /// For a sentence: `2027-01-01 00:34 UTC`.
    pub fn in_words(self) -> String {
        format!("{} UTC", self.to_string()[.."2000-01-01T00:00".len()].replace('T', " "))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        let millis = u64::try_from(span.as_millis()).unwrap_or(u64::MAX);
        Self::from_millis(self.0.saturating_add(millis))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instant =
            jiff::Timestamp::from_millisecond(self.0.cast_signed()).map_err(|_| fmt::Error)?;
        write!(f, "{instant:.3}")
    }
}

impl FromStr for Timestamp {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let instant: jiff::Timestamp = text.parse()?;
        Ok(Self::from_millis(instant.as_millisecond().max(0).cast_unsigned()))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_written_as_rfc_3339_and_read_back() {
        let instant = Timestamp::from_millis(1_798_177_534_020);
        assert_eq!(instant.in_words(), "2026-12-25 05:45 UTC");
        assert_eq!(instant.to_string(), "2026-12-25T05:45:34.020Z");
        assert_eq!(instant.to_string().parse::<Timestamp>().unwrap(), instant);
    }

    #[test]
    fn a_huge_sum_can_still_be_written() {
        assert_eq!(
            (Timestamp::from_millis(1) + Duration::MAX).to_string(),
            "9000-01-01T00:00:00.000Z"
        );
    }
}
