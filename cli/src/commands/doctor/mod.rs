//! `squadpost doctor`: checks a set-up from the URL to a delivery, and says how to mend it.

mod base;
mod forge;
mod hooks;
mod round_trip;
mod unattended;

use std::time::Duration;

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;
use squadpost_client::Client;
use squadpost_live::choice::{Acting, Choice};
use squadpost_live::identity::Joined;
use squadpost_live::seat;
use squadpost_local::credentials;
use squadpost_render as render;
use squadpost_wire::Me;

use crate::context::Context;
use crate::exit::Exit;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With an admin's token it sends a message to the agent `squadpost-doctor`, which it
keeps archived. It wakes nobody else, and reads nobody's mail. Where there is a team.toml, it
runs that file's `setup` and `check` on the base.

Examples:
  squadpost doctor
  squadpost doctor --owner --timeout 90"
)]
pub(crate) struct Args {
    /// How long the test message may take to arrive
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    timeout: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warning,
    Failed,
}

/// What a check found, and the way out if that is not well.
#[derive(Debug, Serialize)]
struct Finding {
    status: Verdict,
    detail: String,
}

impl Finding {
    fn ok(detail: impl Into<String>) -> Self {
        Self { status: Verdict::Ok, detail: detail.into() }
    }

    fn warning(detail: impl Into<String>) -> Self {
        Self { status: Verdict::Warning, detail: detail.into() }
    }
}

#[derive(Debug, Serialize)]
struct Check {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Debug, Default)]
struct Report(Vec<Check>);

impl Report {
    fn add(&mut self, check: &'static str, outcome: Result<Finding>) {
        let failure = |error| Finding { status: Verdict::Failed, detail: format!("{error:#}") };
        self.0.push(Check { check, finding: outcome.unwrap_or_else(failure) });
    }

    /// What later checks need. If that is not to be had, `check` has failed.
    fn need<T>(&mut self, check: &'static str, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.add(check, Err(error))).ok()
    }

    fn text(&self) -> String {
        render::columns(self.0.iter().map(|Check { check, finding }| {
            let status = match finding.status {
                Verdict::Ok => "ok",
                Verdict::Warning => "warning",
                Verdict::Failed => "FAILED",
            };
            [status.to_owned(), (*check).to_owned(), finding.detail.clone()]
        }))
    }
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let mut report = Report::default();
        let mut callers = callers(&context.choice).into_iter();
        let first = callers.next().context("there is nobody to check")?;
        if let Some(client) = service(&mut report, first.as_ref().ok()) {
            let signed_in: Vec<_> = [first]
                .into_iter()
                .chain(callers)
                .filter_map(|acting| token(&mut report, acting))
                .collect();
            if let Some((client, me)) = signed_in.iter().find(|(own, _)| own.url() == client.url())
            {
                let timeout = Duration::from_secs(self.timeout.into());
                report.add("round trip", round_trip::run(client, me, timeout));
                unattended::check(&mut report, client);
                forge::check(&mut report, client);
            }
        }
        hooks::check(&mut report);
        base::check(&mut report, context);

        let is_well = report.0.iter().all(|check| check.finding.status != Verdict::Failed);
        context.report(&json!({"ok": is_well, "checks": report.0}), &report.text())?;
        Ok(if is_well { Exit::Done } else { Exit::Failed })
    }
}

/// Whoever a command would act as. Where it would ask which, all of the folder's identities.
fn callers(choice: &Choice) -> Vec<Result<Acting>> {
    let is_open = choice.from.is_none() && choice.runtime.is_none() && !choice.owner;
    match (choice.acting(), Joined::here()) {
        (Err(_), Ok(Some(joined))) if is_open && joined.identities.len() > 1 => {
            joined.identities.into_iter().map(|identity| Ok(Acting::Saved(identity))).collect()
        }
        (acting, _) => vec![acting],
    }
}

/// Checks the URL and the versions, which takes no token.
fn service(report: &mut Report, acting: Option<&Acting>) -> Option<Client> {
    let reach = || -> Result<_> {
        let url = match acting {
            Some(acting) => acting.credentials()?.url,
            None => credentials::service_url()?,
        };
        let client = Client::new(&url, "none")?.with_timeout(TIMEOUT);
        Ok((client.health()?.value, client))
    };
    let (health, client) = report.need("url", reach())?;
    let url = client.url();
    report.add(
        "url",
        Ok(if url.starts_with("http:") && !client.is_local() {
            Finding::warning(format!("{url} answers, but tokens travel unencrypted; use https"))
        } else {
            Finding::ok(format!("{url} answers"))
        }),
    );
    report.add(
        "versions",
        Ok(if health.version == VERSION {
            Finding::ok(format!("client and service are both {VERSION}"))
        } else {
            Finding::warning(format!(
                "this client is {VERSION} and the service is {}; upgrade the older, and restart \
                 `squadpost serve` or deploy again",
                health.version
            ))
        }),
    );
    Some(client)
}

fn token(report: &mut Report, acting: Result<Acting>) -> Option<(Client, Me)> {
    let acting = report.need("token", acting)?;
    let sign_in = || -> Result<_> {
        let client = acting.client()?.with_timeout(TIMEOUT);
        Ok((client.me()?.value, client))
    };
    let mend = || match &acting {
        Acting::Saved(identity) => {
            format!(
                "the identity {} does not work; join again with --owner or a new token",
                identity.name
            )
        }
        _ => format!("the token in {} does not work", acting.source()),
    };
    let (me, client) = report.need("token", sign_in().with_context(mend))?;
    let name = &me.actor.name;
    report.add(
        "token",
        Ok(if me.actor.paused {
            Finding::warning(format!(
                "{name} is paused, so its mail is held; see `squadpost resume`"
            ))
        } else {
            Finding::ok(format!("{name}, by {}", acting.source()))
        }),
    );
    if matches!(acting, Acting::Saved(_)) {
        let holder = seat::holder(&client).map(|holder| match holder {
            Some(holder) => {
                Finding::ok(format!("the mail of {name} goes to {}", seat::describe(&holder)))
            }
            None => Finding::ok(format!("no session acts as {name} just now")),
        });
        report.add("seat", holder.map_err(Into::into));
    }
    Some((client, me))
}
