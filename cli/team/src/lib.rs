//! Team files: what `apply` makes the directory match, and what `run --team` serves. Backlogs too.

mod advice;
pub mod apply;
pub mod backlog;
pub mod draft;
mod file;
mod forge;
mod jsonc;
mod launch;
mod lines;
mod opencode;
#[cfg(test)]
mod tests;
mod toml_file;
mod unattended;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

use anyhow::{Context, Result};
use squadpost_domain::budget::Budget;
use squadpost_domain::{ActorKind, Name};
use squadpost_local::text;
use squadpost_wire::{SettingsPatch, Subagents};

use crate::file::TeamFile;
pub use crate::forge::Forge;
pub use crate::launch::{Fallback, Launch, SandboxKeys};
use crate::lines::Lines;
pub use crate::unattended::{Endpoint, Schedule};
pub use crate::values::VariableName;

const FILE_BYTES: usize = 4 * 1024 * 1024;

/// What the file says. Whatever is `None` it leaves unsaid.
#[derive(Debug, Default, PartialEq)]
pub struct Team {
    pub settings: SettingsPatch,
    pub actors: Vec<Actor>,
    pub squads: Vec<Squad>,
    pub endpoints: Vec<Endpoint>,
    pub schedules: Vec<Schedule>,
    pub forge: Option<Forge>,
    /// An opencode configuration, which tells of only part of a workspace.
    pub partial: bool,
    /// What such a configuration says, or may say, that is not carried over.
    pub left_out: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Actor {
    pub name: Written,
    pub kind: ActorKind,
    pub description: Option<String>,
    pub instructions: Option<String>,
    pub account: Option<String>,
    pub admin: Option<bool>,
    pub subagents: Option<Subagents>,
    pub max_age_seconds: Option<u32>,
    pub daily_budget: Option<Budget>,
    pub launch: Launch,
}

#[derive(Debug, PartialEq)]
pub struct Squad {
    pub name: Written,
    pub leader: Written,
    pub members: Vec<Member>,
    pub instructions: Option<String>,
    pub member_instructions: Option<String>,
    pub daily_budget: Option<Budget>,
}

#[derive(Debug, PartialEq)]
pub struct Member {
    pub name: Written,
    pub role: Option<String>,
}

/// A name, and the line on which it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Written {
    pub name: Name,
    pub line: usize,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// What is wrong with a team file, and where.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Wrong {
    pub line: usize,
    cause: String,
}

impl Wrong {
    pub fn at(line: usize, cause: impl fmt::Display) -> Self {
        Self { line, cause: cause.to_string() }
    }
}

impl Team {
    /// Reads a file, or standard input if the path is `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let text = if path == "-" {
            text::read(io::stdin().lock(), FILE_BYTES).context("cannot read standard input")?
        } else {
            text::read_file(path, FILE_BYTES)?
        };
        let mut team = Self::parse(&text).with_context(|| path.display().to_string())?;
        if team.partial && path != "-" {
            team.left_out.extend(opencode::unread_folders(path));
        }
        Ok(team)
    }

    /// Takes TOML, JSON or JSONC, and tells them apart by their first characters.
    pub fn parse(text: &str) -> Result<Self, Wrong> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let is_json = text.trim_start().starts_with(['{', '/']);
        let team = if is_json { from_json(&text) } else { toml_file::team(&text) }?;
        check_names(&team)?;
        Ok(team)
    }
}

impl Actor {
    fn named(name: Written, kind: ActorKind) -> Self {
        Self {
            name,
            kind,
            description: None,
            instructions: None,
            account: None,
            admin: None,
            subagents: None,
            max_age_seconds: None,
            daily_budget: None,
            launch: Launch::default(),
        }
    }
}

fn from_json(text: &str) -> Result<Team, Wrong> {
    let lines = Lines::of(text);
    let root = jsonc::parse(text, &lines)?;
    if opencode::is_one(&root) {
        opencode::team(&root, &lines)
    } else {
        jsonc::read::<TeamFile>(&root, &lines)?.into_team(&lines)
    }
}

/// Actors and squads share one set of names.
fn check_names(team: &Team) -> Result<(), Wrong> {
    let actors = team.actors.iter().map(|actor| &actor.name);
    let mut names: Vec<&Written> =
        actors.chain(team.squads.iter().map(|squad| &squad.name)).collect();
    names.sort_by_key(|name| name.line);
    let mut seen = BTreeMap::new();
    for name in names {
        if let Some(first) = seen.insert(name.name.key(), name) {
            let cause = format!(
                "`{name}` is the same name as `{first}` on line {}; rename one",
                first.line
            );
            return Err(Wrong::at(name.line, cause));
        }
    }
    Ok(())
}
