//! Each function from its start to its first answer, against a bare one.

mod aws;
mod runtime;

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use squadpost_tests::{Actor, Team, text};
use tokio::net::TcpListener;

use self::runtime::Runtime;
use crate::report::{self, Target};
use crate::samples::Samples;
use crate::service::{Process, check, isolated};
use crate::{Bench, built};

const ROUNDS: usize = 41;

struct Function {
    name: &'static str,
    program: PathBuf,
    event: String,
    /// What its answer holds if it did its work.
    success: &'static str,
    starts: Samples,
    peak_megabytes: f64,
}

pub(crate) fn run(bench: &Bench) -> Result<()> {
    let team = Arc::new(Team::local());
    let mut functions = functions(&team)?;
    let (runtime, routes) = Runtime::new();
    let listener = team.world.run(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let address = listener.local_addr()?.to_string();
    let executor =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    executor.spawn(axum::serve(listener, routes.merge(aws::routes(&team))).into_future());

    let scratch = bench.scratch()?;
    for _ in 0..ROUNDS {
        for function in &mut functions {
            function.start(&runtime, &address, scratch.path())?;
        }
    }

    let bare = functions.remove(0).starts;
    for Function { name, program, starts, peak_megabytes, .. } in functions {
        let sides = format!("{starts}, and bare {bare}");
        report::ratio(name, starts.median() / bare.median(), Target::AtMost(1.3), &sides);
        report::figure("  memory", peak_megabytes, "MB", Target::AtMost(128.0));
        report::figure(
            "  zip",
            zipped_megabytes(&program, scratch.path())?,
            "MB",
            Target::AtMost(5.0),
        );
    }
    Ok(())
}

/// The bare one, and then ours, each with its everyday event.
fn functions(team: &Team) -> Result<Vec<Function>> {
    let Team { owner, lead, worker, issue, world, .. } = team;
    let body = json!({"body": format!("{} please fix the form", worker.mention)});
    let comments = format!("/v1/issues/{}/comments", text(&issue["id"]));
    // This leaves a message to poll, a task to claim, and a comment to deliver.
    worker.arrived(&lead.comment(issue, body.clone()).ok());
    world.probe().lose_rings(true);
    lead.comment(issue, body.clone()).ok();
    let ring = json!({"workspace": world.workspace(), "thread": issue["id"]});
    let rings = json!({"Records": [{
        "messageId": "1", "body": ring.to_string(), "attributes": {"MessageGroupId": issue["id"]},
    }]});

    let (ok, created, none) = (r#""statusCode":200"#, r#""statusCode":201"#, json!({}));
    let ours = [
        ("admin", request(owner, "POST", "/v1/agents", &json!({"name": "new"})), created),
        ("agents", request(lead, "GET", "/v1/agents", &none), ok),
        ("comments", request(lead, "POST", &comments, &body), created),
        ("deliver", rings, r#""batchItemFailures":[]"#),
        ("inbox", request(worker, "POST", "/v1/inbox/poll", &none), "please fix the form"),
        ("push", connect(worker), ok),
        ("sweeper", json!({}), "null"),
        ("tasks", request(worker, "POST", "/v1/tasks/claim", &none), ok),
    ];
    let mut all = vec![Function::new("bare", built("bare-function")?, &none, "found")];
    for (name, event, success) in ours {
        all.push(Function::new(name, built(&format!("squadpost-{name}"))?, &event, success));
    }
    Ok(all)
}

/// An event of the HTTP API.
fn request(actor: &Actor, method: &str, path: &str, body: &Value) -> Value {
    json!({
        "version": "2.0", "routeKey": "$default", "rawPath": path, "rawQueryString": "",
        "headers": {"authorization": format!("Bearer {}", actor.token)},
        "body": body.to_string(), "isBase64Encoded": false,
        "requestContext": {
            "stage": "$default", "requestId": "1", "timeEpoch": 0,
            "http": {"method": method, "path": path, "protocol": "HTTP/1.1"},
        },
    })
}

/// The WebSocket API's event for a socket that is opening.
fn connect(actor: &Actor) -> Value {
    json!({
        "headers": {"Authorization": format!("Bearer {}", actor.token)},
        "requestContext": {"eventType": "CONNECT", "connectionId": "1"},
    })
}

impl Function {
    fn new(name: &'static str, program: PathBuf, event: &Value, success: &'static str) -> Self {
        let (event, starts) = (event.to_string(), Samples::default());
        Self { name, program, event, success, starts, peak_megabytes: 0.0 }
    }

    fn start(&mut self, runtime: &Runtime, address: &str, home: &Path) -> Result<()> {
        let mut command = isolated(&self.program, home);
        command.stdout(Stdio::null()).stderr(Stdio::inherit()).envs([
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &format!("http://{address}")),
            ("AWS_REGION", "us-east-1"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
            ("AWS_LAMBDA_FUNCTION_NAME", self.name),
            ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
            ("AWS_LAMBDA_RUNTIME_API", address),
            ("SQUADPOST_QUEUE_URL", &format!("http://{address}/000000000000/bench.fifo")),
            ("SQUADPOST_TABLE", aws::TABLE),
        ]);
        runtime.offer(self.event.clone());
        let (process, answer) = self.starts.time(|| {
            let process = Process(command.spawn()?);
            anyhow::Ok((process, runtime.answer()?))
        })?;
        ensure!(answer.contains(self.success), "{} answered {answer}", self.name);
        self.peak_megabytes = self.peak_megabytes.max(process.megabytes("VmHWM")?);
        runtime.await_idle()
    }
}

fn zipped_megabytes(program: &Path, scratch: &Path) -> Result<f64> {
    let zip = scratch.join("function.zip");
    let mut python = Command::new("python3");
    check(&python.args(["-m", "zipfile", "--create"]).arg(&zip).arg(program).output()?, "")?;
    Ok(fs::metadata(zip)?.len() as f64 / 1e6)
}
