//! An issue's own change, for a person to read.

use std::io::{Read, Seek};

use anyhow::Result;
use squadpost_domain::code::IssueCode;
use squadpost_domain::text;
use squadpost_render as render;
use squadpost_wire::{Change, Diff};

use super::checkout::Checkout;
use super::{check, git, words};

impl Checkout<'_> {
    /// Adds the diff of code that is new, or newly checked. The work stands without one.
    pub(crate) fn add_diff(&self, change: &mut Change) {
        let known = self.claimed.lineage.as_ref().and_then(|lineage| lineage.code.as_ref());
        let is_news = |code: &&IssueCode| {
            change.check.is_some() || known.is_none_or(|it| it.commit != code.commit)
        };
        change.diff = change.code.as_ref().filter(is_news).and_then(|code| self.diff(code).ok());
    }

    fn diff(&self, IssueCode { start, commit, .. }: &IssueCode) -> Result<Diff> {
        let diff = |form| {
            let call =
                self.repository.git.call(["-c", "core.quotePath=false", "diff-tree", "-r", "-M"]);
            call.args(form).args([start, commit, "--"])
        };
        let tests = check::test_pathspecs(self.repository);
        let names = diff(["--name-only", "-z"]).args(&tests).bytes()?;
        let others = tests.iter().map(|spec| spec.replacen(":(", ":(exclude,", 1));
        let mut file = tempfile::tempfile()?;
        for specs in [tests.clone(), others.collect()].iter().skip(names.is_empty().into()) {
            diff(["--patch", "--no-textconv"]).args(specs).writing(file.try_clone()?).run()?;
        }
        // More than is kept, so that no secret is cut in two before it is masked.
        let (mut bytes, length) = (Vec::new(), file.stream_position()?);
        file.rewind()?;
        file.take(2 * Diff::BYTES as u64).read_to_end(&mut bytes)?;
        let masked = self.secrets().mask(&String::from_utf8_lossy(&bytes));
        let is_cut = masked.len() > Diff::BYTES || length > bytes.len() as u64;
        let kept = text::head(&masked, Diff::BYTES);
        let end = if is_cut { kept.rfind('\n').map_or(0, |at| at + 1) } else { kept.len() };
        let name = |it| {
            render::clip(&self.secrets().mask(&String::from_utf8_lossy(it)), words::NAME_WIDTH)
        };
        let tests = git::entries(&names).take(Change::MOST_ITEMS).map(name).collect();
        Ok(Diff { text: kept[..end].to_owned(), is_cut, tests })
    }
}
