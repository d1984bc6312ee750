//! The text of a first team file.

use std::fmt;

use squadpost_local::runtime::Runtime;

#[derive(Debug)]
pub(super) struct Draft {
    pub(super) writer: Runtime,
    pub(super) reviewer: Runtime,
    pub(super) worktrees: bool,
    /// The commands that test the project.
    pub(super) tests: Vec<&'static str>,
}

impl Draft {
    /// The keys by which a runner starts an agent.
    fn launch(&self, runtime: Runtime) -> String {
        let mut keys = format!("runtime = \"{runtime}\"\n");
        if self.worktrees {
            let allowed = ["git diff", "git log"].iter().chain(&self.tests);
            keys += &format!("worktree = true\nallow = {:?}\n", Vec::from_iter(allowed));
            if runtime == Runtime::Gemini {
                keys += "command = [\"--skip-trust\"]   # each worktree is a new folder to it\n";
            }
        }
        keys
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (writes, reviews) = (self.launch(self.writer), self.launch(self.reviewer));
        let access = if self.worktrees {
            "An agent may edit its worktree, and run the commands that start as in `allow`."
        } else {
            "To let an agent edit, give it a `folder` and `access = \"write\"`. In a git repository,\n\
             # `worktree = true` lets it edit a copy, and hands its commits on to the next agent."
        };
        write!(
            f,
            r#"# A squad of agents. `squadpost up` applies this file and runs them.
# {access}

[settings]
# All the work that one request of yours sets off. Past either limit, it waits for you.
# Only the runtimes that report dollars count towards `usd`.
chain_budget = {{ runs = 50, usd = 20 }}

[agents.lead]
description = "Plans the work, hands it out, and answers for the squad"
{writes}
[agents.dev]
description = "Writes the code and its tests"
{writes}
[agents.reviewer]
description = "Reviews changes"
instructions = "Read the change and its tests. Change nothing: approve it, or say what must be mended."
{reviews}
[squads.team]
leader = "lead"
members = ["dev", "reviewer"]
instructions = "Have dev make each change, and reviewer approve it, before you answer."
"#
        )
    }
}
