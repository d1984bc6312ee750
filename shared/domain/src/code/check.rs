//! What the owner's check has shown of a commit. Runners report facts, and this is their verdict.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::IssueCode;
use crate::CheckVerdict;

/// How the owner's check went on one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckFacts {
    #[schema(max_length = 200)]
    pub commit: String,
    pub succeeded: bool,
    /// The end of its output, if it did not succeed.
    #[serde(default)]
    #[schema(max_length = 16_000)]
    pub output: String,
    /// It had failed on the same files before.
    #[serde(default)]
    pub flaky: bool,
    /// If it failed: whether it fails too on what the issue started from.
    #[serde(default)]
    pub base_fails: bool,
    /// The files that define the tests, and that the work has changed or removed.
    #[serde(default)]
    #[schema(max_items = 20)]
    pub changed_tests: Vec<String>,
    /// If there are any: whether it also succeeds with the tests as the base has them.
    #[serde(default)]
    pub succeeds_with_base_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// `passed`, `tests_changed`, `failed`, `base_fails` or `unchecked`. More may be added.
    pub verdict: String,
    pub commit: String,
    pub detail: String,
}

impl CheckFacts {
    pub fn judge(&self) -> Check {
        let (verdict, detail) = match self {
            Self { succeeded: false, base_fails: true, .. } => {
                (CheckVerdict::BaseFails, "the check fails here and on the base".to_owned())
            }
            Self { succeeded: false, .. } => (CheckVerdict::Failed, "the check fails".to_owned()),
            Self { changed_tests, succeeds_with_base_tests: false, .. }
                if !changed_tests.is_empty() =>
            {
                let files = Vec::from_iter(changed_tests.iter().map(|file| format!("{file:?}")));
                let detail = "the check passes only with this work's changes to";
                (CheckVerdict::TestsChanged, format!("{detail} {}", files.join(", ")))
            }
            _ => (CheckVerdict::Passed, "the check passes".to_owned()),
        };
        let flaky = if self.flaky { "; it is flaky, and had failed on the same files" } else { "" };
        Check::new(verdict, &self.commit, detail + flaky)
    }
}

impl Check {
    fn new(verdict: CheckVerdict, commit: &str, detail: String) -> Self {
        Self { verdict: verdict.as_str().to_owned(), commit: commit.to_owned(), detail }
    }

    /// The verdict on `code`, of which `last` is one only if it is of that very commit.
    pub fn of(code: &IssueCode, last: Option<&Self>) -> Self {
        last.filter(|it| it.commit == code.commit).cloned().unwrap_or_else(|| {
            Self::new(CheckVerdict::Unchecked, &code.commit, "no check has run".to_owned())
        })
    }

    pub fn is(&self, verdict: CheckVerdict) -> bool {
        self.verdict == verdict.as_str()
    }

    /// Squadpost's own line about `code`.
    pub fn evidence(&self, code: &IssueCode) -> String {
        let IssueCode { commit, files, insertions, deletions, .. } = code;
        let (verdict, detail, s) =
            (&self.verdict, &self.detail, if *files == 1 { "" } else { "s" });
        format!("{verdict} at {commit:.10}, {files} file{s} +{insertions} -{deletions}: {detail}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_of_facts_has_one_verdict() {
        let fails = CheckFacts::default();
        let passes = CheckFacts { succeeded: true, ..fails.clone() };
        let weakened = CheckFacts { changed_tests: vec!["a\nb".into()], ..passes.clone() };
        let extended = CheckFacts { succeeds_with_base_tests: true, ..weakened.clone() };
        let broken = CheckFacts { base_fails: true, ..fails.clone() };
        assert_eq!(
            [&fails, &broken, &passes, &weakened, &extended].map(|it| it.judge().verdict),
            ["failed", "base_fails", "passed", "tests_changed", "passed"]
        );
        assert!(weakened.judge().detail.ends_with(r#""a\nb""#));
    }
}
