//! The tasks of a runner that has died. Its successor on this machine hands them back, so that
//! they need not wait for their leases to run out.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use squadpost_client::Action;
use squadpost_domain::TaskId;
use squadpost_local::files;
use squadpost_render as render;
use squadpost_wire::{Claimed, Report};

use crate::agents::Agent;
use crate::state;

/// Within a second, a guard kills the command of a runner that has died.
const UNTIL_ALL_HAS_ENDED: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Note {
    task: TaskId,
    lease: String,
}

/// A note of a lease, which is locked for as long as its runner lives and removed when dropped.
#[derive(Debug)]
pub(super) struct LeaseNote {
    path: PathBuf,
    _lock: File,
}

impl LeaseNote {
    /// `None` if it cannot be written. After a crash the task then waits for its lease.
    pub(super) fn write(agent: &Agent, claimed: &Claimed) -> Option<Self> {
        let path = folder(agent).ok()?.join(files::name_for(&[&claimed.lease]) + ".json");
        let mut file = files::lock(&path, Instant::now()).ok()??;
        let note = Note { task: claimed.task.id, lease: claimed.lease.clone() };
        file.write_all(&serde_json::to_vec(&note).ok()?).ok()?;
        Some(Self { path, _lock: file })
    }
}

impl Drop for LeaseNote {
    fn drop(&mut self) {
        // One that stays names a lease that is over.
        let _ = fs::remove_file(&self.path);
    }
}

/// Whatever goes wrong here, the leases still run out.
pub(super) fn hand_back(agent: &Agent) {
    let notes = folder(agent).and_then(|folder| files::json_in(&folder)).unwrap_or_default();
    let if_unlocked =
        |path: PathBuf| Some(LeaseNote { _lock: files::lock(&path, Instant::now()).ok()??, path });
    let left = Vec::from_iter(notes.into_iter().filter_map(if_unlocked));
    if !left.is_empty() {
        thread::sleep(UNTIL_ALL_HAS_ENDED);
    }
    for LeaseNote { path, .. } in &left {
        let note = fs::read(path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let Some(Note { task, lease }) = note else { continue };
        // As trouble, so that a human hears of a task that brings its runner down each time.
        let result = Some("Its runner died.".to_owned());
        let report = Report { lease, result, trouble: true, ..Report::default() };
        if let Ok(task) = agent.client.report(task, Action::HandBack, &report) {
            let name = render::task(&task.value);
            agent.log("handed back", format_args!("task {name}, whose runner had died"));
        }
    }
}

fn folder(agent: &Agent) -> Result<PathBuf> {
    Ok(state::folder()?.join("leases").join(agent.id.to_string()))
}
