//! A function that a timer starts as well as the gateway.

use std::time::Duration;

use axum::Router;
use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::Value;
use squadpost_engine::Engine;
use squadpost_web::App;
use tower::ServiceExt;

use crate::{Function, FunctionError, gateway, time_left};

impl Function {
    /// As [`serve`](Self::serve), but any event that is not the gateway's runs `work`, which is
    /// told how long it may take.
    pub async fn serve_with_timer(
        &self,
        engine: Engine,
        routes: Router<App>,
        work: impl AsyncFn(Duration) -> Result<(), FunctionError>,
    ) -> Result<(), FunctionError> {
        let router = squadpost_web::service(App::new(engine, Duration::ZERO), routes);
        let answer = async |LambdaEvent { payload, context }: LambdaEvent<Value>| {
            if payload.get("requestContext").is_none() {
                return work(time_left(&context)).await.map(|()| Value::Null);
            }
            // A request can be read only from text.
            let event = LambdaEvent::new(serde_json::from_str(&payload.to_string())?, context);
            Ok(serde_json::to_value(gateway::adapt(router.clone()).oneshot(event).await?)?)
        };
        lambda_runtime::run(service_fn(answer)).await
    }
}
