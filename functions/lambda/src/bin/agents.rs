use squadpost_lambda::{Function, FunctionError};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), FunctionError> {
    let function = Function::start()?;
    function.serve(function.engine(), squadpost_agents::routes()).await
}
