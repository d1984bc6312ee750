//! What has been spent, and releasing what a budget holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use squadpost_domain::budget::{Day, Spend};
use squadpost_domain::{PartyId, PartyKind, Thread, limits};
use squadpost_engine::names::{self, Place};
use squadpost_engine::{Error, Result, budgets, threads, validate, view};
use squadpost_store::records::{BudgetHold, SpendRow};
use squadpost_store::{Record, Unit};
use squadpost_web::{Answer, ApiError, App, Authenticated, Body, Query};
use squadpost_wire::{self as wire, Grouping};

/// What the runs that have ended spent.
#[utoipa::path(get, path = "/v1/usage", params(wire::UsageQuery), responses((status = 200, body = wire::UsageReport)))]
pub(crate) async fn usage(
    Authenticated(caller): Authenticated,
    Query(query): Query<wire::UsageQuery>,
) -> Answer<wire::UsageReport> {
    let (unit, since) = (&caller.unit, query.since.map(Day::of).unwrap_or_default());
    let agent = match &query.agent {
        Some(text) => {
            Some(names::actor(unit, text, &[PartyKind::Agent], Place::Field("agent")).await?.id)
        }
        None => None,
    };
    let squad = match &query.squad {
        Some(text) => Some(names::squad(unit, text, Place::Field("squad")).await?.id),
        None => None,
    };
    let mut rows = match (query.issue, agent) {
        (Some(issue), _) => {
            budgets::rows_of_issue(unit, &threads::issue_in(unit, "issue", issue).await?, since)
                .await?
        }
        (None, Some(agent)) => budgets::rows_of_agent(unit, agent, since).await?,
        (None, None) => budgets::rows_of_workspace(unit, since).await?,
    };
    rows.retain(|row| {
        agent.is_none_or(|it| row.key.agent == it)
            && squad.is_none_or(|it| row.key.squad == Some(it))
    });
    let total = rows.iter().map(|row| row.spend).sum::<Spend>().into();
    let groups = match query.by {
        Some(by) => groups(unit, &rows, by, query.daily).await?,
        None => Vec::new(),
    };
    Ok(Json(wire::UsageReport { total, groups }))
}

async fn groups(
    unit: &Unit,
    rows: &[SpendRow],
    by: Grouping,
    daily: bool,
) -> Result<Vec<wire::UsageGroup>> {
    let party = |row: &SpendRow| match by {
        Grouping::Agent => Some(PartyId::from(row.key.agent)),
        Grouping::Squad => row.key.squad.map(PartyId::from),
        Grouping::Issue | Grouping::Day => None,
    };
    unit.load_parties(rows.iter().filter_map(party).collect()).await?;
    unit.load(
        rows.iter()
            .filter(|_| by == Grouping::Issue)
            .map(|row| Thread::at(row.key.thread))
            .collect(),
    )
    .await?;
    let directory = unit.directory()?;
    let mut sums: BTreeMap<(Option<String>, Option<String>), Spend> = BTreeMap::new();
    for row in rows {
        let name = match by {
            Grouping::Day => Some(row.key.day.to_string()),
            Grouping::Issue if row.key.thread.is_conversation() => None,
            Grouping::Issue => Some(unit.require::<Thread>(row.key.thread).await?.label()),
            Grouping::Agent | Grouping::Squad => {
                party(row).map(|id| view::named(&directory, id).name)
            }
        };
        let sum = sums.entry((name, daily.then(|| row.key.day.to_string()))).or_default();
        *sum = sum.plus(row.spend);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    match by {
        Grouping::Day => sums.reverse(),
        _ => sums.sort_by_key(|(_, it)| Reverse((it.usage.usd, it.usage.output_tokens, it.runs))),
    }
    let shown = sums.into_iter().take(limits::PAGE_ITEMS);
    Ok(shown
        .map(|((name, day), spend)| wire::UsageGroup { name, day, total: spend.into() })
        .collect())
}

/// Let as much again be spent under a budget that holds work, raise it, or cancel that work. For humans.
#[utoipa::path(post, path = "/v1/budgets/release", request_body = wire::BudgetRelease, responses((status = 204, description = "Released")))]
pub(crate) async fn release_budget(
    State(App { engine, .. }): State<App>,
    Authenticated(caller): Authenticated,
    Body(request): Body<wire::BudgetRelease>,
) -> Result<StatusCode, ApiError> {
    validate::not_blank("budget", &request.budget)?;
    let name = validate::line("budget", &request.budget, limits::FACT_CHARS)?;
    if request.discard && request.raise_to.is_some() {
        return Err(Error::invalid("raise_to", "it does not go with `discard`; drop one").into());
    }
    if request.saw.as_ref().is_some_and(|saw| saw.tasks.len() > BudgetHold::MOST_TASKS) {
        let cause = format!("name at most {}", BudgetHold::MOST_TASKS);
        return Err(Error::invalid("saw.tasks", cause).into());
    }
    engine.release_budget(&caller, &wire::BudgetRelease { budget: name, ..request }).await?;
    Ok(StatusCode::NO_CONTENT)
}
