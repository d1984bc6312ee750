//! Tasks and their leases.

use squadpost_domain::{PartyId, TaskId, TaskState, ThreadId};
use squadpost_wire::{
    Claim, Claimed, Empty, Overview, OverviewQuery, Page, PageQuery, Report, Stop, Stopped, Task,
    TaskQuery,
};

use super::Answered;
use crate::Client;
use crate::call::Call;

/// What the holder of a lease can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Heartbeat,
    Complete,
    Fail,
    HandBack,
}

impl Client {
    /// The limit and the cursor are those of `range`; `query` must have none.
    pub fn tasks(&self, query: &TaskQuery, range: PageQuery) -> Answered<Page<Task>> {
        self.list(&Call::get("/tasks").query(query), range)
    }

    /// All of the agent's tasks in one state, on one issue or on any.
    pub fn tasks_of(
        &self,
        agent: impl Into<PartyId>,
        state: TaskState,
        issue: Option<ThreadId>,
    ) -> Answered<Page<Task>> {
        let (agent, state) = (Some(agent.into().to_string()), Some(state));
        let issue = issue.map(Into::into);
        self.tasks(&TaskQuery { issue, agent, state, ..TaskQuery::default() }, PageQuery::default())
    }

    pub fn status(&self, query: &OverviewQuery) -> Answered<Overview> {
        self.send(Call::get("/status").query(query))
    }

    pub fn task(&self, task: TaskId) -> Answered<Task> {
        self.send(Call::get(format!("/tasks/{task}")))
    }

    pub fn claim(&self, claim: &Claim) -> Answered<Option<Claimed>> {
        self.send(Call::post("/tasks/claim", claim).waiting(claim.wait))
    }

    pub fn report(&self, task: TaskId, action: Action, report: &Report) -> Answered<Task> {
        let action = match action {
            Action::Heartbeat => "heartbeat",
            Action::Complete => "complete",
            Action::Fail => "fail",
            Action::HandBack => "hand-back",
        };
        self.send(Call::post(format!("/tasks/{task}/{action}"), report).repeatable())
    }

    pub fn retry_task(&self, task: TaskId) -> Answered<Task> {
        self.send(Call::post(format!("/tasks/{task}/retry"), &Empty {}).repeatable())
    }

    /// Takes their running tasks from the agents that are paused.
    pub fn stop_tasks(&self, stop: &Stop) -> Answered<Stopped> {
        self.send(Call::post("/tasks/stop", stop).repeatable())
    }

    pub fn give_up(&self, task: TaskId, why: &squadpost_wire::GiveUp) -> Answered<Task> {
        self.send(Call::post(format!("/tasks/{task}/give-up"), why).repeatable())
    }

    pub fn cancel_task(&self, task: TaskId) -> Answered<Task> {
        self.send(Call::post(format!("/tasks/{task}/cancel"), &Empty {}).repeatable())
    }
}
