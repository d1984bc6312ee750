use lambda_runtime::{Error, LambdaEvent, service_fn};
use squadpost_lambda::Function;
use squadpost_push::{Event, answer};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = Function::start()?.engine();
    lambda_runtime::run(service_fn(async |event: LambdaEvent<Event>| {
        Ok::<_, Error>(answer(&engine, &event.payload).await)
    }))
    .await
}
