//! The part of an opencode configuration that says who may wake whom. The rest is opencode's.

mod permissions;
mod precedence;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use serde::Deserialize;
use serde_spanned::Spanned;
use squadpost_domain::ActorKind;
use squadpost_wire::Subagents;

use crate::lines::Lines;
use crate::values::{Description, Patterns, Table};
use crate::{Actor, Team, Wrong, jsonc};

/// Version 1's key, and version 2's.
const AGENTS: [&str; 2] = ["agent", "agents"];
/// What one note lists by name.
const MOST_NAMED: usize = 20;

#[derive(Deserialize)]
struct AgentKeys {
    description: Option<Description>,
}

/// What the file as a whole and each agent may have.
#[derive(Deserialize)]
struct ScopeKeys {
    subagents: Option<Patterns>,
}

struct Reader<'a> {
    lines: &'a Lines,
    /// Keys, and tools that have rules.
    unread: BTreeSet<String>,
    disabled: Vec<String>,
    /// Those whose `subagents` map stands in place of their rules.
    overridden: Vec<String>,
}

/// JSON is opencode's unless it has a key that only a team file has. Both may have `agents`.
pub(crate) fn is_one(root: &Value<'_>) -> bool {
    let has_any = |object, keys: &[&str]| keys.iter().any(|key| get(object, key).is_some());
    let has_rules = |object| has_any(object, &["permission", "permissions"]);
    let schema = get(root, "$schema").and_then(Value::as_string_lit);
    !has_any(root, &["project", "humans", "squads", "settings", "notify", "schedules", "forge"])
        && get(root, "agents").is_none_or(|agents| {
            schema.is_some_and(|url| url.value.contains("opencode"))
                || has_rules(root)
                || entries(agents).any(|agent| has_rules(&agent.value))
        })
}

pub(crate) fn team(root: &Value<'_>, lines: &Lines) -> Result<Team, Wrong> {
    let mut reader =
        Reader { lines, unread: BTreeSet::new(), disabled: Vec::new(), overridden: Vec::new() };
    let mut team = Team { partial: true, ..Team::default() };
    team.settings.subagents =
        reader.allow_list(root, "the workspace", &["agent", "agents", "$schema"])?.map(Some);
    for section in entries(root).filter(|entry| AGENTS.contains(&key(entry))) {
        if !matches!(section.value, Value::Object(_) | Value::NullKeyword(_)) {
            let cause = format!("`{}` must be a table of keys and values", key(section));
            return Err(lines.wrong(section.start(), cause));
        }
        for agent in entries(&section.value) {
            team.actors.extend(reader.agent(agent)?);
        }
    }
    if team.actors.is_empty() && team.settings.subagents.is_none() {
        let cause = "the file has no `agent`, no `subagents` map and no rule for calling agents, \
                     so there is nothing to apply";
        return Err(lines.wrong(root.start(), cause));
    }
    Ok(Team { left_out: reader.left_out(), ..team })
}

/// Agents may also be described in Markdown files near the configuration, with rules of their own.
pub(crate) fn unread_folders(file: &Path) -> impl Iterator<Item = String> {
    let folders = ["agent", "agents", ".opencode/agent", ".opencode/agents"];
    let found = folders.into_iter().map(|it| file.with_file_name(it)).filter(|it| it.is_dir());
    found
        .map(|folder| format!("any agents and rules in the Markdown files of {}", folder.display()))
}

impl Reader<'_> {
    fn agent(&mut self, entry: &ObjectProp<'_>) -> Result<Option<Actor>, Wrong> {
        let switches = ["disable", "disabled"];
        let is_on = |switch| get(&entry.value, switch)?.as_boolean_lit().map(|flag| flag.value);
        // Before it is read, so that nothing in it can be refused.
        if switches.into_iter().any(|switch| is_on(switch) == Some(true)) {
            self.disabled.push(key(entry).to_owned());
            return Ok(None);
        }
        let name = self.lines.name(&Spanned::new(entry.start()..entry.end(), key(entry).into()))?;
        if entry.value.as_object().is_none() {
            let cause = format!("`{name}` must be a table of keys and values");
            return Err(Wrong::at(name.line, cause));
        }
        let Table(AgentKeys { description }) = jsonc::read(&entry.value, self.lines)?;
        let read = ["description", "disable", "disabled"];
        Ok(Some(Actor {
            subagents: self.allow_list(&entry.value, name.name.as_str(), &read)?,
            description: description.map(|text| text.0),
            ..Actor::named(name, ActorKind::Agent)
        }))
    }

    /// Of the whole file or of one agent. The keys in `read` are the caller's.
    fn allow_list(
        &mut self,
        scope: &Value<'_>,
        owner: &str,
        read: &[&str],
    ) -> Result<Option<Subagents>, Wrong> {
        let is_read = |key: &&str| {
            *key == "subagents" || read.contains(key) || permissions::KEYS.contains(key)
        };
        self.unread.extend(entries(scope).map(key).filter(|it| !is_read(it)).map(str::to_owned));
        let Table(ScopeKeys { subagents }) = jsonc::read(scope, self.lines)?;
        let rules = permissions::rules(scope, self.lines, &mut self.unread);
        if let Some(Patterns(own)) = subagents {
            if !rules.is_ok_and(|rules| rules.is_empty()) {
                self.overridden.push(owner.to_owned());
            }
            return Ok(Some(own));
        }
        Some(rules?).filter(|rules| !rules.is_empty()).map(precedence::allow_list).transpose()
    }

    fn left_out(self) -> Vec<String> {
        let note = |what: &str, names: Vec<String>| {
            let more = if names.len() > MOST_NAMED { ", and more" } else { "" };
            let listed = names[..names.len().min(MOST_NAMED)].join(", ");
            (!names.is_empty()).then(|| format!("{what}: {listed}{more}"))
        };
        let overridden =
            "opencode's rules for calling agents, where a `subagents` map takes their place";
        let notes = [
            note(overridden, self.overridden),
            note("disabled agents", self.disabled),
            note("what says nothing of who may call whom", Vec::from_iter(self.unread)),
        ];
        notes.into_iter().flatten().collect()
    }
}

fn entries<'a>(object: &'a Value<'a>) -> impl Iterator<Item = &'a ObjectProp<'a>> {
    object.as_object().into_iter().flat_map(|object| &object.properties)
}

fn key<'a>(entry: &'a ObjectProp<'_>) -> &'a str {
    entry.name.as_str().trim()
}

fn get<'a>(object: &'a Value<'a>, name: &str) -> Option<&'a Value<'a>> {
    entries(object).find(|entry| key(entry) == name).map(|entry| &entry.value)
}
