//! What holds for every ledger that is stored.

use super::Ledger;
use super::request::{Owner, Request, State};
use crate::ActorId;

/// Each names the `seq` of its request or its wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the request of c{0} was resolved, and its change was not concluded")]
    Unconcluded(u64),
    #[error("the request of c{0} is resolved and read, and is still there")]
    Leftover(u64),
    #[error("no wake carries the request of c{0}, and no run has begun it")]
    Unreachable(u64),
    #[error("the request of c{0} has orders that no agent owes")]
    Ownerless(u64),
    #[error("the request of c{0} belongs to a wait that has ended")]
    WaitIsGone(u64),
    #[error("the wait of c{0} waits for nothing")]
    EmptyWait(u64),
    #[error("{0} owes an answer, waits for nothing, and has no run coming")]
    Stranded(ActorId),
}

impl Ledger {
    /// Together with the rule, these mean that the youngest open request is on its way.
    pub fn check(&self) -> Result<(), Fault> {
        self.requests.iter().try_for_each(|request| self.check_request(request))?;
        if let Some(wait) = self.waits.iter().find(|wait| !self.has_cause_for(wait)) {
            return Err(Fault::EmptyWait(wait.seq));
        }
        self.stranded().first().map_or(Ok(()), |&agent| Err(Fault::Stranded(agent)))
    }

    fn check_request(&self, request: &Request) -> Result<(), Fault> {
        let is_gone = |seq| self.waits.iter().all(|wait| wait.seq != seq);
        let fault = match (request.state, &request.owner) {
            (State::Resolving, _) => Fault::Unconcluded,
            (State::Resolved, _) if !request.has_news() && request.wait.is_none() => {
                Fault::Leftover
            }
            (State::Asked, Owner::Agent(_)) if request.orders.is_empty() => Fault::Unreachable,
            _ if request.debtor().is_none() && !request.orders.is_empty() => Fault::Ownerless,
            _ if request.wait.is_some_and(is_gone) => Fault::WaitIsGone,
            _ => return Ok(()),
        };
        Err(fault(request.seq))
    }
}
