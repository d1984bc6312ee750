//! Parsing bodies for a client, so that it shows as a mention exactly what dispatch takes for one.

mod address;
#[cfg(test)]
mod tests;
pub(crate) mod tree;

use axum::Json;
use squadpost_domain::limits;
use squadpost_domain::mention::Scan;
use squadpost_engine::Error;
use squadpost_web::{Answer, Authenticated, Body, paging};
use squadpost_wire as wire;

const MOST_BODIES: usize = 100;
/// A stored body can outgrow its limit when those whom it mentions get longer names.
const MOST_BYTES: usize = 2 * limits::BODY_BYTES;

/// Parse bodies into trees that are safe to show. Nothing is stored.
#[utoipa::path(post, path = "/v1/markdown", request_body = wire::Bodies, responses((status = 200, body = wire::Trees)))]
pub(crate) async fn parse_markdown(
    Authenticated(caller): Authenticated,
    Body(wire::Bodies { bodies }): Body<wire::Bodies>,
) -> Answer<wire::Trees> {
    if bodies.len() > MOST_BODIES || bodies.iter().any(|body| body.len() > MOST_BYTES) {
        return Err(Error::too_large(format!(
            "`bodies` takes at most {MOST_BODIES} bodies, of {MOST_BYTES} bytes each. Split it."
        ))
        .into());
    }
    // What a scan finds can be twenty times the size of its body, so none is kept while waiting.
    let found = || bodies.iter().map(|body| (body, Scan::new(body).links()));
    let parties = found().flat_map(|(_, it)| it.parties().into_iter().take(limits::MENTIONS));
    caller.unit.load_parties(parties.collect()).await?;
    let directory = caller.unit.directory()?;

    let trees = paging::fill(found().map(|(body, found)| tree::of(body, &found, &directory)));
    Ok(Json(wire::Trees { trees }))
}
