//! What a run says after its lease has been taken from it.

use squadpost_domain::budget::Spend;
use squadpost_domain::run::{Closed, Facts, Run};
use squadpost_domain::{Task, limits, text};
use squadpost_engine::{Engine, Result, budgets};
use squadpost_store::Unit;

use super::step::Step;
use crate::{code, runs};

/// It changes nothing any more, but is kept with the run's record.
pub(super) async fn keep(engine: &Engine, unit: &Unit, task: &Task, step: &Step) -> Result<()> {
    let words = step.last_words().map(|words| text::tail(words, limits::BODY_BYTES).to_owned());
    if (words.is_some() || step.facts() != Facts::default() || step.report.change.is_some())
        && let Some(mut record) = runs::record_of_lease(unit, task, &step.report.lease).await?
        && record.closed == Closed::Lost
    {
        // If it has been claimed since it was read, the reservation is that run's.
        unit.check::<Task>(task.id);
        let charged = Spend::of_run(None, record.facts.usage);
        record.facts.update(step.facts());
        let mut as_it_ran = task.clone();
        (as_it_ran.chain, as_it_ran.leads, as_it_ran.squad) = (record.chain, None, record.squad);
        budgets::charge(unit, &as_it_ran, charged, Spend::of_run(None, record.facts.usage)).await?;
        record.last_words = words.or(record.last_words);
        unit.put(&record);
        if let Some(change) = &step.report.change {
            code::stage(unit, task, change).await?;
        }
        if let Some(run) = task.run().filter(|run| run.number == record.number) {
            let run = Run { facts: record.facts, ..run.clone() };
            runs::note_where_it_left_off(unit, task, &run).await?;
        }
        engine.commit(unit).await?;
    }
    Ok(())
}
