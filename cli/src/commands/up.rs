//! `squadpost up`: `serve`, `apply` and `run --team` in one process.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::json;
use squadpost_client::Client;
use squadpost_local::credentials;
use squadpost_local::home::{self, LocalService};
use squadpost_render as render;
use squadpost_runner::Options;
use squadpost_serve::{Registration, Storage};
use squadpost_team::Team;
use squadpost_team::apply::{Change, Directory, plan};

use super::{TEAM_FILE, apply, run, serve, team_homes};
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  squadpost up\n  squadpost up crew.toml --listen 127.0.0.1:8080"
)]
pub(crate) struct Args {
    /// The team file
    #[arg(default_value = TEAM_FILE)]
    file: PathBuf,
    /// Run agents and squads whose names came from another team file, and do their tasks here
    #[arg(long)]
    take_over: bool,
    #[command(flatten)]
    service: serve::Settings,
    #[command(flatten)]
    runs: run::Settings,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        ensure!(
            self.file.is_file(),
            "there is no team file {}; `squadpost init` writes one",
            self.file.display()
        );
        let team = Team::read(&self.file)?;
        if let Some(mark) = credentials::agent_mark() {
            bail!(
                "{mark} is set, so this looks like an agent's command, and `up` acts as the owner; \
                 run it in a terminal of your own"
            );
        }
        if credentials::variable(credentials::URL).is_some() {
            terminal::eprint(
                "warning: `up` uses the local service, but SQUADPOST_URL may send your other \
                 commands elsewhere. For that service, use `apply` and `run --team`.",
            );
        }

        let options = Options { team: Some(self.file.clone()), ..self.runs.options(context) };
        squadpost_runner::check_team(&options, &self.file)?;
        let prepare = |data: &Path, owner: &Client| {
            let running = team_homes::settle(data, &self.file, &team, self.take_over)?;
            apply::Args::for_runner(self.file.clone()).apply(context, &team, owner)?;
            warn_of_left_out_members(&team, owner).map(|()| running)
        };

        let data = self.service.data(&Storage::Folder)?.canonicalize().ok();
        let running = LocalService::read(&home::folder()?).ok().flatten();
        if let Some(local) = running.filter(|it| Some(&it.data) == data.as_ref() && it.is_running())
        {
            let words = format!("Using the service that is running on {}.", local.url);
            context.report(
                &json!({"url": local.url, "data": local.data.display().to_string()}),
                &words,
            )?;
            let owner = Client::new(&local.url, &local.owner_token()?)?;
            let _running = prepare(&local.data, &owner)?;
            return run::work(&options, &owner);
        }
        let service = self.service.start(Storage::Folder)?;
        let registration = Registration::new(&service);
        let owner = Client::new(service.url(), service.owner_token())?;
        let _running = prepare(service.data(), &owner)?;
        serve::greet(context, &service, registration.as_ref().err(), &next_steps(&team))?;
        // The runner hands its tasks back before the service goes.
        run::work(&options, &owner)
    }
}

/// A leader would hand them work, and nothing here would do it.
fn warn_of_left_out_members(team: &Team, owner: &Client) -> Result<()> {
    for change in plan(team, &Directory::read(owner)?, true, |name| env::var(name).ok())? {
        if let Change::RemoveMember { squad, member } = change {
            let command =
                shlex::try_join(["squadpost", "squad", "remove-member", &squad, &member])?;
            terminal::eprint(&render::one_line(&format!(
                "warning: {member} is still in the squad {squad}, which the file does not say. To take it out: {command}"
            )));
        }
    }
    Ok(())
}

fn next_steps(team: &Team) -> [String; 2] {
    let squads = team.squads.iter().map(|squad| &squad.name);
    let first = squads.chain(team.actors.iter().map(|actor| &actor.name)).next();
    let assignee = first.and_then(|it| shlex::try_quote(it.name.as_str()).ok()).unwrap_or_default();
    [
        format!("squadpost issue create \"What you want done\" --assignee {assignee}"),
        "squadpost status".to_owned(),
    ]
}
