//! Says how `setup` and `check` do on the base, while the owner is still there. The team is at work
//! meanwhile, since a first build may take minutes.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use squadpost_render as render;
use squadpost_runner::{Options, Tried};

use crate::terminal;

pub(super) fn tell(options: &Options, file: &Path, unwanted: &dyn Fn() -> bool) {
    match squadpost_runner::try_bases(options, file, unwanted, terminal::eprint) {
        _ if unwanted() => {}
        Ok(all) => all.iter().for_each(|tried| terminal::eprint(&describe(tried))),
        Err(error) => terminal::eprint(&format!("warning: cannot try the base: {error:#}")),
    }
}

/// Beside `work`, from when that calls the function that it is given, and at most until it ends.
pub(super) fn beside<T>(
    options: &Options,
    file: &Path,
    work: impl FnOnce(&dyn Fn()) -> Result<T>,
) -> Result<T> {
    let has_ended = &AtomicBool::new(false);
    thread::scope(|scope| {
        let (start, started) = mpsc::channel();
        scope.spawn(move || {
            if started.recv().is_ok() {
                tell(options, file, &|| has_ended.load(Ordering::Relaxed));
            }
        });
        let outcome = work(&|| _ = start.send(()));
        has_ended.store(true, Ordering::Relaxed);
        outcome
    })
}

fn describe(Tried { is_well, words, output }: &Tried) -> String {
    let heading = format!("{}: {words}.", if *is_well { "ok" } else { "warning" });
    if output.is_empty() { heading } else { render::quoted(&heading, output) }
}
