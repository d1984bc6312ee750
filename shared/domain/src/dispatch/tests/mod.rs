//! Each test states a situation, and whom its last step wakes.

mod assignment;
mod closing;
mod endings;
mod finishing;
mod gates;
mod judge;
mod landing;
mod questions;
mod routing;
mod sub_issues;
mod waits;
