//! Reading the credentials from SSM.
//!
//! It takes one operation, signed with the SDK's signer. The SDK's client for SSM has over a
//! hundred more, which every build of `squadpost` would have to compile.

use std::env;
use std::time::SystemTime;

use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use axum::BoxError;
use serde_json::{Value, json};
use ureq::http::Request;

use crate::{Credentials, http};

const HEADERS: [(&str, &str); 2] =
    [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", "AmazonSSM.GetParameter")];

pub(crate) async fn read(prefix: &str) -> Result<Credentials, BoxError> {
    let get = |name| parameter(format!("{prefix}/{name}"));
    let values = tokio::try_join!(get("token"), get("webhook-secret"), get("api"))?;
    Ok(Credentials::from_parameters(prefix, values.into()))
}

/// Not `GetParameters`, which MiniStack allows only to a role that may read every parameter.
async fn parameter(name: String) -> Result<Option<String>, BoxError> {
    let request = signed(json!({ "Name": name, "WithDecryption": true }).to_string())?;
    let answer = http::send(request).await?;
    let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    let error = body["__type"].as_str().unwrap_or("with no value");
    match body["Parameter"]["Value"].as_str() {
        Some(value) => Ok(Some(value.to_owned())),
        None if error.ends_with("ParameterNotFound") => Ok(None),
        None => Err(format!("it answered {}, {error}", answer.status()).into()),
    }
}

fn signed(body: String) -> Result<Request<Option<String>>, BoxError> {
    let region = env::var("AWS_REGION")?;
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let url =
        env::var("AWS_ENDPOINT_URL").unwrap_or_else(|_| format!("https://ssm.{region}.{domain}"));
    let identity = aws_credential_types::Credentials::new(
        env::var("AWS_ACCESS_KEY_ID")?,
        env::var("AWS_SECRET_ACCESS_KEY")?,
        env::var("AWS_SESSION_TOKEN").ok(),
        None,
        "environment",
    )
    .into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(&region)
        .name("ssm")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let bytes = SignableBody::Bytes(body.as_bytes());
    let signable = SignableRequest::new("POST", &url, HEADERS.into_iter(), bytes)?;
    let (signature, _) = sign(signable, &parameters.into())?.into_parts();

    let request =
        HEADERS.iter().fold(Request::post(&url), |it, &(name, value)| it.header(name, value));
    let mut request = request.body(Some(body))?;
    signature.apply_to_request_http1x(&mut request);
    Ok(request)
}
