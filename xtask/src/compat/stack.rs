//! An upgrade in place: a release deploys a stack to MiniStack and starts work on it, `cargo xtask
//! deploy` upgrades it, and the work is finished.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Upgrade;
use super::expect::{eventually, includes, list, says};
use super::user::User;
use super::work::Work;
use crate::aws::Stack;
use crate::emulator::Emulator;
use crate::package::Architecture;
use crate::process::Run;
use crate::project::cargo;
use crate::template::Api;
use crate::tools::Tools;

pub(super) fn upgrade(upgrade: &mut Upgrade) -> Result<()> {
    let template = upgrade.from.template()?;
    let (emulator, home) = (Emulator::ministack()?, TempDir::new()?);
    let stack = Stack { cloud: emulator.cloud.clone(), name: "squadpost".into(), api: Api::Http };
    eprintln!("Deploying release {}", upgrade.from.number);
    stack.deploy(&template, &[Architecture::of_this_machine().parameter()])?.read()?;
    let token = stack.bootstrap(&upgrade.old)?.context("the new table was not empty")?;
    let owner = User::at(&upgrade.old, home.path(), Some(stack.url()?), &token)?;

    eprintln!("Starting work");
    let work = Work::start(upgrade, owner.clone())?;
    let (busy, late) = (owner.create("agent", "busy")?, owner.create("agent", "late")?);
    let script =
        "echo Before. >&2; until test -e upgraded; do sleep 1; done; echo 'It ran throughout.'";
    let _runner = busy.keep_running("old-runner", script)?;
    let running = owner.assign("Outlast the upgrade", "busy")?;
    owner.await_tasks("busy", &["running"])?;
    // So a ring stays in the queue, and the sweeper neither sends another nor migrates.
    set_triggers(&stack, false)?;
    owner.run(&["issue", "create", "Wait in the queue", "--assignee", "late"])?;
    let before = work.read_all(&upgrade.old)?;
    expect_one_ring(&stack)?;

    eprintln!("Upgrading");
    let printed = deploy_today(&stack)?;
    upgrade.from.migrations().try_for_each(|name| says(&printed, name))?;
    says(&printed, "Its workspace and tokens are as they were")?;

    eprintln!("Finishing the work");
    let [owner, late] = [owner, late].map(|user| user.upgraded(&upgrade.today));
    expect_one_ring(&stack)?;
    owner.await_tasks("late", &[])?;
    set_triggers(&stack, true)?;
    owner.await_tasks("late", &["queued"])?;
    work.finish(&upgrade.today, &before)?;
    late.run_once("grep -q 'Wait in the queue'")?;
    fs::write(busy.folder().join("upgraded"), "")?;
    owner.await_tasks("busy", &["done"])?;
    says(&owner.run(&["thread", &running])?, "It ran throughout.")?;
    includes(&owner.items(&["task", "list", "--issue", &running])?, &json!([{"attempt": 1}]))?;
    if upgrade.from.number > 1 {
        let log = || owner.run(&["task", "log", &format!("{running}:busy")]);
        eventually(|| says(&log()?, "It ran throughout."))?;
        says(&log()?, "Before.")?;
    }

    a_push_wakes_an_idle_runner(&owner)
}

/// A runner that listens goes longer without looking than these checks wait.
fn a_push_wakes_an_idle_runner(owner: &User) -> Result<()> {
    let runner = owner.create("agent", "idle")?.keep_running("idle-runner", "echo Woken.")?;
    eventually(|| says(&runner.said(), "listening for pushes"))?;
    // The look that follows its connecting may find the first task, but not the second.
    for done in [&["done"][..], &["done", "done"]] {
        owner.assign("Wake up", "idle")?;
        owner.await_tasks("idle", done)?;
        sleep(Duration::from_secs(3));
    }
    ensure!(!runner.said().contains("polling instead"), "it polled: {}", runner.said());
    Ok(())
}

/// The manual's command, which takes MiniStack for AWS. Returns what it prints.
fn deploy_today(stack: &Stack) -> Result<String> {
    let mut deploy = cargo();
    stack.cloud.aim(&mut deploy).args(["xtask", "deploy", "--yes", "--debug-build"]);
    deploy.args(["--architecture", Architecture::of_this_machine().name()]);
    // AWS_REGION must win over this, for every tool.
    deploy.env("AWS_DEFAULT_REGION", "eu-north-1").env("SAM_CLI_POLL_DELAY", "0.5").read()
}

/// Turns the queue's trigger of `deliver` and the sweeper's schedule on or off.
fn set_triggers(stack: &Stack, is_on: bool) -> Result<()> {
    let found = call(stack, "lambda", "list_event_source_mappings", &json!({}))?;
    for trigger in list(&found["EventSourceMappings"])? {
        let change = json!({"UUID": trigger["UUID"], "Enabled": is_on});
        call(stack, "lambda", "update_event_source_mapping", &change)?;
    }
    for rule in list(&call(stack, "events", "list_rules", &json!({}))?["Rules"])? {
        let operation = if is_on { "enable_rule" } else { "disable_rule" };
        call(stack, "events", operation, &json!({"Name": rule["Name"]}))?;
    }
    Ok(())
}

fn expect_one_ring(stack: &Stack) -> Result<()> {
    const WAITING: &str = "ApproximateNumberOfMessages";
    let name = json!({"QueueName": format!("{}.fifo", stack.name)});
    let url = call(stack, "sqs", "get_queue_url", &name)?["QueueUrl"].take();
    let question = json!({"QueueUrl": url, "AttributeNames": [WAITING]});
    let answer = call(stack, "sqs", "get_queue_attributes", &question)?;
    includes(&answer["Attributes"], &json!({WAITING: "1"}))
}

/// One call of AWS's API, by the boto3 that comes with `sam`.
fn call(stack: &Stack, service: &str, operation: &str, input: &Value) -> Result<Value> {
    const CALL: &str = "import boto3, json, sys; service, region, operation, given = sys.argv[1:]; \
        call = getattr(boto3.client(service, region), operation); \
        print(json.dumps(call(**json.loads(given)), default=str))";
    let mut python = Tools::python("sam")?.command("python");
    python.args(["-c", CALL, service, stack.cloud.region(), operation, &input.to_string()]);
    Ok(serde_json::from_str(&stack.cloud.aim(&mut python).read()?)?)
}
