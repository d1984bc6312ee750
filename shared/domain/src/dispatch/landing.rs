//! What follows from how an issue's code fits: a place, a wake for its author, or its closing.

use super::{Candidate, Context, Draft, Plan};
use crate::code::{Candidacy, Fit, Mending, Stage};
use crate::{ActorId, CommentKind, IssueStatus, Progress, Via, limits, text};

/// Of the phrase that a head keeps.
const MISFIT_BYTES: usize = 200;

/// What the keeper has found of the issue's present code, and how the other issues stand.
#[derive(Clone, Copy, Debug)]
pub struct Fitting<'a> {
    pub commit: &'a str,
    pub fit: &'a Fit,
    /// Without it an issue cannot go back, and only joins the line.
    pub mending: Option<&'a Mending>,
    pub author: Option<ActorId>,
    pub has_passed: bool,
    /// Its author did all that the last round asked, and the ready branch has changed since.
    pub has_settled: bool,
    /// No other issue [has the turn](crate::Thread::has_the_turn).
    pub is_its_turn: bool,
    /// After every place that is taken.
    pub next_place: u64,
}

impl Plan {
    fn candidacy(&mut self) -> &mut Candidacy {
        let issue = self.thread.issue_mut().expect("only an issue has code");
        issue.candidacy.get_or_insert_default()
    }

    /// A run has completed, and the issue's code is at `commit`.
    pub fn note_code(&mut self, context: &Context<'_>, commit: &str) {
        let candidacy = self.candidacy();
        if candidacy.stage != Stage::Merged || candidacy.commit == commit {
            return;
        }
        *candidacy = Candidacy::default();
        if self.thread.is_closed() {
            self.thread.issue_mut().into_iter().for_each(|it| it.status = IssueStatus::Open);
            self.record(context, "has new code for this issue, so it is open again.");
        }
    }

    pub fn take_fit(&mut self, context: &Context<'_>, fitting: Fitting<'_>) {
        let Fitting { commit, fit, has_passed, next_place, .. } = fitting;
        let (stage, may_land) = (self.thread.stage_at(commit), self.thread.may_land(commit));
        let is_finished = self.thread.progress() == Progress::Finished;
        let next = match (fit, stage) {
            (_, Stage::Merged | Stage::Rejected) => return,
            (Fit::Merged, _) if may_land || !self.thread.has_work_ahead() => {
                return self.note_merged(context, commit);
            }
            // More has been asked for since, so it stays open.
            (Fit::Merged | Fit::NotMerged, Stage::Merging) => Stage::New,
            (Fit::Merging, _) if may_land => Stage::Merging,
            (Fit::Merged | Fit::NotMerged | Fit::Merging, _) | (_, Stage::Merging) => return,
            _ if !is_finished || self.thread.is_closed() => return,
            (Fit::Stacked, _) if has_passed => {
                let candidacy = self.candidacy();
                candidacy.place.get_or_insert(next_place);
                candidacy.rounds = 0;
                Stage::Ready
            }
            (Fit::Carried, _) => Stage::Carried,
            (Fit::BaseFails, _) => Stage::BaseFails,
            (_, Stage::Clashes) => return,
            (Fit::Stacked | Fit::LeftOut, _) => Stage::LeftOut,
            (Fit::Conflicts(files), _) => {
                let names = Vec::from_iter(files.iter().map(|file| format!("{file:?}"))).join(", ");
                let why = format!("conflicts with the ready branch in {names}");
                let files = text::fence(&files.join("\n"));
                let task = format!("It conflicts with the ready branch in these files:\n\n{files}");
                return self.take_misfit(context, fitting, &why, &task);
            }
            (Fit::Fails(output), _) => {
                let why = "fails the check together with the ready branch";
                let task = format!("It {why}:\n\n{}", text::fence(output.trim()));
                return self.take_misfit(context, fitting, why, &task);
            }
        };
        self.candidacy().enter(next, commit);
    }

    fn take_misfit(&mut self, context: &Context<'_>, fitting: Fitting<'_>, why: &str, task: &str) {
        let Fitting { commit, mending, author, is_its_turn, next_place, .. } = fitting;
        self.candidacy().misfit = text::abridged(why, MISFIT_BYTES);
        if fitting.has_settled {
            self.candidacy().rounds = 0;
        }
        if self.mender(context, author).is_none() {
            return self.clash(context, commit, task);
        }
        let Some(mending) = mending.filter(|_| is_its_turn) else {
            return self.candidacy().enter(Stage::InLine, commit);
        };
        let body = format!(
            "{} cannot land as it is. {task}\n\nThat branch has the work that lands before yours, \
             and is merged into your worktree. Make your change fit it, and keep that work. What \
             the merge takes away was withdrawn on purpose, so keep none of it. Mention nobody: \
             your earlier answer stands.",
            self.thread.label()
        );
        self.send_back(context, commit, author, why, &body);
        let candidacy = self.candidacy();
        candidacy.place.get_or_insert(next_place);
        candidacy.mending = Some(mending.clone());
    }

    /// Wakes the author of a finished issue's code, and has nobody else hear of that run. After
    /// the last round it tells a human instead. `why` follows "It", and `body` is for the author.
    pub fn send_back(
        &mut self,
        context: &Context<'_>,
        commit: &str,
        author: Option<ActorId>,
        why: &str,
        body: &str,
    ) {
        self.candidacy().misfit = text::abridged(why, MISFIT_BYTES);
        let Some(author) = self.mender(context, author) else {
            return self.clash(context, commit, body);
        };
        let finish = self.thread.issue().and_then(|issue| issue.finish);
        let candidacy = self.candidacy();
        candidacy.enter(Stage::SentBack(author), commit);
        candidacy.finish = candidacy.finish.or(finish);
        candidacy.rounds += 1;
        let wake = Candidate::to(context, Some(&self.thread), author.into(), Via::System);
        self.post(context, Draft::plain(CommentKind::System, body), &[wake]);
    }

    /// The author, if it can be given another round.
    fn mender(&mut self, context: &Context<'_>, author: Option<ActorId>) -> Option<ActorId> {
        let has_rounds = self.candidacy().rounds < limits::ROUNDS;
        author
            .filter(|&id| has_rounds && context.directory.actor(id).is_some_and(|it| !it.archived))
    }

    fn clash(&mut self, context: &Context<'_>, commit: &str, details: &str) {
        let candidacy = self.candidacy();
        if candidacy.stage_at(commit) == Stage::Clashes {
            return;
        }
        candidacy.enter(Stage::Clashes, commit);
        candidacy.place = None;
        let body = format!("{}\n\n{details}", self.thread.clash_notice());
        self.notify(context, body, &self.responsible_humans(context));
    }

    /// The code at `commit` is on the base. An issue with none of its own gives an empty one.
    pub fn note_merged(&mut self, context: &Context<'_>, commit: &str) {
        let candidacy = self.candidacy();
        if candidacy.stage != Stage::Merged {
            *candidacy = Candidacy { mending: candidacy.mending.take(), ..Candidacy::default() };
            candidacy.enter(Stage::Merged, commit);
            self.close_as(context, "merged");
        }
    }

    pub fn reject(&mut self, context: &Context<'_>) {
        let candidacy = self.candidacy();
        if candidacy.stage != Stage::Rejected {
            (candidacy.stage, candidacy.place) = (Stage::Rejected, None);
            self.close_as(context, "rejected");
        }
    }
}
