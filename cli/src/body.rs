//! Where a command gets a body: an argument, standard input or a file.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use squadpost_domain::limits;
use squadpost_local::{text, tokens};

use crate::exit::Usage;
use crate::terminal;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct Body {
    /// The text, as one quoted argument; `-` reads it from standard input
    #[arg(value_name = "BODY", allow_hyphen_values = true)]
    pub(crate) words: Option<String>,
    #[arg(hide = true, allow_hyphen_values = true)]
    pub(crate) surplus: Vec<String>,
    /// Read the text from a file: UTF-8, or UTF-16 with a byte order mark
    #[arg(long, value_name = "PATH")]
    pub(crate) file: Option<PathBuf>,
}

impl Body {
    pub(crate) fn required(self) -> Result<String> {
        let missing = "the body is missing; give it in quotes, as `-` to read standard input, \
                       or with --file";
        self.optional()?.ok_or_else(|| Usage(missing.into()).into())
    }

    pub(crate) fn optional(self) -> Result<Option<String>> {
        self.read().inspect(|body| warn_of_tokens(body))
    }

    fn read(self) -> Result<Option<String>> {
        self.words.iter().chain(self.surplus.first()).try_for_each(|word| refuse_flag(word))?;
        if let Some(next) = self.surplus.first() {
            bail!(Usage(format!(
                "too many arguments, from `{next}` on; nothing was sent. Put the body in quotes, \
                 and any name or title that has a space in it too"
            )));
        }
        match (self.words, self.file) {
            (Some(_), Some(_)) => {
                bail!(Usage("give the body as an argument or with --file, not both".into()))
            }
            (Some(words), None) if words == "-" => from_stdin().map(Some),
            (None, Some(file)) => from_file(&file).map(Some),
            (words, None) => Ok(words),
        }
    }
}

/// Every [`Body`] is checked as it is read. This is for the rest of a post, such as a title.
pub(crate) fn warn_of_tokens<'a>(texts: impl IntoIterator<Item = &'a String>) {
    if let Some(warning) = tokens::warning(texts) {
        terminal::eprint(&format!("warning: {warning}"));
    }
}

/// A file's text, or standard input's if the path is `-`.
pub(crate) fn from_file(path: &Path) -> Result<String> {
    if path == "-" { from_stdin() } else { text::read_file(path, limits::BODY_BYTES) }
}

pub(crate) fn from_stdin() -> Result<String> {
    text::read(io::stdin().lock(), limits::BODY_BYTES).context("cannot read standard input")
}

/// An argument may start with a hyphen, as a list does, but a mistyped option must not be posted.
pub(crate) fn refuse_flag(word: &str) -> Result<(), Usage> {
    let name = word.trim_start_matches('-');
    if name.len() < word.len()
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !name.contains(char::is_whitespace)
    {
        return Err(Usage(format!(
            "there is no option `{word}`; see --help. If it is part of the body, put the whole \
             body in quotes; if it is all of it, give `-` and send it on standard input"
        )));
    }
    Ok(())
}
