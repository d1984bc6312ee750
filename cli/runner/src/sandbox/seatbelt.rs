//! Walls of macOS's Seatbelt, through `sandbox-exec`.

use std::ffi::OsString;

use super::Walls;

/// Against reading another process's environment.
const ALWAYS: &str = r#"(version 1)
(allow default)
(deny process-info* (target others))
(allow process-info* (target same-sandbox))
(allow process-info-listpids)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
"#;

/// Against having a process outside do the work. Terminals are made as they are needed, and names
/// are resolved through a socket.
const STRICT: &str = r#"(deny appleevent-send lsopen job-creation)
(deny signal (target others))
(allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/ttys[0-9]+$") (subpath "/dev/fd"))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
"#;

impl Walls {
    /// Starts `program` inside, once `prepare` has had its say. The caller stays outside.
    #[cfg(not(target_os = "linux"))]
    pub(crate) fn spawn(
        &self,
        program: &std::ffi::OsStr,
        arguments: &[OsString],
        prepare: impl FnOnce(&mut std::process::Command) -> &mut std::process::Command,
    ) -> std::io::Result<std::process::Child> {
        // `sandbox-exec` would tell of a missing program as if that program had failed.
        let program = which::which(program).map_err(std::io::Error::other)?;
        let mut command = std::process::Command::new("/usr/bin/sandbox-exec");
        prepare(command.args(self.seatbelt_options()).arg(program).args(arguments)).spawn()
    }

    /// The last rule that matches counts. Paths are parameters, so that none is read as a rule.
    fn seatbelt_options(&self) -> Vec<OsString> {
        let (mut profile, mut options) = (ALWAYS.to_owned(), Vec::new());
        let mut subpath = |path: &std::path::Path| {
            let name = format!("P{}", options.len() / 2);
            let mut definition = OsString::from(format!("{name}="));
            definition.push(path);
            options.extend(["-D".into(), definition]);
            format!(r#"(subpath (param "{name}"))"#)
        };
        let verb = |is_allowed| if is_allowed { "allow" } else { "deny" };
        for (path, is_allowed) in self.reading.iter() {
            let (verb, path) = (verb(is_allowed), subpath(path));
            profile += &format!("({verb} file-read-data {path})\n");
        }
        // As under Landlock, any folder can be listed: programs list those above their own.
        profile += "(allow file-read-data (vnode-type DIRECTORY))\n";
        for (path, is_allowed) in self.writing.iter() {
            let (verb, path) = (verb(is_allowed), subpath(path));
            profile += &format!("({verb} file-write* file-link {path})\n");
            profile += &format!("({verb} network-outbound (remote unix-socket {path}))\n");
        }
        if self.is_strict {
            profile += STRICT;
        }
        options.extend(["-p".into(), profile.into()]);
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deeper_rule_comes_later_and_no_path_is_in_the_profile() {
        let scratch = tempfile::tempdir().unwrap();
        let hidden = scratch.path().canonicalize().unwrap();
        let own = hidden.join(r#"")) (allow default"#);
        let mut walls = Walls::new(false);
        walls.allow_reading(&own);
        walls.hide(&hidden);

        let options = walls.seatbelt_options();
        let words = Vec::from_iter(options.iter().map(|word| word.to_str().unwrap()));
        let [hidden, own] = [format!("P1={}", hidden.display()), format!("P2={}", own.display())];
        assert_eq!(words[..6], ["-D", "P0=/", "-D", &hidden, "-D", &own]);
        assert_eq!(
            Vec::from_iter(words.last().unwrap().strip_prefix(ALWAYS).unwrap().lines().take(3)),
            [
                r#"(allow file-read-data (subpath (param "P0")))"#,
                r#"(deny file-read-data (subpath (param "P1")))"#,
                r#"(allow file-read-data (subpath (param "P2")))"#,
            ]
        );
    }
}
