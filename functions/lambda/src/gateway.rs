//! API Gateway's events as the requests that the router would get from a socket.

use axum::Router;
use axum::http::header::HOST;
use lambda_http::Adapter;
use lambda_http::request::LambdaRequest;
use lambda_runtime::LambdaEvent;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower::ServiceExt;
use tower::util::MapRequest;

type Event = LambdaEvent<LambdaRequest>;
type Gateway = MapRequest<Adapter<'static, axum::response::Response, Router>, fn(Event) -> Event>;

/// What may not stand in a URI's query. `%` is not among them: what is encoded stays as it is.
const NOT_IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');
/// What would change the meaning of a path that has been decoded. `%` is not among them, since
/// `%25` is the one escape that an HTTP API keeps.
const NOT_IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'?').add(b'\\');

pub(super) fn adapt(router: Router) -> Gateway {
    Adapter::from(router).map_request(tidy)
}

/// `lambda_http` puts the stage in front of the path, and panics on a host or a query that does
/// not parse. No route needs the stage or the host.
fn tidy(mut event: Event) -> Event {
    match &mut event.payload {
        // A REST API's path comes without the stage.
        LambdaRequest::ApiGatewayV1(request) => {
            request.request_context.stage = None;
            request.request_context.domain_name = None;
            request.headers.remove(HOST);
        }
        LambdaRequest::ApiGatewayV2(request) => {
            if let (Some(stage), Some(path)) =
                (request.request_context.stage.take(), &request.raw_path)
                && let Some(rest) = path.strip_prefix(&format!("/{stage}/"))
            {
                request.raw_path = Some(format!("/{rest}"));
            }
            // Whatever its name says, an HTTP API has decoded this. A REST API has not.
            if let Some(path) = &mut request.raw_path {
                *path = utf8_percent_encode(path, NOT_IN_PATH).to_string();
            }
            request.request_context.domain_name = None;
            request.headers.remove(HOST);
            if let Some(query) = &mut request.raw_query_string {
                *query = utf8_percent_encode(query, NOT_IN_QUERY).to_string();
            }
        }
        _ => {}
    }
    event
}

#[cfg(test)]
mod tests {
    use axum::http::{Method, Uri};
    use serde_json::{Value, json};

    use super::*;

    /// This is no valid host, and yet an emulator sends it.
    const ODD_HOST: &str = "a1b2.execute-api.127.0.0.1";

    /// What the router saw of an event.
    async fn seen(event: &Value) -> String {
        let echo = async |method: Method, uri: Uri, body: String| format!("{method} {uri} {body}");
        let request = serde_json::from_str(&event.to_string()).unwrap();
        let event = LambdaEvent::new(request, lambda_runtime::Context::default());
        let answer = adapt(Router::new().fallback(echo)).oneshot(event).await.unwrap();
        serde_json::to_value(answer).unwrap()["body"].as_str().unwrap().to_owned()
    }

    fn http_api(stage: &str, path: &str, query: &str) -> Value {
        json!({
            "version": "2.0", "routeKey": "$default", "rawPath": path, "rawQueryString": query,
            "headers": {"host": ODD_HOST}, "body": "e30=", "isBase64Encoded": true,
            "requestContext": {
                "stage": stage, "domainName": ODD_HOST, "requestId": "r", "timeEpoch": 0,
                "http": {"method": "POST", "path": path, "protocol": "HTTP/1.1"},
            },
        })
    }

    fn rest_api(stage: &str, path: &str) -> Value {
        json!({
            "resource": "/{proxy+}", "path": path, "httpMethod": "POST",
            "headers": {"Host": ODD_HOST}, "multiValueHeaders": {"Host": [ODD_HOST]},
            "queryStringParameters": {"ref": "a&b"},
            "multiValueQueryStringParameters": {"ref": ["a&b"]},
            "body": "{}", "isBase64Encoded": false,
            "requestContext": {
                "stage": stage, "domainName": ODD_HOST, "httpMethod": "POST", "identity": {},
                "path": format!("/{stage}{path}"), "requestTimeEpoch": 0,
            },
        })
    }

    #[tokio::test]
    async fn no_stage_reaches_the_router_not_even_one_named_v1() {
        for event in [
            http_api("$default", "/v1/agents/a b", "ref=a%26b"),
            http_api("live", "/live/v1/agents/a b", "ref=a%26b"),
            http_api("v1", "/v1/v1/agents/a b", "ref=a%26b"),
            rest_api("live", "/v1/agents/a%20b"),
            rest_api("v1", "/v1/agents/a%20b"),
        ] {
            assert_eq!(seen(&event).await, "POST /v1/agents/a%20b?ref=a%26b {}", "{event}");
        }
    }

    #[tokio::test]
    async fn a_path_that_the_http_api_has_decoded_is_not_read_a_second_time() {
        for (decoded, sent) in [
            ("100%2541", "100%2541"),
            ("c#?ref=x", "c%23%3Fref=x"),
            ("a\\b\t ", "a%5Cb%09%20"),
            ("Zoë", "Zo%C3%AB"),
        ] {
            let event = http_api("$default", &format!("/v1/agents/{decoded}"), "q=1");
            assert_eq!(seen(&event).await, format!("POST /v1/agents/{sent}?q=1 {{}}"));
        }
    }

    #[tokio::test]
    async fn a_query_that_is_no_valid_uri_is_encoded() {
        let event = http_api("$default", "/v1/lookup", "ref=<\"é\" #1>");
        assert_eq!(seen(&event).await, "POST /v1/lookup?ref=%3C%22%C3%A9%22%20%231%3E {}");
    }
}
