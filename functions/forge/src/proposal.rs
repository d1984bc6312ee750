//! Opening an issue's pull request, and keeping the verdict on it.

use squadpost_domain::run::Code;
use squadpost_domain::{Comment, Thread, ThreadId, text};
use squadpost_engine::landing::code_of;
use squadpost_store::Unit;
use squadpost_store::records::{CodeRecord, ForgeIssue, ForgeLink, RunRecord};

use crate::api::Pull;
use crate::error::{Result, Trouble};
use crate::outgoing::{EVIDENCE, defused, evidence, inline};
use crate::pass::Pass;

/// The runner pushes no others, and an agent's word is no reason to propose somebody else's.
const BRANCHES: &str = "squadpost/";
/// Both forges take 255 characters.
const TITLE_BYTES: usize = 240;

impl Pass<'_> {
    /// Opens a pull request if the work has been pushed. Returns what to say of it.
    pub(crate) async fn propose(
        &self,
        unit: &Unit,
        thread: &Thread,
        link: &mut ForgeLink,
        answer: &Comment,
    ) -> Result<String> {
        let (code, base) = work(&self.unit(), thread, answer).await?;
        let Some(code) = code else { return Ok(String::new()) };
        if code.remote.is_none() || !code.branch.starts_with(BRANCHES) {
            return self.set_on_forge(thread.id, false).await.map(|()| String::new());
        }
        // New work needs a new pull request if the last one has been merged or closed.
        if link.pulls.get(&code.branch).is_none_or(|(_, commit)| *commit != code.commit) {
            let title = defused(thread.issue().map_or("", |issue| &issue.title));
            let verdict = verdict(&code_of(&self.unit(), thread.id).await?);
            let verdict = String::from_iter(verdict.map(|line| format!("\n\n{line}")));
            let body = format!(
                "The work that was ordered in #{}. Agents wrote it, so review it before you merge.{verdict}",
                link.number
            );
            let body = self.marked(&code.branch, &body);
            let number = match self
                .forge
                .draft_pull_once(
                    &code.branch,
                    base.as_deref(),
                    text::head(&title, TITLE_BYTES),
                    &body,
                )
                .await
            {
                Ok(number) => number,
                // The branch may be in another repository. The answer must not wait for that.
                Err(Trouble::Refused { status, message, .. }) => {
                    self.set_on_forge(thread.id, !link.pulls.is_empty()).await?;
                    return Ok(format!(
                        "\n\nThe forge refused a pull request for the branch ({status}): {}.",
                        inline(&message)
                    ));
                }
                Err(trouble) => return Err(trouble),
            };
            // Orders on the pull request go on with the same issue, and so with the same branch.
            if unit.get::<ForgeIssue>(self.id(number)).await?.is_none() {
                unit.put(&ForgeIssue { repository: self.key(), number, thread: thread.id });
                unit.commit().await?;
            }
            self.set_on_forge(thread.id, true).await?;
            link.pulls.insert(code.branch.clone(), (number, code.commit));
        }
        Ok(format!("\n\nThe code is in pull request #{}.", link.pulls[&code.branch].0))
    }

    /// Code that gets no pull request lands through the ready branch after all.
    async fn set_on_forge(&self, issue: ThreadId, is_on_forge: bool) -> Result<()> {
        let attempt = || async {
            let unit = self.unit();
            if let Some(record) =
                unit.get::<CodeRecord>(issue).await?.filter(|it| it.is_on_forge != is_on_forge)
            {
                unit.put(&CodeRecord { is_on_forge, ..record });
            }
            self.engine.commit(&unit).await
        };
        Ok(self.engine.retry(attempt).await?)
    }

    /// It changes its own line of the description, and leaves what people have written there.
    pub(crate) async fn show_verdict(&self, pull: &Pull, record: &CodeRecord) -> Result<()> {
        let (Some(verdict), old) = (verdict(record), pull.body.as_deref().unwrap_or_default())
        else {
            return Ok(());
        };
        let new = match old.lines().find(|line| line.starts_with(EVIDENCE)) {
            Some(line) if line.trim_end() == verdict => return Ok(()),
            Some(line) => old.replacen(line, &verdict, 1),
            None => format!("{old}\n\n{verdict}"),
        };
        self.forge.edit_pull(pull.number, &new).await
    }
}

fn verdict(record: &CodeRecord) -> Option<String> {
    record.judged().map(|(code, check)| evidence(&check.evidence(code)))
}

/// The issue's branch and its base. A worker may report its own branch alone, with its run.
async fn work(
    unit: &Unit,
    thread: &Thread,
    answer: &Comment,
) -> Result<(Option<Code>, Option<String>)> {
    if let Some(CodeRecord { code: Some(code), pull, .. }) = unit.get(thread.id).await? {
        let base = pull.map_or_else(|| Some(code.base.clone()), |pull| pull.branch);
        return Ok((code.is_a_change().then(|| code.into()), base));
    }
    let Some(task) = answer.task else { return Ok((None, None)) };
    let last = unit.list_up_to(RunRecord::of(task).descending(), 1).await?.pop();
    Ok((last.and_then(|run| run.facts.code), None))
}
