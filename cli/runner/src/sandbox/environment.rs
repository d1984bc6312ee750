//! The variables that a command would have, and the places that they name.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Where a folder is if its variable is not set. `CACHES` is ours, for the platform's own.
const DEFAULTS: [(&str, &str); 12] = [
    ("CACHES", if cfg!(target_os = "macos") { "~/Library/Caches" } else { "$XDG_CACHE_HOME" }),
    ("CARGO_HOME", "~/.cargo"),
    ("CLAUDE_CONFIG_DIR", "~/.claude"),
    ("CODEX_HOME", "~/.codex"),
    ("GEMINI_CLI_HOME", "~"),
    ("GOPATH", "~/go"),
    ("GRADLE_USER_HOME", "~/.gradle"),
    ("NPM_CONFIG_USERCONFIG", "~/.npmrc"),
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
    ("XDG_STATE_HOME", "~/.local/state"),
];

pub(super) struct Environment(BTreeMap<String, OsString>);

impl Environment {
    /// The runner's, under the owner's `own`.
    pub(super) fn with(own: &BTreeMap<String, String>) -> Self {
        let home = env::home_dir().map(|home| ("HOME".to_owned(), home.into()));
        let all =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let own = own.iter().map(|(name, value)| (name.clone(), value.into()));
        Self(home.into_iter().chain(all).chain(own).collect())
    }

    pub(super) fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(name).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_os_str()))
    }

    /// For an absolute path, or one that starts with `~` or `$VARIABLE`.
    pub(super) fn place(&self, pattern: &str) -> Option<PathBuf> {
        let (start, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let name = if start == "~" { Some("HOME") } else { start.strip_prefix('$') };
        let Some(name) = name else { return Some(pattern.into()) };
        let default = || self.place(DEFAULTS.iter().find(|it| it.0 == name)?.1);
        let given = self.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let mut path = given.or_else(default)?;
        path.extend(rest.split('/').filter(|name| !name.is_empty()));
        Some(path)
    }

    pub(super) fn places<'a>(&'a self, patterns: &'a [&str]) -> impl Iterator<Item = PathBuf> {
        patterns.iter().filter_map(|pattern| self.place(pattern))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_follows_its_variable_or_else_its_default() {
        let variables = [("HOME", "/h"), ("CODEX_HOME", "/c"), ("CARGO_HOME", "")];
        let all = Environment(variables.map(|(name, value)| (name.into(), value.into())).into());
        let patterns = ["~", "$CODEX_HOME/a/b", "$CARGO_HOME/git/", "$UNSET/a", "/dev/null"];
        assert_eq!(
            Vec::from_iter(all.places(&patterns)),
            ["/h", "/c/a/b", "/h/.cargo/git", "/dev/null"].map(PathBuf::from)
        );
    }
}
