//! Repeating on the forge what is said here to those who gave the orders.

use std::collections::BTreeSet;

use squadpost_domain::{Comment, CommentKind, Party, Progress, Thread};
use squadpost_engine::view;
use squadpost_store::Unit;
use squadpost_store::records::{ForgeLink, ForgeWatch, comments};

use crate::error::{Refusals, Result};
use crate::outgoing::{evidence, inline, quotation};
use crate::pass::Pass;

const COMMENTS_AT_ONCE: usize = 100;

impl Pass<'_> {
    pub(crate) async fn write_back(&self) -> Result<()> {
        let unit = self.unit();
        let watched = unit.list_up_to(ForgeWatch::of(&self.key()), usize::MAX).await?;
        let threads = unit.get_all::<Thread>(watched.iter().map(|it| it.thread).collect()).await?;
        let links =
            unit.get_all::<ForgeLink>(threads.iter().map(|it| self.id(it.id)).collect()).await?;
        let mut refusals = Refusals::default();
        for (thread, mut link) in threads.iter().zip(links) {
            let is_at_rest =
                matches!(thread.progress(), Progress::Finished | Progress::Failed | Progress::Idle);
            let is_shown = link.status_of == Some((thread.seq, thread.progress()));
            let outcome = if is_at_rest && is_shown {
                Ok(())
            } else {
                self.write(&unit, thread, &mut link).await
            };
            let is_over = match &outcome {
                Ok(()) => is_at_rest && thread.is_closed(),
                Err(trouble) => trouble.is_gone() && !self.forge.has_issue(link.number).await?,
            };
            if is_over {
                let unit = self.unit();
                unit.erase::<ForgeWatch>(self.id(thread.id));
                unit.commit().await?;
            } else {
                refusals.set_aside(outcome)?;
            }
        }
        refusals.first()
    }

    /// Stores `link` after each step, so that a pass which is cut short has got somewhere.
    async fn write(&self, unit: &Unit, thread: &Thread, link: &mut ForgeLink) -> Result<()> {
        if link.status_comment.is_none() {
            self.write_status(unit, thread, link).await?;
            self.save(unit, link).await?;
        }
        while link.written_through < thread.seq {
            let unread = comments(thread.id).after((thread.id, link.written_through));
            let page = self.unit().list_up_to(unread, COMMENTS_AT_ONCE).await?;
            for comment in &page {
                link.written_through = comment.seq();
                // Only an answer has evidence.
                let has_answered =
                    |it: &mut _| comment.author == Some(*it) && comment.evidence.is_some();
                let is_mended = link.mender.take_if(has_answered).is_some();
                if comment.options.is_none()
                    && (is_mended || is_for(link, comment))
                    && self.repeat(unit, thread, link, comment).await?
                {
                    self.save(unit, link).await?;
                }
            }
            if page.is_empty() {
                break;
            }
        }
        self.ask(unit, thread, link).await?;
        self.save(unit, link).await?;
        self.write_status(unit, thread, link).await?;
        link.status_of = Some((thread.seq, thread.progress()));
        self.save(unit, link).await
    }

    async fn save(&self, unit: &Unit, link: &ForgeLink) -> Result<()> {
        if unit.get::<ForgeLink>(self.id(link.thread)).await?.as_ref() != Some(link) {
            unit.put(link);
        }
        Ok(unit.commit().await.map(drop)?)
    }

    /// Says whether it was one to repeat. What a human writes here stays here.
    async fn repeat(
        &self,
        unit: &Unit,
        thread: &Thread,
        link: &mut ForgeLink,
        comment: &Comment,
    ) -> Result<bool> {
        let (author, words) = spoken(unit, comment).await?;
        if author.as_ref().and_then(Party::as_actor).is_some_and(|actor| !actor.is_agent()) {
            return Ok(false);
        }
        let is_answer = comment.kind == CommentKind::Result;
        let pull = if is_answer {
            self.propose(unit, thread, link, comment).await?
        } else {
            String::new()
        };
        let verb = if is_answer { "answers" } else { "says" };
        let evidence = comment.evidence.iter().map(|it| format!("\n\n{}", evidence(it)));
        let evidence = String::from_iter(evidence);
        let text = format!(
            "**{}** {verb}:\n\n{}{evidence}{pull}",
            name(author.as_ref()),
            quotation(&words)
        );
        self.say(link.reply_on, &comment.id.to_string(), &text).await?;
        Ok(true)
    }

    /// One question is shown at a time, so that it is plain which one an answer is for.
    async fn ask(&self, unit: &Unit, thread: &Thread, link: &mut ForgeLink) -> Result<()> {
        let open = open_questions(unit, thread, link).await?;
        if open.iter().any(|question| link.asked == Some((question.thread, question.id))) {
            return Ok(());
        }
        let Some(question) = open.iter().min_by_key(|question| question.created_at) else {
            return Ok(());
        };
        let (author, words) = spoken(unit, question).await?;
        let options: String =
            question.options.iter().flatten().map(|it| format!("\n- {it}")).collect();
        let text = format!(
            "**{}** asks:\n\n{}\n\nTo answer, start a line with `/squadpost` and your answer.",
            name(author.as_ref()),
            quotation(&format!("{words}\n{options}"))
        );
        self.say(link.reply_on, &question.id.to_string(), &text).await?;
        link.asked = Some((question.thread, question.id));
        Ok(())
    }
}

fn is_for(link: &ForgeLink, comment: &Comment) -> bool {
    comment.decisions.iter().any(|it| link.humans.contains(&it.target) && !it.verdict.is_blocked())
}

/// Those for the link's humans, in the issue and in those that it waits for.
async fn open_questions(unit: &Unit, thread: &Thread, link: &ForgeLink) -> Result<Vec<Comment>> {
    let (mut level, mut found) = (vec![thread.clone()], Vec::new());
    while !level.is_empty() {
        for thread in &level {
            let open = thread.ledger.questions();
            let theirs =
                open.filter(|it| it.humans.iter().any(|human| link.humans.contains(human)));
            found.extend(theirs.map(|question| (thread.id, question.seq)));
        }
        let children =
            level.iter().filter_map(Thread::issue).flat_map(|it| &it.children.unfinished);
        let asking = children.filter(|(_, progress)| *progress == Progress::NeedsYou);
        let opened = level.iter().flat_map(|thread| thread.ledger.awaited_issues());
        let below: BTreeSet<_> = asking.map(|&(id, _)| id).chain(opened).collect();
        level = unit.get_all(Vec::from_iter(below)).await?;
    }
    Ok(unit.get_all(found).await?)
}

/// A comment's author, and its body with names in place of links.
async fn spoken(unit: &Unit, comment: &Comment) -> Result<(Option<Party>, String)> {
    let body = view::Bodies::new([comment.body.as_str()].into_iter());
    unit.load_parties(body.parties().chain(comment.author.map(Into::into)).collect()).await?;
    let directory = unit.directory()?;
    let author = comment.author.and_then(|id| directory.party(id)).cloned();
    Ok((author, body.with_names(&directory).concat()))
}

fn name(author: Option<&Party>) -> String {
    inline(author.map_or("Squadpost", |author| author.name().as_str()))
}
