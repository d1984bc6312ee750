//! `squadpost up`: `serve`, `apply` and `run --team` in one process.

mod detach;
mod notices;
mod running;
mod trial;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;
use squadpost_client::Client;
use squadpost_local::project::{Project, TEAM_FILE};
use squadpost_local::service::LocalService;
use squadpost_local::{credentials, data_folder, files};
use squadpost_render as render;
use squadpost_runner::Options;
use squadpost_serve::{Service, Storage};
use squadpost_team::Team;
use squadpost_team::apply::{Change, Directory, plan};

pub(super) use self::running::Slot;
use super::{apply, run, serve};
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  squadpost up\n  squadpost up --detach\n  squadpost up crew.toml --listen 127.0.0.1:8080"
)]
pub(crate) struct Args {
    /// The team file
    #[arg(default_value = TEAM_FILE)]
    file: PathBuf,
    /// Go on in the background, until `squadpost down`; restarts it if the file or the options differ
    #[arg(long, short)]
    detach: bool,
    #[arg(long = detach::OPTION, hide = true)]
    is_copy: bool,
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
        refuse_an_agent("up")?;
        if !self.is_copy && credentials::variable(credentials::URL).is_some() {
            terminal::eprint(
                "warning: `up` uses the local service, but SQUADPOST_URL may send your other \
                 commands elsewhere. For that service, use `apply` and `run --team`.",
            );
        }
        let mut project = Project::of_team_file(&self.file)?;
        let slot = Slot::of(&project, &self.file)?;
        let text = String::from_utf8_lossy(&fs::read(&self.file)?).into_owned();
        let terms = files::name_for(&[&text, &format!("{:?}", (&self.service, &self.runs))]);
        let log = project.state()?.join("up.log");
        let options = Options { team: Some(self.file.clone()), ..self.runs.options(context) };
        // Before the one that is running is stopped.
        squadpost_runner::check_team(&options, &self.file)?;
        if self.detach && !self.is_copy {
            if let Some(local) =
                LocalService::on(&project.data)?.filter(|_| slot.is_running_on(&terms))
            {
                return tell_of(context, &local, "It is up already,").map(|()| Exit::Done);
            }
            slot.stop()?;
            let exit = detach::start_copy()?;
            if exit == Exit::Done {
                trial::tell(&options, &self.file, &|| false);
            }
            return Ok(exit);
        }
        let _slot = slot.take(&terms)?.with_context(|| {
            let file = self.file.display();
            format!("another `squadpost up` is running {file}; stop that one first, with `squadpost down`")
        })?;

        let (local, service) = find_or_start(&self.service, &mut project)?;
        let owner = Client::new(&local.url, &local.owner_token()?)?;
        if service.is_none() {
            tell_of(context, &local, "Using the service that is running")?;
        }
        apply::Args::for_runner(self.file.clone()).apply(context, &team, &owner)?;
        warn_of_left_out_members(&team, &owner)?;
        let ready = |try_base: &dyn Fn()| {
            let how_to_stop = match self.is_copy {
                true => format!("Stop it with `squadpost down`. Its log is {}.", log.display()),
                false => "Stop it with Ctrl-C.".to_owned(),
            };
            match &service {
                Some(service) => {
                    serve::greet(context, service, None, &next_steps(&team), &how_to_stop)?
                }
                None => terminal::eprint(&how_to_stop),
            }
            if self.is_copy {
                return detach::leave(&log);
            }
            try_base();
            Ok(())
        };
        // The runner hands its tasks back before the service goes.
        trial::beside(&options, &self.file, |try_base| {
            notices::during(&owner, options.log, || run::work(&options, &owner, || ready(try_base)))
        })
    }
}

pub(super) fn refuse_an_agent(command: &str) -> Result<()> {
    let Some(mark) = credentials::agent_mark() else { return Ok(()) };
    bail!(
        "{mark} is set, so this looks like an agent's command, and `{command}` acts as the owner; \
         run it in a terminal of your own"
    )
}

/// The project's service, and the service itself if it is this process's. Saves where it is.
fn find_or_start(
    settings: &serve::Settings,
    project: &mut Project,
) -> Result<(LocalService, Option<Service>)> {
    let data = settings.data.as_ref().unwrap_or(&project.data);
    if !data.exists()
        && let Some(other) = LocalService::registered()?
    {
        terminal::eprint(&format!(
            "This project gets a workspace of its own. To use the one on {} instead, give --data {}",
            other.url,
            shlex::try_quote(&other.data.to_string_lossy())?
        ));
    }
    let (local, service) = match LocalService::on(data)? {
        Some(local) => (local, None),
        None => {
            let is_as_for_serve = settings.data.is_some() || *data == data_folder::shared()?;
            let wanted = project.port.or(is_as_for_serve.then_some(serve::PORT));
            let free =
                wanted.filter(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
            let service = settings.start(Storage::Folder, data, free.unwrap_or(0))?;
            let local = LocalService { url: service.url().into(), data: service.data().into() };
            // A `serve` that was killed here would bring this service the commands of other folders.
            if LocalService::registered().is_ok_and(|found| found.as_ref() == Some(&local)) {
                fs::remove_file(LocalService::registration()?)?;
            }
            (local, Some(service))
        }
    };
    project.port = local.url.rsplit(':').next().and_then(|port| port.parse().ok());
    project.data.clone_from(&local.data);
    project.save()?;
    Ok((local, service))
}

fn tell_of(
    context: &Context,
    LocalService { url, data }: &LocalService,
    words: &str,
) -> Result<()> {
    context.report(
        &json!({"url": url, "data": data.display().to_string()}),
        &format!("{words} on {url}."),
    )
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
