//! What every part of the API uses.

use serde::{Deserialize, Deserializer, Serialize};
use squadpost_domain::PartyId;
use utoipa::{IntoParams, ToSchema};

/// Makes a POST that creates an issue, a comment or a message safe to repeat for 24 hours.
pub const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// The header in which a service that pushes names its WebSocket.
pub const PUSH_URL: &str = "squadpost-push-url";
/// The header in which an empty claim says what holds work back: a `Cause`, as a form is encoded.
pub const CAUSE: &str = "squadpost-cause";
/// Names the task in which the caller lists agents.
pub const TASK_ID: &str = "x-task-id";

/// An error, as RFC 9457 has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// Stable, for programs.
    pub code: String,
    /// The cause and the way out, for people and models.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page. A page may be short, or empty, and still have one.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// An actor or a squad, under the name that it has now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Named {
    pub id: PartyId,
    pub name: String,
}

/// The body of a request that needs none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub status: String,
    pub version: String,
    /// The newest stored format that the service reads.
    pub format: u32,
}

/// Tells a field that is `null` from one that is missing.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
