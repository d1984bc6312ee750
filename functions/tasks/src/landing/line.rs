//! The open issues with code, in the order in which they land.

use std::collections::{BTreeMap, BTreeSet};

use squadpost_domain::code::{Check, Stage};
use squadpost_domain::{ActorId, Thread, ThreadId, limits};
use squadpost_engine::{Result, landing};
use squadpost_store::records::{CodeRecord, ThreadList};
use squadpost_store::{Record, Unit};

pub(super) struct Line {
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) thread: Thread,
    pub(super) check: Check,
    pub(super) author: Option<ActorId>,
    /// The nearest first.
    pub(super) above: Vec<Thread>,
    /// Entries that must land before it. None of them is carried.
    pub(super) needs: Vec<ThreadId>,
}

impl Entry {
    pub(super) fn stage(&self) -> Stage {
        self.thread.stage_at(&self.check.commit)
    }

    pub(super) fn place(&self) -> Option<u64> {
        self.thread.candidacy()?.place()
    }

    pub(super) fn is_below(&self, issue: ThreadId) -> bool {
        self.above.iter().any(|it| it.id == issue)
    }
}

impl Line {
    pub(super) async fn read(unit: &Unit) -> Result<Self> {
        let newest = ThreadList::Candidates.entries().descending();
        let listed = unit.list_up_to(newest, limits::CANDIDATES).await?;
        let ids = Vec::from_iter(listed.iter().map(|entry| entry.id));
        unit.load(ids.iter().flat_map(|&id| [Thread::at(id), CodeRecord::at(id)]).collect())
            .await?;
        let (mut entries, mut reporters) = (BTreeMap::new(), BTreeMap::new());
        for thread in unit.get_all::<Thread>(ids).await? {
            let record = landing::code_of(unit, thread.id).await?;
            let judged = record.judged().filter(|_| thread.is_candidate());
            let Some((_, check)) = judged else { continue };
            let needs = landing::builds_on(unit, &thread).await?.iter().map(|it| it.id).collect();
            let (above, author) = (above(unit, &thread).await?, record.author);
            let wholes = unit.get_all::<CodeRecord>(above.iter().map(|it| it.id).collect()).await?;
            if wholes.iter().chain([&record]).any(|it| it.is_on_forge) {
                continue;
            }
            reporters.insert(thread.id, record.reporter);
            entries.insert(thread.id, Entry { thread, check, author, above, needs });
        }

        // Which entry's commit will hold an issue's code.
        let carrier = |id: &ThreadId| {
            let entry: &Entry = entries.get(id)?;
            let mut upwards =
                [entry].into_iter().chain(entry.above.iter().flat_map(|it| entries.get(&it.id)));
            upwards.find(|it| it.stage() != Stage::Carried).map(|it| it.thread.id)
        };
        let resolve = |entry: &Entry| {
            let id = entry.thread.id;
            let above = entry.above.iter().find_map(|it| carrier(&it.id));
            let needs = entry.needs.iter().filter_map(carrier).chain(above).filter(|&it| it != id);
            // A leader that has only gathered the code is not who wrote it.
            let carried =
                entries.values().filter(|it| it.is_below(id) && it.stage() == Stage::Carried);
            let author = entry.author.or_else(|| carried.filter_map(|it| it.author).next_back());
            (Vec::from_iter(needs.collect::<BTreeSet<_>>()), author.or(reporters[&id]))
        };
        let resolved = Vec::from_iter(entries.values().map(resolve));
        for (entry, found) in entries.values_mut().zip(resolved) {
            (entry.needs, entry.author) = found;
        }
        Ok(Self { entries: in_order(entries) })
    }

    pub(super) fn get(&self, id: ThreadId) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.thread.id == id)
    }
}

async fn above(unit: &Unit, thread: &Thread) -> Result<Vec<Thread>> {
    let mut found: Vec<Thread> = Vec::new();
    while let Some(next) = found.last().unwrap_or(thread).part_of() {
        found.push(unit.require(next).await?);
    }
    Ok(found)
}

/// Those with a place by that, then the others as they finished, and each after what it needs.
fn in_order(mut left: BTreeMap<ThreadId, Entry>) -> Vec<Entry> {
    fn take(id: ThreadId, left: &mut BTreeMap<ThreadId, Entry>, taken: &mut Vec<Entry>) {
        let Some(entry) = left.remove(&id) else { return };
        entry.needs.iter().for_each(|&need| take(need, left, taken));
        taken.push(entry);
    }
    let rank = |entry: &Entry| {
        let finish = entry.thread.issue().and_then(|issue| issue.finish);
        (entry.place().unwrap_or(u64::MAX), finish.map(|it| it.at), entry.thread.id)
    };
    let mut taken = Vec::new();
    for (.., id) in BTreeSet::from_iter(left.values().map(rank)) {
        take(id, &mut left, &mut taken);
    }
    taken
}
