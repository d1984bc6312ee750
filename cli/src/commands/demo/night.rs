//! A night's work on the shop: a backlog, a lie, a clash, and one `merge`.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use squadpost_client::Client;
use squadpost_domain::{CheckVerdict, CommentKind, IssueRef, Progress};
use squadpost_render as render;
use squadpost_wire::{Comment, Issue, IssueQuery, Page, PageQuery, Run, TaskQuery};

use super::cast::Narrator;
use super::shop::Shop;

/// It takes a few seconds on an idle machine.
const LONGEST_NIGHT: Duration = Duration::from_mins(2);
const LIED_ABOUT: IssueRef = IssueRef::Number(3);

pub(super) struct Night<'a> {
    pub(super) narrator: &'a Narrator,
    pub(super) shop: &'a Shop<'a>,
    pub(super) owner: &'a Client,
}

impl Night<'_> {
    pub(super) fn play(&self) -> Result<()> {
        let narrator = self.narrator;
        narrator.say("A small repository has a check, `sh test.sh`, and a team of two scripts: lead and dev.")?;
        narrator.say("\n1. In the evening, a backlog goes in.")?;
        self.command(&["issue", "import", "backlog.md", "--assignee", "team"])?;
        let issues = self.pass()?;

        narrator.say("\n2. The check decides what is done, and not the agent's word.")?;
        self.show_the_lie()?;
        narrator.say("\n3. Work that clashes goes back to its author, overnight.")?;
        issues.iter().try_for_each(|issue| self.show_any_clash(issue))?;

        narrator
            .say("\n4. In the morning, one command lands all that is ready, and nothing else.")?;
        self.command(&["status"])?;
        self.command(&["merge"])?;
        let log = self.shop.git(&["log", "--format=%h %s"])?;
        narrator.say(&format!("  $ git log --oneline\n{}", render::indent(&log)))
    }

    fn command(&self, words: &[&str]) -> Result<()> {
        let format: &[&str] = if self.narrator.json { &["--json"] } else { &[] };
        let printed = self.shop.squadpost(&[format, words].concat())?;
        self.narrator.relay(&format!("$ squadpost {}", words.join(" ")), &printed)
    }

    /// Has the team work until every issue has come to rest.
    fn pass(&self) -> Result<Vec<Issue>> {
        let _runner = self.shop.start_runner()?;
        let is_at_rest = |issue: &Issue| {
            let has_passed = issue.check.as_ref().is_some_and(|it| it.is(CheckVerdict::Passed));
            let has_ended = [Progress::Finished, Progress::Failed]
                .iter()
                .any(|it| issue.progress == it.as_str());
            has_ended && (issue.landing.is_some() || !has_passed)
        };
        let began = Instant::now();
        loop {
            let all = self.owner.issues(&IssueQuery::default(), PageQuery::default())?.value.items;
            if all.iter().all(is_at_rest) {
                return Ok(all);
            }
            ensure!(began.elapsed() < LONGEST_NIGHT, "the team has not finished its backlog");
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn show_the_lie(&self) -> Result<()> {
        let query = TaskQuery {
            issue: Some(LIED_ABOUT),
            agent: Some("dev".into()),
            ..TaskQuery::default()
        };
        let tasks = self.owner.tasks(&query, PageQuery::default())?.value.items;
        let runs = self.owner.runs(tasks.first().context("dev has had no task")?.id)?;
        self.narrator.show("dev's attempts at #3", runs, |runs: &Page<Run>| {
            let lines = runs.items.iter().flat_map(|run| {
                let words = opening(run.last_words.as_deref().unwrap_or_default());
                let error = run.error.as_deref().map(render::indent);
                [format!("{}: \"{words}\" ({})", run.attempt, run.ending), render::optional(error)]
            });
            render::join(lines, "\n")
        })?;
        Ok(())
    }

    fn show_any_clash(&self, issue: &Issue) -> Result<()> {
        let thread = self.owner.issue_comments(issue.id, PageQuery::default())?;
        let is_notice = |comment: &Comment| comment.kind == CommentKind::System;
        let sent_back = thread.value.items.iter().position(is_notice);
        let Some(from) = sent_back.filter(|_| issue.landing.is_some()) else { return Ok(()) };
        let step = format!("on {}, after lead has answered", render::issue(issue.number));
        self.narrator.show(&step, thread, |thread: &Page<Comment>| {
            let lines = thread.items[from..].iter().flat_map(|comment| {
                let evidence = comment.evidence.as_deref().map(render::evidence);
                let words = format!("{}: {}", comment.author.name, opening(&comment.body));
                [words, render::optional(evidence)]
            });
            render::join(lines, "\n")
        })?;
        Ok(())
    }
}

/// The first line of a text, with that of a code block which it introduces.
fn opening(text: &str) -> String {
    let block = text.split("```").nth(1).unwrap_or_default();
    let names = Vec::from_iter(block.split_whitespace()).join(", ");
    render::join([text.lines().next().unwrap_or_default().to_owned(), names], " ")
}
