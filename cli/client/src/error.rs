//! Why a call failed.

use std::io::ErrorKind;
use std::time::Duration;

use squadpost_wire::Problem;
use ureq::Timeout;
use ureq::http::header::RETRY_AFTER;
use ureq::http::response::Parts;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the service's URL must look like http://127.0.0.1:7420 or https://HOST/PATH, with no \
         password or query; check SQUADPOST_URL"
    )]
    BadUrl,
    #[error("the token holds a character that no token has; copy it again")]
    BadToken,
    /// The client's filter has failed.
    #[error("nothing was sent: {0}")]
    Unfiltered(String),
    /// The request was not sent.
    #[error("cannot reach {url}: {cause}. Start `squadpost serve` or `up`, or check SQUADPOST_URL")]
    Unreachable { url: String, cause: String },
    /// The request may or may not have taken effect.
    #[error(
        "no answer from {url}: {cause}. Check whether the request took effect before you repeat it"
    )]
    Broken { url: String, cause: String },
    #[error("{} ({})", problem.detail, problem.code)]
    Refused { problem: Problem, retry_after: Option<Duration> },
    #[error(
        "{url} did not answer as Squadpost does ({cause}); check SQUADPOST_URL, and the versions of client and service"
    )]
    Unreadable { url: String, cause: String },
}

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { problem, .. } => Some(problem.status),
            _ => None,
        }
    }

    /// Whether the service refused the call with this code.
    pub fn has_code(&self, code: &str) -> bool {
        matches!(self, Self::Refused { problem, .. } if problem.code == code)
    }

    /// Whether the same call may work later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
            || self.is_uncertain()
            || matches!(self.status(), Some(429 | 502..=504))
    }

    /// Whether the request may have taken effect, with its answer lost on the way.
    pub(crate) fn is_uncertain(&self) -> bool {
        match self {
            Self::Refused { problem: Problem { status, code, .. }, .. } => {
                *code == code_of_gateway(*status) && is_lost_answer(*status)
            }
            _ => matches!(self, Self::Broken { .. }),
        }
    }

    /// Whether the service itself said no. For work that nobody watches, anything else is worth
    /// another try, even a 500.
    pub fn is_final(&self) -> bool {
        matches!(self.status(), Some(400..=428))
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    pub(crate) fn from_transport(url: &str, error: &ureq::Error) -> Self {
        use ureq::Error as Http;
        let unreachable = |cause: String| Self::Unreachable { url: url.into(), cause };
        let broken = |cause: String| Self::Broken { url: url.into(), cause };
        match error {
            Http::Io(io) => match io.kind() {
                ErrorKind::ConnectionRefused => unreachable("nothing listens there".into()),
                ErrorKind::HostUnreachable
                | ErrorKind::NetworkUnreachable
                | ErrorKind::AddrNotAvailable
                | ErrorKind::PermissionDenied => unreachable(io.to_string()),
                // How a failed TLS handshake arrives.
                ErrorKind::InvalidData => unreachable(io.to_string()),
                _ => broken(io.to_string()),
            },
            Http::Timeout(Timeout::Resolve | Timeout::Connect) => unreachable("timed out".into()),
            Http::Timeout(_) => broken("timed out".into()),
            Http::Protocol(_) | Http::BodyExceedsLimit(_) | Http::LargeResponseHeader(..) => {
                Self::Unreadable { url: url.into(), cause: error.to_string() }
            }
            _ => unreachable(error.to_string()),
        }
    }

    pub(crate) fn from_answer(url: &str, head: &Parts, body: &str) -> Self {
        // A gateway or a proxy answers in words of its own.
        let problem = serde_json::from_str(body).unwrap_or_else(|_| Problem {
            title: head.status.to_string(),
            status: head.status.as_u16(),
            code: code_of_gateway(head.status.as_u16()),
            detail: if is_lost_answer(head.status.as_u16()) {
                format!(
                    "{url} answered {}; try again later, unless the request took effect",
                    head.status
                )
            } else if head.status.is_server_error() || head.status == 429 {
                format!("{url} answered {}; try again later", head.status)
            } else {
                format!(
                    "{url} answered {}, not as Squadpost does; check SQUADPOST_URL",
                    head.status
                )
            },
        });
        Self::Refused { problem, retry_after: retry_after(head) }
    }
}

fn code_of_gateway(status: u16) -> String {
    format!("http_{status}")
}

/// How a gateway tells of a function that crashed or timed out. With a 503 it has passed nothing on.
fn is_lost_answer(status: u16) -> bool {
    status >= 500 && status != 503
}

pub(crate) fn retry_after(head: &Parts) -> Option<Duration> {
    let seconds: u32 = head.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds.into()))
}
