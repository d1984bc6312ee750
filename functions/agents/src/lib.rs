//! Reads of the directory, and the console. This function never writes.

mod activity;
mod console;
mod directory;
mod grid;
mod ids;
mod markdown;
mod scope;
mod service;
mod why;

use axum::Router;
use squadpost_web::App;

pub use self::markdown::tree::of as markdown_tree;

squadpost_web::routes! {
    fn documented:
    service::health,
    service::openapi,
    directory::me,
    directory::lookup,
    directory::get_settings,
    scope::list_agents,
    directory::get_agent,
    directory::list_humans,
    directory::get_human,
    directory::list_squads,
    directory::get_squad,
    why::why,
    grid::grid,
    activity::list_activity,
    markdown::parse_markdown,
}

pub fn routes() -> Router<App> {
    documented().merge(console::routes())
}
