//! Claims, leases and briefings.

mod access;
mod answer;
mod briefing;
mod budgets;
mod claim;
mod code;
mod control;
mod landing;
mod lease;
mod lineage;
mod list;
mod log;
mod overview;
mod runs;
mod show;

use self::landing::{fits, reject};

squadpost_web::routes! {
    pub fn routes:
    list::list_tasks,
    list::get_task,
    claim::claim,
    lease::heartbeat,
    lease::complete,
    lease::fail,
    lease::hand_back,
    control::give_up,
    control::cancel,
    control::retry,
    control::stop,
    overview::status,
    landing::list_candidates,
    fits::report_fits,
    reject::reject,
    landing::get_diff,
    budgets::usage,
    budgets::release_budget,
    runs::list_runs,
    log::append_log,
    log::read_log,
}
