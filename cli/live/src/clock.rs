//! The time, as a session's record keeps it.

use std::time::SystemTime;

use squadpost_domain::Timestamp;

pub(crate) fn now() -> Timestamp {
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    Timestamp::from_millis(millis.try_into().unwrap_or(u64::MAX))
}
