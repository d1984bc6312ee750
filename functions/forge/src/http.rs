//! One HTTP request to the outside.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ureq::http::{Request, Response, Uri};
use ureq::{Agent, AsSendBody};

/// No call takes longer.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(15);
/// A page of a hundred of GitHub's longest comments fits, in ASCII.
const ANSWER_BYTES: u64 = 32 * 1024 * 1024;

pub(crate) async fn send(
    request: Request<Option<String>>,
) -> Result<Response<Vec<u8>>, ureq::Error> {
    let call = tokio::task::spawn_blocking(move || match request.into_parts() {
        (parts, Some(body)) => run(Request::from_parts(parts, body)),
        (parts, None) => run(Request::from_parts(parts, ())),
    });
    call.await.map_err(|error| ureq::Error::Io(error.into()))?
}

fn run(request: Request<impl AsSendBody>) -> Result<Response<Vec<u8>>, ureq::Error> {
    let (parts, body) = agent_for(request.uri()).run(request)?.into_parts();
    Ok(Response::from_parts(parts, body.into_with_config().limit(ANSWER_BYTES).read_to_vec()?))
}

/// Each origin has its own, which keeps its connections open.
fn agent_for(uri: &Uri) -> Agent {
    static AGENTS: Mutex<BTreeMap<String, Agent>> = Mutex::new(BTreeMap::new());
    let origin = format!("{:?} {:?}", uri.scheme(), uri.authority());
    let new = || squadpost_http::config(uri).timeout_global(Some(TIMEOUT)).build().new_agent();
    AGENTS.lock().unwrap_or_else(PoisonError::into_inner).entry(origin).or_insert_with(new).clone()
}
