use squadpost_lambda::{Function, FunctionError};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), FunctionError> {
    let function = Function::start()?;
    function.serve(function.ringing_engine()?, squadpost_comments::routes()).await
}
