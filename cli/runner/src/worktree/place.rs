//! What Squadpost's branches and folders are called.

use std::path::{Path, PathBuf};

use anyhow::Result;
use squadpost_domain::ThreadId;
use squadpost_domain::code::Mending;
use squadpost_local::home;
use squadpost_wire::Named;

/// Every branch that the runner moves or pushes starts with this.
pub(super) const BRANCHES: &str = "refs/heads/squadpost/";
/// A branch with this name leaves no room for them.
pub(super) const BLOCKER: &str = "refs/heads/squadpost";
/// Where an issue's branch would be, while the person has it checked out.
pub(super) const HELD_BACK: &str = "refs/squadpost/issues/";
const TITLE_BYTES: usize = 40;
const FOLDER: &str = "worktrees";

/// An agent's worktree and branch for a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) thread: ThreadId,
    /// The ASCII words of the agent's name and the end of its id, fit for a branch and a folder.
    label: String,
}

impl Place {
    pub(super) fn new(thread: ThreadId, agent: &Named) -> Self {
        let id = format!("{:08x}", agent.id.0.as_u128() & 0xffff_ffff);
        let words: Vec<_> = words(&agent.name).chain([id.as_str()]).collect();
        Self { thread, label: words.join("-").to_ascii_lowercase() }
    }

    /// For a worktree that is no agent's.
    pub(super) fn of_no_thread(label: String) -> Self {
        Self { thread: ThreadId(Default::default()), label }
    }

    /// `None` for a reference that is not one of Squadpost's branches.
    pub(super) fn of_reference(reference: &str) -> Option<Self> {
        let (thread, label) = reference.strip_prefix(BRANCHES)?.split_once('/')?;
        Self::parse(thread, label)
    }

    /// `None` for a folder that is not one of Squadpost's worktrees, in any home.
    pub(super) fn of_folder(folder: &Path) -> Option<Self> {
        let mut names = folder.iter().rev().map(|name| name.to_str());
        let (label, thread) = (names.next()??, names.next()??);
        Self::parse(thread, label).filter(|_| names.next() == Some(Some(FOLDER)))
    }

    fn parse(thread: &str, label: &str) -> Option<Self> {
        let place = Self { thread: thread.parse().ok()?, label: label.to_owned() };
        is_label(label).then_some(place)
    }

    /// Whether both are one agent's on one thread, though it may have been renamed in between.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.thread == other.thread
            && self.label.rsplit('-').next() == other.label.rsplit('-').next()
    }

    /// The one among `places` that [is](Self::is) this one, under the same name if possible.
    pub(super) fn among(&self, places: impl IntoIterator<Item = Self>) -> Option<Self> {
        places.into_iter().filter(|place| self.is(place)).max_by_key(|place| place == self)
    }

    pub(super) fn branch(&self) -> String {
        format!("squadpost/{}/{}", self.thread, self.label)
    }

    pub(super) fn reference(&self) -> String {
        format!("{BRANCHES}{}/{}", self.thread, self.label)
    }

    /// Where its [parked](super::parked) files are.
    pub(super) fn parking(&self) -> Result<PathBuf> {
        Ok(all_parked()?.join(format!("{}-{}", self.thread, self.label)))
    }

    pub(super) fn folder(&self) -> Result<PathBuf> {
        Ok(all_folders()?.join(self.thread.to_string()).join(&self.label))
    }
}

/// Where this home keeps its worktrees.
pub(super) fn all_folders() -> Result<PathBuf> {
    Ok(std::path::absolute(home::folder()?.join(FOLDER))?)
}

pub(super) fn all_parked() -> Result<PathBuf> {
    Ok(all_folders()?.with_file_name("parked"))
}

pub(super) fn trash() -> Result<PathBuf> {
    Ok(all_folders()?.with_file_name("trash"))
}

/// The name for a new branch of an issue, and another in case that is taken.
pub(super) fn issue_references(issue: ThreadId, number: u64, title: &str) -> [String; 2] {
    let mut slug = String::new();
    for word in words(title) {
        if !slug.is_empty() && slug.len() + word.len() > TITLE_BYTES {
            break;
        }
        slug += &format!("-{word:.TITLE_BYTES$}").to_ascii_lowercase();
    }
    let name = format!("{BRANCHES}{number}{}", if slug.is_empty() { "-issue" } else { &slug });
    let other = format!("{name}-{:08x}", issue.0.as_u128() & 0xffff_ffff);
    [name, other]
}

/// `None` for a branch that is not named as an issue's. Any worker can report one.
pub(super) fn issue_reference(branch: &str) -> Option<String> {
    let name = branch.strip_prefix("squadpost/").filter(|name| is_label(name))?;
    name.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("{BRANCHES}{name}"))
}

/// Takes a merge of the ready branch to the machine of the agent that is to go on from it.
pub(super) fn mending_reference(issue: ThreadId, mending: &Mending) -> String {
    format!("{BRANCHES}ready-for/{issue}-{:.12}", mending.commit)
}

pub(super) fn held_back(issue: ThreadId) -> String {
    format!("{HELD_BACK}{issue}")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_label(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

#[cfg(test)]
mod tests {
    use squadpost_domain::PartyId;
    use uuid::Uuid;

    use super::*;

    const THREAD: &str = "00000000-0000-0000-0000-000000000007";

    fn place(name: &str, id: u128) -> Place {
        let agent = Named { id: PartyId(Uuid::from_u128(id)), name: name.into() };
        Place::new(THREAD.parse().unwrap(), &agent)
    }

    #[test]
    fn no_name_leaves_its_folder_or_breaks_a_branch() {
        let branch = |name| place(name, 0xabc).branch();
        assert_eq!(branch("../Bo [QA].lock"), format!("squadpost/{THREAD}/bo-qa-lock-00000abc"));
        assert_eq!(branch("张桐"), format!("squadpost/{THREAD}/00000abc"));
    }

    #[test]
    fn an_issues_branch_has_its_number_and_the_first_words_of_its_title() {
        for (title, name) in [
            ("Fix the login page!", "12-fix-the-login-page"),
            ("../x.lock @{1}", "12-x-lock-1"),
            ("修复", "12-issue"),
            (&"words ".repeat(20), "12-words-words-words-words-words-words"),
        ] {
            let [first, _] = issue_references(THREAD.parse().unwrap(), 12, title);
            assert_eq!(Some(first), issue_reference(&format!("squadpost/{name}")));
        }
        for other in ["main", "squadpost/ready", "squadpost/1/../../main"] {
            assert_eq!(issue_reference(other), None);
        }
    }

    #[test]
    fn a_renamed_agent_finds_its_place_and_a_namesake_does_not() {
        let known = || [place("bo", 1), place("al", 1), place("cy", 2)];
        assert_eq!(place("bo", 1).among(known()), Some(place("bo", 1)));
        assert_eq!(place("张桐", 2).among(known()), Some(place("cy", 2)));
        assert_eq!(place("bo", 3).among(known()), None);
    }

    #[test]
    fn only_squadposts_own_branches_and_folders_are_places() {
        let own = place("bo", 1);
        assert_eq!(Place::of_reference(&own.reference()), Some(own.clone()));
        let folder = format!("/data/worktrees/{THREAD}/bo-00000001");
        assert_eq!(Place::of_folder(folder.as_ref()), Some(own));
        assert_eq!(Place::of_folder(folder.replace("worktrees", "mine").as_ref()), None);
        for other in ["main", "squadpost/idea/bo", &format!("squadpost/{THREAD}/../main")] {
            assert_eq!(Place::of_reference(&format!("refs/heads/{other}")), None);
        }
    }
}
