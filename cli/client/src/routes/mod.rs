//! A method for each route. Each knows its path, its types, and whether it is safe to repeat.

mod budgets;
mod directory;
mod endpoints;
mod forge;
mod inbox;
mod landing;
mod logs;
mod schedules;
mod tasks;
mod threads;

pub use self::tasks::Action;
use crate::{Answer, Error};

type Answered<T> = Result<Answer<T>, Error>;
