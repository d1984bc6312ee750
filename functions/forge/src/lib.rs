//! The bridge to GitHub and Gitea: orders come in from comments, and answers go back.
//!
//! All of it happens in a [pass](Bridge::poll), which one process at a time makes under a lease. A
//! pass asks the forge what has changed, posts what is new, writes what is owed, and looks at its
//! pull requests. A webhook only starts a pass, so nothing depends on whether or when one arrives.
//!
//! Two things keep a crash from doing anything twice. What is posted here is recorded in the
//! post's own transaction. What is written there carries a marker, which is looked for first.

mod api;
mod credentials;
mod error;
mod event;
mod http;
mod humans;
mod incoming;
mod intake;
mod landing;
mod lease;
mod orders;
mod outgoing;
mod parameters;
mod pass;
mod poll;
mod proposal;
mod replies;
mod repositories;
mod status;
mod webhook;

use axum::{Extension, Router};
use squadpost_web::App;

pub use self::credentials::Credentials;
pub use self::event::{Event, is_signed};
pub use self::poll::Bridge;

squadpost_web::routes! {
    fn documented:
    repositories::list_repositories,
    repositories::connect_repository,
    repositories::disconnect_repository,
    repositories::sync_repositories,
    webhook::forge_webhook,
}

pub fn routes(bridge: Bridge) -> Router<App> {
    documented().layer(Extension(bridge))
}
