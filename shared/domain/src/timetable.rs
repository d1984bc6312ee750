//! A cron expression in a time zone.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;

use crate::{Timestamp, limits, text};

#[derive(Clone, Debug)]
pub struct Timetable {
    cron: Cron,
    zone: TimeZone,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimetableError {
    #[error(
        "that is no cron expression ({0}); give the minute, hour, day, month and weekday, as in `0 9 * * MON-FRI`"
    )]
    Cron(String),
    #[error("no date ever matches it; check the day and the month")]
    Never,
    #[error("there is no such time zone; give one such as `Europe/Berlin` or `UTC`")]
    Zone,
}

impl Timetable {
    pub const DEFAULT_ZONE: &str = "UTC";

    pub fn new(cron: &str, zone: &str) -> Result<Self, TimetableError> {
        if cron.len() > limits::CRON_BYTES {
            return Err(TimetableError::Cron(format!("it is over {} bytes", limits::CRON_BYTES)));
        }
        // As in Vixie cron, `0 2,14 * * *` names times of day, each of which comes once a day.
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let cron = parser.parse(cron.trim()).map_err(|cause| {
            let cause = cause.to_string();
            TimetableError::Cron(text::head(&cause, 200).trim_end_matches('.').to_owned())
        })?;
        let zone = TimeZone::get(zone.trim()).ok().filter(|zone| !zone.is_unknown());
        let timetable = Self { cron, zone: zone.ok_or(TimetableError::Zone)? };
        timetable.after(Timestamp::default()).ok_or(TimetableError::Never)?;
        Ok(timetable)
    }

    /// As the time zone database spells it.
    pub fn zone(&self) -> &str {
        self.zone.iana_name().unwrap_or(Self::DEFAULT_ZONE)
    }

    /// The first tick that is later than `time`.
    pub fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let time = jiff::Timestamp::from_second((time.millis() / 1000).cast_signed()).ok()?;
        let next = self
            .cron
            .find_next_occurrence(&time.to_zoned_datetime(self.zone.clone()), false)
            .ok()?;
        Some(Timestamp::from_millis(next.timestamp().as_millisecond().cast_unsigned()))
    }

    /// The ticks that are later than `time`, in order.
    pub fn ticks_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(self.after(time), |&tick| self.after(tick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times are in UTC, without their year.
    #[track_caller]
    fn check(cron: &str, zone: &str, from: &str, expected: &[&str]) {
        let at = |time: &str| format!("2027-{time}Z").parse::<Timestamp>().unwrap();
        let timetable = Timetable::new(cron, zone).unwrap();
        let found: Vec<_> = timetable.ticks_after(at(from)).take(expected.len()).collect();
        assert_eq!(found, Vec::from_iter(expected.iter().copied().map(at)));
    }

    #[test]
    fn a_tick_is_on_the_zones_clock_and_never_comes_twice() {
        check("0 9 * * MON-FRI", "Asia/Kolkata", "01-01T03:30", &["01-04T03:30", "01-05T03:30"]);
        check("* * * * *", "UTC", "01-01T00:00:00.999", &["01-01T00:01", "01-01T00:02"]);
        check("* * * * *", "UTC", "01-01T00:00:59.999", &["01-01T00:01"]);
        check("@daily", "europe/berlin", "01-01T00:00", &["01-01T23:00"]);
    }

    #[test]
    fn a_step_may_start_at_a_single_value() {
        check("0/15 * * * *", "UTC", "01-01T00:20", &["01-01T00:30", "01-01T00:45", "01-01T01:00"]);
        check("5 1/12 * * *", "UTC", "01-01T00:00", &["01-01T01:05", "01-01T13:05", "01-02T01:05"]);
        // It is an interval, and keeps its pace when the clocks go back.
        check("0/30 * * * *", "Europe/Berlin", "10-31T00:15", &["10-31T00:30", "10-31T01:00"]);
    }

    #[test]
    fn a_time_that_spring_skips_comes_when_the_gap_ends() {
        let ticks = ["03-27T01:30", "03-28T01:00", "03-29T00:30"];
        check("30 2 * * *", "Europe/Berlin", "03-27T00:00", &ticks);
        check("30 2,14 * * *", "Europe/Berlin", "03-28T00:00", &["03-28T01:00", "03-28T12:30"]);
    }

    #[test]
    fn a_time_that_autumn_repeats_comes_once() {
        check("30 2 * * *", "Europe/Berlin", "10-31T00:00", &["10-31T00:30", "11-01T01:30"]);
        check("30 2,14 * * *", "Europe/Berlin", "10-31T00:00", &["10-31T00:30", "10-31T13:30"]);
        // Also if the first was dealt with late, when the clocks had gone back already.
        check("30 2 * * *", "Europe/Berlin", "10-31T01:10", &["11-01T01:30"]);
    }

    #[test]
    fn an_interval_keeps_its_pace_through_both() {
        check("0 * * * *", "Europe/Berlin", "10-30T23:30", &["10-31T00:00", "10-31T01:00"]);
        check("0 * * * *", "Europe/Berlin", "03-27T23:30", &["03-28T00:00", "03-28T01:00"]);
    }

    #[test]
    fn what_cannot_tick_is_refused() {
        let error = |cron, zone| Timetable::new(cron, zone).unwrap_err();
        for cron in
            ["", "daily", "61 * * * *", "* * * *", "0 0 9 * * *", "*/0 * * * *", "é * * * *"]
        {
            assert!(matches!(error(cron, "UTC"), TimetableError::Cron(_)), "{cron}");
        }
        assert_eq!(error("0 0 30 2 *", "UTC"), TimetableError::Never);
        for zone in ["", "Berlin", "+01:00", "Etc/Unknown", "../UTC"] {
            assert_eq!(error("0 9 * * *", zone), TimetableError::Zone, "{zone}");
        }
    }
}
