//! How each known kind of project is prepared and tested, in a folder that has only its commit.

use serde_json::Value;

/// The names under which Python projects list what their tests need.
const TEST_LISTS: [&str; 5] = ["test", "tests", "testing", "dev", "develop"];
const PYTHON_MARKS: [&str; 3] = ["pyproject.toml", "setup.py", "requirements.txt"];

/// The text of one of the project's files, if that is committed.
type Files<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Each list is of commands. A project may be of several kinds.
#[derive(Debug, Default, PartialEq)]
pub struct Toolchain {
    pub(super) setup: Vec<String>,
    pub(super) check: Vec<String>,
    /// How those start that an agent may run.
    pub(super) allow: Vec<String>,
}

impl Toolchain {
    pub fn of(files: Files<'_>) -> Self {
        let has = |name: &str| files(name).is_some();
        let mut found = Self::default();
        if has("Cargo.toml") {
            let allow = ["build", "check", "clippy", "fmt", "test"].map(|it| format!("cargo {it}"));
            found.add(None, Some("cargo test --workspace".into()), allow);
        }
        if has("go.mod") {
            let allow = ["build", "fmt", "mod", "test", "vet"].map(|it| format!("go {it}"));
            found.add(None, Some("go test ./...".into()), allow);
        }
        if has("package.json") {
            found.add_node(files);
        }
        if PYTHON_MARKS.into_iter().any(has) {
            found.add_python(files);
        }
        found
    }

    fn add(
        &mut self,
        setup: Option<String>,
        check: Option<String>,
        allow: impl IntoIterator<Item = String>,
    ) {
        self.setup.extend(setup);
        self.check.extend(check);
        self.allow.extend(allow);
    }

    fn add_node(&mut self, files: Files<'_>) {
        let has = |name: &str| files(name).is_some();
        let (manager, install) = if has("pnpm-lock.yaml") {
            ("pnpm", "install --frozen-lockfile")
        } else if has("yarn.lock") {
            ("yarn", "install --frozen-lockfile")
        } else if has("package-lock.json") {
            ("npm", "ci")
        } else {
            ("npm", "install --no-package-lock")
        };
        let manifest = files("package.json").unwrap_or_default();
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        // `npm init` writes one that only fails.
        let script =
            manifest["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"));
        let allow = ["add", "install", "run", "test"].map(|it| format!("{manager} {it}"));
        self.add(
            Some(format!("{manager} {install}")),
            script.map(|_| format!("{manager} test")),
            allow,
        );
    }

    /// Each worktree has an environment of its own: the owner's would test the owner's checkout.
    fn add_python(&mut self, files: Files<'_>) {
        let has = |name: &str| files(name).is_some();
        let manifest = files("pyproject.toml").unwrap_or_default();
        let manifest = toml::Value::Table(manifest.parse().unwrap_or_default());
        let list_in = |path: &[&str]| {
            let lists = path.iter().try_fold(&manifest, |table, key| table.get(key))?;
            TEST_LISTS.into_iter().find(|name| lists.get(name).is_some())
        };
        let extra = list_in(&["project", "optional-dependencies"]);
        let group = list_in(&["dependency-groups"]);
        let group = String::from_iter(group.map(|name| format!(" --group {name}")));

        if has("uv.lock") {
            let lists = String::from_iter(extra.map(|name| format!(" --extra {name}"))) + &group;
            let check = format!("uv run --frozen{lists} --with pytest python -m pytest");
            let allow = ["add", "run", "sync"].map(|it| format!("uv {it}"));
            return self.add(Some(format!("uv sync --frozen{lists}")), Some(check), allow);
        }
        let mut install = "python3 -m venv .venv && ".to_owned();
        if !group.is_empty() {
            install += ".venv/bin/pip install -q 'pip>=25.1' && ";
        }
        install += &format!(".venv/bin/pip install -q pytest{group}");
        // A pyproject.toml may have nothing but tools' settings.
        if has("setup.py")
            || ["project", "build-system"].iter().any(|it| manifest.get(it).is_some())
        {
            install += &extra.map_or(" -e .".into(), |name| format!(" -e '.[{name}]'"));
        }
        let lists = TEST_LISTS.map(|name| format!("requirements-{name}.txt"));
        let lists = ["requirements.txt".to_owned()].into_iter().chain(lists);
        install.extend(lists.filter(|list| has(list)).map(|list| format!(" -r {list}")));
        let allow = ["pip install", "pytest", "python"].map(|it| format!(".venv/bin/{it}"));
        self.add(Some(install), Some(".venv/bin/python -m pytest".into()), allow);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(files: &[(&str, &str)], setup: &str, check: &str) {
        let found = Toolchain::of(&|name| Some(files.iter().find(|it| it.0 == name)?.1.to_owned()));
        assert_eq!([found.setup.join(" && "), found.check.join(" && ")], [setup, check]);
        let is_allowed = |check: &String| found.allow.iter().any(|start| check.starts_with(start));
        assert!(found.check.iter().all(is_allowed), "{found:?}");
    }

    #[test]
    fn a_lock_file_chooses_the_package_manager_and_only_a_real_script_is_a_check() {
        let tested = ("package.json", r#"{"scripts": {"test": "jest"}}"#);
        check(&[tested, ("package-lock.json", "")], "npm ci", "npm test");
        check(&[tested, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test");
        let untested = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        let both = [("package.json", untested), ("go.mod", "")];
        check(&both, "npm install --no-package-lock", "go test ./...");
    }

    #[test]
    fn python_gets_what_its_tests_need_in_an_environment_of_its_own() {
        let (venv, pytest) =
            ("python3 -m venv .venv && .venv/bin/pip install -q", ".venv/bin/python -m pytest");
        let project = ("pyproject.toml", "[project.optional-dependencies]\ndocs = []\ntests = []");
        check(&[project], &format!("{venv} pytest -e '.[tests]'"), pytest);
        let tools = [("pyproject.toml", "[tool.ruff]"), ("requirements-dev.txt", "")];
        check(&tools, &format!("{venv} pytest -r requirements-dev.txt"), pytest);
        let uv = "uv run --frozen --extra tests --with pytest python -m pytest";
        check(&[project, ("uv.lock", "")], "uv sync --frozen --extra tests", uv);
    }
}
