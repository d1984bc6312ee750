//! Claims, leases and briefings.

mod access;
mod answer;
mod briefing;
mod budgets;
mod claim;
mod code;
mod control;
mod lease;
mod list;
mod log;
mod overview;
mod runs;
mod show;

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
    budgets::usage,
    budgets::release_budget,
    runs::list_runs,
    log::append_log,
    log::read_log,
}
