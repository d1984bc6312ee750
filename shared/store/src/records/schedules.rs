//! Schedules.

use squadpost_domain::schedule::Schedule;
use squadpost_domain::{ScheduleId, Timestamp};

use super::DueWork;
use crate::{Address, Listing, Record};

stored_as_json!(Schedule);

pub fn schedules() -> Listing<Schedule> {
    Listing::new("schedules", "")
}

impl Record for Schedule {
    type Id = ScheduleId;

    fn at(id: ScheduleId) -> Address {
        Address::new("schedules", id.to_string())
    }

    fn id(&self) -> ScheduleId {
        self.id
    }

    fn text(&self) -> Option<&str> {
        Some(self.body.as_str()).filter(|body| !body.is_empty())
    }

    fn set_text(&mut self, text: String) {
        self.body = text;
    }

    fn due(&self) -> Option<(Timestamp, DueWork)> {
        Some((self.next_at?, DueWork::Schedule(self.id)))
    }
}
