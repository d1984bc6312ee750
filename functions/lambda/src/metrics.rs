//! The core's `metrics` events as lines in CloudWatch's embedded metric format.

use std::fmt;
use std::io::Write;

use serde_json::{Map, Value, json};
use squadpost_store::{Host, SystemHost};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use squadpost_aws::METRICS;

const NAMESPACE: &str = "Squadpost";

pub(super) fn layer<S, W>(stack: &str, out: W) -> impl Layer<S> + use<S, W>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    let only_metrics = Targets::new().with_target(METRICS, Level::TRACE);
    Metrics { stack: stack.to_owned(), out }.with_filter(only_metrics)
}

struct Metrics<W> {
    stack: String,
    out: W,
}

impl<S: Subscriber, W: for<'a> MakeWriter<'a> + 'static> Layer<S> for Metrics<W> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        if let Some(line) = self.line(&fields.0) {
            // A lost metric must not fail a request.
            let _ = self.out.make_writer().write_all(format!("{line}\n").as_bytes());
        }
    }
}

impl<W> Metrics<W> {
    fn line(&self, fields: &Map<String, Value>) -> Option<Value> {
        let name = fields.get("metric")?.as_str()?;
        let outcome = fields.get("outcome");
        // Each set of dimensions, for each of its values, is a metric that is paid for.
        let dimensions = match outcome {
            Some(_) => json!([["Stack"], ["Stack", "Outcome"]]),
            None => json!([["Stack"]]),
        };
        let mut line = json!({
            "_aws": {
                "Timestamp": SystemHost.now().millis(),
                "CloudWatchMetrics": [{
                    "Namespace": NAMESPACE,
                    "Dimensions": dimensions,
                    "Metrics": [{"Name": name, "Unit": fields.get("unit")?}],
                }],
            },
            "Stack": self.stack,
            name: fields.get("value")?,
        });
        if let Some(outcome) = outcome {
            line["Outcome"] = outcome.clone();
        }
        Some(line)
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_u128(&mut self, field: &Field, value: u128) {
        self.set(field, u64::try_from(value).unwrap_or(u64::MAX));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tracing_subscriber::layer::SubscriberExt;

    use super::*;
    use squadpost_aws::json_logs;

    /// What a function would print.
    fn printed(emit: fn()) -> Vec<Value> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let out = || file.as_file().try_clone().unwrap();
        let subscriber = tracing_subscriber::registry()
            .with(json_logs(Level::DEBUG, out()))
            .with(layer("team", out()));
        tracing::subscriber::with_default(subscriber, emit);
        let text = fs::read_to_string(&file).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[test]
    fn a_metric_is_one_line_in_the_embedded_format() {
        let lines = printed(|| {
            tracing::info!(target: "metrics", metric = "Wakes", value = 2, unit = "Count", outcome = "held");
        });
        let expected = json!({
            "_aws": {
                "Timestamp": lines[0]["_aws"]["Timestamp"].as_u64().unwrap(),
                "CloudWatchMetrics": [{
                    "Namespace": "Squadpost",
                    "Dimensions": [["Stack"], ["Stack", "Outcome"]],
                    "Metrics": [{"Name": "Wakes", "Unit": "Count"}],
                }],
            },
            "Stack": "team", "Outcome": "held", "Wakes": 2,
        });
        assert_eq!(lines, [expected]);
    }

    #[test]
    fn a_log_line_is_json_with_its_spans_and_the_sdks_chatter_stays_out() {
        let lines = printed(|| {
            let _request = tracing::info_span!("request", request_id = "r1").entered();
            tracing::debug!(target: "aws_smithy_runtime", "a request, with its body");
            tracing::warn!(target: "squadpost_engine", name = "a\nb", "blocked");
        });
        let [line] = &lines[..] else { panic!("{lines:?}") };
        assert_eq!([&line["level"], &line["message"], &line["name"]], ["WARN", "blocked", "a\nb"]);
        assert_eq!(line["spans"][0]["request_id"], "r1");
    }
}
