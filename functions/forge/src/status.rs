//! The one comment that says where the work stands.

use squadpost_domain::budget::{Day, Spend};
use squadpost_domain::code::Candidacy;
use squadpost_domain::{Comment, IssueStatus, Landing, Thread};
use squadpost_engine::{budgets, secret, view};
use squadpost_store::Unit;
use squadpost_store::records::ForgeLink;
use squadpost_wire as wire;

use crate::error::Result;
use crate::outgoing::inline;
use crate::pass::Pass;

impl Pass<'_> {
    /// Writes nothing if nothing has changed.
    pub(crate) async fn write_status(
        &self,
        unit: &Unit,
        thread: &Thread,
        link: &mut ForgeLink,
    ) -> Result<()> {
        let body =
            self.marked(&format!("status/{}", thread.id), &status(unit, thread, link).await?);
        let hash = secret::hash(&[&body]);
        let is_written = match link.status_comment {
            Some(id) => hash == link.status_hash || self.forge.edit_comment(id, &body).await?,
            None => false,
        };
        if !is_written {
            let (id, is_current) = self.forge.comment_once(link.number, &body).await?;
            if !is_current {
                self.forge.edit_comment(id, &body).await?;
            }
            link.status_comment = Some(id);
        }
        link.status_hash = hash;
        Ok(())
    }
}

async fn status(unit: &Unit, thread: &Thread, link: &ForgeLink) -> Result<String> {
    let order: Comment = unit.require((thread.id, link.order)).await?;
    let order = view::comments_as_they_stand(unit, thread, &[order]).await?;
    let issues = view::issues(unit, std::slice::from_ref(thread)).await?;
    let rows = budgets::rows_of_issue(unit, thread, Day::default()).await?;

    let mut lines: Vec<_> = issues.iter().map(heading).collect();
    if issues.iter().any(|issue| issue.landing.as_deref() == Some(Landing::Clashes.as_str())) {
        let why = inline(thread.candidacy().map(Candidacy::misfit).unwrap_or_default());
        lines.push(format!(
            "- Its pull request {why}, and goes back no more. A new order starts afresh."
        ));
    }
    lines.extend(order.iter().flat_map(|order| &order.receipts).map(receipt));
    lines.push(cost(rows.iter().map(|row| row.spend).fold(Spend::default(), Spend::plus)));
    Ok(lines.join("\n"))
}

fn heading(issue: &wire::Issue) -> String {
    let progress = match (issue.status, issue.progress.as_str()) {
        _ if issue.landing.as_deref() == Some(Landing::Merged.as_str()) => "merged",
        (IssueStatus::Closed, _) => "closed",
        (_, "needs_you") => "waiting for a human",
        (_, progress) => progress,
    };
    format!("**Squadpost issue {}: {progress}**\n", issue.number)
}

fn receipt(receipt: &wire::Receipt) -> String {
    let why = receipt.reason.map(|_| format!(". {}", inline(&receipt.detail))).unwrap_or_default();
    format!("- To {}: {}{why}", inline(&receipt.target.name), receipt.status)
}

/// What no run has reported is unknown, and is left out.
fn cost(Spend { runs, usage, runs_without_usd, .. }: Spend) -> String {
    let mut parts = vec![format!("{runs} {}", if runs == 1 { "run" } else { "runs" })];
    if usage.input_tokens.or(usage.output_tokens).is_some() {
        let tokens =
            usage.input_tokens.unwrap_or(0).saturating_add(usage.output_tokens.unwrap_or(0));
        parts.push(format!("{tokens} tokens"));
    }
    if let Some(usd) = usage.usd {
        let doubt = match (runs_without_usd, usage.estimated) {
            (0, false) => "",
            (0, true) => "about ",
            _ => "at least ",
        };
        parts.push(format!("{doubt}${:.2}", usd.dollars()));
    }
    format!("- Cost so far: {}", parts.join(", "))
}
