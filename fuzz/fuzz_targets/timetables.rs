//! Any expression is refused, or has ticks that follow one another, also where clocks change.

#![no_main]

use libfuzzer_sys::fuzz_target;
use squadpost_domain::Timestamp;
use squadpost_domain::timetable::Timetable;

fuzz_target!(|cron: &str| {
    let Ok(timetable) = Timetable::new(cron, "Europe/Berlin") else { return };
    let mut last: Timestamp = "2026-10-25T00:30:00Z".parse().unwrap();
    for tick in timetable.ticks_after(last).take(3) {
        assert!(tick > last);
        last = tick;
    }
});
