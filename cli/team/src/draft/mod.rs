//! The text of a first team file.

mod toolchain;

use std::fmt;

use squadpost_local::runtime::Runtime;

pub use self::toolchain::Toolchain;

#[derive(Debug)]
pub struct Draft {
    pub writer: Runtime,
    pub reviewer: Runtime,
    /// `None` for a folder that is in no git commit.
    pub code: Option<Code>,
}

#[derive(Debug)]
pub struct Code {
    /// `None` if no branch is checked out.
    pub base: Option<String>,
    pub toolchain: Toolchain,
}

impl Draft {
    fn runtime_keys(&self, runtime: Runtime) -> String {
        let mut keys = format!("runtime = \"{runtime}\"\n");
        if self.code.is_some() && runtime == Runtime::Gemini {
            keys += "command = [\"--skip-trust\"]   # each worktree is a new folder to it\n";
        }
        keys
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Toolchain { setup, check, allow } = &self.toolchain;
        writeln!(f, "[project]\nworktree = true")?;
        for (key, about, value) in [
            ("base", "Where work starts and lands.", self.base.clone().unwrap_or_default()),
            (
                "setup",
                "Prepares each new worktree, which has only what is committed.",
                setup.join(" && "),
            ),
            ("check", "Work is done only if this passes on its commit.", check.join(" && ")),
        ] {
            let unused = if value.is_empty() { "# " } else { "" };
            writeln!(f, "# {about}\n{unused}{key} = {}", toml::Value::from(value))?;
        }
        writeln!(
            f,
            "# So that no tool waits for a key, or watches for changes.\nenv = {{ CI = \"true\" }}"
        )?;
        let git = ["diff", "log", "status"].map(|it| format!("git {it}"));
        let allow = toml::Value::from([&git[..], allow].concat());
        writeln!(
            f,
            "# An agent may edit its worktree, and run the commands that start so.\nallow = {allow}"
        )
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (writes, reviews) = (self.runtime_keys(self.writer), self.runtime_keys(self.reviewer));
        let without_git = "# To let an agent edit, give it a `folder` and `access = \"write\"`. In a git \
            repository,\n# `worktree = true` lets it edit a copy, and hands its commits on to the next agent.\n";
        let project = self.code.as_ref().map_or(without_git.to_owned(), Code::to_string);
        write!(
            f,
            r#"# A squad of agents. `squadpost up` applies this file and runs them.

{project}
[settings]
# All the work that one request of yours sets off. Past either limit, it waits for you.
# Only the runtimes that report dollars count towards `usd`.
chain_budget = {{ runs = 50, usd = 20 }}

[agents.lead]
description = "Plans the work, hands it out, reviews it, and answers for the squad"
{reviews}
[agents.dev]
description = "Writes the code and its tests"
{writes}
[squads.team]
leader = "lead"
members = ["dev"]
instructions = "Have dev make each change. Then read the change and its tests yourself: answer if it is right, and else tell dev what to mend."
"#
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Team;

    #[test]
    fn each_agent_of_a_draft_has_the_projects_keys_whatever_they_hold() {
        let files = |name: &str| (name == "package.json").then(String::new);
        let code = Code { base: Some("a\"b".into()), toolchain: Toolchain::of(&files) };
        let draft = Draft { writer: Runtime::Gemini, reviewer: Runtime::Codex, code: Some(code) };
        let team = Team::parse(&draft.to_string()).unwrap();
        let [lead, dev] = [0, 1].map(|at| &team.actors[at].launch);
        assert_eq!([lead.runtime, dev.runtime], [Some(Runtime::Codex), Some(Runtime::Gemini)]);
        assert_eq!(
            (lead.base.as_deref(), &dev.command[..]),
            (Some("a\"b"), &["--skip-trust".to_owned()][..])
        );
        assert_eq!(dev.setup.as_deref(), Some("npm install --no-package-lock"));
    }
}
