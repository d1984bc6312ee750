//! What has been spent and reserved against one budget.

use serde::{Deserialize, Serialize};

use super::{Amount, Budget, Scope, SetBudget};
use crate::{ActorId, Chain, TaskId, Timestamp};

/// No share is smaller than the budget divided by this, unless less is free.
const SMALLEST_SHARE: u64 = 25;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub scope: Scope,
    pub terms: SetBudget,
    /// By runs that have ended.
    pub spent: Amount,
    /// What had been used when a human last released one more allowance. It counts from there.
    forgiven: Amount,
    running: Vec<Reservation>,
    pub warned: bool,
    /// Who had the work cancelled that it held, and when.
    discarded: Option<(ActorId, Timestamp)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Reservation {
    task: TaskId,
    reported: Amount,
    /// What the run may spend beyond that.
    allowance: Amount,
}

/// Why an account lets no run start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    UsedUp,
    /// Something is left, but the runs under way may spend it.
    Reserved,
}

impl Account {
    pub fn new(scope: Scope, terms: SetBudget, spent: Amount) -> Self {
        let forgiven = Amount::default();
        Self { scope, terms, spent, forgiven, running: Vec::new(), warned: false, discarded: None }
    }

    /// Starts over under a budget that has changed, but for the runs that are still under way.
    /// Those have `reported` amounts that a budget of runs alone has not kept track of.
    pub fn under(
        self,
        terms: SetBudget,
        spent: Amount,
        reported: impl Fn(TaskId) -> Option<Amount>,
    ) -> Self {
        let renew = |run: Reservation| Some(Reservation { reported: reported(run.task)?, ..run });
        let running = self.running.into_iter().filter_map(renew).collect();
        Self { running, ..Self::new(self.scope, terms, spent) }
    }

    pub fn running_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.running.iter().map(|run| run.task)
    }

    pub fn shortage(&self) -> Option<Shortage> {
        if self.any_limit(|limit, unit| self.used().0[unit] >= limit) {
            return Some(Shortage::UsedUp);
        }
        self.any_limit(|limit, unit| self.committed().0[unit] >= limit)
            .then_some(Shortage::Reserved)
    }

    pub fn needs_warning(&self) -> bool {
        !self.warned && self.any_limit(|limit, unit| self.used().0[unit] >= limit - limit / 5)
    }

    /// What has been used of each thing that it limits.
    pub fn used_of_budget(&self) -> Budget {
        let limits = self.terms.budget.limits();
        Budget::of([0, 1, 2].map(|unit| limits[unit].map(|_| self.used().0[unit])))
    }

    /// Notes what a run has spent so far, and returns what this account would let it spend beyond.
    ///
    /// That is a share of what is free, so that other runs can start beside it. It keeps what it
    /// had not used of its last allowance, as far as that is still there.
    pub fn report(&mut self, task: TaskId, reported: Amount) -> Budget {
        let last = self.running.extract_if(.., |run| run.task == task).next();
        let unused =
            last.map(|last| last.reported.plus(last.allowance).minus(reported)).unwrap_or_default();
        let sharers = self.running.len() as u64 + 2;
        self.running.push(Reservation { task, reported, allowance: Amount::default() });
        let (limits, committed) = (self.terms.budget.limits(), self.committed());
        let share = |unit: usize| {
            let limit = limits[unit]?;
            let free = limit.saturating_sub(committed.0[unit]);
            Some(free.div_ceil(sharers).max(limit / SMALLEST_SHARE).max(unused.0[unit]).min(free))
        };
        Budget::of([None, share(1), share(2)])
    }

    /// What is left of the run's allowance, if that is nearly all of it and the report would change
    /// nothing that anybody acts on. The account then need not be written.
    pub fn still_allows(&self, task: TaskId, reported: Amount) -> Option<Budget> {
        let run = self.running.iter().find(|run| run.task == task)?;
        let (spent, limits) = (reported.minus(run.reported), self.terms.budget.limits());
        let (used, committed) = (self.used().plus(spent), self.committed());
        let matters = |limit: u64, unit: usize| {
            let is_spent = unit > 0 && spent.0[unit] >= run.allowance.0[unit] / 4;
            is_spent
                || committed.0[unit] > limit
                || (!self.warned && used.0[unit] >= limit - limit / 5)
        };
        let left = |unit: usize| limits[unit].map(|_| run.allowance.minus(spent).0[unit]);
        (!self.any_limit(matters)).then(|| Budget::of([None, left(1), left(2)]))
    }

    /// For after [`report`](Self::report), with the least that any account would allow.
    pub fn reserve(&mut self, task: TaskId, allowance: Budget) {
        let allowance = Amount(allowance.limits().map(Option::unwrap_or_default));
        self.running
            .iter_mut()
            .filter(|run| run.task == task)
            .for_each(|run| run.allowance = allowance);
    }

    pub fn free(&mut self, task: TaskId) {
        self.running.retain(|run| run.task != task);
    }

    /// Lets as much again be spent.
    pub fn release(&mut self) {
        self.forgiven = self.forgiven.plus(self.used());
        (self.warned, self.discarded) = (false, None);
    }

    pub fn discard(&mut self, by: ActorId, now: Timestamp) {
        self.discarded = Some((by, now));
    }

    /// Who has called off the work of `chain` that it holds. A chain that starts later is news.
    pub fn discarder_of(&self, chain: Chain) -> Option<ActorId> {
        let (by, at) = self.discarded.filter(|_| self.shortage() == Some(Shortage::UsedUp))?;
        chain.id.is_none_or(|id| id.started_at() <= at).then_some(by)
    }

    fn used(&self) -> Amount {
        self.running
            .iter()
            .map(|run| run.reported)
            .fold(self.spent, Amount::plus)
            .minus(self.forgiven)
    }

    fn committed(&self) -> Amount {
        self.running.iter().map(|run| run.allowance).fold(self.used(), Amount::plus)
    }

    fn any_limit(&self, test: impl Fn(u64, usize) -> bool) -> bool {
        let mut limits = self.terms.budget.limits().into_iter().enumerate();
        limits.any(|(unit, limit)| limit.is_some_and(|limit| test(limit, unit)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use uuid::Uuid;

    use super::*;
    use crate::budget::Day;

    fn account(tokens: u64) -> Account {
        let budget = Budget { tokens: Some(tokens), ..Budget::default() };
        let terms = SetBudget { budget, set_at: Timestamp::default() };
        Account::new(Scope::Workspace(Day(0)), terms, Amount::default())
    }

    fn report(account: &mut Account, run: u128, tokens: u64) -> u64 {
        let task = Uuid::from_u128(run).into();
        let allowance = account.report(task, Amount([1, tokens, 0]));
        account.reserve(task, allowance);
        allowance.tokens.unwrap()
    }

    #[test]
    fn runs_share_what_is_left_until_all_is_reserved() {
        let mut account = account(100);
        let shares = [1, 2, 3, 4, 5, 6, 7, 8, 9].map(|run| report(&mut account, run, 0));
        assert_eq!(shares, [50, 17, 9, 5, 4, 4, 4, 4, 3]);
        assert_eq!(account.shortage(), Some(Shortage::Reserved));
        account.free(Uuid::from_u128(1).into());
        assert_eq!(account.shortage(), None);
    }

    #[test]
    fn a_lone_run_is_renewed_until_the_budget_is_used_up_and_a_release_gives_as_much_again() {
        let mut account = account(100);
        assert_eq!([0, 10, 79].map(|spent| report(&mut account, 1, spent)), [50, 45, 11]);
        assert!(!account.needs_warning());
        assert_eq!([80, 98, 120].map(|spent| report(&mut account, 1, spent)), [10, 2, 0]);
        assert!(account.needs_warning() && account.shortage() == Some(Shortage::UsedUp));
        account.release();
        assert_eq!(report(&mut account, 1, 120), 50);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn runs_that_keep_to_their_allowances_never_pass_the_budget(
            steps in prop::collection::vec((0..8_u8, 0..=100_u64), 0..200),
        ) {
            let (mut account, mut runs) = (account(1_000), [(0, 0); 8]);
            for (run, percent) in steps {
                let (spent, allowance) = &mut runs[usize::from(run)];
                *spent += *allowance * percent / 100;
                *allowance = report(&mut account, run.into(), *spent);
                prop_assert!(runs.iter().map(|(spent, allowance)| spent + allowance).sum::<u64>() <= 1_000);
            }
        }
    }
}
