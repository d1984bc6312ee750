//! Why a pass did not do all that it had to.

use squadpost_domain::Timestamp;
use squadpost_store::table::TableError;

pub(crate) type Result<T, E = Trouble> = std::result::Result<T, E>;

/// Its text is for an admin, and never holds the token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    /// The token is missing, or is not one for this forge.
    #[error("{0}")]
    Token(String),
    /// The forge will not do this one thing.
    #[error("The forge answered {status} to {call}: {message}. {}", advice(*.status))]
    Refused { status: u16, call: String, message: String },
    #[error("The forge's rate limit is used up until {0}. Nothing is lost meanwhile.")]
    Limited(Timestamp),
    #[error("{0}. It is tried again, and nothing is lost meanwhile.")]
    Down(String),
    #[error(transparent)]
    Engine(#[from] squadpost_engine::Error),
    #[error("The pass has run out of time, or has lost its lease.")]
    Stopped,
}

impl Trouble {
    pub(crate) fn is_gone(&self) -> bool {
        matches!(self, Self::Refused { status: 301 | 404 | 410, .. })
    }
}

impl From<TableError> for Trouble {
    fn from(error: TableError) -> Self {
        Self::Engine(error.into())
    }
}

fn advice(status: u16) -> &'static str {
    match status {
        300..400 => "If the repository has moved, connect it under its new name.",
        403 => "Check what the token may do. `squadpost forge sync` then tries again at once.",
        _ => "Check the repository's name, the API's address, and what the token may do.",
    }
}

/// Keeps a refusal that concerns one issue from holding up the others.
#[derive(Debug, Default)]
pub(crate) struct Refusals(Option<Trouble>);

impl Refusals {
    /// Passes on any other trouble.
    pub(crate) fn set_aside(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(refusal @ Trouble::Refused { .. }) => _ = self.0.get_or_insert(refusal),
            other => other?,
        }
        Ok(())
    }

    pub(crate) fn first(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
