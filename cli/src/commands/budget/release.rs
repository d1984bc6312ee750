//! `squadpost budget release`.

use anyhow::{Result, bail};
use serde_json::json;
use squadpost_client::Client;
use squadpost_render as render;
use squadpost_wire::{BudgetRelease, PageQuery};

use crate::context::Context;
use crate::exit::Usage;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// As `squadpost status` names it, such as issue/12; it can be left out while only one holds work
    budget: Option<String>,
    /// Cancel the work that it holds
    #[arg(long)]
    discard: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<()> {
        let (client, discard) = (context.client()?, self.discard);
        let budget = self.budget.map_or_else(|| the_only_one(&client), Ok)?;
        let release =
            BudgetRelease { budget: budget.trim().to_owned(), discard, ..BudgetRelease::default() };
        client.release_budget(&release)?;
        let words = if discard {
            format!("Cancelled the work that {} held.", release.budget)
        } else {
            format!("Released {}: as much again may be spent.", release.budget)
        };
        context.report(&json!(release), &words)
    }
}

fn the_only_one(client: &Client) -> Result<String> {
    let items = client.attention(PageQuery::default())?.value.items;
    let holding: Vec<_> =
        items.into_iter().filter_map(|it| Some([it.budget?, it.detail])).collect();
    match &holding[..] {
        [] => {
            bail!("no budget waits for you; `squadpost task list` says why a task is not running")
        }
        [[budget, _]] => Ok(budget.clone()),
        _ => {
            let each = holding.iter().map(|[budget, detail]| render::quoted(budget, detail));
            bail!(Usage(format!(
                "several budgets hold work; name one\n{}",
                render::join(each, "\n")
            )))
        }
    }
}
