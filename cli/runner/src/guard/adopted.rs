//! Finds a command's descendants on Linux, where the guard adopts those that lose their parent.

use std::fs;

use rustix::process::{Pid, getpid};

#[derive(Debug)]
pub(super) struct Kin;

impl Kin {
    pub(super) fn of(_leader: Pid) -> Self {
        Self
    }

    /// None can get away, so there is nothing to do.
    pub(super) fn keep_track(&mut self) {}

    pub(super) fn all(&mut self) -> Vec<Pid> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?));
        let mut others: Vec<_> = ids.filter_map(|id| Some((id, parent_of(id)?))).collect();
        let (mut found, mut parents) = (Vec::new(), vec![getpid()]);
        while let Some(next) = parents.pop() {
            for (child, _) in others.extract_if(.., |(_, parent)| *parent == next) {
                found.push(child);
                parents.push(child);
            }
        }
        found
    }
}

fn parent_of(id: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
    // The name, in parentheses, may hold anything. The state and the parent follow it.
    let stat = String::from_utf8_lossy(&stat);
    Pid::from_raw(stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?)
}
