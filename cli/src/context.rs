//! The options that every command shares.

use std::net::Ipv4Addr;
use std::sync::OnceLock;

use anyhow::Result;
use squadpost_client::{Answer, Client};
use squadpost_live::choice::Choice;
use squadpost_local::credentials;
use squadpost_local::data_folder::DATABASE;
use squadpost_local::runtime::Runtime;
use squadpost_local::service::NotRunning;
use squadpost_serve::{Service, Storage};

use crate::commands::{migrate, runtime};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Options {
    /// Print the API's answer as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// Act as this one of the folder's identities
    #[arg(id = "identity", long = "from", value_name = "NAME", global = true, display_order = 901)]
    from: Option<String>,
    /// Act as the folder's identity for this runtime
    #[arg(id = "type", long = "type", value_name = "RUNTIME", global = true, display_order = 902, value_parser = runtime())]
    runtime: Option<Runtime>,
    /// Act as the local service's owner, also in a folder that has an identity
    #[arg(id = "owner", long, global = true, conflicts_with = "identity", display_order = 903)]
    owner: bool,
}

#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) json: bool,
    pub(crate) choice: Choice,
    /// Started for this command alone.
    at_rest: OnceLock<Service>,
}

impl From<Options> for Context {
    fn from(Options { json, from, runtime, owner }: Options) -> Self {
        Self { json, choice: Choice { from, runtime, owner }, at_rest: OnceLock::new() }
    }
}

impl Context {
    /// A client that acts as whoever runs this command.
    pub(crate) fn client(&self) -> Result<Client> {
        self.choice.acting()?.client()
    }

    /// As [`client`](Self::client), for a command that needs no agent at work. The owner needs
    /// no service for it.
    pub(crate) fn reader(&self) -> Result<Client> {
        let error = match self.client() {
            Ok(client) => return Ok(client),
            Err(error) => error,
        };
        let is_owner = self.choice.owner || credentials::variable(credentials::TOKEN).is_none();
        let data = error.downcast_ref().map(|NotRunning { data }| data);
        let Some(data) = data.filter(|data| is_owner && data.join(DATABASE).exists()) else {
            return Err(error);
        };
        let service =
            match Service::start_on(Storage::FolderAtRest, data, (Ipv4Addr::LOCALHOST, 0).into()) {
                Ok(service) => self.at_rest.get_or_init(|| service),
                // A service may have taken the folder meanwhile.
                Err(error) => return self.client().or(Err(error)),
            };
        if let Some(copy) = service.kept_copy() {
            terminal::eprint(&migrate::kept(&copy.display().to_string()));
        }
        terminal::eprint("Nothing is up, so no work goes on. `squadpost up` starts it.");
        Ok(Client::new(service.url(), service.owner_token())?)
    }

    /// As [`client`](Self::client), for a command that posts. A person is told if the post will
    /// have the name of the folder's agent on it.
    pub(crate) fn poster(&self) -> Result<Client> {
        let acting = self.choice.acting()?;
        if let Some(name) = acting.borrowed_name() {
            terminal::eprint(&format!(
                "Posting as {name}, this folder's agent. To post as yourself, add --owner or set \
                 SQUADPOST_TOKEN."
            ));
        }
        acting.client()
    }

    /// Prints what a command has done: `json` under `--json`, else `words`.
    pub(crate) fn report(&self, json: &serde_json::Value, words: &str) -> Result<()> {
        if self.json { terminal::print_json(&json.to_string()) } else { terminal::print(words) }
    }

    /// Prints an answer: as the API sent it under `--json`, else as `render` words it.
    pub(crate) fn show<T>(
        &self,
        answer: &Answer<T>,
        render: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.json {
            terminal::print_json(&answer.json)
        } else {
            terminal::print(&render(&answer.value))
        }
    }
}
