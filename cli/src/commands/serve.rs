//! `squadpost serve`: every function in one process.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::flag;
use signal_hook::iterator::Signals;
use squadpost_aws::json_logs;
use squadpost_local::data_folder::{self, OWNER_TOKEN};
use squadpost_local::home;
use squadpost_serve::{Registration, Service, Storage, allow_many_connections};
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::migrate;
use crate::context::Context;
use crate::exit::Exit;
use crate::terminal;

pub(super) const PORT: u16 = 7420;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  squadpost serve
  squadpost serve --data ./team --listen 127.0.0.1:8080
  squadpost serve --stack squadpost --endpoint http://127.0.0.1:4566 --create")]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
    /// Use this stack's DynamoDB table and SQS queue, in place of SQLite
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// An emulator's address, in place of AWS
    #[arg(long, value_name = "URL", requires = "stack")]
    endpoint: Option<String>,
    /// Create the stack's table and queues if they are missing
    #[arg(long, requires = "stack")]
    create: bool,
}

// The options that `up` has too.
#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct Settings {
    /// The folder for the database and the owner's token [default: the project's, or else data in SQUADPOST_HOME]
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<PathBuf>,
    /// The address to listen on; port 0 picks a free one [default: 127.0.0.1:7420; for a project's own service, a free port]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// How much to log on standard error, as JSON: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", env = "SQUADPOST_LOG", default_value = "warn")]
    log: Level,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "give a host and a port, such as 127.0.0.1:7420".to_owned())
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        let mut signals = stop_signals()?;
        let storage = match self.stack {
            Some(name) => Storage::Stack { name, endpoint: self.endpoint, create: self.create },
            None => Storage::Folder,
        };
        let data = match (&self.settings.data, &storage) {
            (Some(data), _) => data.clone(),
            (None, Storage::Stack { name, .. }) => home::folder()?.join("stacks").join(name),
            (None, _) => data_folder::default_path()?,
        };
        let service = self.settings.start(storage, &data, PORT)?;
        let registration = Registration::new(&service);
        let next = ["squadpost agent create web-dev", "squadpost send web-dev \"Hello\""];
        let next = next.map(str::to_owned);
        // A service that nobody watches must not end because its output goes nowhere.
        let _ =
            greet(context, &service, registration.as_ref().err(), &next, "Stop it with Ctrl-C.");

        signals.forever().next();
        drop(registration);
        drop(service);
        Ok(Exit::Done)
    }
}

impl Settings {
    /// `port` is for when no address has been given.
    pub(super) fn start(&self, storage: Storage, data: &Path, port: u16) -> Result<Service> {
        // Past a limit on a file's size, a write should fail as on a full disk, and not end us.
        flag::register(SIGXFSZ, Arc::default())?;
        tracing_subscriber::registry().with(json_logs(self.log, io::stderr)).try_init()?;
        allow_many_connections();
        let listen = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, port).into());
        let service = Service::start_on(storage, data, listen)?;
        if let Err(error) = home::note_data_folder(service.data()) {
            terminal::eprint(&format!("warning: runs may be able to read its folder: {error:#}"));
        }
        if !listen.ip().is_loopback() {
            terminal::eprint(
                "warning: other machines can reach this address, and tokens cross it as plain \
                 HTTP. Put a proxy with TLS in front of it.",
            );
        }
        Ok(service)
    }
}

/// The first signal asks the service to stop. A second ends the process at once, even in the middle
/// of a slow start, and is as safe as a crash.
fn stop_signals() -> io::Result<Signals> {
    let asked = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&asked))?;
        flag::register(signal, Arc::clone(&asked))?;
    }
    Signals::new([SIGINT, SIGTERM])
}

/// `next` has the commands to try first.
pub(super) fn greet(
    context: &Context,
    service: &Service,
    unlisted: Option<&anyhow::Error>,
    next: &[String],
    how_to_stop: &str,
) -> Result<()> {
    let (url, data) = (service.url(), service.data().display().to_string());
    let console = service.console_link();
    let copy = service.kept_copy().map(|folder| folder.display().to_string());
    if context.json {
        return terminal::print_json(
            &json!({ "url": url, "data": data, "console": console, "copy": copy }).to_string(),
        );
    }
    let variables = unlisted.map_or_else(String::new, |why| {
        let token = service.data().join(OWNER_TOKEN).display().to_string();
        let token = shlex::try_quote(&token).unwrap_or_default();
        format!(
            "  # Commands will not find this service by themselves: {why:#}\n  \
             export SQUADPOST_URL={url} SQUADPOST_TOKEN=\"$(cat {token})\"\n"
        )
    });
    let migrated = copy.map_or_else(String::new, |folder| format!("\n{}", migrate::kept(&folder)));
    terminal::print(&format!(
        "Squadpost is listening on {url}, with its data in {data}.{migrated}\n\n\
         The console: {console}\n\
         That link signs you in once. `squadpost console` prints another.\n\n\
         Next, in any terminal:\n{variables}  \
         {}\n\n\
         {how_to_stop}",
        next.join("\n  ")
    ))
}
