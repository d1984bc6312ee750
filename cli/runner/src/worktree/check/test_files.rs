//! Which files define the tests, and a commit's work with those as they were.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::Check;
use crate::worktree::git::{Authorship, Difference, Git, Object};
use crate::worktree::repository::Repository;
use crate::worktree::snapshot;

const USUAL: [&str; 15] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "testdata",
    "__snapshots__",
    "test.*",
    "tests.*",
    "test_*",
    "*_test.*",
    "*_tests.*",
    "*_spec.*",
    "*.test.*",
    "*.spec.*",
    "*Test.*",
];
/// These can switch tests off, so a new one counts too.
const SETTINGS: [&str; 10] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "tox.ini",
    "jest.config.*",
    "vitest.config.*",
    ".mocharc.*",
    ".rspec",
    "nextest.toml",
    "**/.cargo/config.toml",
];
/// Only a part of these is about tests.
const MANIFESTS: [&str; 3] = ["package.json", "pyproject.toml", "setup.cfg"];
const INTERPRETERS: [&str; 7] = ["sh", "bash", "python", "python3", "node", "ruby", "perl"];

/// The work, with the tests as the issue found them.
#[derive(Debug)]
pub(super) struct AsBefore {
    pub(super) commit: String,
    pub(super) changed: Vec<String>,
}

/// `None` if the work from `start` to `commit` has at most added tests.
pub(super) fn as_before(
    repository: &Repository,
    check: &Check,
    start: &str,
    commit: &str,
) -> Result<Option<AsBefore>> {
    let git = &repository.git;
    let matching = |patterns: &[&str]| -> Result<Vec<Difference>> {
        let here =
            git.call(["diff-tree", "-r", "--raw", "-z", "--no-renames", start, commit, "--"]);
        let specs = patterns.iter().flat_map(|pattern| pathspecs(&repository.prefix, pattern));
        Ok(Difference::all_in(&here.args(specs).bytes()?))
    };
    let (tests, mut settings, mut mixed);
    if check.tests.is_empty() {
        tests = matching(&[&USUAL[..], &scripts(&check.command)].concat())?;
        settings = matching(&SETTINGS)?;
        for manifest in matching(&MANIFESTS)? {
            if test_part(git, &manifest.old)? != test_part(git, &manifest.new)? {
                settings.push(manifest);
            }
        }
        mixed = matching(&["*.rs"])?;
        mixed.retain(|file| tests.iter().all(|test| test.path != file.path));
    } else {
        tests = matching(&Vec::from_iter(check.tests.iter().map(String::as_str)))?;
        (settings, mixed) = (Vec::new(), Vec::new());
    }
    let mixed = with_old_test_modules(git, &mixed)?;
    let changed = tests.iter().filter(|it| !it.is_new).chain(&settings);
    let changed = changed.chain(mixed.iter().map(|(file, _)| *file));
    let changed = BTreeSet::from_iter(changed.map(|it| it.path.to_string_lossy().into_owned()));
    if changed.is_empty() {
        return Ok(None);
    }
    let scratch = tempfile::tempdir()?;
    let git = git.clone().with("GIT_INDEX_FILE", scratch.path().join("index"));
    git.call(["read-tree", "--no-sparse-checkout", commit]).run()?;
    snapshot::restore(&git, start, &tests.iter().chain(&settings).map(|it| &*it.path).collect())?;
    for (file, text) in &mixed {
        let id = git.call(["hash-object", "-w", "--stdin"]).input(text.as_bytes())?.text()?;
        git.call(["update-index", "--cacheinfo", &file.new.mode, &id]).args([&file.path]).run()?;
    }
    let by = Authorship { agent: "check".into(), message: "Restore the base's tests\n".into() };
    let commit = git.commit_tree(&git.call(["write-tree"]).text()?, &[commit.to_owned()], &by)?;
    Ok(Some(AsBefore { commit, changed: Vec::from_iter(changed) }))
}

/// Those of the Rust `files` whose unit tests have changed, each with its new code and its old tests.
fn with_old_test_modules<'a>(
    git: &Git,
    files: &'a [Difference],
) -> Result<Vec<(&'a Difference, String)>> {
    let read = |object: &Object| -> Result<String> {
        Ok(String::from_utf8_lossy(&git.call(["cat-file", "blob", &object.id]).bytes()?).into())
    };
    let is_file = |object: &Object| object.mode.starts_with("100");
    let mut found = Vec::new();
    for file in files.iter().filter(|it| is_file(&it.old) && is_file(&it.new)) {
        let (old, new) = (read(&file.old)?, read(&file.new)?);
        let ((_, old_tests), (code, tests)) = (split_off_tests(&old), split_off_tests(&new));
        if !old_tests.is_empty() && old_tests != tests {
            found.push((file, format!("{code}\n{old_tests}")));
        }
    }
    Ok(found)
}

/// A Rust file's code, and the rest from its first module of tests on.
fn split_off_tests(source: &str) -> (&str, &str) {
    let opens_a_module = |at: usize| {
        let item = source[at..].lines().find(|line| !line.starts_with("#["));
        item.is_some_and(|line| line.split(' ').any(|word| word == "mod") && line.contains('{'))
    };
    let mut marks = source.match_indices("\n#[cfg(test)]").map(|(at, _)| at + 1);
    source.split_at(marks.find(|&at| opens_a_module(at)).unwrap_or(source.len()))
}

/// For all the files that may define the tests.
pub(in crate::worktree) fn test_pathspecs(repository: &Repository) -> Vec<String> {
    let patterns = match &repository.check {
        Some(check) if !check.tests.is_empty() => check.tests.iter().map(String::as_str).collect(),
        Some(check) => [&USUAL[..], &SETTINGS, &scripts(&check.command)].concat(),
        None => [&USUAL[..], &SETTINGS].concat(),
    };
    patterns.iter().flat_map(|pattern| pathspecs(&repository.prefix, pattern)).collect()
}

/// As in `.gitignore`, a pattern with no slash matches at any depth, and a folder with all in it.
fn pathspecs(folder: &Path, pattern: &str) -> [String; 2] {
    let pattern = pattern.trim_end_matches('/');
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    ["", "/**"].map(|below| format!(":(glob){}{depth}{pattern}{below}", folder.display()))
}

/// The repository's scripts that a command runs.
fn scripts(command: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for simple in command.split([';', '&', '|', '\n', '(', ')']) {
        let words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let mut words = words.filter(|word| !word.contains('=') && !word.starts_with('-'));
        found.extend(match words.next() {
            Some("make") => Some("./Makefile"),
            Some("just") => Some("./justfile"),
            Some(program) if INTERPRETERS.contains(&program) => words.next(),
            program => program.filter(|program| program.contains('/')),
        });
    }
    found.retain(|script| !script.starts_with('/') && !script.contains(".."));
    found
}

fn test_part(git: &Git, manifest: &Object) -> Result<String> {
    if manifest.mode == Object::NONE {
        return Ok(String::new());
    }
    git.call(["cat-file", "blob", &manifest.id]).text().map(|text| about_tests(&text))
}

fn about_tests(manifest: &str) -> String {
    if let Ok(json) = serde_json::from_str::<Value>(manifest) {
        let scripts = json["scripts"].as_object().into_iter().flatten();
        let scripts = scripts.filter(|(name, _)| name.contains("test")).map(|(_, script)| script);
        let settings = ["jest", "mocha", "ava"].iter().filter_map(|key| json.get(key));
        return scripts.chain(settings).map(Value::to_string).collect();
    }
    let sections = manifest.split("\n[");
    let is_pytests =
        |section: &&str| section.lines().next().is_some_and(|it| it.contains("pytest"));
    sections.filter(is_pytests).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_that_the_check_runs_defines_the_tests_and_its_arguments_do_not() {
        let command = "CI=1 sh -e ci.sh src/a && ./bin/t 2 | /bin/cat; pytest src/b.py; make all";
        assert_eq!(scripts(command), ["ci.sh", "./bin/t", "./Makefile"]);
    }

    #[test]
    fn a_rust_files_tests_start_with_their_module_and_not_with_a_helper() {
        let code = "use a;\n#[cfg(test)]\nmod helpers;\n#[cfg(test)]\nfn help() {}\n";
        let tests = "#[cfg(test)]\r\n#[allow(unused)]\r\npub mod tests {\r\n}\r\n";
        assert_eq!(split_off_tests(&format!("{code}{tests}")), (code, tests));
        assert_eq!(split_off_tests(code), (code, ""));
    }

    #[test]
    fn a_new_dependency_is_no_change_to_the_tests_and_a_new_test_command_is() {
        let npm =
            |test, more| about_tests(&format!(r#"{{"scripts": {{"test": "{test}"}}{more}}}"#));
        assert_eq!(npm("jest", ""), npm("jest", r#", "dependencies": {"a": "1"}"#));
        assert_ne!(npm("jest", ""), npm("true", ""));
        let python = |more| about_tests(&format!("[project]\nname = 'a'\n{more}"));
        assert_eq!(python(""), python("dependencies = ['pytest']"));
        assert_ne!(python(""), python("[tool.pytest.ini_options]\naddopts = '-k none'"));
    }
}
