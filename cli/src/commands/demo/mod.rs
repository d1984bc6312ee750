//! `squadpost demo`: a night's work and the rules under it, played against the real service.

mod cast;
mod night;
mod rules;
mod shop;

use std::net::Ipv4Addr;

use anyhow::Result;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use squadpost_client::Client;
use squadpost_domain::IssueRef;
use squadpost_local::data_folder::OWNER_TOKEN;
use squadpost_serve::Service;

use self::cast::Narrator;
use self::night::Night;
use self::rules::DemoTeam;
use self::shop::Shop;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  squadpost demo\n  squadpost demo --keep")]
pub(crate) struct Args {
    /// Afterwards, keep the service running until Ctrl-C, to explore it in the console
    #[arg(long)]
    keep: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let folder = tempfile::Builder::new().prefix("squadpost-demo-").tempdir()?;
        let service = Service::start(&folder.path().join("data"), (Ipv4Addr::LOCALHOST, 0).into())?;
        let narrator = Narrator { json: context.json };
        let owner = Client::new(service.url(), service.owner_token())?;
        let shop = Shop::write(folder.path().join("home"), &service)?;
        match shop.open() {
            Ok(()) => Night { narrator: &narrator, shop: &shop, owner: &owner }.play()?,
            Err(error) => terminal::eprint(&format!("The night's work is left out: {error:#}")),
        }
        let team = DemoTeam::create(&narrator, owner)?;
        team.skip_backlog(&narrator)?;
        let issue = team.delegate(&narrator)?;
        team.thank_each_other(&narrator, issue)?;

        if self.keep {
            let mut signals = Signals::new([SIGINT, SIGTERM])?;
            invite(&narrator, &service, issue)?;
            signals.forever().next();
        } else {
            narrator.say("\nThat service is gone. `squadpost demo --keep` keeps it, and `squadpost init` starts a team of your own.")?;
        }
        Ok(Exit::Done)
    }
}

fn invite(narrator: &Narrator, service: &Service, issue: IssueRef) -> Result<()> {
    let (url, token) = (service.url(), service.data().join(OWNER_TOKEN));
    let console = service.console_link();
    if narrator.json {
        let kept = json!({"url": url, "data": service.data(), "console": console});
        return terminal::print_json(&kept.to_string());
    }
    terminal::print(&format!(
        "\nThe service is still running; Ctrl-C ends it and deletes its data.\n\
         See it in the console: {console}\n\
         Or, in another terminal:\n  \
         export SQUADPOST_URL={url} SQUADPOST_TOKEN=\"$(cat {})\"\n  \
         squadpost status\n  \
         squadpost issue show {issue}\n  \
         squadpost why web-lead data-dev --issue {issue}\n  \
         squadpost release",
        shlex::try_quote(&token.to_string_lossy())?
    ))
}
