//! The console's files. They hold no data, and so need no token.

use axum::Router;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use include_dir::{Dir, include_dir};
use squadpost_engine::Error;
use squadpost_web::{ApiError, App};

/// Nothing from elsewhere, nothing inline, and no string may become markup or a script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const PAGE: &[u8] = include_bytes!("../../../console/index.html");

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../console/src");

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/console", get(async || respond("index.html", PAGE)))
        // Relative, like every address in the console: a gateway may put a prefix in front.
        .route("/", get(async || Redirect::temporary("console")))
        .route("/console/", get(async || Redirect::permanent("../console")))
        .route("/console/{file}", get(file))
}

async fn file(name: Result<Path<String>, PathRejection>) -> Result<Response, ApiError> {
    // An editor's hidden files are embedded with the rest of the folder.
    let name = name.ok().filter(|name| !name.starts_with('.'));
    let found = name.and_then(|Path(name)| Some(respond(&name, FILES.get_file(&name)?.contents())));
    Ok(found.ok_or_else(|| Error::not_found("The console has no such file. Open /console."))?)
}

fn respond(name: &str, contents: &'static [u8]) -> Response {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, contents).into_response()
}
