//! `cargo xtask package`: a folder that `sam deploy` takes as it is.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::process::{Run, command};
use crate::project;
use crate::template::{Api, Template};
use crate::tools::Tools;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// The processor to build for
    #[arg(long, value_enum, default_value_t)]
    architecture: Architecture,
    /// The API to put in the template
    #[arg(long, value_enum, default_value = "http")]
    api: Api,
}

/// The values of the template's `Architecture` parameter.
#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub(crate) enum Architecture {
    #[default]
    #[value(name = "x86_64")]
    X86_64,
    Arm64,
}

impl Architecture {
    pub(crate) fn of_this_machine() -> Self {
        if cfg!(target_arch = "aarch64") { Self::Arm64 } else { Self::X86_64 }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Arm64 => "arm64",
        }
    }

    pub(crate) fn parameter(self) -> String {
        format!("Architecture={}", self.name())
    }
}

/// How the functions are built.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Build {
    /// Unoptimised and for this machine, which is where MiniStack runs them.
    Debug,
    /// Optimised and for Lambda's Linux, whatever this machine runs.
    Lambda(Architecture),
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let folder = project::target("package");
    let template = assemble(&folder, Build::Lambda(options.architecture), options.api)?;
    println!("{}", template.display());
    Ok(())
}

/// Fills `folder` with `template.yaml` and `functions/NAME.zip`, and returns the template's path.
pub(crate) fn assemble(folder: &Path, build: Build, api: Api) -> Result<PathBuf> {
    let (functions, zips) = (Template::load()?.functions(), folder.join("functions"));
    project::clear(&zips)?;
    match build {
        Build::Debug => build_here(&functions, &zips)?,
        Build::Lambda(architecture) => build_for_lambda(&functions, architecture, &zips)?,
    }
    let template = folder.join("template.yaml");
    fs::write(&template, api.template()?)?;
    Ok(template)
}

fn build_here(functions: &[String], zips: &Path) -> Result<()> {
    let binaries = functions.iter().map(|name| format!("--bin=squadpost-{name}"));
    project::debug_build().args(binaries).run()?;
    zip_debug_builds(functions, &project::target("debug"), zips)
}

/// Makes `NAME.zip` of each function's binary in the folder `built`.
pub(crate) fn zip_debug_builds(functions: &[String], built: &Path, zips: &Path) -> Result<()> {
    let scratch = project::scratch()?;
    let bootstrap = scratch.path().join("bootstrap");
    for name in functions {
        fs::copy(built.join(format!("squadpost-{name}")), &bootstrap)?;
        // Symbols are two thirds of a debug build, and of the time that it takes to zip.
        command("strip").arg(&bootstrap).run()?;
        let zip = zips.join(format!("{name}.zip"));
        command("python3").args(["-m", "zipfile", "--create"]).arg(zip).arg(&bootstrap).run()?;
    }
    Ok(())
}

fn build_for_lambda(functions: &[String], architecture: Architecture, zips: &Path) -> Result<()> {
    let built = project::scratch()?;
    Tools::python("cargo-lambda")?
        .command("cargo-lambda")
        .args(["lambda", "build", "--locked", "--release", "--output-format=zip"])
        .arg(match architecture {
            Architecture::X86_64 => "--x86-64",
            Architecture::Arm64 => "--arm64",
        })
        .arg("--lambda-dir")
        .arg(built.path())
        .arg("--package=squadpost-lambda")
        .run()?;
    for name in functions {
        let zip = built.path().join(format!("squadpost-{name}/bootstrap.zip"));
        ensure!(zip.exists(), "cargo-lambda made no zip for {name}");
        fs::copy(zip, zips.join(format!("{name}.zip")))?;
    }
    Ok(())
}
