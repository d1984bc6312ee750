//! Tasks and their leases.

use squadpost_domain::run::{Closed, Run};
use squadpost_domain::{Task, TaskId, TaskState, limits};
use squadpost_engine::secret;

use super::Model;
use crate::cause::Cause;

impl Model {
    pub(super) fn on_task(&mut self, new: &Task, cause: &Cause) {
        let id = new.id;
        assert!(new.attempt <= limits::ATTEMPTS, "leases: {id} is at attempt {}", new.attempt);
        let Some(old) = self.tasks.insert(id, new.clone()) else { return };
        if !old.is_open() && old != *new {
            assert!(cause.route.ends_with("/retry"), "leases: {id} changed after its end: {new:?}");
            self.world.count("task retried");
        }
        let number = |task: &Task| task.run().map(|run| run.number);
        if number(new) != number(&old) {
            assert!(!self.is_paused(new.agent, cause), "pause: {id} was handed out under one");
            assert!(!self.is_parked(new.agent, cause), "park: {id} was handed out in one");
            assert!(!self.is_blocked(new.thread, cause), "after: {id} was handed out too soon");
            if self.threads[&new.thread].head.iter().any(|head| !head.after().is_empty()) {
                self.world.count("run started after another issue");
            }
        }
        let lease = |run: Option<&Run>| run.map(|run| run.lease_hash.clone());
        let (held, holds) = (lease(old.open_run()), lease(new.open_run()));
        if holds.is_some() && holds != held {
            self.world.count("lease granted");
            let came_back = holds == lease(old.run());
            assert!(!came_back || old.is_napping(), "leases: one of {id} came back to life");
            let briefed = new.run().map_or(0, |run| run.briefed_through);
            assert!(
                new.triggers.iter().all(|seq| seq <= briefed),
                "work: {id} has unseen triggers"
            );
        }
        if let Some(run) = old.open_run() {
            let gained = new.triggers.iter().find(|&seq| !old.triggers.contains(seq));
            assert_eq!(gained, None, "work: {id} gained a cause that its holder will never see");
            let is_given_up = new.state() == TaskState::Cancelled
                || (holds.is_none() && new.run().and_then(|run| run.closed) != Some(Closed::Lost));
            if holds != held && cause.route.ends_with("/stop") {
                self.world.count("run stopped");
                assert_eq!(new.attempt + 1, old.attempt, "pause: a stop cost {id} an attempt");
            } else if holds != held && !is_given_up {
                self.world.count("lease expired");
                assert!(run.expires_at <= self.world.latest(), "leases: {id} has two live ones");
            }
        }
        match new.state() {
            TaskState::Done => self.world.count("task done"),
            TaskState::Failed => self.world.count("task failed"),
            TaskState::Cancelled => self.world.count("task cancelled"),
            TaskState::Queued | TaskState::Running => {}
        }
    }

    /// An agent has at most one queued and one running task on an issue.
    pub(super) fn check_running(&self, changed: &[Task]) {
        for task in changed {
            // The running is all that keeps a claim from starting a second one.
            let mut running = self.running.get(&task.agent).into_iter().flat_map(|it| &it.tasks);
            let is_listed = running.any(|entry| entry.task == task.id);
            let (id, state) = (task.id, task.state());
            assert_eq!(
                is_listed,
                state == TaskState::Running,
                "leases: the running of {state} {id}"
            );
            if !task.is_open() {
                continue;
            }
            let place = |task: &Task| (task.agent, task.thread, task.state());
            let mut others = self.tasks.values().filter(|other| other.id != task.id);
            if let Some(other) = others.find(|other| place(other) == place(task)) {
                panic!("leases: {} and {} are both {}", task.id, other.id, task.state());
            }
        }
    }

    /// Whether the lease is that of the task's current attempt, or of its last.
    pub(crate) fn is_newest(&self, task: TaskId, lease: &str) -> bool {
        self.tasks[&task].run().is_some_and(|run| secret::matches(lease, &run.lease_hash))
    }
}
