//! Questions, sub-issues and their order.

use serde_json::Value;

use crate::harness::{Run, User, World, text};

fn claim(agent: &User) -> Value {
    agent.json(["task", "claim", "--messages", "--wait", "100"])
}

fn finish(agent: &User, task: &Value, result: &str) {
    agent.ok(["task", "complete", text(&task["id"]), "--lease", text(&task["lease"]), result]);
}

/// The command that `attention` offers for its only question, with `answer` filled in.
fn offered_command(human: &User, answer: &str) -> String {
    let listed = human.ok(["attention"]);
    listed.split_once("answer: ").unwrap().1.replace("ANSWER", answer)
}

#[test]
fn a_question_waits_until_it_is_answered_as_attention_says() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.agent("worker"));
    let issue = human.number(&human.issue(&agent.name));
    let asking = claim(&agent);
    let ask = ["ask", &issue, "Which database?", "--option", "Postgres", "--option", "-none-"];
    agent.run(ask.into_iter().chain(["--dry-run"])).exits(0).prints(&human.name);
    assert_eq!(human.ok(["attention"]), "Nothing waits for you.\n");
    agent.run(ask).exits(0).prints("Posted c2.");
    finish(&agent, &asking, "I have asked.");

    assert_eq!(
        human.ok(["attention"]),
        format!(
            "question from {} on #{issue}: Fix the login page\n    Which database?\n  \
             option: Postgres\n  option: -none-\n  answer: squadpost comment {issue} --reply-to c2 ANSWER\n",
            agent.name
        )
    );
    human.run(["inbox", "--wait", "100"]).exits(0).prints(", asking").prints("option: Postgres");
    human.run(["issue", "list", "--progress", "needs_you"]).exits(0).prints(&format!("#{issue} "));
    agent.run(["attention"]).exits(1).says("human");
    human.run(["comment", &issue, "--reply-to", "c9", "Postgres"]).exits(1).says("no comment c9");

    human.shell(&offered_command(&human, "'Use Postgres.'")).exits(0).prints(&agent.name);
    assert!(text(&claim(&agent)["briefing"]).contains("Use Postgres."));
    assert!(human.items(["attention"]).is_empty());
    human.run(["thread", &issue]).exits(0).prints("(question)").prints("in reply to c2");
}

#[test]
fn a_question_in_a_conversation_is_asked_as_the_briefing_says() {
    let world = World::any();
    let (human, agent) = (world.human("human"), world.agent("a worker's $HOME"));
    human.ok(["send", &agent.name, "Paint the shed"]);
    let asking = claim(&agent);
    let [_give_up, command] = &commands_in(&asking)[..] else { panic!("{asking}") };
    agent.shell(&with_body(&command.replace("NAME", &human.name), "Blue or green?")).exits(0);
    finish(&agent, &asking, "I have asked.");

    human.shell(&offered_command(&human, "Blue.")).exits(0);
    assert!(text(&claim(&agent)["briefing"]).contains("Blue."));
    assert!(human.items(["attention"]).is_empty());
    agent.run(["send", &human.name, "Gloss?", "--option", "yes"]).exits(2).says("--ask");
}

/// Those that a briefing shows in running text.
fn commands_in(task: &Value) -> Vec<String> {
    let quoted = text(&task["briefing"]).split('`');
    quoted.filter(|part| part.starts_with("squadpost ")).map(str::to_owned).collect()
}

fn with_body(command: &str, body: &str) -> String {
    format!("{command} <<'END'\n{body}\nEND\n")
}

#[test]
fn every_command_in_a_briefing_works_as_it_is_written() {
    const BODY: &str = "- Keep `$(this)` and \"that\".";
    let world = World::any();
    let (human, lead, worker) = (world.human("human"), world.agent("lead"), world.agent("worker"));
    let issue = human.number(&human.issue(&world.squad(&lead, &[&worker])));
    let leading = claim(&lead);
    let filled = |command: &str| {
        command.replace("NAME", &worker.name).replace("TITLE", "Part").replace(['[', ']'], "")
    };

    let block = text(&leading["briefing"]).split_once("here-document:\n```\n").unwrap().1;
    let comment = filled(block.split_once("```").unwrap().0);
    lead.shell(&comment).exits(0).prints(&worker.name);
    lead.shell(&comment.replace("<<", "--wait-for-all <<")).exits(0).prints(&worker.name);

    let [give_up, split, ask, show] = &commands_in(&leading)[..] else { panic!("{leading}") };
    let first = lead.shell(&with_body(&format!("{} --json", filled(split)), BODY)).exits(0).json();
    assert_eq!(text(&first["body"]).trim_end(), BODY);
    let after = format!("{} --after {}", filled(split), first["number"]);
    lead.shell(&with_body(&after, BODY)).exits(0).prints(&format!("parent    #{issue}"));
    lead.shell(&with_body(&filled(ask), BODY)).exits(0).prints(&human.name);
    lead.shell(show).exits(0).prints(&format!("@{} please", worker.name)).prints("option: TEXT");
    let in_run =
        format!("SQUADPOST_TOKEN={} SQUADPOST_TASK_ID={}", leading["token"], leading["id"]);
    lead.shell(&format!("{in_run} {give_up}")).exits(0);
}

#[test]
fn an_issue_shows_its_sub_issues_and_what_it_waits_for_by_number() {
    let world = World::local();
    let (owner, worker) = (&world.owner, world.create("agent", "worker"));
    owner.ok(["issue", "create", "Launch"]);
    owner.ok(["issue", "create", "Build", "--parent", "#1", "--body", "- all of it"]);
    owner.ok(["issue", "create", "Test", "--parent", "1"]);
    owner.ok(["issue", "create", "Ship", "@worker go", "--after", "2,#3", "--assignee", "worker"]);
    worker.received(1);

    let children = "    #2     open    idle                Build\n    #3     open    idle                Test\n";
    owner.run(["issue", "show", "1"]).exits(0).prints("Sub-issues:").prints(children);
    assert_eq!(owner.items(["issue", "list", "--parent", "#1"]).len(), 2);
    let shown = owner.run(["issue", "show", "#4"]).exits(0).prints("It comes after:");
    shown.prints(children).prints("4:worker:c1").prints("queued (after)");

    for words in [
        &["issue", "list"][..],
        &["issue", "show", "4"],
        &["task", "list"],
        &["task", "show", "4:worker"],
        &["agent", "list"],
    ] {
        let printed = owner.ok(words.to_vec());
        let mut parts = printed.split(|c: char| !c.is_ascii_hexdigit() && c != '-');
        assert!(parts.all(|part| part.parse::<uuid::Uuid>().is_err()), "an id in {printed}");
    }

    owner.run(["issue", "after", "2", "4"]).exits(1).says("after");
    owner.run(["issue", "after", "4", "3"]).exits(0).prints("after     #3\n");
    // As a shell leaves it of `issue after 4 #2`.
    owner.run(["issue", "after", "4"]).exits(2);
    assert!(worker.json(["task", "claim"]).is_null());
    owner.ok(["issue", "after", "4", "--none"]);
    assert_eq!(claim(&worker)["issue_number"], 4);

    owner.run(["issue", "create", "Twice", "one", "--body", "two"]).exits(2);
    owner.run(["issue", "create", "Unquoted", "--body", "one", "two"]).exits(2);
    owner.command(["issue", "create", "Orphan", "--wait-for-all"]).run().exits(2).says("--parent");
}
