//! A service, and a workspace in it that one test has to itself.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use squadpost_aws::Stack;
use squadpost_domain::WorkspaceId;
use squadpost_engine::{Arrivals, Engine};
use squadpost_store::Unit;
use squadpost_store::queue::Ring;
use squadpost_sweeper::Reach;
use squadpost_web::App;
use tokio::runtime::{Builder, Runtime};

use crate::probe::IN_BACKGROUND;
use crate::{Actor, Gateway, Probe, api, text};

#[derive(Debug)]
pub struct World {
    pub owner: Actor,
    workspace: WorkspaceId,
    engine: Engine,
    probe: Option<Arc<Probe>>,
    gateway: Option<Arc<Gateway>>,
    runtime: Runtime,
}

impl World {
    #[expect(clippy::new_without_default, reason = "starting a service is no default value")]
    pub fn new() -> Self {
        let Ok(url) = env::var("SQUADPOST_TEST_URL") else { return Self::local() };
        let name = env::var("SQUADPOST_TEST_STACK")
            .expect("SQUADPOST_TEST_STACK names the stack at SQUADPOST_TEST_URL");
        let endpoint = env::var("AWS_ENDPOINT_URL").expect("AWS_ENDPOINT_URL names the emulator");
        let runtime = runtime();
        let engine = runtime.block_on(async {
            let stack = Stack::connect(&name, Some(&endpoint)).await.unwrap();
            Engine::new(
                Arc::new(stack.table().await.unwrap()),
                Arc::new(stack.queue().await.unwrap()),
                Arrivals::polled(),
            )
        });
        Self::on(runtime, engine, &url, None)
    }

    /// It has no sweeper, so that a test decides when one runs.
    pub fn local() -> Self {
        Self::in_this_process(None)
    }

    /// A local world that pushes as a stack does. It loses its rings, so that a test decides when
    /// wakes are delivered, and a request has sent all its pushes by the time that it answers.
    pub fn pushing() -> Self {
        let world = Self::in_this_process(Some(Arc::default()));
        world.probe().lose_rings(true);
        world
    }

    fn in_this_process(gateway: Option<Arc<Gateway>>) -> Self {
        let runtime = runtime();
        let (queue, worker) = squadpost_sqlite::queue();
        let probe = Arc::new(Probe::new(queue));
        let mut engine =
            Engine::on_host(probe.clone(), probe.clone(), probe.clone(), Arrivals::in_process());
        if let Some(gateway) = &gateway {
            engine = engine.pushing_to(gateway.clone());
        }
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let service = squadpost_web::service(
            App::new(engine.clone(), Duration::from_secs(25)),
            api::routes(),
        );
        runtime.spawn(axum::serve(listener, service).into_future());
        let deliverer = engine.clone();
        runtime.spawn(worker.run(move |ring| {
            let engine = deliverer.clone();
            IN_BACKGROUND.scope((), async move { engine.drain(ring).await })
        }));
        Self { gateway, ..Self::on(runtime, engine, &url, Some(probe)) }
    }

    fn on(runtime: Runtime, engine: Engine, url: &str, probe: Option<Arc<Probe>>) -> Self {
        // As under `serve`, a local world's is the table's first. A stack has that one already.
        let made = match probe {
            Some(_) => runtime.block_on(engine.bootstrap()).unwrap().unwrap(),
            None => runtime.block_on(engine.create_workspace()).unwrap(),
        };
        Self {
            owner: Actor::sign_in(url, &made.owner_token),
            workspace: made.id,
            engine,
            probe,
            gateway: None,
            runtime,
        }
    }

    /// The owner of another workspace in the same service.
    pub fn stranger(&self) -> Actor {
        Actor::sign_in(
            &self.owner.url,
            &self.run(self.engine.create_workspace()).unwrap().owner_token,
        )
    }

    pub fn workspace(&self) -> WorkspaceId {
        self.workspace
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// An engine on the same table and clock that shares no lock with this one.
    pub fn another_process(&self) -> Engine {
        let probe = self.probe.clone().expect("only a local world has a probe");
        Engine::on_host(probe.clone(), probe.clone(), probe, Arrivals::in_process())
    }

    pub fn probe(&self) -> &Probe {
        self.probe.as_ref().expect("only a local world has a probe")
    }

    pub fn gateway(&self) -> &Gateway {
        self.gateway.as_ref().expect("only a world that pushes has a gateway")
    }

    /// Has the gateway open the socket `id` with a token, and returns the status of that.
    pub fn connect(&self, id: &str, token: &str) -> u16 {
        let status =
            self.socket_event("CONNECT", id, &json!({"Authorization": format!("Bearer {token}")}));
        if status == 200 {
            self.gateway().open(id);
        }
        status
    }

    pub fn disconnect(&self, id: &str) {
        self.gateway().lose(id);
        assert_eq!(self.socket_event("DISCONNECT", id, &Value::Null), 200);
    }

    fn socket_event(&self, kind: &str, id: &str, headers: &Value) -> u16 {
        let context = json!({"eventType": kind, "connectionId": id});
        let event = serde_json::from_value(json!({"headers": headers, "requestContext": context}));
        self.run(squadpost_push::answer(&self.engine, &event.unwrap())).status_code
    }

    /// Says how many threads it rang for.
    pub fn sweep(&self) -> usize {
        self.run(squadpost_sweeper::sweep(&self.engine, Reach::Overdue)).unwrap()
    }

    /// Delivers all that a comment's or an issue's thread holds, without waiting for its ring.
    pub fn drain(&self, of: &Value) {
        let thread = text(of.get("thread_id").unwrap_or(&of["id"])).parse().unwrap();
        self.run(self.engine.drain(Ring { workspace: self.workspace, thread })).unwrap();
        self.run(self.engine.finish_pushes());
    }

    /// Changes the workspace's records behind the service's back, as a restore would.
    pub fn tamper(&self, change: impl AsyncFnOnce(&Unit)) {
        let unit = self.engine.unit(self.workspace);
        self.run(async {
            change(&unit).await;
            unit.commit().await.unwrap();
        });
    }

    pub fn run<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}
