//! Typed records over a narrow table, and the interfaces of the queue and the sockets.

mod host;
pub mod queue;
#[macro_use]
mod record;
pub mod records;
mod retry;
pub mod sockets;
mod store;
pub mod table;
mod unit;

pub use host::{Host, SystemHost};
pub use record::{Address, IndexEntry, Json, Listing, Record, Signal};
pub use retry::{Retries, under_one_deadline};
pub use squadpost_boxed::boxed;
pub use store::Store;
pub use unit::Unit;

/// The version of the stored format. A workspace or a database with a higher one is refused.
pub const FORMAT: u32 = 3;
