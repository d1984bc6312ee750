//! `squadpost budget list`.

use anyhow::Result;
use serde_json::json;
use squadpost_client::Client;
use squadpost_domain::IssueRef;
use squadpost_domain::budget::Budget;
use squadpost_render as render;
use squadpost_wire::{IssueQuery, PageQuery, UsageQuery, UsageTotal};

use super::scope::Scope;
use crate::commands::usage;
use crate::context::Context;

pub(super) fn print(context: &Context) -> Result<()> {
    let client = context.client()?;
    let (mut items, mut rows) = (Vec::new(), Vec::new());
    for (scope, budget) in budgets(&client)? {
        let spent = spent(&client, &scope)?;
        let words = render::optional(spent.as_ref().map(render::spent));
        rows.push([scope.to_string(), budget.to_string(), words]);
        items.push(
            json!({"scope": scope.kind(), "name": scope.name(), "budget": budget, "spent": spent}),
        );
    }
    let table = render::table(["FOR", "BUDGET", "SPENT"], rows, "No budgets.");
    context.report(&json!({"items": items}), &table)
}

/// Closed issues and archived agents spend nothing more, and are left out.
fn budgets(client: &Client) -> Result<Vec<(Scope, Budget)>> {
    let (settings, whole) = (client.settings()?.value, PageQuery::default);
    let mut all =
        vec![(Scope::Chain, settings.chain_budget), (Scope::Workspace, settings.daily_budget)];
    let squads = client.squads(whole())?.value.items.into_iter();
    all.extend(squads.map(|squad| (Scope::Squad(squad.name), squad.daily_budget)));
    let agents = client.agents(None, None, whole())?.value.items.into_iter();
    all.extend(agents.filter(|it| !it.archived).map(|it| (Scope::Agent(it.name), it.daily_budget)));
    let open = IssueQuery { budgeted: true, ..IssueQuery::default() };
    let issues = client.issues(&open, whole())?.value.items.into_iter();
    all.extend(issues.map(|issue| (Scope::Issue(IssueRef::Number(issue.number)), issue.budget)));
    Ok(all.into_iter().filter_map(|(scope, budget)| Some((scope, budget?))).collect())
}

/// `None` for the chains, each of which counts for itself.
fn spent(client: &Client, scope: &Scope) -> Result<Option<UsageTotal>> {
    let today = UsageQuery { since: Some(usage::now()), ..UsageQuery::default() };
    let query = match scope {
        Scope::Chain => return Ok(None),
        Scope::Issue(issue) => UsageQuery { issue: Some(*issue), ..UsageQuery::default() },
        Scope::Agent(name) => UsageQuery { agent: Some(name.clone()), ..today },
        Scope::Squad(name) => UsageQuery { squad: Some(name.clone()), ..today },
        Scope::Workspace => today,
    };
    Ok(Some(client.usage(&query)?.value.total))
}
