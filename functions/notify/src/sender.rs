//! Posting one request to an endpoint.

use std::io::ErrorKind;
use std::thread;
use std::time::Duration;

use squadpost_domain::endpoint::{Failure, PATIENCE};
use tokio::sync::oneshot;
use ureq::config::Config;
use ureq::http::header::RETRY_AFTER;
use ureq::http::{Response, StatusCode, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};

use crate::formats::Request;
use crate::reach::{self, BadUrl, Reach};

/// On a thread of its own, since a runtime that is told to stop waits for its blocking tasks.
pub(crate) async fn send(reach: Reach, url: String, request: Request) -> Result<(), Failure> {
    let uri = reach::parse(&url).map_err(|bad| Failure::for_good(bad.to_string()))?;
    let (answer, answered) = oneshot::channel();
    let post = move || {
        let mut post = agent(reach, &uri).post(uri);
        for (name, value) in request.headers {
            post = post.header(name, value);
        }
        let outcome = post.send(request.body).map_err(|error| describe(&error));
        let _ = answer.send(outcome.and_then(|response| judge(&response)));
    };
    // If no thread can be started, `answer` is dropped.
    drop(thread::Builder::new().spawn(post));
    answered.await.unwrap_or_else(|_| Err(Failure::passing("the request could not be made")))
}

fn agent(reach: Reach, uri: &Uri) -> ureq::Agent {
    // A proxy would choose an address that the resolver has not seen.
    let config = squadpost_http::config(uri).proxy(None).timeout_global(Some(PATIENCE));
    ureq::Agent::with_parts(config.build(), DefaultConnector::new(), reach)
}

/// The addresses that are checked are the very ones that are dialled, so DNS gets no second word.
impl Resolver for Reach {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let found = DefaultResolver::default().resolve(uri, config, timeout);
        let mut allowed = self.empty();
        for &address in &found.map_err(|_| ureq::Error::HostNotFound)? {
            if self.allows(address.ip()) {
                allowed.push(address);
            }
        }
        if allowed.is_empty() {
            return Err(ureq::Error::Other(BadUrl::OutOfReach.into()));
        }
        Ok(allowed)
    }
}

fn judge<Body>(response: &Response<Body>) -> Result<(), Failure> {
    let status = response.status();
    let cause = format!("it answered {}", status.as_u16());
    let asked = || response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok();
    Err(match status {
        _ if status.is_success() => return Ok(()),
        StatusCode::GONE => Failure::for_good(format!("{cause}, which says that it is gone")),
        _ if status.is_redirection() => {
            Failure::passing(format!("{cause}, and redirects are not followed"))
        }
        _ => Failure {
            retry_after: Duration::from_secs(asked().unwrap_or(0)),
            ..Failure::passing(cause)
        },
    })
}

/// In our own words, because the library's can quote the URL or the answer.
fn describe(error: &ureq::Error) -> Failure {
    const TLS: &str = "TLS failed, as it does with a certificate that is expired or not trusted";
    Failure::passing(match error {
        ureq::Error::Other(cause) if cause.is::<BadUrl>() => cause.to_string(),
        ureq::Error::HostNotFound => "its host was not found".to_owned(),
        ureq::Error::Timeout(_) => format!("it did not answer within {} s", PATIENCE.as_secs()),
        ureq::Error::Io(io) if io.kind() == ErrorKind::InvalidData => TLS.to_owned(),
        ureq::Error::Tls(_) | ureq::Error::Rustls(_) => TLS.to_owned(),
        ureq::Error::Io(io) => format!("the connection failed ({})", io.kind()),
        _ => "it gave no answer that is HTTP".to_owned(),
    })
}
