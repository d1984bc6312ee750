//! What has been spent, and dealing with a budget that holds work.

use serde::{Deserialize, Serialize};
use squadpost_domain::budget::{Budget, Spend};
use squadpost_domain::run::Usd;
use squadpost_domain::{IssueRef, TaskId, Timestamp};
use utoipa::{IntoParams, ToSchema};

use crate::object;

/// Filters add up. With none, it is the whole workspace.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// With its sub-issues.
    #[param(value_type = Option<String>)]
    pub issue: Option<IssueRef>,
    pub agent: Option<String>,
    pub squad: Option<String>,
    /// From the start of this instant's day in UTC.
    #[param(value_type = Option<String>, format = DateTime)]
    pub since: Option<Timestamp>,
    #[param(inline)]
    pub by: Option<Grouping>,
    /// Split each group by day.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub daily: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Issue,
    Agent,
    Squad,
    Day,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    #[serde(flatten)]
    pub total: UsageTotal,
    /// If `by` was given: the newest 1,000 days, or the 1,000 others that spent the most.
    pub groups: Vec<UsageGroup>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UsageGroup {
    /// Such as `#12`, an agent's name or `2026-01-31`. `null` for the runs that have no issue, or
    /// no squad.
    pub name: Option<String>,
    /// With `daily`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub day: Option<String>,
    #[serde(flatten)]
    pub total: UsageTotal,
}

/// What some runs have spent. A count is `null` if none of them reported it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UsageTotal {
    pub runs: u64,
    pub input_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    #[schema(value_type = Option<f64>)]
    pub usd: Option<Usd>,
    /// Some of the dollars are an estimate, as on a subscription.
    pub estimated: bool,
    pub runs_without_tokens: u64,
    pub runs_without_usd: u64,
}

impl From<Spend> for UsageTotal {
    fn from(Spend { runs, usage, runs_without_tokens, runs_without_usd }: Spend) -> Self {
        Self {
            runs,
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            output_tokens: usage.output_tokens,
            usd: usage.usd,
            estimated: usage.estimated,
            runs_without_tokens,
            runs_without_usd,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BudgetRelease {
    /// As the attention item names it, such as `issue/12` or `agent/web-dev`.
    #[schema(min_length = 1)]
    pub budget: String,
    /// Cancel the work that it holds, in place of letting as much again be spent.
    #[serde(default)]
    pub discard: bool,
    /// Set the budget to this, in place of letting as much again be spent. If its work would still
    /// be held, the answer is 409 `still_used_up`. For admins, unless the budget is an issue's.
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub raise_to: Option<Budget>,
    #[serde(
        default,
        deserialize_with = "object::optional",
        skip_serializing_if = "Option::is_none"
    )]
    pub saw: Option<SeenHold>,
}

/// What the caller has seen of a budget that holds work.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SeenHold {
    /// If it has others by now, nothing is done, and the answer is 409 `changed`.
    #[serde(deserialize_with = "object::optional", skip_serializing_if = "Option::is_none")]
    pub limits: Option<Budget>,
    /// From `GET /v1/tasks?budget=NAME`. A discard leaves what was asked for after the last of them.
    #[schema(max_items = 200)]
    pub tasks: Vec<TaskId>,
}
