//! The part of a briefing that says how to work. It is the same for every task of a kind.

use super::Briefing;
use crate::Interface;

const FINISHING: &str =
    "Your last message is your answer, and ends your run. Say what you did and what is left.";

const ON_AN_ISSUE: &str = "\
- While work that you delegated or a question is open, nobody is answered: its result starts your next run. So never poll or sleep.
- Each mention starts a run, so put none in thanks or in your answer. Whoever has answered goes on only if mentioned. \
A comment with no mention is progress, and is read with your answer.";

const IN_A_CONVERSATION: &str = "\
Your answer waits for issues that you open and assign, and not for other work that you delegate: say where that can be followed.";

const LEADING: &str = "\
- You lead this squad. Don't use `agent list` to look for collaborators; to ask another squad, mention the squad.";

impl Briefing<'_> {
    pub(super) fn protocol(&self) -> String {
        let names = self.humans.iter().filter_map(|&id| self.directory.actor(id));
        let humans = names.map(|human| format!("@{}", human.name)).collect::<Vec<_>>().join(", ");
        let ways = match (self.thread.number(), self.interface) {
            (Some(issue), Interface::Cli) => format!(
                "Give each body as a here-document:\n```\nsquadpost comment {issue} - <<'END'\n@NAME please …\nEND\n```\n\
                 - Delegate by mentioning someone, with all they need. With `--wait-for-all` you are woken once, when all have answered.\n\
                 - Split: `squadpost issue create TITLE --body - --parent {issue} --assignee NAME --wait-for-all`; `--after N` sets an order.\n\
                 - Ask {humans}: `squadpost ask {issue} - [--option TEXT]`, then end your run.\n\
                 - `squadpost thread {issue}` prints the thread."
            ),
            (Some(issue), Interface::Mcp) => format!(
                "Use Squadpost's MCP tools, on issue {issue}.\n\
                 - Delegate with `comment`, mentioning someone, with all they need. With `wait_for_all` you are woken once, when all have answered.\n\
                 - Split with `open_issue`, giving `parent`, `assignee` and `wait_for_all`; `after` sets an order.\n\
                 - Ask {humans} with `ask`, then end your run."
            ),
            (None, Interface::Cli) => format!(
                "To ask {humans}: `squadpost send NAME - --ask`, with a here-document for the body."
            ),
            (None, Interface::Mcp) => {
                format!("To ask {humans}, use the MCP tool `send` with `ask`.")
            }
        };
        let waiting = if self.thread.issue().is_some() { ON_AN_ISSUE } else { IN_A_CONVERSATION };
        let giving_up = match self.interface {
            Interface::Cli => "If it cannot be done, don't pretend: `squadpost give-up REASON`.",
            Interface::Mcp => "If it cannot be done, don't pretend: use `task` with `give_up`.",
        };
        let mut lines = vec!["## How to work", FINISHING, giving_up, &ways, waiting];
        lines.extend(self.task.leads.map(|_| LEADING));
        lines.join("\n")
    }
}
