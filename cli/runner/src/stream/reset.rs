//! When a provider's limit ends.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::{ToSpan, ZonedDateTime};
use squadpost_domain::Timestamp;

/// No plan's limit lasts longer, so a later time is a misreading.
const LONGEST: Duration = Duration::from_hours(32 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    At(Timestamp),
    After(Duration),
    /// During this minute of today, on the machine's own clock.
    Today(Time),
    /// During this minute, on the machine's own clock.
    On(DateTime),
}

impl Reset {
    /// Finds the time in an error, which is in lower case.
    pub(super) fn in_prose(prose: &str) -> Option<Self> {
        if let Some((_, time)) = prose.split_once("try again at ") {
            return Self::on_the_clock(time);
        }
        let time = prose.split_once("regain access on ")?.1.split_once(" utc")?.0;
        Some(Self::At(format!("{}:00Z", time.replace(" at ", "T")).parse().ok()?))
    }

    /// Reads `3:45 pm` or `dec 28th, 2026 3:45 pm`, up to the end of the sentence.
    fn on_the_clock(prose: &str) -> Option<Self> {
        let time = prose.split('.').next()?.trim();
        let Some((day, rest)) = time.split_once(',') else {
            return Time::strptime("%I:%M %p", time).ok().map(Self::Today);
        };
        let time = format!("{}{rest}", day.trim_end_matches(char::is_alphabetic));
        DateTime::strptime("%b %d %Y %I:%M %p", time).ok().map(Self::On)
    }

    /// `None` for a time that has passed, which would have the next run start at once.
    pub fn instant(self, now: &ZonedDateTime) -> Option<Timestamp> {
        let stamp = |time: &ZonedDateTime| {
            u64::try_from(time.timestamp().as_millisecond()).ok().map(Timestamp::from_millis)
        };
        let end_of = |minute: DateTime| {
            stamp(
                &minute
                    .to_zoned_datetime(now.time_zone().clone())
                    .ok()?
                    .checked_add(1.minute())
                    .ok()?,
            )
        };
        let start = stamp(now)?;
        let instant = match self {
            Self::At(instant) => instant,
            Self::After(span) => start + span,
            Self::Today(time) => end_of(now.date().to_datetime(time))?,
            Self::On(minute) => end_of(minute)?,
        };
        (start < instant && instant <= start + LONGEST).then_some(instant)
    }
}
