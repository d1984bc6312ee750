//! `cargo xtask compat`: work that an earlier release has begun is finished by today's code.
//!
//! A failure here means that an upgrade would lose a user's data or work. Mend the code, not the
//! check.

mod data;
mod expect;
mod release;
mod stack;
mod user;
mod waiting;
mod work;

use std::path::PathBuf;

use anyhow::Result;

use self::release::{RELEASES, Release};
use crate::project;
use crate::steps::{self, Step};

const STEPS: &[Step<Upgrade>] = &[
    Step { name: "database", about: "Today's service goes on from its folder", run: data::folder },
    Step { name: "export", about: "Today's service goes on from its export", run: data::export },
];

/// It takes minutes, so only its name runs it.
const STACK: Step<Upgrade> =
    Step { name: "stack", about: "Its stack is upgraded in place", run: stack::upgrade };

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Options {
    /// The steps to run [default: all but `stack`]
    #[arg(value_parser = steps::names(STEPS.iter().chain([&STACK])))]
    steps: Vec<String>,
    /// Upgrade from this release only
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=RELEASES.len() as i64))]
    release: Option<u8>,
}

/// A release, and the binaries before and after.
#[derive(Debug)]
struct Upgrade {
    from: &'static Release,
    old: PathBuf,
    today: PathBuf,
}

pub(crate) fn run(Options { steps: named, release }: &Options) -> Result<()> {
    let today = project::debug_binary("squadpost")?;
    let stack = named.iter().any(|name| name == STACK.name).then_some(&STACK);
    let mut outcome = Ok(());
    for from in RELEASES.iter().filter(|it| release.is_none_or(|number| it.number == number)) {
        eprintln!("From release {}", from.number);
        let mut upgrade = Upgrade { from, old: from.binary()?, today: today.clone() };
        outcome = outcome.and(steps::run(steps::chosen(STEPS, named).chain(stack), &mut upgrade));
    }
    outcome
}

pub(crate) fn run_all() -> Result<()> {
    run(&Options::default())
}
