//! Finds a command's descendants where orphans cannot be adopted, as on macOS.
//!
//! It looks often, and remembers. A process is kin if its parent or its group was seen to be.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Pid;

const INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(super) struct Kin {
    /// Each with its start time, since ids are used again.
    known: BTreeSet<(i32, String)>,
    groups: BTreeSet<i32>,
    looked: Instant,
}

struct Listed {
    identity: (i32, String),
    parent: i32,
    group: i32,
}

impl Kin {
    /// `leader` leads a group of its own.
    pub(super) fn of(leader: Pid) -> Self {
        let groups = [leader.as_raw_pid()].into();
        Self { known: BTreeSet::new(), groups, looked: Instant::now() }
    }

    pub(super) fn keep_track(&mut self) {
        if self.looked.elapsed() >= INTERVAL {
            self.all();
        }
    }

    pub(super) fn all(&mut self) -> Vec<Pid> {
        self.looked = Instant::now();
        let columns = ["pid=", "ppid=", "pgid=", "lstart="].into_iter().flat_map(|it| ["-o", it]);
        let listing = Command::new("/bin/ps").arg("-A").args(columns).output();
        if let Some(listing) = listing.ok().filter(|listing| listing.status.success()) {
            self.learn(&String::from_utf8_lossy(&listing.stdout));
        }
        self.known.iter().filter_map(|(id, _)| Pid::from_raw(*id)).collect()
    }

    fn learn(&mut self, listing: &str) {
        let mut others = Vec::from_iter(listing.lines().filter_map(parse));
        let (mut known, mut groups) = (BTreeSet::new(), BTreeSet::new());
        while let Some(at) = others.iter().position(|it| {
            self.known.contains(&it.identity)
                || self.groups.contains(&it.group)
                || known.iter().any(|(id, _)| *id == it.parent)
        }) {
            let Listed { identity, group, .. } = others.swap_remove(at);
            // Only a group that it leads, or one of the family's: it may have joined a stranger's.
            if group == identity.0 || self.groups.contains(&group) {
                groups.insert(group);
                self.groups.insert(group);
            }
            known.insert(identity);
        }
        (self.known, self.groups) = (known, groups);
    }
}

fn parse(line: &str) -> Option<Listed> {
    let mut words = line.split_whitespace();
    let mut number = || words.next()?.parse().ok();
    let (id, parent, group) = (number()?, number()?, number()?);
    Some(Listed { identity: (id, words.collect()), parent, group })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use rustix::process::{Signal, kill_process};

    use super::*;

    #[test]
    fn kin_stays_known_as_an_orphan_and_a_stranger_with_its_id_is_not() {
        let mut kin = Kin::of(Pid::from_raw(10).unwrap());
        let mut check = |listing, expected: &[i32]| {
            kin.learn(listing);
            assert_eq!(Vec::from_iter(kin.known.iter().map(|it| it.0)), expected);
        };
        check("12 11 12 a\n11 10 11 a\n10 9 10 a\n9 1 9 a", &[10, 11, 12]);
        check("12 1 12 a\n13 1 11 b\n9 1 9 a", &[12, 13]);
        check("13 1 11 b", &[13]);
        check("12 1 12 c", &[]);
    }

    #[test]
    fn a_child_in_a_group_of_its_own_is_found_after_its_parent_has_gone() {
        let mut shell = Command::new("bash");
        shell.args(["-c", "set -m; sleep 600 & echo $!; read -r _"]).process_group(0);
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(shell.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let child = Pid::from_raw(line.parse().unwrap()).unwrap();
        let mut kin = Kin::of(Pid::from_child(&shell));
        kin.looked -= INTERVAL;
        kin.keep_track();
        shell.wait().unwrap();
        let found = kin.all();
        kill_process(child, Signal::KILL).unwrap();
        assert_eq!(found, [child]);
    }
}
