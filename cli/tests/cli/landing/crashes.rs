//! Only checked code lands, once, whenever the keeper or `merge` is killed.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{env, fs, thread};

use super::{Night, adds};
use crate::harness::{Ran, Run, eventually, text};

/// Stands in for git, and kills its caller before or after the call with the number `KILL_AT / 2`.
const GIT: &str = r#"#!/bin/sh
echo >>"$CALLS"
calls=$(wc -l <"$CALLS")
[ $((calls * 2)) -ne "$KILL_AT" ] || { kill -9 $PPID; exit 1; }
PATH=${PATH#*:} git "$@"
status=$?
[ $((calls * 2 + 1)) -ne "$KILL_AT" ] || kill -9 $PPID
exit $status
"#;

impl Night {
    fn merge_killed_at(&self, point: usize) -> Ran {
        fs::create_dir_all(self.out("bin")).unwrap();
        if !self.out("bin/git").exists() {
            self.write("bin/git", GIT);
            fs::set_permissions(self.out("bin/git"), fs::Permissions::from_mode(0o755)).unwrap();
        }
        self.write("calls", "");
        let path = format!("{}:{}", self.out("bin").display(), env::var("PATH").unwrap());
        let mut merge = self.command(&["merge"]);
        merge.env("PATH", path).env("CALLS", self.out("calls")).env("KILL_AT", point.to_string());
        merge.run()
    }

    /// Every commit at which the base has stood passes, and has no line twice.
    #[track_caller]
    fn assert_the_base_was_always_good(&self) {
        self.sh(r#"for commit in $(git reflog --format=%H main); do
            rm -rf ../probe; mkdir ../probe; git archive "$commit" | tar -xC ../probe
            (cd ../probe; sh test.sh; test -z "$(sort CHANGELOG.md | uniq -d)")
        done; test -z "$(git log --format=%B main | grep ^Squadpost-Issue | sort | uniq -d)""#);
    }
}

#[test]
fn a_merge_that_is_killed_at_any_call_of_git_is_finished_by_the_next() {
    let night = Night::new();
    let mut landed = Vec::new();
    // Each round goes on until its merge has moved the base, and the next starts one point later.
    let mut point = 2;
    loop {
        let title = format!("i{point}");
        let issue = night.open(&title, &adds(&title));
        night.world.owner.ok(["run", "--team", "team.toml", "--once", "--wait", "100"]);
        landed.push(title);
        let mut killed = night.merge_killed_at(point);
        while killed.code.is_none() && night.changes("main") != landed.join(" ") {
            point += 1;
            killed = night.merge_killed_at(point);
        }
        night.run(&["merge"]).exits(0);
        assert_eq!(
            (night.changes("main"), text(&night.issue(&issue)["landing"])),
            (landed.join(" "), "merged")
        );
        assert_eq!(
            night.sh("git status --short; git branch --format='%(refname:short)'"),
            "main\nsquadpost/ready"
        );
        if killed.code.is_some() {
            break;
        }
        point += 3;
    }
    assert!(landed.len() > 3, "only {landed:?} were cut off after the base had moved");
    night.assert_the_base_was_always_good();
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, sides: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % sides
    }
}

/// Ends every run, since any may have been given a newer base on which its own work fails.
const MEND: &str = "for it in tests/guard*; do rm -f trap$(echo $it | tr -dc 0-9); done";

struct Model {
    number: String,
    title: String,
    /// What its file is to hold.
    version: usize,
    /// What the base had of its file when it was rejected.
    rejected_at: Option<String>,
}

/// `SQUADPOST_TEST_SEED` picks other moves. The timing of the runs differs each time.
#[test]
fn no_unchecked_doubled_lost_or_rejected_change_reaches_the_base() {
    let seed = env::var("SQUADPOST_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (night, mut dice, mut all) = (Night::new(), Dice(seed), Vec::<Model>::new());
    let on_main = |title: &str| night.sh(&format!("git show main:{title}.txt 2>/dev/null || true"));
    let mut runner = night.start();
    for _ in 0..40 {
        let (pick, count) = (dice.below(all.len().max(1)), all.len());
        match (dice.below(10), all.get_mut(pick).filter(|it| it.rejected_at.is_none())) {
            (0, Some(issue)) => {
                issue.version += 1;
                let Model { title, version, .. } = issue;
                let script = format!("{}; echo {version} >{title}.txt; {MEND}", adds(title));
                night.follow_up(&issue.number, &script);
            }
            (1, Some(issue)) if night.run(&["reject", &issue.number]).code == Some(0) => {
                let landed = on_main(&issue.title);
                assert!(landed.is_empty() || issue.version > 0, "{} is on the base", issue.title);
                issue.rejected_at = Some(landed);
            }
            (2, _) => {
                drop(runner);
                runner = night.start();
            }
            (3..=5, _) => drop(night.merge_killed_at(dice.below(150))),
            _ => {
                // Every third fails together with the one after it, until one of them is mended.
                let (title, pair) = (format!("i{count}"), count / 3);
                let trap = [
                    format!("echo '! test -e trap{pair}' >tests/guard{pair}.sh"),
                    format!("touch trap{pair}"),
                    "true".to_owned(),
                ];
                night.write(&format!("{title}.mend"), MEND);
                let (adds, trap) = (adds(&title), &trap[count % 3]);
                let script = format!("{adds}; echo 0 >{title}.txt; {trap}; {MEND}");
                all.push(Model {
                    number: night.open(&title, &script),
                    title,
                    version: 0,
                    rejected_at: None,
                });
            }
        }
        thread::sleep(Duration::from_millis(dice.below(700) as u64));
    }

    let (rejected, kept): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.rejected_at.is_some());
    for Model { number, title, version, .. } in &kept {
        eventually(&format!("the landing of {title}"), || {
            // A run that is killed three times has failed.
            for task in night.issue(number)["failed_tasks"].as_array().unwrap() {
                night.run(&["task", "retry", text(task)]);
            }
            night.run(&["merge"]);
            let issue = night.issue(number);
            let is_over = issue["landing"] == "merged" && issue["status"] == "closed";
            (is_over && !["queued", "working"].contains(&text(&issue["progress"]))).then_some(())
        });
        assert_eq!(on_main(title), version.to_string(), "{title}");
    }
    let changes = night.changes("main");
    let mut expected = BTreeSet::from_iter(kept.iter().map(|it| &*it.title));
    for Model { title, rejected_at, .. } in rejected {
        assert_eq!(Some(on_main(title)), *rejected_at, "{title}");
        expected.extend(rejected_at.as_ref().filter(|it| !it.is_empty()).map(|_| &**title));
    }
    assert_eq!(BTreeSet::from_iter(changes.split_whitespace()), expected);
    night.assert_the_base_was_always_good();
}
