//! `examples/word-count`, unattended: on a local service, and on the deployed stack if one is named.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Background, Run, User, World, eventually, text, unique};

struct Example {
    world: World,
    human: User,
    issue: String,
    /// Takes the place of `example` in every name, since tests share a stack.
    prefix: String,
}

impl Example {
    fn on_each_service() -> impl Iterator<Item = Self> {
        [World::local()].into_iter().chain(World::deployed()).map(Self::open)
    }

    fn open(world: World) -> Self {
        println!("on {}", world.owner.url);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/word-count");
        let prefix = unique("example");
        for name in ["team.toml", "leader.py", "worker.py", "text.txt"] {
            let contents = fs::read_to_string(source.join(name)).unwrap();
            world.write(name, contents.replace("example-", &format!("{prefix}-")));
        }
        world.owner.ok(["apply", "team.toml"]);
        let (human, squad) = (world.human("human"), format!("{prefix}-squad"));
        let issue =
            human.json(["issue", "create", "Count", "--file", "text.txt", "--assignee", &squad]);
        Self { issue: text(&issue["id"]).into(), world, human, prefix }
    }

    fn runner(&self, work_seconds: &str, lease_seconds: &str) -> Background {
        let run = ["run", "--team", "team.toml", "--lease-seconds", lease_seconds];
        self.world.owner.command(run).env("EXAMPLE_WORK_SECONDS", work_seconds).background()
    }

    fn tasks(&self, agent: &str) -> Vec<Value> {
        let agent = format!("{}-{agent}", self.prefix);
        self.human.items(["task", "list", "--issue", &self.issue, "--agent", &agent])
    }

    /// The attempts that each of an agent's tasks took, once all are done.
    fn attempts(&self, agent: &str) -> Vec<u64> {
        let all_done = |tasks: &Vec<Value>| tasks.iter().all(|task| task["state"] == "done");
        let tasks = eventually("the tasks' end", || Some(self.tasks(agent)).filter(all_done));
        tasks.iter().map(|task| task["attempt"].as_u64().unwrap()).collect()
    }

    fn finishes(&self) {
        let [summary] = &self.human.received(1)[..] else { panic!("the human was told twice") };
        assert_eq!(summary["body"], "The total is 30.");
        assert_eq!(self.human.json(["issue", "show", &self.issue])["progress"], "finished");
        assert_eq!(self.attempts("lead"), [1, 1], "the leader is woken once by both reports");
        let thread = self.human.items(["thread", &self.issue]);
        let reports = thread.iter().filter(|comment| text(&comment["body"]).ends_with(" words"));
        assert_eq!(reports.count(), 2, "{thread:#?}");
    }
}

#[test]
#[ignore = "needs Python"]
fn the_squad_finishes_though_a_worker_crashes() {
    for example in Example::on_each_service() {
        let _runner = example.runner("0", "60");
        example.finishes();
        assert_eq!((example.attempts("steady"), example.attempts("shaky")), (vec![1], vec![2]));
    }
}

#[test]
#[ignore = "needs Python"]
fn the_squad_finishes_though_its_runner_is_killed_halfway() {
    for example in Example::on_each_service() {
        let doomed = example.runner("600", "20");
        let is_on = |agent, attempt: u64| {
            example
                .tasks(agent)
                .iter()
                .any(|task| task["state"] == "running" && task["attempt"] == attempt)
        };
        eventually("two busy workers", || (is_on("steady", 1) && is_on("shaky", 2)).then_some(()));
        example.attempts("lead");
        drop(doomed);

        let _runner = example.runner("0", "60");
        example.finishes();
        // The second runner hands back what the first held, which costs no attempt.
        assert_eq!((example.attempts("steady"), example.attempts("shaky")), (vec![1], vec![2]));
    }
}
