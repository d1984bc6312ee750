//! Keeps tokens and the values of secret variables out of all that a run sends to the service.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use squadpost_local::tokens::{self, MASK};
use squadpost_wire::{FORGE_TOKEN, FORGE_WEBHOOK_SECRET};

use crate::env_file;

/// A shorter value, such as `true` or `test`, would be found all over ordinary text.
const SHORTEST: usize = 8;
/// How a word in the name of a secret variable ends.
const TELLING: [&str; 11] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIALS",
    "WEBHOOK",
    "_PASS",
    "_PAT",
    "_AUTH",
];
/// What a `.env` file for development has in the place of a secret, and prose has too.
const PLACEHOLDERS: [&str; 3] = ["changeme", "password", "postgres"];

/// For a runner that was started from the same shell as `serve`.
pub(crate) fn withhold_forge_secrets(command: &mut Command) {
    command.env_remove(FORGE_TOKEN).env_remove(FORGE_WEBHOOK_SECRET);
}

/// The values to mask, longest first, so that none leaves the rest of another showing.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

impl Secrets {
    /// Takes the variables that are `named` or look secret, and the password of any URL.
    pub(crate) fn among(
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        named: &[String],
    ) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let is_named = named.iter().any(|named| *named == name);
            let is_file = || value.starts_with('/') && Path::new(&*value).exists();
            let secret = if is_named || (looks_secret(&name) && !is_file()) {
                &value
            } else {
                password_in(&value).unwrap_or_default()
            };
            // Output is masked line by line.
            let lines = secret.lines().map(str::trim);
            for line in lines.filter(|line| line.len() >= if is_named { 1 } else { SHORTEST }) {
                let json = serde_json::Value::from(line).to_string();
                values.extend([line, &json[1..json.len() - 1]].map(str::to_owned));
            }
        }
        Self::of_values(values)
    }

    pub(crate) fn of_values(mut values: Vec<String>) -> Self {
        values.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        values.dedup();
        Self(values)
    }

    /// These, and the secrets that the `.env` files in `folder` have now.
    pub(crate) fn with_env_files(&self, folder: &Path) -> Self {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
        let texts = Vec::from_iter(entries.filter(|it| env_file::is_one(it)).flat_map(fs::read));
        let texts = Vec::from_iter(texts.iter().map(|bytes| String::from_utf8_lossy(bytes)));
        let variables = texts.iter().flat_map(|text| env_file::assignments(text));
        let Self(mut values) = Self::among(variables.map(|it| (it.0.into(), it.1.into())), &[]);
        values.retain(|value| !PLACEHOLDERS.contains(&value.as_str()));
        Self::of_values([values, self.0.clone()].concat())
    }

    pub(crate) fn values(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|value| text.contains(value))
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let mut text = tokens::mask(text);
        for value in &self.0 {
            if text.contains(value) {
                text = text.replace(value, MASK);
            }
        }
        text
    }
}

/// Whether a variable is one that is `named`, looks secret, or has a URL with a password.
pub(crate) fn is_secret(name: &str, value: &str, named: &[String]) -> bool {
    named.iter().any(|named| named == name) || looks_secret(name) || password_in(value).is_some()
}

fn looks_secret(name: &str) -> bool {
    let name = format!("_{}_", name.to_ascii_uppercase());
    // Git's own, whose values are the names of settings.
    !name.starts_with("_GIT_CONFIG_KEY_")
        && TELLING.iter().any(|word| name.contains(&format!("{word}_")))
}

fn password_in(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(variables: &[(&str, &str)], text: &str, expected: &str) {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        assert_eq!(Secrets::among(variables, &["PIN".into()]).mask(text), expected);
    }

    #[test]
    fn any_token_is_masked_and_a_name_like_one_is_not() {
        let token = format!("sqp_{}sqp_-x", "A".repeat(90));
        check(&[], &format!("a={token}, sqp_solver"), "a=[masked], sqp_solver");
    }

    #[test]
    fn a_variable_is_known_by_its_name() {
        for name in ["OPENAI_API_KEY", "gh_token", "PGPASSWORD", "DB_PASS", "SECRET_2", "PIN"] {
            check(&[(name, "open sesame")], "say open sesame!", "say [masked]!");
        }
        for name in ["MAX_TOKENS", "KEYBOARD", "GIT_AUTHOR_NAME", "COMPAT", "GIT_CONFIG_KEY_0"] {
            check(&[(name, "open sesame")], "open sesame", "open sesame");
        }
    }

    #[test]
    fn a_folders_env_files_have_secrets_and_their_examples_have_none() {
        let folder = tempfile::tempdir().unwrap();
        let env = "export A_KEY = first-one # why\r\nB_KEY='second one\nthird line'\nHOST=localhost\n\
                   #OLD_TOKEN=\"fourth one\"\nDB=pg://me:fifth-one@db\nDB_PASSWORD=postgres";
        fs::write(folder.path().join(".env.local"), env).unwrap();
        fs::write(folder.path().join(".env.example"), "A_KEY=your-key-here").unwrap();
        let secrets = Secrets::default().with_env_files(folder.path());
        let masked = secrets.mask("first-one second one third line fourth one fifth-one");
        assert_eq!(masked, [MASK; 5].join(" "));
        assert!(!secrets.are_in("localhost postgres your-key-here"));
    }

    #[test]
    fn a_short_value_is_masked_only_on_request() {
        check(&[("USE_TOKEN", "true"), ("PIN", "4711")], "true 4711", "true [masked]");
    }

    #[test]
    fn a_value_is_found_in_a_url_in_json_and_line_by_line() {
        check(&[("DB", "pg://me:hunter2222@db/x")], "me:hunter2222@db", "me:[masked]@db");
        check(&[("KEY", r#"a"quoted"one"#)], r#"{"k":"a\"quoted\"one"}"#, r#"{"k":"[masked]"}"#);
        check(&[("KEY", "first line\r\nsecond line\n")], "second line", "[masked]");
        check(&[("A_KEY", "12345678"), ("B_KEY", "1234567890")], "1234567890", "[masked]");
    }
}
