//! Release 1's sample, on its way to today's format.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use squadpost_sqlite::Snapshot;
use squadpost_store::FORMAT;

use super::{DATABASE, EXPORT, check, folder_of, home_with, keys_in};
use crate::api::text;
use crate::backups::items_in;
use crate::cut_off::engine_for;
use crate::process::Home;
use crate::team::block_on;

/// Says whether so many transactions were enough.
fn migrate_within(transactions: usize, database: &Path) -> bool {
    let engine = engine_for(transactions, database);
    block_on(async {
        let workspace = engine.first_workspace().await.unwrap().unwrap();
        let outcome = engine.migrate(workspace).await;
        assert_eq!(engine.needs_migration(workspace).await.unwrap(), outcome.is_err());
        outcome.is_ok()
    })
}

/// Without their versions, which are random.
fn records(home: &Home, data: &str) -> Vec<Value> {
    home.run(&["export", EXPORT, "--data", data, "--replace"]);
    let record = |line: &String| {
        let mut item: Value = serde_json::from_str(line).unwrap();
        item["version"].take();
        item
    };
    items_in(home, EXPORT).iter().map(record).collect()
}

fn copies(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.path("data")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn a_migration_that_is_cut_off_at_any_transaction_ends_the_same_when_run_again() {
    let whole = home_with(1);
    let names = whole.run(&["migrate"])["migrated"].take();
    assert_eq!(
        names,
        json!([
            "number-issues",
            "keep-humans-mail",
            "build-indexes",
            "write-logs-once",
            "list-issues",
            "merge-queues"
        ])
    );
    let expected = records(&whole, "data");

    let is_enough = |&transactions: &usize| {
        let home = home_with(1);
        let was_enough = migrate_within(transactions, &home.database());
        assert_eq!(home.run(&["migrate"])["migrated"] == json!([]), was_enough);
        assert_eq!(records(&home, "data"), expected, "after {transactions} transactions");
        assert_eq!(copies(&home).len(), 1, "a half-migrated database is not copied");
        was_enough
    };
    let needed = (0..100).find(is_enough).expect("the migration ends");
    assert!(needed > 4, "it was cut off in only {needed} places");
}

#[test]
fn serve_finishes_a_migration_that_was_cut_off() {
    let home = home_with(1);
    assert!(!migrate_within(2, &home.database()));
    check(&home.serve(), &keys_in(&folder_of(1)));
}

#[test]
fn serve_keeps_the_database_as_it_was_and_marks_the_one_that_it_migrates() {
    let home = home_with(1);
    let before = records(&home, "data");
    home.serve().stop();
    home.serve().stop();

    let [copy] = &copies(&home)[..] else { panic!("there is not one copy") };
    assert_eq!(records(&home, copy.to_str().unwrap()), before);
    let format = |database: &Path| Snapshot::open(database).unwrap().format();
    assert_eq!([format(&copy.join(DATABASE)), format(&home.database())], [1, FORMAT]);
    assert_eq!(home.log(), "", "nothing ran before the migration had ended");
}

#[test]
fn migrate_names_its_copy_and_needs_a_stopped_workspace() {
    let home = home_with(1);
    assert!(Path::new(text(&home.run(&["migrate"])["copy"])).join(DATABASE).exists());
    home.refuses(&["migrate", "--data", "dtaa"], "holds no workspace");
    assert!(!home.path("dtaa").exists());
    let _server = home.serve();
    home.refuses(&["migrate"], "in use");
}

#[test]
fn an_export_before_the_migration_is_one_that_release_1_reads() {
    let home = home_with(1);
    let exported_format = || {
        home.run(&["export", EXPORT, "--replace"]);
        let export = fs::read_to_string(home.path(EXPORT)).unwrap();
        serde_json::from_str::<Value>(export.lines().next().unwrap()).unwrap()["squadpost_export"]
            .take()
    };
    assert_eq!(exported_format(), 1);
    home.run(&["migrate"]);
    assert_eq!(exported_format(), FORMAT);
}
