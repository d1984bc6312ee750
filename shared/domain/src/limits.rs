//! The limits that users can meet. Together they keep every record within one table item.

use std::time::Duration;

pub const REQUEST_BYTES: usize = 1024 * 1024;
/// Holds for a body as it is sent, and again once its mentions have become links.
pub const BODY_BYTES: usize = 256 * 1024;
pub const MENTIONS: usize = 50;
pub const NAME_CHARS: usize = 64;
pub const TITLE_CHARS: usize = 500;
pub const DESCRIPTION_CHARS: usize = 2_000;
pub const INSTRUCTIONS_CHARS: usize = 16_000;
pub const ROLE_CHARS: usize = 100;
pub const LABEL_CHARS: usize = 100;
pub const MEMBERS: usize = 500;
pub const PATTERNS: usize = 500;
pub const PATTERN_CHARS: usize = 128;
/// Tasks that one agent may run at a time.
pub const RUNNING_TASKS: usize = 64;
/// Comments with `wait_for_all` that one issue may have open.
pub const WAITS: usize = 50;
/// What is open in one thread, as it is stored. The rest of an item is for the ends of its work.
pub const HEAD_BYTES: usize = 300 * 1024;
/// Open requests to one agent in one thread. One answer has a receipt for each.
pub const REQUESTS: usize = 500;
/// Open questions in one thread, and the answers that one may offer.
pub const QUESTIONS: usize = 50;
pub const OPTIONS: usize = 10;
pub const OPTION_CHARS: usize = 200;
/// Issues above it that a sub-issue counts towards. One change writes to them all, in one
/// transaction. An issue that is nested deeper counts towards the topmost.
pub const ANCESTORS: usize = 7;
/// Issues that one may come after, and that may come after one.
pub const BLOCKERS: usize = 20;
pub const DEPENDENTS: usize = 1_000;
/// Of a session's id, a branch and the like.
pub const FACT_CHARS: usize = 200;
pub const PAUSED_SQUADS: usize = 1_000;
pub const SQUAD_BUDGETS: usize = 200;
pub const ADMINS: usize = 100;
pub const ENDPOINTS: usize = 100;
pub const SCHEDULES: usize = 200;
pub const CRON_BYTES: usize = 200;
/// The ticks of which a schedule keeps a record.
pub const TICKS_KEPT: usize = 20;
/// Messages that are marked as read while an earlier one is not.
pub const READ_AHEAD: usize = 1_000;
pub const ATTEMPTS: u32 = 3;
/// How often in a row finished work goes back to its author, for not fitting.
pub const ROUNDS: u32 = 3;
/// The open issues with code that are looked at for landing, the newest first.
pub const CANDIDATES: usize = 500;
pub const WAIT_SECONDS: u64 = 25;
pub const LEASE_SECONDS: u64 = 3_600;
pub const PAGE_ITEMS: usize = 1_000;
/// The JSON of a page's items. Lambda escapes an answer once more and refuses it past 6 MB.
pub const PAGE_BYTES: usize = 2 * 1024 * 1024;
/// Actors that a `detail` lists by name.
pub const NAMES_IN_DETAIL: usize = 20;

pub const INBOX_RETENTION: Duration = Duration::from_hours(30 * 24);
pub const IDEMPOTENCY_WINDOW: Duration = Duration::from_hours(24);
