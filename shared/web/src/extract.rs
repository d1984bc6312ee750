//! What a handler takes from a request. Its signature shows the permission that it needs.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use squadpost_domain::{limits, text};
use squadpost_engine::{Caller, Credential, Error, Refusal};
use squadpost_wire::IDEMPOTENCY_KEY;

use crate::{ApiError, App};

/// A token that the handler authenticates itself, in one batch with its own first reads.
#[derive(Debug)]
pub struct Bearer(pub Credential);

/// Any actor of the workspace.
#[derive(Debug)]
pub struct Authenticated(pub Caller);

#[derive(Debug)]
pub struct Admin(pub Caller);

/// JSON. A missing body counts as `{}`.
#[derive(Debug)]
pub struct Body<T>(pub T);

#[derive(Debug)]
pub struct Query<T>(pub T);

#[derive(Debug)]
pub struct Path<T>(pub T);

/// The header's value, unless it is missing or empty.
#[derive(Debug)]
pub struct IdempotencyKey(pub Option<String>);

impl FromRequestParts<App> for Bearer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        Ok(Self(credential(&parts.headers)?))
    }
}

impl FromRequestParts<App> for Authenticated {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        Ok(Self(authenticate(app, &parts.headers).await?))
    }
}

impl FromRequestParts<App> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let caller = authenticate(app, &parts.headers).await?;
        if !caller.is_admin() {
            return Err(Error::forbidden(
                "Only an admin may do this. Ask one, such as the workspace's owner.",
            )
            .into());
        }
        Ok(Self(caller))
    }
}

impl<T: DeserializeOwned + Send> FromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        let parsed = read(body).await.and_then(|bytes| parse_json(&bytes));
        after_authentication(app, &parts.headers, parsed).await.map(Self)
    }
}

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        let parsed = parsed.map_err(|error| wrong_field(error.path(), "query", error.inner()));
        after_authentication(app, &parts.headers, parsed).await.map(Self)
    }
}

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let parsed = axum::extract::Path::from_request_parts(parts, app).await.map(|path| path.0);
        let parsed = parsed.map_err(|_| {
            Error::not_found("The id in the path is not a UUID, or an issue's number. Copy it whole from a list.")
        });
        after_authentication(app, &parts.headers, parsed).await.map(Self)
    }
}

impl FromRequestParts<App> for IdempotencyKey {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        const MOST_BYTES: usize = 255;
        let parsed = match parts.headers.get(IDEMPOTENCY_KEY).filter(|key| !key.is_empty()) {
            Some(key) if key.len() > MOST_BYTES => Err(Error::invalid(
                "Idempotency-Key",
                format_args!("it is over {MOST_BYTES} bytes; a UUID will do"),
            )),
            key => Ok(key.map(|key| key.as_bytes().escape_ascii().to_string())),
        };
        after_authentication(app, &parts.headers, parsed).await.map(Self)
    }
}

impl Bearer {
    /// From the value of the `Authorization` header.
    pub fn parse(authorization: Option<&str>) -> Result<Self, Error> {
        match authorization.and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Credential::parse(token.trim()).map(Self)
            }
            _ => Err(Refusal::Unauthenticated.error(
                "unauthenticated",
                "The request has no token. Send `Authorization: Bearer TOKEN`.",
            )),
        }
    }
}

fn credential(headers: &HeaderMap) -> Result<Credential, Error> {
    let authorization = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    Ok(Bearer::parse(authorization)?.0)
}

async fn authenticate(app: &App, headers: &HeaderMap) -> Result<Caller, Error> {
    app.engine.authenticate(&credential(headers)?, Vec::new()).await
}

/// A stranger is told that it is one, and nothing about its request.
async fn after_authentication<T>(
    app: &App,
    headers: &HeaderMap,
    parsed: Result<T, Error>,
) -> Result<T, ApiError> {
    if parsed.is_err() {
        authenticate(app, headers).await?;
    }
    Ok(parsed?)
}

/// Keeps no more than the limit. It reads on for a while past that, because a client that is
/// still sending would otherwise see a broken connection instead of the reason.
async fn read(mut body: axum::body::Body) -> Result<Vec<u8>, Error> {
    const DRAINED_BYTES: usize = 32 * limits::REQUEST_BYTES;
    let (mut bytes, mut length) = (Vec::new(), 0);
    while length <= DRAINED_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|_| {
            Refusal::Unreadable.error("unreadable", "The body broke off. Send it again.")
        })?;
        let chunk = frame.into_data().unwrap_or_default();
        length += chunk.len();
        if length <= limits::REQUEST_BYTES {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limits::REQUEST_BYTES {
        return Err(Error::too_large(format!(
            "A request has at most {} bytes. Split it.",
            limits::REQUEST_BYTES
        )));
    }
    Ok(bytes)
}

fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let unreadable = |error: &serde_json::Error| {
        Refusal::Unreadable.error("unreadable", format!("The body is not JSON in UTF-8: {error}."))
    };
    let json = match bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii() {
        [] => b"{}",
        json => json,
    };
    // Serde would also fill a struct from an array, by position.
    if !json.starts_with(b"{") {
        serde_json::from_slice::<serde::de::IgnoredAny>(json)
            .map_err(|error| unreadable(&error))?;
        return Err(Refusal::Invalid.error("invalid_field", "The body must be a JSON object."));
    }
    let mut reader = serde_json::Deserializer::from_slice(json);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        // The parser's own category would call an enum with two variants at once a fault of syntax.
        if let Err(error) = serde_json::from_slice::<serde_json::Value>(json) {
            return unreadable(&error);
        }
        // The field's name says where, and to one who has filled in a form, too.
        let (cause, words) = (error.inner(), error.inner().to_string());
        let place = format!(" at line {} column {}", cause.line(), cause.column());
        wrong_field(error.path(), "request", &words.trim_end_matches(&place))
    })?;
    reader.end().map_err(|error| unreadable(&error))?;
    Ok(value)
}

/// Serde quotes the offending text, which may be as long as the request.
fn wrong_field(path: &serde_path_to_error::Path, whole: &str, cause: &impl ToString) -> Error {
    let field = if path.iter().next().is_some() { path.to_string() } else { whole.to_owned() };
    Error::invalid(text::head(&field, 200), text::abridged(&cause.to_string(), 600))
}
