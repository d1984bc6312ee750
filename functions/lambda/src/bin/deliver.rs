use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use squadpost_aws::Message;
use squadpost_deliver::{TIME_TO_PUT_BACK, answer, retry_soon};
use squadpost_lambda::{Function, time_left};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = Function::start()?;
    let (engine, queue) = (function.engine(), function.queue()?);
    lambda_runtime::run(service_fn(async |event: LambdaEvent<SqsEvent>| {
        let batch: Vec<_> = event.payload.records.into_iter().map(message).collect();
        let time = time_left(&event.context).saturating_sub(TIME_TO_PUT_BACK);
        let failed = answer(&batch, time, |ring| engine.drain(ring)).await;
        retry_soon(&queue, &batch, &failed).await;
        let mut response = SqsBatchResponse::default();
        response.set_failures(failed);
        engine.finish_pushes().await;
        Ok::<_, Error>(response)
    }))
    .await
}

fn message(mut record: SqsMessage) -> Message {
    Message {
        id: record.message_id.unwrap_or_default(),
        group: record.attributes.remove("MessageGroupId").unwrap_or_default(),
        body: record.body.unwrap_or_default(),
        handle: record.receipt_handle.unwrap_or_default(),
    }
}
