//! Issues, comments and messages.

mod attention;
mod conversations;
mod holds;
mod issues;
mod posts;
mod schedules;
mod search;
mod threads;

squadpost_web::routes! {
    pub fn routes:
    posts::open_issue,
    search::list_issues,
    issues::get_issue,
    issues::update_issue,
    posts::post_comment,
    threads::list_issue_comments,
    posts::send_message,
    conversations::list_conversations,
    threads::get_thread,
    threads::list_thread_comments,
    holds::release,
    holds::list_holds,
    holds::discard,
    threads::redact,
    threads::redact_text,
    attention::list_attention,
    schedules::add_schedule,
    schedules::list_schedules,
    schedules::replace_schedule,
    schedules::remove_schedule,
    schedules::run_schedule,
}
