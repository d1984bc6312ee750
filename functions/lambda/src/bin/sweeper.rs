use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::de::IgnoredAny;
use squadpost_lambda::Function;
use squadpost_sweeper::{Reach, sweep};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = Function::start()?.ringing_engine()?;
    lambda_runtime::run(service_fn(async |_: LambdaEvent<IgnoredAny>| {
        // So a stack that was upgraded by any means is migrated within a minute.
        if let Some(workspace) = engine.first_workspace().await? {
            engine.migrate(workspace).await?;
        }
        let swept = sweep(&engine, Reach::Overdue).await;
        engine.finish_pushes().await;
        swept.map(drop).map_err(Error::from)
    }))
    .await
}
