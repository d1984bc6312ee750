//! Taking in what the keeper of the ready branch and `merge` have found.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use squadpost_domain::code::{Fit, Mending, Stage};
use squadpost_domain::dispatch::{Author, Context, Fitting, Plan};
use squadpost_domain::{CheckVerdict, limits};
use squadpost_engine::{Result, validate};
use squadpost_store::records::CodeRecord;
use squadpost_web::{Answer, App, Authenticated, Body};
use squadpost_wire::{self as wire, Change, IssueFit};

use super::line::{Entry, Line};

/// Report how issues fit the ready branch, or that they are merged. For humans.
#[utoipa::path(post, path = "/v1/landing", request_body = wire::Fits, responses((status = 200, body = wire::FitsTaken)))]
pub(crate) async fn report_fits(
    State(App { engine, .. }): State<App>,
    Authenticated(caller): Authenticated,
    Body(wire::Fits { items }): Body<wire::Fits>,
) -> Answer<wire::FitsTaken> {
    caller.require_human("keep the ready branch, or merge")?;
    validate::within("items", items.len(), 0..=wire::Fits::MOST_ITEMS)?;
    items.iter().try_for_each(check)?;
    let (unit, mut taken) = (&caller.unit, wire::FitsTaken::default());
    let line = Line::read(unit).await?;
    let holders = line.entries.iter().filter(|it| it.thread.has_the_turn(unit.now()));
    let mut holders = BTreeSet::from_iter(holders.map(|it| it.thread.id));
    let places = line.entries.iter().filter_map(Entry::place).max().unwrap_or(0) + 1..;
    for (IssueFit { issue, commit, fit, has_settled, mending }, next_place) in
        items.iter().zip(places)
    {
        let is_its_turn = holders.iter().all(|holder| holder == issue);
        let author = line.get(*issue).and_then(|entry| entry.author);
        let decide = |plan: &mut Plan, context: &Context<'_>, code: &CodeRecord| {
            let has_passed = code.judged().is_some_and(|(_, it)| it.is(CheckVerdict::Passed));
            let fit = match fit {
                _ if code.commit() == commit => fit,
                // A `merge` that held it must let go all the same.
                Fit::Merged | Fit::NotMerged => &Fit::NotMerged,
                _ => return,
            };
            let (mending, has_settled) = (mending.as_ref(), *has_settled);
            let fitting = Fitting {
                commit,
                fit,
                mending,
                author,
                has_passed,
                has_settled,
                is_its_turn,
                next_place,
            };
            plan.take_fit(context, fitting);
        };
        let by = if *fit == Fit::Merged { Author::Actor(&caller.actor) } else { Author::Squadpost };
        let attempt =
            || async { engine.change_landing(&unit.afresh(), by, (*issue, author), &decide).await };
        let thread = engine.retry(attempt).await?;
        match thread.stage_at(commit) {
            Stage::Merged => engine.merge_relatives(unit, by, &thread).await?,
            Stage::Merging => taken.merging.push(*issue),
            Stage::InLine if is_its_turn => _ = taken.turn.get_or_insert(*issue),
            _ => {}
        }
        match thread.has_the_turn(unit.now()) {
            true => holders.insert(*issue),
            false => holders.remove(issue),
        };
    }
    Ok(Json(taken))
}

fn check(IssueFit { commit, fit, mending, .. }: &IssueFit) -> Result<()> {
    let commits = mending.iter().flat_map(|Mending { commit, start }| [commit, start]);
    let files = if let Fit::Conflicts(files) = fit { &files[..] } else { &[] };
    validate::within("conflicts", files.len(), 0..=Change::MOST_ITEMS)?;
    for name in commits.chain([commit]).chain(files) {
        validate::not_blank("items", name)?;
        validate::line("items", name, limits::FACT_CHARS)?;
    }
    if let Fit::Fails(output) = fit {
        validate::text("fails", output, Change::NOTE_CHARS)?;
    }
    Ok(())
}
