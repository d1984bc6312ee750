//! Forwards humans' inboxes to endpoints outside.
//!
//! It reads an inbox from behind, by a watermark of each endpoint's own. Delivery knows nothing
//! of it, so no endpoint can delay a wake.

mod formats;
mod forward;
mod health;
mod notification;
mod reach;
mod routes;
mod sender;

pub use self::forward::Forwarder;
pub use self::reach::Reach;
pub use self::routes::{Api, routes};
