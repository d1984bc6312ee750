//! The requests and answers of the HTTP API, shared by the functions and the client.
//!
//! Requests refuse unknown fields, so that a typo is an error and not a silent default. Answers
//! accept them, so that an older client can talk to a newer service.

mod activity;
mod attention;
mod budgets;
mod code;
mod common;
mod conversations;
mod directory;
mod endpoints;
mod forge;
mod inbox;
mod landing;
mod logs;
mod markdown;
mod object;
mod overview;
mod schedules;
mod seat;
mod sign_in;
mod subagents;
mod tasks;
mod threads;
mod why;

pub use activity::*;
pub use attention::*;
pub use budgets::*;
pub use code::*;
pub use common::*;
pub use conversations::*;
pub use directory::*;
pub use endpoints::*;
pub use forge::*;
pub use inbox::*;
pub use landing::*;
pub use logs::*;
pub use markdown::*;
pub use overview::*;
pub use schedules::*;
pub use seat::*;
pub use sign_in::SignInCode;
pub use subagents::Subagents;
pub use tasks::*;
pub use threads::*;
pub use why::*;
