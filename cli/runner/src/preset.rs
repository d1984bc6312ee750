//! How each known runtime is started headless, with the briefing on standard input.

use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use squadpost_domain::budget::Budget;
use squadpost_local::runtime::{Access, Runtime};

use crate::cap::Cap;

const CLAUDE_CAP: &str = "--max-budget-usd";
const OPENCODE_PERMISSION: &str = "OPENCODE_PERMISSION";
const WALLS: &str = "You can write only in your folder and in $TMPDIR, and have none of your owner's \
    credentials. If the work needs more, say what was refused.";

#[derive(Debug)]
pub(crate) struct Preset {
    pub(crate) runtime: Runtime,
    access: Access,
    /// How the commands start that the model may run. Without `squadpost` it could not delegate.
    commands: Vec<String>,
    /// The user's own.
    arguments: Vec<String>,
    /// In the runner's sandbox, inside which no runtime's own can start.
    is_confined: bool,
}

/// Words of ours, which give way if the user has given one of the options that set the same thing:
/// a runtime would refuse the two together, or drop one.
struct Setting {
    words: Vec<String>,
    unless: &'static [&'static str],
}

fn setting(words: &[&str], unless: &'static [&'static str]) -> Setting {
    Setting { words: words.iter().map(|&word| word.to_owned()).collect(), unless }
}

impl Preset {
    pub(crate) fn new(
        runtime: Runtime,
        access: Access,
        allow: &[String],
        arguments: Vec<String>,
    ) -> Result<Self> {
        let mut commands = vec!["squadpost".to_owned()];
        for written in allow {
            // People know `cargo test *` and `cargo test:*` from the runtimes' own rules.
            let words = written.trim().trim_end_matches('*').trim_end_matches(':');
            let command = words.split_whitespace().collect::<Vec<_>>().join(" ");
            ensure!(
                !command.is_empty() && !command.contains(['(', ')', ',', '*', '?']),
                "`allow` cannot have {written:?}: give the words that one command starts with, such \
                 as `cargo test`, or set `access` to `full`"
            );
            commands.push(command);
        }
        Ok(Self { runtime, access, commands, arguments, is_confined: false })
    }

    /// Codex would run no command at all, and still end as if all were well.
    pub(crate) fn confined(self) -> Result<Self> {
        let has = |value| self.arguments.iter().any(|word| word.rsplit('=').next() == Some(value));
        let has_own_sandbox = match self.runtime {
            Runtime::Codex => {
                ["--approve-for-me", "read-only", "workspace-write"].into_iter().any(has)
            }
            Runtime::Gemini => self.has_any(&["--sandbox", "-s"]),
            Runtime::Claude | Runtime::Opencode => false,
        };
        ensure!(
            !has_own_sandbox,
            "the sandbox of {} cannot start inside the runner's; leave its option out, or give \
             --no-sandbox, or `sandbox = false` in the team file",
            self.runtime
        );
        Ok(Self { is_confined: true, ..self })
    }

    /// For a model that would otherwise have to guess how `allow` lets it spell a command.
    pub(crate) fn briefing(&self) -> Option<String> {
        let is_enforced = self.access == Access::Write && self.runtime != Runtime::Codex;
        let commands = Vec::from_iter(self.commands.iter().map(|command| format!("`{command}`")));
        let listed = (is_enforced && commands.len() > 1).then(|| {
            let commands = commands.join(", ");
            format!("You may run the commands that start with {commands}. Others may be denied.")
        });
        let walls = (self.is_confined && self.access == Access::Write).then(|| WALLS.to_owned());
        [listed, walls].into_iter().flatten().reduce(|listed, walls| listed + " " + &walls)
    }

    /// Whether the user's arguments leave the choice of a session to the runner.
    pub(crate) fn may_resume(&self) -> bool {
        !self.has_any(match self.runtime {
            Runtime::Claude => {
                &["--resume", "-r", "--continue", "-c", "--session-id", "--no-session-persistence"]
            }
            Runtime::Codex => &["resume", "fork", "review", "--ephemeral"],
            Runtime::Gemini => &["--resume", "-r", "--session-id", "--session-file"],
            Runtime::Opencode => &["--session", "-s", "--continue", "-c"],
        })
    }

    /// Whether the runtime can be told this cap. A lower one of the user's own stays in its place.
    pub(crate) fn takes(&self, cap: Cap) -> bool {
        let mut words = self.arguments.iter().flat_map(|word| word.splitn(2, '='));
        let own = words.find(|&word| word == CLAUDE_CAP).and_then(|_| words.next()?.parse().ok());
        self.runtime == Runtime::Claude && own.is_none_or(|own: f64| own > cap.usd.dollars())
    }

    /// Gives the runtime's `command` its arguments, to start afresh or to resume a `session`.
    /// The `cap` is one that it [takes](Self::takes).
    pub(crate) fn apply(
        &self,
        command: &mut Command,
        session: Option<&str>,
        cap: Option<Cap>,
        allowance: Budget,
    ) {
        let settings = match self.runtime {
            Runtime::Claude => self.claude(),
            Runtime::Codex => self.codex(),
            Runtime::Gemini => self.gemini(command),
            Runtime::Opencode => self.opencode(command),
        };
        let ours = settings.into_iter().filter(|setting| !self.has_any(setting.unless));
        command.args(ours.flat_map(|setting| setting.words)).args(&self.arguments);
        // After the user's, since the last of an option counts.
        self.keep_all_counted(command, allowance);
        if let Some(Cap { usd, is_for_one_call }) = cap {
            command.args([CLAUDE_CAP, &usd.dollars().to_string()]);
            command.args(is_for_one_call.then_some("--max-turns=1"));
        }
        if let Some(id) = session {
            match self.runtime {
                Runtime::Claude | Runtime::Gemini => command.args(["--resume", id]),
                Runtime::Codex => command.args(["resume", id, "-"]),
                Runtime::Opencode => command.args(["--session", id]),
            };
        }
    }

    /// Takes a runtime's subagents away if an `allowance` could not see what they spend in time.
    fn keep_all_counted(&self, command: &mut Command, allowance: Budget) {
        let (in_tokens, in_dollars) = (allowance.tokens.is_some(), allowance.usd.is_some());
        match self.runtime {
            // Its own cap counts their dollars.
            Runtime::Claude if in_tokens => {
                command.arg("--disallowedTools=Agent,Task,Workflow");
            }
            Runtime::Codex if in_tokens => {
                command.args(["-c", "features.multi_agent=false"]);
                command.args(["-c", "features.multi_agent_v2=false"]);
            }
            Runtime::Opencode if in_tokens || in_dollars => {
                set_in_json(command, OPENCODE_PERMISSION, &["task"], "deny".into());
            }
            _ => {}
        }
    }

    fn has_any(&self, options: &[&str]) -> bool {
        let mut names = self.arguments.iter().filter_map(|word| word.split('=').next());
        names.any(|name| options.contains(&name))
    }

    fn claude(&self) -> Vec<Setting> {
        let rules = self.commands.iter().map(|command| format!("Bash({command} *)"));
        let mode: &[&str] = match self.access {
            Access::Read => &[],
            Access::Write => &["--permission-mode", "acceptEdits"],
            Access::Full => &["--permission-mode", "bypassPermissions"],
        };
        let no_sandbox = ["--settings", r#"{"sandbox":{"enabled":false}}"#];
        vec![
            setting(if self.is_confined { &no_sandbox } else { &[] }, &["--settings"]),
            Setting {
                words: ["--allowedTools".into()].into_iter().chain(rules).collect(),
                unless: &[],
            },
            setting(mode, &["--permission-mode", "--dangerously-skip-permissions"]),
            setting(
                &["--output-format", "stream-json", "--verbose", "--include-partial-messages"],
                &["--output-format"],
            ),
            setting(&["-p"], &[]),
        ]
    }

    fn codex(&self) -> Vec<Setting> {
        // The read-only sandbox cannot be opened to the network, and so to the service.
        let sandbox = match self.access {
            Access::Read | Access::Write if !self.is_confined => "workspace-write",
            _ => "danger-full-access",
        };
        let rivals = &[
            "--sandbox",
            "-s",
            "--approve-for-me",
            "--dangerously-bypass-approvals-and-sandbox",
            "--yolo",
        ];
        vec![
            setting(&["exec"], &[]),
            setting(&["--json"], &["--json"]),
            setting(&["--skip-git-repo-check"], &["--skip-git-repo-check"]),
            setting(&["--sandbox", sandbox], rivals),
            setting(&["-c", "sandbox_workspace_write.network_access=true"], &[]),
        ]
    }

    fn gemini(&self, command: &mut Command) -> Vec<Setting> {
        command.envs(self.is_confined.then_some(("GEMINI_SANDBOX", "false")));
        let rule = |command| ["--allowed-tools".into(), format!("run_shell_command({command})")];
        let mode: &[&str] = match self.access {
            Access::Read => &[],
            Access::Write => &["--approval-mode", "auto_edit"],
            Access::Full => &["--approval-mode", "yolo"],
        };
        // It denies even an allowed command if its input is redirected.
        let prompt = "Act on the briefing above. Give squadpost a body as a quoted argument.";
        // A list of commands is all that it may run, even in the mode that approves everything.
        let is_yolo = self.arguments.iter().any(|word| word.rsplit('=').next() == Some("yolo"));
        let listed = self.commands.iter().filter(|_| self.access != Access::Full && !is_yolo);
        vec![
            Setting { words: listed.flat_map(rule).collect(), unless: &["--yolo", "-y"] },
            setting(mode, &["--approval-mode", "--yolo", "-y"]),
            setting(&["--output-format", "stream-json"], &["--output-format", "-o"]),
            setting(&["-p", prompt], &["--prompt", "-p"]),
        ]
    }

    fn opencode(&self, command: &mut Command) -> Vec<Setting> {
        if self.access == Access::Write {
            // The last rule that matches wins.
            let allowed = self.commands.iter().map(|it| (format!("{it} *"), "allow".into()));
            let bash: Map<_, _> =
                [("*".into(), "deny".into())].into_iter().chain(allowed).collect();
            command.env(OPENCODE_PERMISSION, json!({"edit": "allow", "bash": bash}).to_string());
        }
        // It would otherwise end, with no answer, at the first tool that needs asking.
        let key = ["experimental", "continue_loop_on_deny"];
        set_in_json(command, "OPENCODE_CONFIG_CONTENT", &key, true.into());
        let approval: &[&str] = if self.access == Access::Full { &["--auto"] } else { &[] };
        vec![
            setting(&["run"], &[]),
            setting(&["--format", "json"], &["--format"]),
            setting(approval, &["--auto"]),
        ]
    }
}

/// Sets one key of the JSON object in a variable. What is there and is no such object stays as it is.
fn set_in_json(command: &mut Command, variable: &str, path: &[&str], value: Value) {
    let set = command.get_envs().find(|it| it.0 == variable).and_then(|it| Some(it.1?.to_owned()));
    let text = set.or_else(|| env::var_os(variable)).filter(|text| !text.is_empty());
    let parsed = text.map_or(Ok(json!({})), |text| serde_json::from_slice(text.as_encoded_bytes()));
    let Ok(mut all) = parsed else { return };
    let place = path.iter().try_fold(&mut all, |object: &mut Value, key| {
        Some(object.as_object_mut()?.entry(*key).or_insert_with(|| json!({})))
    });
    if let Some(place) = place {
        *place = value;
        command.env(variable, all.to_string());
    }
}

#[cfg(test)]
mod tests {
    use squadpost_domain::run::Usd;

    use super::*;

    fn preset(runtime: Runtime, access: Access, allow: &str, arguments: &str) -> Result<Preset> {
        let arguments = arguments.split_whitespace().map(str::to_owned).collect();
        Preset::new(runtime, access, &[allow.to_owned()], arguments)
    }

    fn words(preset: &Preset, session: Option<&str>) -> String {
        let mut command = Command::new("runtime");
        preset.apply(&mut command, session, None, Budget::default());
        command.get_args().map(|word| word.to_str().unwrap()).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_model_is_told_of_a_list_of_commands_only_if_that_binds_it() {
        let told =
            |runtime, access| preset(runtime, access, "cargo test *", "").unwrap().briefing();
        assert!(
            told(Runtime::Claude, Access::Write).unwrap().contains("`squadpost`, `cargo test`.")
        );
        assert_eq!(told(Runtime::Claude, Access::Full), None);
        assert_eq!(told(Runtime::Codex, Access::Write), None);
    }

    #[test]
    fn a_users_option_takes_the_place_of_ours() {
        let codex = preset(Runtime::Codex, Access::Write, "make", "--sandbox=read-only").unwrap();
        assert_eq!(
            words(&codex, Some("s1")),
            "exec|--json|--skip-git-repo-check|-c|sandbox_workspace_write.network_access=true|\
             --sandbox=read-only|resume|s1|-"
        );
    }

    #[test]
    fn a_user_who_chooses_the_session_is_not_overruled() {
        let may =
            |words| preset(Runtime::Claude, Access::Read, "make", words).unwrap().may_resume();
        assert_eq!((may("--model m"), may("--model m --continue")), (true, false));
    }

    #[test]
    fn gemini_gets_no_list_of_commands_where_it_may_run_all() {
        let has_list = |access, own| {
            words(&preset(Runtime::Gemini, access, "make", own).unwrap(), None).contains("(make)")
        };
        assert!(has_list(Access::Write, "") && !has_list(Access::Full, ""));
        assert!(!has_list(Access::Write, "-y") && !has_list(Access::Write, "--approval-mode=yolo"));
    }

    #[test]
    fn subagents_are_taken_away_only_where_an_allowance_could_not_count_them() {
        let tokens = Budget { tokens: Some(9), ..Budget::default() };
        let dollars = Budget { usd: Some(Usd(9)), ..Budget::default() };
        let denying = |allowance| {
            Runtime::ALL.map(|runtime| {
                let mut command = Command::new("runtime");
                let preset = preset(runtime, Access::Write, "make", "").unwrap();
                preset.apply(&mut command, None, None, allowance);
                ["=Agent", "multi_agent", "task"]
                    .iter()
                    .any(|it| format!("{command:?}").contains(it))
            })
        };
        assert_eq!(denying(Budget::default()), [false; 4]);
        assert_eq!(denying(tokens), [true, true, false, true]);
        assert_eq!(denying(dollars), [false, false, false, true]);
    }

    #[test]
    fn opencode_keeps_the_configuration_that_its_variable_has() {
        let mut command = Command::new("runtime");
        command.env("A", r#"{"model": "m", "b": {"c": 1}}"#);
        set_in_json(&mut command, "A", &["b", "d"], true.into());
        let (_, value) = command.get_envs().next().unwrap();
        assert_eq!(value.unwrap(), r#"{"model":"m","b":{"c":1,"d":true}}"#);
    }

    #[test]
    fn the_lower_of_two_caps_counts() {
        let cap = Cap { usd: Usd(2_000_000), is_for_one_call: false };
        let takes =
            |runtime, words| preset(runtime, Access::Read, "make", words).unwrap().takes(cap);
        assert!(takes(Runtime::Claude, "") && takes(Runtime::Claude, "--max-budget-usd 3"));
        assert!(!takes(Runtime::Claude, "--max-budget-usd=1.5") && !takes(Runtime::Codex, ""));
    }

    #[test]
    fn an_allowed_command_is_one_rule_however_it_is_typed() {
        for typed in ["cargo test", " cargo  test *", "cargo test:*"] {
            let claude = preset(Runtime::Claude, Access::Write, typed, "").unwrap();
            assert!(words(&claude, None).contains("|Bash(cargo test *)|--permission-mode|"));
        }
        for typed in ["", "*", "make) Bash(rm", "make,rm"] {
            let error = preset(Runtime::Claude, Access::Write, typed, "").unwrap_err();
            assert!(error.to_string().contains("cargo test"), "{typed}");
        }
    }
}
