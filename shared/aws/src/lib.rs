//! The table on DynamoDB, the queue on SQS, and the sockets of API Gateway.

mod cause;
mod config;
mod dynamo;
mod logs;
mod sockets;
mod sqs;
mod stack;

pub use config::{Patience, sdk_config};
pub use dynamo::{DynamoTable, ScanPage};
pub use logs::{METRICS, json_logs};
pub use sockets::GatewaySockets;
pub use sqs::{Message, QueueError, SqsQueue};
pub use stack::{Stack, StackError};
