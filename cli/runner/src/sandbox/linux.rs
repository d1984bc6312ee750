//! Walls of Landlock, which needs no privilege, no user namespace and no other program.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::{panic, thread};

use anyhow::{Context, Result};
use caps::{CapSet, Capability};
use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use super::Walls;

/// What root keeps. With others it could read any process's memory, or the disk itself.
const CAPABILITIES: [Capability; 9] = [
    Capability::CAP_CHOWN,
    Capability::CAP_DAC_OVERRIDE,
    Capability::CAP_FOWNER,
    Capability::CAP_FSETID,
    Capability::CAP_KILL,
    Capability::CAP_NET_BIND_SERVICE,
    Capability::CAP_NET_RAW,
    Capability::CAP_SETGID,
    Capability::CAP_SETUID,
];

/// Where the C library asks for the names of hosts and users.
const NAME_SERVICES: [&str; 4] =
    ["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes"];

impl Walls {
    /// Starts `program` inside, once `prepare` has had its say. The caller stays outside.
    pub(crate) fn spawn(
        &self,
        program: &OsStr,
        arguments: &[OsString],
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> io::Result<Child> {
        let mut command = Command::new(program);
        prepare(command.args(arguments));
        // Walls and capabilities are a thread's own. For as long as that thread lives, the child
        // could otherwise trace it, and so write to the memory of this whole process.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let inside = || {
            self.enter().map_err(|error| io::Error::other(format!("{error:#}")))?;
            command.spawn()
        };
        thread::scope(|scope| scope.spawn(inside).join())
            .unwrap_or_else(|it| panic::resume_unwind(it))
    }

    fn enter(&self) -> Result<()> {
        // Before `Refer`, no file could be moved from one folder to another.
        let ruleset = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::ReadFile | AccessFs::Refer)
            .ok()
            .context("this needs Linux 5.19 or later, with Landlock enabled")?
            .set_compatibility(CompatLevel::BestEffort);
        let (ruleset, write) = if self.is_strict {
            (
                ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?,
                AccessFs::from_write(ABI::V9),
            )
        } else {
            (ruleset, AccessFs::from_write(ABI::V3))
        };
        let ruleset = grant_output(ruleset.handle_access(write)?.create()?, write)?;
        let services = NAME_SERVICES.into_iter().filter(|_| self.is_strict).map(PathBuf::from);
        let ruleset = grant(ruleset, services, AccessFs::ResolveUnix.into())?;
        let ruleset = grant(ruleset, self.writing.grants(), write)?;
        let ruleset = grant(ruleset, self.reading.grants(), AccessFs::ReadFile.into())?;

        let mut kept = caps::read(None, CapSet::Permitted)?;
        kept.retain(|capability| CAPABILITIES.contains(capability));
        caps::set(None, CapSet::Effective, &kept)?;
        caps::set(None, CapSet::Permitted, &kept)?;
        // This also keeps any program from gaining privileges, and so root from regaining those.
        ruleset.restrict_self()?;
        Ok(())
    }
}

/// A link is not followed, since its target has a rule of its own. What has gone is left out.
fn grant(
    mut ruleset: RulesetCreated,
    paths: impl IntoIterator<Item = PathBuf>,
    access: BitFlags<AccessFs>,
) -> Result<RulesetCreated> {
    for path in paths {
        if let Ok(file) =
            open(&path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        {
            let added = ruleset.add_rule(PathBeneath::new(file, access));
            ruleset = added.with_context(|| format!("cannot allow {}", path.display()))?;
        }
    }
    Ok(ruleset)
}

/// Scripts open `/dev/stderr`, which may lead to a file.
fn grant_output(mut ruleset: RulesetCreated, access: BitFlags<AccessFs>) -> Result<RulesetCreated> {
    for output in [io::stdout().as_fd(), io::stderr().as_fd()] {
        if FileType::from_raw_mode(fstat(output)?.st_mode) == FileType::RegularFile {
            ruleset = ruleset.add_rule(PathBeneath::new(output, access))?;
        }
    }
    Ok(ruleset)
}
