//! Starting and stopping the service.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Context, Result, anyhow};
use axum::Router;
use squadpost_aws::{Stack, StackError};
use squadpost_engine::{Arrivals, Credential, Engine};
use squadpost_forge::{Bridge, Credentials};
use squadpost_local::data_folder::DataFolder;
use squadpost_sqlite::SqliteTable;
use squadpost_web::App;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::sign_in::Codes;
use crate::{background, connections};

const MAX_WAIT: Duration = Duration::from_secs(25);
/// How long requests that are under way get to finish, once the service is told to stop.
const GRACE: Duration = Duration::from_secs(5);
/// After a restart every agent comes back at once.
const BACKLOG: u32 = 4096;

/// Where the workspace is kept.
#[derive(Debug)]
pub enum Storage {
    Folder,
    /// For one command. Nothing goes on in the background, and no other command finds the service.
    FolderAtRest,
    Stack {
        name: String,
        endpoint: Option<String>,
        create: bool,
    },
}

/// A running service, on threads of its own. Dropping it ends the long polls, finishes the other
/// requests and closes the database.
pub struct Service {
    url: String,
    data: PathBuf,
    owner_token: String,
    kept_copy: Option<PathBuf>,
    codes: Codes,
    running: Option<Running>,
}

struct Running {
    stop: oneshot::Sender<()>,
    server: JoinHandle<()>,
    runtime: Runtime,
    folder: DataFolder,
}

impl Service {
    /// Starts on SQLite in `data`, creating or migrating the workspace as needed. Port 0 picks a
    /// free port. It takes requests as soon as this returns.
    pub fn start(data: &Path, listen: SocketAddr) -> Result<Self> {
        Self::start_on(Storage::Folder, data, listen)
    }

    /// As [`start`](Self::start), on any storage.
    pub fn start_on(storage: Storage, data: &Path, listen: SocketAddr) -> Result<Self> {
        outside_any_runtime(|| {
            let folder = DataFolder::lock(data)?;
            let (runtime, is_live) = (Runtime::new()?, !matches!(storage, Storage::FolderAtRest));
            let (listener, Opened { engine, owner_token, kept_copy }) = runtime
                .block_on(async { anyhow::Ok((bind(listen)?, storage.open(&folder).await?)) })?;
            let url = url(listener.local_addr()?);
            let (stop, stopped) = oneshot::channel();
            let codes = Codes::new(engine.store().clone());
            let bridge = Bridge::new(Credentials::from_environment());
            if is_live {
                folder.note_address(&url)?;
                runtime.spawn(background::keep_polling_the_forge(engine.clone(), bridge.clone()));
            }
            let server = runtime.spawn(serve(listener, engine, codes.clone(), bridge, stopped));
            let data = folder.path().to_owned();
            Ok(Self {
                url,
                data,
                owner_token,
                kept_copy,
                codes,
                running: Some(Running { stop, server, runtime, folder }),
            })
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The data folder, as an absolute path.
    pub fn data(&self) -> &Path {
        &self.data
    }

    pub fn owner_token(&self) -> &str {
        &self.owner_token
    }

    /// The folder with the database as it was, if this start migrated it.
    pub fn kept_copy(&self) -> Option<&Path> {
        self.kept_copy.as_deref()
    }

    /// A new link to the console, which signs the owner in once.
    pub fn console_link(&self) -> String {
        self.codes.issue(self.owner_token.clone()).link(&self.url)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let Some(Running { stop, server, runtime, folder }) = self.running.take() else { return };
        outside_any_runtime(|| {
            drop(stop);
            if runtime.block_on(async { tokio::time::timeout(GRACE, server).await }).is_err() {
                tracing::warn!("stopping although some requests are unfinished");
            }
            // The runtime's tasks hold the database, which must close before the lock is freed.
            drop(runtime);
            drop(folder);
        });
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("url", &self.url).finish_non_exhaustive()
    }
}

/// Tokio will not block on a runtime, or drop one, from within another, such as a test's.
fn outside_any_runtime<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct Opened {
    engine: Engine,
    owner_token: String,
    kept_copy: Option<PathBuf>,
}

impl Storage {
    /// Once the workspace is in today's format, starts delivery and the sweeper, which run until
    /// the runtime ends.
    async fn open(self, folder: &DataFolder) -> Result<Opened> {
        match self {
            Self::Folder | Self::FolderAtRest => {
                let table = SqliteTable::open(&folder.database())?;
                let kept_copy = table.kept_copy().map(Path::to_owned);
                let (doorbell, worker) = squadpost_sqlite::queue();
                let engine =
                    Engine::new(Arc::new(table), Arc::new(doorbell), Arrivals::in_process());
                let owner_token = owner_token(&engine, folder).await?;
                if matches!(self, Self::Folder) {
                    background::start_in_process(&engine, worker);
                }
                Ok(Opened { engine, owner_token, kept_copy })
            }
            Self::Stack { name, endpoint, create } => {
                let stack = Stack::connect(&name, endpoint.as_deref()).await?;
                let (table, queue) = if create {
                    tokio::try_join!(stack.ensure_table(), stack.ensure_queue())?
                } else {
                    tokio::try_join!(stack.table(), stack.queue()).map_err(|error| match error {
                        StackError::Missing { .. } => anyhow!("{error}, or add --create"),
                        _ => error.into(),
                    })?
                };
                // Another process may take a ring off this queue, so an arrival goes unnoticed here.
                let engine =
                    Engine::new(Arc::new(table), Arc::new(queue.clone()), Arrivals::polled());
                let owner_token = owner_token(&engine, folder).await?;
                background::start_on_sqs(&engine, &queue);
                Ok(Opened { engine, owner_token, kept_copy: None })
            }
        }
    }
}

/// The folder's token, made anew if it is missing or dead: after a crash during the first start,
/// an import, a restore or a revocation. Whoever can write the folder owns the workspace anyway.
async fn owner_token(engine: &Engine, folder: &DataFolder) -> Result<String> {
    let token = match (engine.bootstrap().await?, folder.owner_token()) {
        (Some(workspace), _) => workspace.owner_token,
        (None, Some(saved)) if is_alive(engine, &saved).await? => return Ok(saved),
        (None, _) => engine.issue_owner_token().await?,
    };
    folder.save_owner_token(&token)?;
    Ok(token)
}

async fn is_alive(engine: &Engine, token: &str) -> Result<bool> {
    let Ok(credential) = Credential::parse(token) else { return Ok(false) };
    Ok(engine.is_alive(credential).await?)
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}; choose another with --listen"))
}

fn url(mut address: SocketAddr) -> String {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    format!("http://{address}")
}

fn router(engine: Engine, codes: Codes, bridge: Bridge) -> Router {
    let routes = squadpost_agents::routes()
        .merge(squadpost_admin::routes())
        .merge(squadpost_comments::routes())
        .merge(squadpost_forge::routes(bridge))
        .merge(squadpost_inbox::routes())
        .merge(squadpost_notify::routes(squadpost_notify::Reach::Local))
        .merge(squadpost_tasks::routes())
        .merge(codes.routes());
    squadpost_web::service(App::new(engine, MAX_WAIT), routes)
}

async fn serve(
    listener: TcpListener,
    engine: Engine,
    codes: Codes,
    bridge: Bridge,
    stopped: oneshot::Receiver<()>,
) {
    let router = router(engine.clone(), codes, bridge);
    connections::serve(listener, router, engine.clone(), async move {
        let _ = stopped.await;
        engine.arrivals().close();
    })
    .await;
}
