//! What the routers share: authentication, errors and paging.

mod extract;
pub mod inbox_cursor;
pub mod paging;
mod problem;
mod routes;
mod unchanged;

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn, map_response, map_response_with_state};
use axum::response::Response;
#[doc(hidden)]
pub use pastey::paste;
use squadpost_domain::limits;
pub use squadpost_engine::validate;
use squadpost_engine::{Credential, Engine, Error, names};

pub use self::extract::{Admin, Authenticated, Bearer, Body, IdempotencyKey, Path, Query};
pub use self::problem::{Answer, ApiError, Created, created};
pub use self::routes::add_route;

/// The state of every router.
#[derive(Clone, Debug)]
pub struct App {
    pub engine: Engine,
    max_wait: Duration,
}

impl App {
    /// `max_wait` caps the `wait` of polls and claims.
    pub fn new(engine: Engine, max_wait: Duration) -> Self {
        Self { engine, max_wait }
    }

    /// How long a request that asks to wait may.
    pub async fn wait(&self, caller: &Credential, seconds: Option<u64>) -> Result<Duration, Error> {
        let seconds = validate::within("wait", seconds.unwrap_or(0), 0..=limits::WAIT_SECONDS);
        if seconds.is_err() {
            // A stranger is told that it is one, and nothing about its request.
            self.engine.authenticate(caller, Vec::new()).await?;
        }
        Ok(Duration::from_secs(seconds?).min(self.max_wait))
    }
}

/// Makes `routes` a service whose every refusal is a problem document.
pub fn service(app: App, routes: Router<App>) -> Router {
    routes
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn(unchanged::answer_if_changed))
        .layer(map_response(harden))
        .layer(map_response_with_state(app.clone(), offer_push))
        .with_state(app)
}

async fn no_route(request: Request) -> ApiError {
    let path = names::quoted(request.uri().path());
    Error::not_found(format!("There is no route {path}. /v1/openapi.json lists the routes.")).into()
}

async fn wrong_method() -> Response {
    let detail = "This route does not take that method. The Allow header lists those that it does.";
    problem::respond(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail.to_owned())
}

/// Answers hold tokens and users' text: nothing may keep them, or take them for a page.
async fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Sees the request's own pushes off, and says where to listen for others.
async fn offer_push(State(App { engine, .. }): State<App>, mut response: Response) -> Response {
    engine.finish_pushes().await;
    if let Some(url) = engine.push_url().and_then(|url| HeaderValue::from_str(url).ok()) {
        response.headers_mut().insert(squadpost_wire::PUSH_URL, url);
    }
    response
}
