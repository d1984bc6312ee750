//! The binaries and functions of earlier releases, built from the repository's history.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::expect::{list, text};
use crate::package;
use crate::process::{Run, command};
use crate::project::{self, cargo};
use crate::tools::Tools;

#[derive(Debug)]
pub(super) struct Release {
    /// That of its stored format too.
    pub(super) number: u8,
    commit: &'static str,
    /// Those that its data needs, and the next release's does not.
    migrations: &'static [&'static str],
}

pub(super) static RELEASES: [Release; 2] = [
    Release {
        number: 1,
        commit: "7770850fba72892cce33feb46cdb2c791e3d3dc9",
        migrations: &["number-issues", "keep-humans-mail", "build-indexes"],
    },
    Release {
        number: 2,
        commit: "fbcc403fdc1f395d2245b64ad305f7dad96fab63",
        migrations: &["write-logs-once", "list-issues", "merge-queues"],
    },
];

impl Release {
    /// Those that bring its data to today's format.
    pub(super) fn migrations(&self) -> impl Iterator<Item = &'static str> {
        let since = RELEASES.iter().filter(|it| it.number >= self.number);
        since.flat_map(|it| it.migrations).copied()
    }

    /// Builds it on first use, and keeps it with the other pinned tools.
    pub(super) fn binary(&self) -> Result<PathBuf> {
        let release = Tools::install(&format!("release-{}", self.number), self.commit, |folder| {
            let scratch = project::scratch()?;
            let built = self.build(&self.check_out(scratch.path())?, ["squadpost".to_owned()])?;
            fs::create_dir_all(folder.join("bin"))?;
            fs::copy(built.join("squadpost"), folder.join("bin/squadpost"))?;
            Ok(())
        })?;
        Ok(release.bin().join("squadpost"))
    }

    /// The same for its template, with debug builds of its functions beside it.
    pub(super) fn template(&self) -> Result<PathBuf> {
        let name = format!("release-{}-stack", self.number);
        let release = Tools::install(&name, self.commit, |folder| {
            let scratch = project::scratch()?;
            let source = self.check_out(scratch.path())?;
            let crates = fs::read_dir(source.join("functions"))?.flatten();
            let functions: Vec<_> = crates.map(|it| it.file_name().display().to_string()).collect();
            let built =
                self.build(&source, functions.iter().map(|it| format!("squadpost-{it}")))?;
            let zips = folder.join("functions");
            fs::create_dir_all(&zips)?;
            fs::copy(source.join("infra/template.yaml"), folder.join("template.yaml"))?;
            package::zip_debug_builds(&functions, &built, &zips)
        })?;
        Ok(release.folder().join("template.yaml"))
    }

    fn check_out(&self, scratch: &Path) -> Result<PathBuf> {
        let Self { number, commit, .. } = *self;
        let found = command("git").args(["cat-file", "-e", commit]).output();
        ensure!(
            found.context("could not start git")?.status.success(),
            "this checkout's history lacks release {number} (commit {commit}). In a shallow clone, \
             run `git fetch --unshallow`; in a GitHub workflow, check out with `fetch-depth: 0`"
        );
        let archive = scratch.join("source.tar");
        command("git")
            .args(["archive", "--prefix=source/", commit, "--output"])
            .arg(&archive)
            .run()?;
        command("tar").arg("-xf").arg(&archive).current_dir(scratch).run()?;
        Ok(scratch.join("source"))
    }

    /// Shares today's build folder, so that a dependency which has not changed is not compiled
    /// again. Returns the folder that holds the binaries.
    fn build(&self, source: &Path, binaries: impl IntoIterator<Item = String>) -> Result<PathBuf> {
        let mut build = project::debug_build();
        build.current_dir(source).args(binaries.into_iter().map(|name| format!("--bin={name}")));
        build.env("CARGO_BUILD_BUILD_DIR", text(&metadata(&project::root())?["build_directory"])?);
        build.env("CARGO_TARGET_DIR", source.join("target"));
        // Cargo tells a workspace's crates apart by relative path, version and profile, and would
        // take these for today's or another release's. A setting that no other build uses gives
        // them files of their own.
        let own = format!("codegen-units={}", 16 - self.number);
        for member in list(&metadata(source)?["packages"])? {
            let name = text(&member["name"])?;
            for setting in [&own, "incremental=false"] {
                build.arg(format!("--config=profile.dev.package.{name}.{setting}"));
            }
        }
        build.run()?;
        Ok(source.join("target/debug"))
    }
}

fn metadata(workspace: &Path) -> Result<Value> {
    let arguments = ["metadata", "--no-deps", "--format-version=1"];
    Ok(serde_json::from_str(&cargo().current_dir(workspace).args(arguments).read()?)?)
}
