//! `squadpost issue import`.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use squadpost_client::Client;
use squadpost_domain::{IssueRef, IssueStatus, limits};
use squadpost_local::text;
use squadpost_render as render;
use squadpost_team::backlog::{self, Item};
use squadpost_wire::{IssueQuery, NewIssue, PageQuery, Receipt};

use crate::body;
use crate::context::Context;
use crate::exit::Exit;

const FILE_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, clap::Args)]
pub(super) struct Import {
    /// A Markdown list; `-` reads it from standard input
    file: PathBuf,
    /// The actor or the squad that gets them all
    #[arg(long, value_name = "REF")]
    assignee: Option<String>,
    /// Check the file and say what would be opened, but open nothing
    #[arg(long)]
    dry_run: bool,
}

/// What has become of the items.
#[derive(Default)]
struct Outcome {
    /// The issue of each item that has one, by the item's place.
    numbers: BTreeMap<usize, u64>,
    receipts: Vec<Receipt>,
}

impl Import {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let unchanged = || format!("nothing was opened from {}", self.file.display());
        let items = backlog::read(&read(&self.file)?).with_context(unchanged)?;
        body::warn_of_tokens(items.iter().flat_map(|item| [&item.title, &item.body]));
        let client = context.poster()?;
        let query = IssueQuery { status: Some(IssueStatus::Open), ..IssueQuery::default() };
        let open = client.issues(&query, PageQuery::default())?.value.items;
        let open = BTreeMap::from_iter(open.iter().map(|issue| (&issue.title, issue.number)));
        let known = items.iter().filter_map(|item| Some((item.place, *open.get(&item.title)?)));
        let mut outcome = Outcome { numbers: known.collect(), ..Outcome::default() };
        let new = Vec::from_iter(items.iter().filter(|item| !open.contains_key(&item.title)));

        for item in &new {
            let on_line = || format!("{}: line {}", unchanged(), item.line);
            self.check(&client, item, &outcome).with_context(on_line)?;
        }
        for item in new.iter().filter(|_| !self.dry_run) {
            let rest = || format!("stopped at line {}; the same command opens the rest", item.line);
            let issue =
                client.create_issue(&self.request(item, &outcome)).with_context(rest)?.value;
            outcome.numbers.insert(item.place, issue.number);
            outcome.receipts.extend(issue.receipts);
        }
        let verdict = |item: &Item| match (open.contains_key(&item.title), self.dry_run) {
            (true, _) => "skipped",
            (false, true) => "new",
            (false, false) => "opened",
        };
        outcome.report(context, items, verdict)
    }

    fn check(&self, client: &Client, item: &Item, outcome: &Outcome) -> Result<()> {
        // The service cannot count those that are yet to be opened.
        let (earlier, most) = (item.after_items.len() + item.after_issues.len(), limits::BLOCKERS);
        ensure!(earlier <= most, "an issue comes after at most {most} others");
        Ok(client.preview_issue(&self.request(item, outcome)).map(drop)?)
    }

    fn request(&self, item: &Item, outcome: &Outcome) -> NewIssue {
        let opened = item.after_items.iter().filter_map(|place| outcome.numbers.get(place));
        NewIssue {
            title: item.title.clone(),
            body: Some(item.body.clone()).filter(|body| !body.is_empty()),
            assignee: self.assignee.clone(),
            priority: item.priority,
            after: opened.chain(&item.after_issues).copied().map(IssueRef::Number).collect(),
            ..NewIssue::default()
        }
    }
}

impl Outcome {
    fn report(
        mut self,
        context: &Context,
        mut items: Vec<Item>,
        verdict: impl Fn(&Item) -> &'static str,
    ) -> Result<Exit> {
        items.sort_by_key(|item| item.place);
        let number = |item: &Item| self.numbers.get(&item.place).copied();
        let facts = items.iter().map(|item| {
            let Item { place, title, body, priority, after_items, after_issues, .. } = item;
            json!({
                "item": place, "outcome": verdict(item), "number": number(item), "title": title,
                "body": body, "priority": priority, "after_items": after_items, "after_issues": after_issues,
            })
        });
        let rows = items.iter().map(|item| {
            let places = item.after_items.iter().map(|place| format!("item {place}"));
            let after = places.chain(item.after_issues.iter().copied().map(render::issue));
            [
                item.place.to_string(),
                verdict(item).to_owned(),
                render::optional(number(item).map(render::issue)),
                render::optional(item.priority),
                render::join(after, ", "),
                item.title.clone(),
            ]
        });
        let header = ["ITEM", "OUTCOME", "ISSUE", "PRIORITY", "AFTER", "TITLE"];
        let table = render::table(header, rows, "Every item is ticked.");
        let facts = json!({"items": Value::from_iter(facts)});
        self.receipts.retain(squadpost_client::is_stopped);
        context.report(
            &facts,
            &render::join([table, render::receipts(&self.receipts, &[])], "\n\n"),
        )?;
        Ok(Exit::after(&self.receipts))
    }
}

fn read(file: &Path) -> Result<String> {
    if file == "-" {
        text::read(io::stdin().lock(), FILE_BYTES).context("cannot read standard input")
    } else {
        text::read_file(file, FILE_BYTES)
    }
}
