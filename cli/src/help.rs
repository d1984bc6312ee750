//! The first page of help: the commands, in groups.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    (
        "Every day",
        &[
            "init",
            "up",
            "down",
            "status",
            "diff",
            "merge",
            "reject",
            "issue",
            "comment",
            "thread",
            "task",
            "attention",
            "inbox",
            "send",
            "ask",
            "give-up",
            "console",
        ],
    ),
    ("The team", &["apply", "run", "agent", "human", "squad", "token", "settings", "why"]),
    ("Limits and brakes", &["budget", "usage", "pause", "resume", "holds", "release", "redact"]),
    ("Live agents", &["join", "hooks", "whoami", "actas", "leave", "hook", "mcp"]),
    ("The outside world", &["forge", "notify", "schedule"]),
    (
        "Setting up and operating",
        &[
            "demo",
            "serve",
            "doctor",
            "export",
            "import",
            "migrate",
            "bootstrap",
            "redrive",
            "completions",
        ],
    ),
];

/// Clap has one heading for all commands, so the groups are written into its template.
pub(crate) fn grouped(root: Command) -> Command {
    let (header, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut page = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        let _ = writeln!(page, "\n{header}{heading}:{header:#}");
        for command in names.iter().filter_map(|name| root.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(page, "  {literal}{name:width$}{literal:#}  {about}");
        }
    }
    let _ = write!(page, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    root.help_template(page)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::command::Cli;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let root = Cli::command();
        let visible = root.get_subcommands().filter(|it| !it.is_hide_set());
        let mut commands: Vec<_> = visible.map(Command::get_name).collect();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.to_vec()).collect();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
