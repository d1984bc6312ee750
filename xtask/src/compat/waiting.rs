//! Work that waits, in each way that there is since release 2, with its logs and its budget.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::expect::{eventually, includes, list, says, text};
use super::user::User;

/// Each run on the survey logs who it is, and costs a dollar.
const SPEND: &str = r#"cat > briefing; echo "$SQUADPOST_AGENT_NAME was here" >&2
    echo '{"usage": {"output_tokens": 100, "usd": 1}}' >> "$SQUADPOST_REPORT""#;

pub(super) struct Waiting {
    owner: User,
    /// Has ended its run, and waits for all of `checker`, who has answered, and `miner`.
    chief: User,
    /// Has asked the owner a question.
    miner: User,
    /// Has a queued task on a sub-issue, for which `chief` waits too.
    mapper: User,
    /// Has a task that comes after the survey, and one that a budget holds.
    printer: User,
    survey: String,
    costly: String,
    /// The names of the tasks that have run on the survey.
    tasks: [String; 3],
    /// That of `checker`, which has lost its middle.
    long_log: String,
}

fn run(agent: &User, script: &str) -> Result<String> {
    agent.run_once(&format!("{SPEND}\n{script}"))
}

impl Waiting {
    pub(super) fn start(owner: &User) -> Result<Self> {
        let [chief, miner, checker, mapper, printer] =
            ["chief", "miner", "checker", "mapper", "printer"].map(|it| owner.create("agent", it));
        let (chief, miner, mapper, printer) = (chief?, miner?, mapper?, printer?);
        let members = ["--member", "miner", "--member", "checker", "--member", "mapper"];
        owner.run(&[&["squad", "create", "mine", "--leader", "chief"], &members[..]].concat())?;

        let survey = owner.assign("Survey the hill", "mine")?;
        owner.run(&["budget", "set", "--issue", &survey, "--usd", "50"])?;
        run(
            &chief,
            r#"squadpost issue create 'Draw a map' --parent "$SQUADPOST_ISSUE_ID" --assignee mapper >&2 &&
            squadpost comment "$SQUADPOST_ISSUE_ID" --wait-for-all '@miner dig, @checker check' >&2"#,
        )?;
        run(&checker?, "seq -f %0200g 8000 >&2; echo 'The props hold.'")?;
        run(&miner, r#"squadpost ask "$SQUADPOST_ISSUE_ID" 'How deep?' --option Ten >&2"#)?;
        owner.await_tasks("mapper", &["queued"])?;

        let costly = owner.assign("Print the posters", "printer")?;
        owner.run(&["budget", "set", "--issue", &costly, "--runs", "1"])?;
        printer.run_once("echo 'Half are printed.'")?;
        owner.run(&["comment", &costly, "Print the rest"])?;
        owner.run(&[
            "issue",
            "create",
            "Print the survey",
            "--assignee",
            "printer",
            "--after",
            &survey,
        ])?;
        owner.await_tasks("printer", &["done", "queued", "queued"])?;
        // Its claim has the owner told of the budget.
        printer.expect_no_work()?;

        let tasks = ["chief", "miner", "checker"].map(|agent| format!("{survey}:{agent}"));
        let long_log = owner.run(&["task", "log", &tasks[2]])?;
        says(&long_log, "bytes missing")?;
        let waiting = Self {
            owner: owner.clone(),
            chief,
            miner,
            mapper,
            printer,
            survey,
            costly,
            tasks,
            long_log,
        };
        eventually(|| needs(owner, &["budget", "question"]))?;
        Ok(waiting)
    }

    /// The commands that show it, and change nothing.
    pub(super) fn readings(&self) -> Vec<Vec<&str>> {
        let runs = self.tasks.iter().map(|task| vec!["task", "runs", task]);
        let others = [
            vec!["thread", &self.survey],
            vec!["task", "list", "--issue", &self.survey],
            vec!["task", "list", "--agent", "printer"],
            vec!["usage", "--issue", &self.survey],
            vec!["attention"],
        ];
        runs.chain(others).collect()
    }

    pub(super) fn finish(&self, today: &Path) -> Result<()> {
        let [owner, chief, miner, mapper, printer] =
            [&self.owner, &self.chief, &self.miner, &self.mapper, &self.printer]
                .map(|user| user.upgraded(today));
        for (task, agent) in self.tasks.iter().zip(["chief", "miner", "checker"]) {
            says(&owner.run(&["task", "log", task])?, &format!("{agent} was here"))?;
        }
        let long_log = owner.run(&["task", "log", &self.tasks[2]])?;
        ensure!(long_log == self.long_log, "a long log reads otherwise than before");
        for agent in [&chief, &miner, &printer] {
            agent.expect_no_work()?;
        }

        let comments = owner.items(&["thread", &self.survey])?;
        let question = list(&comments)?.iter().find(|comment| comment["ask"] == true);
        let question = format!("c{}", question.context("the question is gone")?["seq"]);
        owner.run(&["comment", &self.survey, "--reply-to", &question, "Twelve feet"])?;
        run(&miner, "grep -q 'How deep' briefing && grep -q Twelve briefing && echo 'It is dug.'")?;
        run(
            &chief,
            "grep -q 'props hold' briefing && grep -q 'is dug' briefing && echo 'Only the map is left.'",
        )?;
        printer.expect_no_work()?;
        run(&mapper, "echo 'The map is drawn.'")?;
        run(&chief, "grep -q 'map is drawn' briefing && echo 'The hill is surveyed.'")?;
        self.expect_one_answer(&owner)?;

        printer.run_once("grep -q 'Print the survey' && echo 'It is printed.'")?;
        printer.expect_no_work()?;
        owner.run(&["budget", "release"])?;
        printer.run_once("grep -q 'Print the rest' && echo 'All are printed.'")?;
        includes(&owner.json(&["issue", "show", &self.costly])?, &json!({"progress": "finished"}))?;
        needs(&owner, &[])
    }

    fn expect_one_answer(&self, owner: &User) -> Result<()> {
        includes(&owner.json(&["issue", "show", &self.survey])?, &json!({"progress": "finished"}))?;
        eventually(|| {
            let mail = owner.items(&["inbox", "--history"])?;
            let answers = list(&mail)?.iter().filter(|it| it["from"]["name"] == "chief");
            let [answer] = Vec::from_iter(answers)[..] else { bail!("not one answer: {mail}") };
            says(text(&answer["body"])?, "The hill is surveyed.")
        })?;
        // Three runs before the upgrade, and four after.
        let spent = owner.json(&["usage", "--issue", &self.survey])?;
        includes(&spent, &json!({"runs": 7, "output_tokens": 700}))?;
        says(&owner.run(&["budget"])?, "$7.00")
    }
}

/// Fails unless the attention list has these kinds of items, which are in alphabetical order.
fn needs(owner: &User, kinds: &[&str]) -> Result<()> {
    let items = owner.items(&["attention"])?;
    let mut found = list(&items)?.iter().map(|it| text(&it["kind"])).collect::<Result<Vec<_>>>()?;
    found.sort_unstable();
    ensure!(found == kinds, "the owner is not needed for {kinds:?}: {items}");
    Ok(())
}
