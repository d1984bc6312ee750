//! What every Lambda function starts with.

mod gateway;
mod metrics;
mod timer;

use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{env, io};

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use axum::Router;
pub use lambda_runtime::Error as FunctionError;
use squadpost_aws::{DynamoTable, GatewaySockets, Patience, SqsQueue, json_logs, sdk_config};
use squadpost_engine::{Arrivals, Engine, push};
use squadpost_store::queue::{Ring, RingError, RingQueue};
use squadpost_web::App;
use tracing::Level;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// A function's surroundings, read once from its environment.
#[derive(Debug)]
pub struct Function {
    config: SdkConfig,
    table: String,
}

impl Function {
    /// Also turns on logs and metrics. It calls nothing over the network.
    pub fn start() -> Result<Self, FunctionError> {
        let table = required("SQUADPOST_TABLE")?;
        let level = env::var("SQUADPOST_LOG").ok().and_then(|level| level.parse().ok());
        tracing_subscriber::registry()
            .with(json_logs(level.unwrap_or(Level::INFO), io::stdout))
            .with(metrics::layer(&table, io::stdout))
            .try_init()?;
        let config = sdk_config(
            required("AWS_REGION")?,
            EnvironmentVariableCredentialsProvider::new(),
            env::var("AWS_ENDPOINT_URL").ok(),
            Patience::FUNCTION,
        );
        Ok(Self { config, table })
    }

    /// For a function that queues no wakes. Unless it asks for the queue, the linker leaves SQS out.
    pub fn engine(&self) -> Engine {
        self.engine_with(Arc::new(NoQueue))
    }

    pub fn ringing_engine(&self) -> Result<Engine, FunctionError> {
        Ok(self.engine_with(Arc::new(self.queue()?)))
    }

    pub fn queue(&self) -> Result<SqsQueue, FunctionError> {
        Ok(SqsQueue::new(&self.config, &required("SQUADPOST_QUEUE_URL")?))
    }

    fn engine_with(&self, queue: Arc<dyn RingQueue>) -> Engine {
        let table = DynamoTable::new(&self.config, &self.table);
        let engine = Engine::new(Arc::new(table), queue, Arrivals::polled());
        match env::var("SQUADPOST_PUSH_URL").ok().filter(|url| !url.is_empty()) {
            Some(url) => engine.pushing_to(Arc::new(GatewaySockets::new(&self.config, &url))),
            None => engine,
        }
    }

    /// Answers the events of an HTTP API or a REST API, until Lambda ends the process.
    pub async fn serve(&self, engine: Engine, routes: Router<App>) -> Result<(), FunctionError> {
        let seconds = env::var("SQUADPOST_MAX_WAIT").map_or(Ok(0), |seconds| seconds.parse());
        let seconds =
            seconds.map_err(|_| "SQUADPOST_MAX_WAIT must be a whole number of seconds")?;
        let router = squadpost_web::service(App::new(engine, Duration::from_secs(seconds)), routes);
        lambda_runtime::run(gateway::adapt(router)).await
    }
}

/// How long an invocation may still work, and yet have time to push and to answer.
pub fn time_left(context: &lambda_runtime::Context) -> Duration {
    const TO_ANSWER: Duration = Duration::from_secs(1);
    let left = context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
    left.saturating_sub(push::PATIENCE + TO_ANSWER)
}

fn required(name: &str) -> Result<String, String> {
    env::var(name).map_err(|_| format!("{name} is not set; the template sets it for each function"))
}

#[derive(Debug)]
struct NoQueue;

#[async_trait]
impl RingQueue for NoQueue {
    async fn ring(&self, rings: &[Ring]) -> Result<(), RingError> {
        match rings.len() {
            0 => Ok(()),
            failed => Err(RingError { failed, cause: "this function has no queue".to_owned() }),
        }
    }
}
