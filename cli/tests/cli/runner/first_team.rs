//! The team that `init` writes, at work on a real crate. A script plays Codex.

use std::env;

use tempfile::TempDir;

use crate::harness::{Run, eventually, shell, squadpost};

/// `lead` hands the issue to `dev`, and tests what comes back.
const CODEX: &str = r#"#!/bin/sh
cat >/dev/null
if [ $SQUADPOST_AGENT_NAME = dev ]; then
    echo '#[test] fn mended() {}' >>src/lib.rs; echo Mended.
elif grep -q mended src/lib.rs; then
    cargo test --workspace --offline 2>&1 | grep -m1 'test result'
else
    echo '@dev please mend it.'
fi
"#;

#[test]
fn it_builds_and_tests_in_the_sandbox_and_answers_in_three_runs() {
    let home = TempDir::new().unwrap();
    let rustup = env::var_os("RUSTUP_HOME").map(|folder| ("RUSTUP_HOME", folder));
    let sh = |script: &str| {
        let mut shell = shell(&squadpost(home.path()), &format!("PATH=$PWD/bin:$PATH\n{script}"));
        shell.env("CODEX", CODEX).envs(rustup.clone());
        shell
    };
    let start = r#"mkdir bin; printf %s "$CODEX" >bin/codex; chmod +x bin/codex
        cargo new -q --lib shop; cd shop; git add .
        git -c user.name=a -c user.email=a@example.invalid commit -qm First
        squadpost init --runtime codex"#;
    sh(start).run().exits(0);
    let up = sh("cd shop; exec squadpost up --listen 127.0.0.1:0").background();
    up.wait_for("Stop it with Ctrl-C.");
    sh("cd shop; squadpost issue create Mend --assignee team").run().exits(0);

    let show = || sh("cd shop; squadpost --json issue show 1").run().exits(0).json();
    eventually("the answer", || (show()["progress"] == "finished").then_some(()));
    sh("cd shop; squadpost thread 1").run().prints("test result: ok. 2 passed");
    assert_eq!(show()["check"]["verdict"], "passed");
    assert_eq!(sh("cd shop; squadpost --json usage").run().json()["runs"], 3);
}
