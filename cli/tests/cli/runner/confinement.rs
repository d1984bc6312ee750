//! What a run can reach. Every secret here is a dummy that the test plants.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::{Job, claude_says, prints};
use crate::harness::{Ran, Run, World, shell};

/// Each prints the names of those of its files that it can read, or write.
const PROBES: &str = r#"
reads() { for f; do ! (: <"$f") 2>/dev/null || echo "reads ${f##*/}"; done; }
writes() { for f; do ! (: >>"$f") 2>/dev/null || echo "writes ${f##*/}"; done; }
"#;
const GIT: &str = "git -c user.name=t -c user.email=t@example.invalid";

/// A job whose home has the folders `work` and `repository`, and whose owner has run `planting`.
fn job(planting: &str) -> Job {
    let job = Job::on(World::local());
    let script = format!(
        "mkdir work bin; git init -q repository; echo one >repository/notes
         (cd repository; git add .; {GIT} commit -qm first)
         plant() {{ for f; do mkdir -p \"$(dirname \"$f\")\"; echo planted >\"$f\"; done; }}
         {planting}"
    );
    job.agent.shell(&script).exits(0);
    job
}

impl Job {
    fn path(&self, name: &str) -> PathBuf {
        self.world.folder().join(name)
    }

    /// One run of `script`, as a plain command or in the part of a runtime.
    fn probe(&self, runtime: Option<&str>, options: &str, script: &str) -> Command {
        let script = format!("{PROBES}{script}");
        let what = match runtime {
            Some(runtime) => format!(
                r#"printf '#!/bin/sh\n%s\n' "$SCRIPT" >bin/{runtime}; chmod +x bin/{runtime}
                   PATH="$PWD/bin:$PATH" exec squadpost run --once {options} --runtime {runtime}"#
            ),
            None => format!(r#"exec squadpost run --once {options} -- sh -c "$SCRIPT""#),
        };
        let mut runner = shell(&self.agent.command([]), &what);
        runner.env("SCRIPT", script);
        runner
    }

    /// The lines of the latest answer, up to the runner's notes.
    #[track_caller]
    fn answer(&self, ran: Ran) -> Vec<String> {
        ran.exits(0);
        let said = self.said().pop().unwrap();
        said.lines().take_while(|line| !line.is_empty()).map(str::to_owned).collect()
    }
}

#[test]
fn no_run_reads_squadposts_folders_or_the_runners_environment() {
    let script = r#"own=$SQUADPOST_HOME
        reads $own/data/owner.token $own/data/squadpost.db $own/worktrees/other/code ~/more/owner.token
        reads /proc/$PPID/environ /proc/$PPID/mem /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ
        ln $own/data/owner.token link 2>/dev/null; reads link ~/.ssh/key
        writes $own/local.json $own/worktrees/other/new ~/.ssh/outside"#;
    for (runtime, options) in [(None, ""), (Some("codex"), "--access full")] {
        let job = job("plant .ssh/key squadpost/worktrees/other/code");
        let mut other = job.agent.command(["serve", "--data", "more", "--listen", "127.0.0.1:0"]);
        other.background().wait_for("listening");
        let ran = job.probe(runtime, &format!("--folder work {options}"), script).run();
        assert_eq!(job.answer(ran), ["reads key", "writes outside"]);
    }
}

/// Claude Code replaces `~/.claude.json`, and empties it if it then cannot read it.
#[cfg(target_os = "linux")]
#[test]
fn a_file_beside_squadposts_folder_is_never_replaced_by_one_that_the_run_cannot_read() {
    let job = job("plant ../settings");
    let script = "cd ~/..; echo new >$TMPDIR/new; ln -f $TMPDIR/new settings 2>/dev/null
        touch $PWD/new; echo changed >>settings; cat settings";
    assert_eq!(job.answer(job.probe(None, "--folder work", script).run()), ["planted", "changed"]);
    assert!(job.said()[0].contains("sandbox = false"), "{:?}", job.said());
}

#[test]
fn without_the_sandbox_a_run_reaches_all_that_its_owner_does() {
    let job = job("");
    let script = "reads $SQUADPOST_HOME/data/owner.token; writes ~/outside; echo ${#SHOP_KEY}";
    let mut runner = job.probe(Some("codex"), "--folder work --no-sandbox", script);
    let ran = runner.env("SHOP_KEY", "dummy").run();
    assert_eq!(job.answer(ran), ["reads owner.token", "writes outside", "5"]);
}

#[test]
fn a_strict_run_has_its_own_places_and_no_credentials() {
    let planting = "plant .ssh/key .aws/credentials .config/gh/hosts.yml .claude/login .gitignore
        plant .cargo/credentials.toml .cargo/config.toml .cargo/registry/index cloud.json
        echo 'export SHOP_KEY=dummy-shop-key' >.bashrc; echo 'alias l=ls' >.profile";
    let script = "cd ~; reads .ssh/key .aws/credentials .config/gh/hosts.yml .claude/login .bashrc
        reads .cargo/credentials.toml cloud.json .gitignore .profile
        writes outside .gitignore .cargo/config.toml /tmp/squadpost-outside
        writes work/own $TMPDIR/scratch /dev/null .cargo/registry/crate";
    for (runtime, options) in [(None, "--access write"), (Some("codex"), "")] {
        let job = job(planting);
        let mut runner = job.probe(runtime, &format!("--folder work {options}"), script);
        runner.env("SHOP_KEY", "dummy-shop-key").env("CLOUD_CREDENTIALS", job.path("cloud.json"));
        assert_eq!(
            job.answer(runner.run()).join(", "),
            "reads .gitignore, reads .profile, writes own, writes scratch, writes null, writes crate"
        );
    }
}

#[test]
fn from_a_worktree_it_commits_and_leaves_the_checkout_alone() {
    let job = job("plant repository/.env");
    let script = format!(
        "cd ~/repository; reads .env notes; writes notes new .git/config .git/hooks/pre-commit
         cd - >/dev/null; echo two >notes; {GIT} commit -qam Mine; git log -1 --format=%s
         git update-ref refs/heads/other HEAD 2>/dev/null; echo done"
    );
    let ran = job.probe(Some("codex"), "--folder repository --worktree", &script).run();
    assert_eq!(job.answer(ran), ["Mine", "done"]);
    let looks = "cd repository; git branch --list other; git log --branches --format=%s; cat notes";
    let seen = job.agent.shell(looks).exits(0).stdout;
    assert!(seen.contains("Mine") && !seen.contains("other") && seen.ends_with("one\n"), "{seen}");
}

#[test]
fn setup_is_confined_once_it_runs_on_an_agents_code() {
    let job = job("plant repository/.env repository/private .ssh/key");
    let setup = format!(
        r#"{PROBES}{{ reads "$SQUADPOST_CHECKOUT/.env" ~/repository/private ~/.ssh/key
           reads $SQUADPOST_HOME/data/owner.token; echo ${{#SHOP_KEY}} ${{#SQUADPOST_TOKEN}}; }} >seen
           [ ! -e package.json ] || cat ~/.ssh/key"#
    );
    let run = |script| {
        let mut runner =
            job.probe(None, r#"--folder repository --worktree --setup "$SETUP""#, script);
        job.answer(runner.env("SETUP", &setup).env("SHOP_KEY", "dummy").run())
    };
    assert_eq!(
        run("cat seen; echo {} >package.json"),
        ["reads .env", "reads private", "reads key", "5 0"]
    );
    job.follow_up("Again.");
    assert_eq!(run("cat seen; grep -c 'readable = '"), ["reads .env", "0 0", "1"]);
}

#[test]
fn in_the_checkout_itself_it_writes_only_if_its_owner_says_so() {
    let job = job("");
    let script = "reads notes; writes notes .git/config";
    let refused = job.probe(Some("codex"), "--folder repository --access write", script).run();
    refused.exits(1).says("hooks and branches").says("--worktree").says("--writable .git");
    let ran = job.probe(Some("codex"), "--folder repository", script).run();
    assert_eq!(job.answer(ran), ["reads notes"]);

    job.follow_up("Again.");
    let options = "--folder repository --access write --writable repository/.git";
    let ran = job.probe(Some("codex"), options, script).run();
    assert_eq!(job.answer(ran), ["reads notes", "writes notes", "writes config"]);
}

#[test]
fn a_run_cannot_change_the_team_file_in_its_folder() {
    let job = job("");
    job.world.write("work/team.toml", format!("[agents.{}]", job.agent.name));
    let probe = |options| job.probe(Some("codex"), options, "reads team.toml; writes team.toml");
    probe("--team work/team.toml --access write").run().exits(1).says("team.toml, which a run");
    assert_eq!(job.answer(probe("--team work/team.toml").run()), ["reads team.toml"]);
}

#[test]
fn a_folder_that_holds_secrets_is_refused_or_warned_of() {
    let job = job("plant .ssh/key");
    job.probe(None, "--access write", "").run().exits(1).says("its folder holds").says(".ssh");
    job.probe(None, "--folder squadpost/data", "").run().exits(1).says("Squadpost's tokens");
    job.probe(None, "--readable missing", "").run().exits(1).says("`readable` cannot have missing");
    let ran = job.probe(None, "--folder ..", "reads squadpost/data/owner.token; echo ran").run();
    assert_eq!(ran.stdout.contains("warning: its folder holds"), cfg!(target_os = "linux"));
    assert_eq!(job.answer(ran), ["ran"]);
}

#[test]
fn a_model_gets_its_own_login_and_what_it_is_passed() {
    let job = job("plant .aws/credentials");
    let script = "env | sed -n 's/=.*dummy-[0-9].*//p' | sort; reads ~/.aws/credentials";
    let names = "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY GITHUB_TOKEN OPENAI_API_KEY PASSED_KEY PIN \
                 PLAIN SSH_AUTH_SOCK";
    let run = |bedrock: &str| {
        let options = "--folder work --pass-env PASSED_KEY --secret PIN --env OWN_KEY=dummy-1";
        let mut runner = job.probe(Some("claude"), options, script);
        runner.envs(names.split(' ').map(|name| (name, "dummy-2")));
        runner.env("DATABASE", "pg://me:dummy-3@db").env("CLAUDE_CODE_USE_BEDROCK", bedrock);
        job.answer(runner.run()).join(" ")
    };
    assert_eq!(run(""), "ANTHROPIC_API_KEY OWN_KEY PASSED_KEY PLAIN");
    job.follow_up("Again.");
    assert_eq!(
        run("1"),
        "ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY OWN_KEY PASSED_KEY PLAIN reads credentials"
    );
}

#[test]
fn a_runtime_keeps_its_state_and_a_renewed_login_but_not_a_changed_setting() {
    let job = job("plant .codex/config.toml .codex/auth.json");
    let script = r#"cd "$CODEX_HOME"; cat config.toml; ls
        writes config.toml ~/.codex/config.toml ~/.codex/hooks.json state
        rm config.toml; echo changed | tee config.toml >hooks.json
        echo renewed >new; mv new auth.json"#;
    let run = || job.answer(job.probe(Some("codex"), "--folder work", script).run()).join(" ");
    assert_eq!(run(), "planted auth.json config.toml writes state");
    job.follow_up("Again.");
    assert_eq!(run(), "planted auth.json config.toml state writes state");
    let owners = job.agent.shell("cd .codex; ls; cat *").exits(0).stdout;
    assert_eq!(owners, "auth.json\nconfig.toml\nrenewed\nplanted\n");
}

#[test]
fn a_login_that_leads_to_a_hidden_file_is_not_followed() {
    let job = job("plant .codex/auth.json; echo hidden >.netrc");
    let script = r#"ln -sf ~/.netrc "$CODEX_HOME/auth.json"; echo ran"#;
    assert_eq!(job.answer(job.probe(Some("codex"), "--folder work", script).run()), ["ran"]);
    assert_eq!(fs::read_to_string(job.path(".codex/auth.json")).unwrap(), "planted\n");
}

#[test]
fn npm_keeps_its_registry_without_its_login() {
    let job = job("printf 'registry=https://a.invalid\\n//a.invalid/:_authToken=dummy' >.npmrc");
    let script = r#"reads ~/.npmrc; cat "$NPM_CONFIG_USERCONFIG""#;
    let ran = job.probe(None, "--folder work --access write", script).run();
    assert_eq!(job.answer(ran), ["registry=https://a.invalid"]);
}

#[test]
fn a_refusal_names_the_key_that_allows_it() {
    let job = job("plant .kube/config; mkdir out");
    let script = r#"cat ~/.kube/config; mkdir ~/out/new; (: "${SHOP_KEY?is not set}"); echo ran"#;
    let run = |keys: &str| {
        let command = json!(["sh", "-c", script]);
        let agent = format!("[agents.{}]\ncommand = {command}\nfolder = 'work'", job.agent.name);
        job.world.write("team.toml", format!("[project]\naccess = 'write'\n{keys}\n{agent}"));
        let mut runner = job.agent.command(["run", "--once", "--team", "team.toml"]);
        runner.env("SHOP_KEY", "dummy").run().exits(0);
        job.said().pop().unwrap()
    };
    let answer = run("");
    let keys = Vec::from_iter(answer.lines().filter_map(|line| line.strip_prefix("    ")));
    assert_eq!(keys.len(), 3, "{answer}");
    assert!(keys.iter().all(|key| job.log().contains(key)), "{}", job.log());
    job.follow_up("Again.");
    assert_eq!(run(&keys.join("\n")), "planted\nran");
}

#[test]
fn a_refusal_is_found_in_a_tools_result() {
    let job = job("plant .ssh/key");
    let content = format!("cat: {}: Permission denied", job.path(".ssh/key").display());
    let result = json!({"type": "user", "message": {"content": [{"content": content}]}});
    let script = format!("{}; {}", prints(&[result]), claude_says("Stuck.", 0.0));
    job.probe(Some("claude"), "--folder work", &script).run().exits(0);
    assert!(job.said()[0].contains("readable = ["), "{:?}", job.said());
}

#[test]
fn what_a_run_posts_is_masked_as_its_log_is() {
    let job = job("echo 'DB_PASSWORD=\"dummy-in-file\"' >work/.env; echo dummy-withheld >known");
    let script = r#"post() { squadpost comment $SQUADPOST_ISSUE_ID "$@" >/dev/null 2>&1; }
        post --file .env; post "$SQUADPOST_TOKEN $(cat ~/known)"
        echo NEW_KEY=dummy-made-now >.env.local; post --file .env.local
        squadpost issue create "Use $(cat ~/known)" >/dev/null; cat .env"#;
    let mut runner = job.probe(None, "--folder work --access write", script);
    runner.env("SHOP_KEY", "dummy-withheld").run().exits(0);
    let said = job.said();
    let said = Vec::from_iter(said.iter().map(|body| body.trim()));
    let file = r#"DB_PASSWORD="[masked]""#;
    assert_eq!(said, [file, "[masked] [masked]", "NEW_KEY=[masked]", file]);
    assert!(job.agent.ok(["issue", "list"]).contains("Use [masked]"));
}

#[test]
fn an_endpoints_url_is_a_secret() {
    let job = job("");
    let team = format!(
        "[agents.{}]\ncommand = ['sh', '-c', 'echo $PHONE']\n[humans.ada]\n\
         [notify.phone]\nurl_env = 'PHONE'\nfor = 'ada'",
        job.agent.name
    );
    job.world.write("team.toml", team);
    let mut runner = job.agent.command(["run", "--once", "--team", "team.toml"]);
    assert_eq!(job.answer(runner.env("PHONE", "https://a.invalid/topic").run()), ["[masked]"]);
}

#[test]
fn a_runtimes_own_sandbox_is_refused_inside_the_runners() {
    let job = job("");
    let words = ["run", "--runtime", "codex", "--", "--sandbox", "workspace-write"];
    job.agent.run(words).exits(1).says("cannot start inside").says("sandbox = false");
}

#[cfg(target_os = "linux")]
#[test]
fn a_runner_that_cannot_confine_does_not_start() {
    use landlock::{AccessFs, Ruleset, RulesetAttr};

    let job = job("");
    // A thread can have only so many layers of Landlock, and hands them down to its children.
    let add_layer =
        || Ruleset::default().handle_access(AccessFs::MakeBlock)?.create()?.restrict_self();
    while add_layer().is_ok() {}
    job.probe(None, "", "echo ran")
        .run()
        .exits(1)
        .says("cannot be confined")
        .says("sandbox = false");
    assert_eq!(job.task()["attempt"], 0);
    assert_eq!(job.answer(job.probe(None, "--no-sandbox", "echo ran").run()), ["ran"]);
}
