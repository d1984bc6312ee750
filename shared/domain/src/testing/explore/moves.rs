//! What anybody can do next, among `owner`, `guest` and the three agents of `web`.

use crate::readiness::Readiness;
use crate::testing::{Situation, id, name};
use crate::{Progress, Reason, Task, TaskState, Thread, Timestamp};

const AGENTS: [&str; 3] = ["lead", "worker", "second"];
const MOST_ISSUES: usize = 4;

/// A step, with the words that a failure names it by.
pub(super) type Move = (String, Box<dyn Fn(Situation) -> Situation>);

fn named(name: String, step: impl Fn(Situation) -> Situation + 'static) -> Move {
    (name, Box::new(step))
}

pub(super) fn all(situation: &Situation) -> Vec<Move> {
    let workable = situation.tasks.iter().filter(|task| situation.can_work_on(task));
    let of_agents = workable.flat_map(|task| of_agent(situation, task));
    let of_humans = situation.threads.values().flat_map(|thread| of_humans(situation, thread));
    of_agents.chain(of_humans).collect()
}

fn of_agent(situation: &Situation, task: &Task) -> Vec<Move> {
    let (agent, number) = (name(task.agent), situation.threads[&task.thread].number().unwrap());
    let mut others = AGENTS.into_iter().filter(|other| *other != agent);
    let (a, b) = (others.next().unwrap(), others.next().unwrap());
    let own = AGENTS.into_iter().find(|it| *it == agent).unwrap();
    let next = situation.threads.len() as u64 + 1;
    let mut moves = vec![
        named("answers".into(), |it| it.ends_with("done")),
        named("reports progress".into(), |it| it.says("on it")),
        named("ends silently".into(), Situation::ends_silently),
        named(format!("ends by asking {a}"), move |it| it.ends_with(&format!("@{a}"))),
        named(format!("ends by asking {b}"), move |it| it.ends_with(&format!("@{b}"))),
        named("ends by asking an outsider".into(), |it| it.ends_with("@outsider")),
        named("waits for both".into(), move |it| {
            it.waits_for(&format!("@{a} @{b}")).ends_silently()
        }),
        named("asks a human".into(), |it| it.asks("which?").ends_silently()),
        named("fails".into(), Situation::fails_for_good),
        named("closes".into(), Situation::closes),
    ];
    if situation.threads.len() + 2 <= MOST_ISSUES && !situation.actor(a).archived {
        moves.extend([
            named(format!("splits off to {a}"), move |it| it.splits_off(a)),
            named(format!("opens an issue for {a}"), move |it| it.opens(a)),
            named(format!("waits for its own sub-issue, and one of {a} after it"), move |it| {
                let both = it.splits_off_and_waits(own).splits_off_and_waits(a);
                both.on(next + 1).comes_after(next).on(number).ends_silently()
            }),
        ]);
    }
    let in_its_run = |(what, step): Move| {
        named(format!("{own} on #{number} {what}"), move |it| step(it.on(number).at_work(own)))
    };
    moves.into_iter().map(in_its_run).collect()
}

fn of_humans(situation: &Situation, thread: &Thread) -> Vec<Move> {
    let number = thread.number().unwrap();
    let holds = |reason| {
        situation.held.iter().any(|it| it.thread == thread.id && it.hold.reason() == reason)
    };
    let mut moves = vec![named("closes".into(), Situation::closes)];
    if number == 1 {
        moves.extend([
            named("follows up".into(), |it| it.says("@lead")),
            named("has guest ask".into(), |it| it.by("guest").says("@lead @worker")),
            named("writes to a paused lead".into(), |it| it.says_to_paused("lead", "@lead")),
            named("reassigns".into(), |it| it.assigns("second")),
        ]);
        moves.extend(
            (!situation.actor("worker").archived)
                .then(|| named("archives worker".into(), |it| it.archives("worker"))),
        );
    }
    if thread.ledger.questions().next().is_some() {
        moves.push(named("answers".into(), |it| it.says("this one")));
    }
    if thread.progress() == Progress::Finished && !thread.is_closed() {
        moves.push(named("has it sent back to worker".into(), |it| {
            let author = Some(id("worker"));
            it.by_squadpost().step(|plan, context| plan.send_back(context, "", author, "", ""))
        }));
    }
    if holds(Reason::Paused) {
        moves.extend([
            named("discards".into(), Situation::discards),
            named("resumes".into(), Situation::resumes),
        ]);
    }
    if holds(Reason::LoopGuard) {
        moves.extend([true, false].map(|discard| {
            named(format!("releases, with discard {discard}"), move |it| it.releases(discard))
        }));
    }
    for agent in AGENTS.into_iter().filter(|agent| !situation.actor(agent).archived) {
        let newest =
            situation.tasks.iter().rfind(|it| (it.agent, it.thread) == (id(agent), thread.id));
        match newest.map(Task::state) {
            Some(TaskState::Queued | TaskState::Running) => {
                moves.push(named(format!("cancels {agent}"), move |it| it.cancels(agent)));
            }
            Some(TaskState::Failed | TaskState::Cancelled) if !thread.is_closed() => {
                moves.push(named(format!("retries {agent}"), move |it| it.retries(agent)));
            }
            _ => {}
        }
    }
    let by_owner = |(what, step): Move| {
        named(format!("owner on #{number} {what}"), move |it| step(it.on(number).by("owner")))
    };
    moves.into_iter().map(by_owner).collect()
}

impl Situation {
    /// Whether the task is running, or a claim would get it.
    pub(super) fn can_work_on(&self, task: &Task) -> bool {
        if !task.awaits_claim() {
            return task.is_open();
        }
        let (thread, threads) =
            (&self.threads[&task.thread], Vec::from_iter(self.threads.values().cloned()));
        let runs = self.tasks.iter().filter(|it| it.agent == task.agent && it.open_run().is_some());
        let readiness = Readiness {
            now: Timestamp::default(),
            settings: &self.settings,
            agent: self.directory.actor(task.agent).unwrap(),
            pause: None,
            park: None,
            running: &Vec::from_iter(runs.map(Task::as_running)),
            thread,
            blockers: &thread.blockers(&threads),
            is_delivering: false,
            accounts: &[],
        };
        readiness.obstacle(task).is_none()
    }

    /// The agent takes the next steps in its run here, which it starts if it has none.
    pub(super) fn at_work(self, agent: &str) -> Self {
        let this = self.by(agent);
        if this.own_task(TaskState::Running).is_some() { this } else { this.run_of(agent) }
    }
}
