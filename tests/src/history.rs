//! Reads whose answers stay the same while a workspace grows around them.

use serde_json::{Value, json};

use squadpost_domain::limits;

use crate::{Actor, Team, text};

/// A request, under its name.
type Read<'a> = (&'static str, Box<dyn Fn() + 'a>);

/// A local team, and `size` each of agents, done tasks, closed issues, queued tasks and held wakes
/// that none of the [`reads`](Self::reads) asks for.
#[derive(Debug)]
pub struct History {
    pub team: Team,
    /// It has `size` tasks queued.
    busy: Actor,
    /// It has as many, all behind issues of `busy`.
    blocked: Actor,
}

impl History {
    pub fn of(size: usize) -> Self {
        let team = Team::local();
        let Team { owner, worker, world, .. } = &team;
        team.set(json!({"requests_per_minute": 1_000_000}));
        let [busy, veteran, paused, blocked] =
            ["busy", "veteran", "paused", "blocked"].map(|name| owner.agent(name));
        owner.patch("/agents/paused", json!({"paused": true}));
        let open = |agent: &Actor| {
            let issue = owner.post("/issues", json!({"title": "Routine", "assignee": agent.id}));
            world.drain(&issue);
            issue
        };
        for number in 0..size {
            owner.create("agents", &format!("agent-{number}"));
            let done = open(&veteran);
            veteran.finish(&veteran.claim(), "Done.");
            owner.change(&done, json!({"status": "closed"})).ok();
            open(&busy);
            open(&paused);
        }
        for first in 0..size.div_ceil(limits::DEPENDENTS) {
            let blocker = owner.post("/issues", json!({"title": "First", "assignee": "busy"}));
            let later = json!({"title": "Later", "assignee": "blocked", "after": [blocker["id"]]});
            for _ in 0..(size - first * limits::DEPENDENTS).min(limits::DEPENDENTS) {
                world.drain(&owner.post("/issues", later.clone()));
            }
        }
        assert!(blocked.has_nothing_to_claim());
        let asked = open(worker);
        worker.claim();
        worker.ask(&asked, "Which one?");
        world.drain(&asked);
        Self { team, busy, blocked }
    }

    /// Each can be repeated, and checks its answer.
    pub fn reads(&self) -> Vec<Read<'_>> {
        let Team { owner, worker, .. } = &self.team;
        let lists = [
            ("tasks by state", "/tasks?state=running", 1),
            ("tasks by agent", "/tasks?agent=worker", 1),
            ("humans", "/humans", 1),
            ("a page of squads", "/squads", 2),
            ("issues by assignee", "/issues?assignee=web", 1),
            ("open issues by assignee", "/issues?assignee=veteran&status=open", 0),
            ("issues by progress", "/issues?progress=needs_you", 1),
            ("issues that are being worked on", "/issues?progress=working", 0),
            ("issues with budgets", "/issues?budgeted=true", 0),
            ("the attention list", "/attention", 1),
            ("holds by party", "/holds?party=worker", 0),
            (Self::TITLE_SEARCH, "/issues?q=login", 1),
        ];
        let list =
            |(name, path, count): (&'static str, &'static str, usize)| -> (_, Box<dyn Fn()>) {
                (name, Box::new(move || assert_eq!(owner.every(path).len(), count, "{path}")))
            };
        let resume = move || {
            assert_eq!(
                owner.patch(&format!("/agents/{}", worker.id), json!({"paused": false}))["paused"],
                false
            );
        };
        let claim = || {
            let task: Value = self.busy.claim();
            assert_eq!(task["issue_number"], 3, "{} is not the oldest", text(&task["id"]));
            self.busy.report(&task, "hand-back", None).ok();
        };
        let mut reads = Vec::from(lists.map(list));
        reads.push(("resuming with nothing held", Box::new(resume)));
        reads.push(("a claim behind a long queue", Box::new(claim)));
        let first = move || {
            assert_eq!(
                owner.get("/tasks?agent=busy&state=queued&limit=1")["items"][0]["issue_number"],
                3
            )
        };
        reads.push(("an agent's first queued task", Box::new(first)));
        let empty = || assert!(self.blocked.has_nothing_to_claim());
        reads.push(("an empty claim behind blocked tasks", Box::new(empty)));
        reads
    }

    /// It matches parts of words, which no index of a bounded size can, so it reads every title.
    pub const TITLE_SEARCH: &'static str = "a title search";
}
