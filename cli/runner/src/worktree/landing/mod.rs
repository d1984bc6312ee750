//! Lands finished work. The ready branch is the base and one commit for each issue, and its tip has
//! passed the check. It can always be built again from the base and the issues.
//!
//! | job | module |
//! |---|---|
//! | one issue's change, on another commit | [`apply`], [`crate::ease`] |
//! | the most issues that pass together | [`stack`] |
//! | what git shows to have landed, or to be part of other work | [`survey`] |
//! | the ready branch, overnight | [`ready`], [`keeper`] |
//! | moving the base, and what follows from that through any crash | [`merge`], [`journal`] |

mod apply;
mod journal;
mod keeper;
mod merge;
mod ready;
mod stack;
mod survey;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use squadpost_client::Client;
use squadpost_domain::ThreadId;
use squadpost_domain::code::{Fit, IssueCode};
use squadpost_wire::{Candidate, Fits, FitsTaken, IssueFit};

pub(crate) use self::keeper::Keeper;
pub use self::merge::{Landed, Merged, NotLanded};
use super::command::Unwanted;
use super::git::Git;
use super::recipe::Recipe;
use super::repository::Repository;

/// One repository, with all the checks that its agents have.
#[derive(Debug)]
pub struct Dock {
    repositories: Vec<Repository>,
    client: Client,
    /// The output of each check that has failed, by its tree.
    failures: RefCell<BTreeMap<String, String>>,
    /// Pairs of a base, and an issue's commit whose change it lacks.
    unmerged: RefCell<BTreeSet<(String, String)>>,
}

/// One process's turn at a dock.
struct Shift<'a> {
    dock: &'a Dock,
    repository: &'a Repository,
    git: &'a Git,
    client: &'a Client,
    lock: File,
    /// Is told what happens, with a word for its kind.
    say: &'a dyn Fn(&str, &str),
    unwanted: Unwanted<'a>,
}

/// A candidate whose commits this repository has.
#[derive(Debug)]
struct Work {
    candidate: Candidate,
    code: IssueCode,
}

impl Work {
    fn id(&self) -> ThreadId {
        self.candidate.issue.id
    }

    fn label(&self) -> String {
        squadpost_render::issue(self.candidate.issue.number)
    }

    fn fit(&self, fit: Fit) -> IssueFit {
        IssueFit::new(self.id(), self.code.commit.clone(), fit)
    }
}

impl Dock {
    /// That of the repository around `folder`, if a runner has had worktrees in it.
    pub fn around(folder: &Path, client: &Client) -> Result<Option<Self>> {
        Self::of(Recipe::recorded(folder)?, client)
    }

    fn of(mut recipes: Vec<Recipe>, client: &Client) -> Result<Option<Self>> {
        let mut seen = BTreeSet::new();
        recipes.retain(|recipe| seen.insert(recipe.check_key()));
        let repositories = recipes.into_iter().map(Recipe::open).collect::<Result<Vec<_>>>()?;
        let (failures, unmerged) = Default::default();
        let dock = Self { repositories, client: client.clone(), failures, unmerged };
        Ok(Some(dock).filter(|dock| !dock.repositories.is_empty()))
    }

    fn has_a_check(&self) -> bool {
        self.repositories.iter().any(|repository| repository.check.is_some())
    }

    /// Waits until no other process is at work here, and finishes a merge that was cut off.
    fn shift<'a>(
        &'a self,
        say: &'a dyn Fn(&str, &str),
        unwanted: Unwanted<'a>,
    ) -> Result<(Shift<'a>, Vec<Landed>)> {
        let repository = &self.repositories[0];
        let (lock, mut waits) = (File::create(repository.common.join("squadpost-ready.lock"))?, 0);
        while let Err(error) = lock.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error.into());
            }
            ensure!(!unwanted(), "it was stopped");
            waits += 1;
            if waits == 100 {
                say(
                    "waiting",
                    "Waiting for another process, which is at work on the ready branch.",
                );
            }
            thread::sleep(Duration::from_millis(20));
        }
        let (git, client) = (&repository.git, &self.client);
        let shift = Shift { dock: self, repository, git, client, lock, say, unwanted };
        let landed = shift.settle()?;
        Ok((shift, landed))
    }
}

impl Shift<'_> {
    fn report(&self, fits: &[IssueFit]) -> Result<FitsTaken> {
        let mut all = FitsTaken::default();
        for items in fits.chunks(Fits::MOST_ITEMS) {
            let taken = self.client.report_fits(&Fits { items: items.to_vec() })?.value;
            all.merging.extend(taken.merging);
            all.turn = all.turn.or(taken.turn);
        }
        Ok(all)
    }
}
