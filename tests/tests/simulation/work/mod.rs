//! What the users do, and the checks on what they are told.

mod admin;
pub(crate) mod attention;
pub(crate) mod inbox;
pub(crate) mod posts;
pub(crate) mod tasks;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::sleep;

pub(crate) use self::admin::resume_all;
use crate::team::Team;
use crate::world::World;

type Operation = for<'a> fn(&'a Team) -> BoxFuture<'a, ()>;

/// Each with its share of an average run.
const OPERATIONS: &[(usize, Operation)] = &[
    (3, |team| posts::open_issue(team).boxed()),
    (16, |team| posts::comment(team).boxed()),
    (2, |team| posts::burst(team).boxed()),
    (5, |team| posts::message(team).boxed()),
    (3, |team| posts::change_issue(team).boxed()),
    (1, |team| posts::redact(team).boxed()),
    (2, |team| posts::release(team).boxed()),
    (2, |team| posts::read_thread(team).boxed()),
    (10, |team| inbox::poll(team).boxed()),
    (3, |team| inbox::acknowledge(team).boxed()),
    (1, |team| inbox::skip(team).boxed()),
    (2, |team| inbox::change_seat(team).boxed()),
    (10, |team| tasks::claim(team).boxed()),
    (14, |team| tasks::report(team).boxed()),
    (16, |team| tasks::work(team).boxed()),
    (2, |team| tasks::cancel(team).boxed()),
    (6, |team| attention::attend(team).boxed()),
    (2, |team| admin::change_roster(team).boxed()),
    (1, |team| admin::archive(team).boxed()),
    (2, |team| admin::change_policy(team).boxed()),
    (1, |team| admin::change_budget(team).boxed()),
    (2, |team| admin::countermand(team).boxed()),
    (3, |team| admin::pause_or_resume(team).boxed()),
];

/// Indexes into the operations, each as often as this run favours it.
pub(crate) fn habits(world: &World) -> Vec<usize> {
    let shares = OPERATIONS.iter().map(|(share, _)| share * world.pick(&[1, 2, 2, 6]));
    shares.enumerate().flat_map(|(index, share)| std::iter::repeat_n(index, share)).collect()
}

pub(crate) async fn client(team: Arc<Team>, operations: usize) {
    let world = &team.world;
    let pace = world.pick(&[20, 200, 1_500]);
    for _ in 0..operations {
        sleep(world.up_to(pace)).await;
        world.count("operation");
        OPERATIONS[world.pick(&team.habits)].1(&team).await;
    }
}
