use std::env;

use squadpost_lambda::{Function, FunctionError};
use squadpost_notify::{Forwarder, Reach, routes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), FunctionError> {
    let function = Function::start()?;
    let reach = Reach::of_stack(env::var("AWS_ENDPOINT_URL").ok().as_deref());
    let engine = function.engine();
    let forwarder = Forwarder::new(engine.clone(), reach);
    let on_timer = async |time_left| {
        if let Some(workspace) = engine.first_workspace().await? {
            forwarder.forward_for(workspace, time_left).await?;
        }
        Ok(())
    };
    function.serve_with_timer(engine.clone(), routes(reach), on_timer).await
}
