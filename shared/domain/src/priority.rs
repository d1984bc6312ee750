//! Which issue's tasks are handed out first.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// From 0, which goes first, to 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "u8")]
#[schema(maximum = 3)]
pub struct Priority(u8);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a priority is 0, 1, 2 or 3, and 0 goes first")]
pub struct PriorityError;

impl Priority {
    pub const FIRST: Self = Self(0);

    pub fn number(self) -> u8 {
        self.0
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(2)
    }
}

impl TryFrom<u8> for Priority {
    type Error = PriorityError;

    fn try_from(number: u8) -> Result<Self, PriorityError> {
        if number <= 3 { Ok(Self(number)) } else { Err(PriorityError) }
    }
}

/// `1` or `P1`.
impl FromStr for Priority {
    type Err = PriorityError;

    fn from_str(text: &str) -> Result<Self, PriorityError> {
        let digits = text.strip_prefix(['P', 'p']).unwrap_or(text);
        digits.parse::<u8>().map_err(|_| PriorityError)?.try_into()
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "P{}", self.0)
    }
}
