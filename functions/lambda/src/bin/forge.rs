use squadpost_forge::Bridge;
use squadpost_lambda::{Function, FunctionError};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), FunctionError> {
    let function = Function::start()?;
    let prefix = std::env::var("SQUADPOST_FORGE_PARAMETERS")
        .map_err(|_| "SQUADPOST_FORGE_PARAMETERS is not set; the template sets it")?;
    let (engine, bridge) = (function.ringing_engine()?, Bridge::with_parameters(prefix));
    let routes = squadpost_forge::routes(bridge.clone());
    let on_timer = async |time_left| Ok(bridge.poll(&engine, time_left).await?);
    function.serve_with_timer(engine.clone(), routes, on_timer).await
}
