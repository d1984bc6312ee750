//! What a claim is told of the code from which its run starts.

use squadpost_domain::code::{Candidacy, Stage};
use squadpost_domain::{Task, Thread};
use squadpost_engine::{Result, landing};
use squadpost_store::records::CodeRecord;
use squadpost_store::{Address, Record, Unit};
use squadpost_wire::{Lineage, Relative};

/// The issue, the one that it is part of, and those that it comes after.
pub(crate) fn prefetch_keys(thread: &Thread) -> impl Iterator<Item = Address> {
    let own = thread.issue().map(|_| thread.id).into_iter().chain(thread.part_of());
    own.chain(thread.after().iter().copied()).map(CodeRecord::at)
}

/// `None` for a conversation.
pub(crate) async fn of(
    unit: &Unit,
    task: &Task,
    thread: &Thread,
    children: &[Thread],
) -> Result<Option<Lineage>> {
    if thread.issue().is_none() {
        return Ok(None);
    }
    let record = landing::code_of(unit, thread.id).await?;
    let stage = thread.stage_at(record.commit());
    let check = record.judged().map(|(_, check)| check);
    // The base has it, and what follows starts from there.
    let (code, check) = if stage == Stage::Merged { (None, None) } else { (record.code, check) };
    let parent = unit.get_all::<Thread>(Vec::from_iter(thread.part_of())).await?;
    let mut finished = children.to_vec();
    finished.retain(|it| it.unblocks() && !it.is_closed() && may_be_taken_in(it));
    Ok(Some(Lineage {
        code,
        check,
        pull: record.pull,
        parent: relatives(unit, &parent).await?.pop(),
        after: relatives(unit, &landing::builds_on(unit, thread).await?).await?,
        sub_issues: relatives(unit, &finished).await?,
        mending: thread.candidacy().and_then(Candidacy::mending).cloned(),
        is_sent_back: thread.sent_back_to() == Some(task.agent),
    }))
}

/// Whether its code may become part of that of the issue above it. Once it has the ready branch
/// merged in, that would bring other issues' code along, so it lands by itself.
pub(crate) fn may_be_taken_in(thread: &Thread) -> bool {
    !thread.is_rejected() && thread.candidacy().is_none_or(|it| it.mending().is_none())
}

async fn relatives(unit: &Unit, threads: &[Thread]) -> Result<Vec<Relative>> {
    let mut relatives = Vec::new();
    for thread in threads {
        let code = landing::code_of(unit, thread.id).await?.code;
        relatives.push(Relative {
            id: thread.id,
            number: thread.number().unwrap_or_default(),
            closed: thread.is_closed(),
            code: code.filter(|_| !thread.is_rejected()),
        });
    }
    Ok(relatives)
}
