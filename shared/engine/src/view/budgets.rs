//! The words for where a budget stands.

use squadpost_domain::budget::{Account, Scope};
use squadpost_domain::{PartyId, Thread, text};
use squadpost_store::{Unit, boxed};
use squadpost_wire as wire;

use super::{command, named};
use crate::Result;

#[boxed]
pub async fn used_up(unit: &Unit, account: &Account) -> Result<String> {
    let (budget, scope) = (standing(unit, account).await?, account.scope);
    let until = scope.ends_at().map(|end| format!(" until {}", end.in_words())).unwrap_or_default();
    let release = release_command(&name(unit, scope).await?);
    Ok(format!(
        "{budget}, so its work waits{until}. A human can raise it with `squadpost budget set`. \
         `{release}` allows as much again, and with `--discard` cancels the work."
    ))
}

/// What a release calls a budget. A chain has no name, and goes by the end of its id.
pub(crate) async fn name(unit: &Unit, scope: Scope) -> Result<String> {
    Ok(match scope {
        Scope::Chain(id) => format!("chain/{}", text::tail(&id.to_string(), 6)),
        Scope::Issue(id) => format!("issue/{}", unit.require::<Thread>(id).await?.handle()),
        Scope::Agent(id, _) => format!("agent/{}", party_name(unit, id.into()).await?),
        Scope::Squad(id, _) => format!("squad/{}", party_name(unit, id.into()).await?),
        Scope::Workspace(_) => "workspace".to_owned(),
    })
}

pub(super) fn release_command(name: &str) -> String {
    command(["budget", "release", name])
}

async fn party_name(unit: &Unit, id: PartyId) -> Result<String> {
    unit.load_parties(vec![id]).await?;
    Ok(named(&unit.directory()?, id).name)
}

pub(super) async fn used(unit: &Unit, account: &Account) -> Result<wire::UsedBudget> {
    let (scope, of) = match account.scope {
        Scope::Chain(_) => ("chain", None),
        Scope::Issue(id) => ("issue", Some(id.to_string())),
        Scope::Agent(id, _) => ("agent", Some(id.to_string())),
        Scope::Squad(id, _) => ("squad", Some(id.to_string())),
        Scope::Workspace(_) => ("workspace", None),
    };
    let (limits, standing) = (account.terms.budget, standing(unit, account).await?);
    Ok(wire::UsedBudget { scope: scope.to_owned(), of, limits, standing })
}

#[boxed]
pub async fn reserved(unit: &Unit, account: &Account) -> Result<String> {
    Ok(format!(
        "{}, and the runs under way may spend the rest. It runs when one of them ends.",
        standing(unit, account).await?
    ))
}

pub(crate) async fn warning(unit: &Unit, account: &Account) -> Result<String> {
    Ok(format!("{}. Its work will wait once all is used.", standing(unit, account).await?))
}

async fn standing(unit: &Unit, account: &Account) -> Result<String> {
    let name = |id| party_name(unit, id);
    let what = match account.scope {
        Scope::Chain(_) => "This chain's budget".to_owned(),
        Scope::Issue(id) => format!("The budget of {}", unit.require::<Thread>(id).await?.label()),
        Scope::Agent(id, _) => format!("The daily budget of {}", name(id.into()).await?),
        Scope::Squad(id, _) => format!("The daily budget of the squad {}", name(id.into()).await?),
        Scope::Workspace(_) => "The workspace's daily budget".to_owned(),
    };
    Ok(format!(
        "{what} is {}, and its work has used {}",
        account.terms.budget,
        account.used_of_budget()
    ))
}
