//! One WebSocket, from its handshake to its end.

use std::fmt;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use squadpost_http::is_loopback;
use tungstenite::client::{IntoClientRequest, client_with_config};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};
use ureq::http::{Uri, header};
use ureq::unversioned::transport::TransportAdapter;

use super::Timing;
use crate::{Client, transport};

/// A push has no content, and a runner may hold hundreds of sockets.
const BUFFER_BYTES: usize = 4096;

/// Where to connect, and as whom.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    service: String,
    url: String,
    token: String,
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Target {
    pub(super) fn of(client: &Client) -> Option<Self> {
        let url = client.push_url().clone()?;
        Some(Self { service: client.url.clone(), url, token: client.token.clone() })
    }
}

/// Whether the token is as safe on its way to `socket` as it is on its way to `service`.
pub(super) fn is_safe(service: &Uri, socket: &Uri) -> bool {
    let is_same_host =
        service.host() == socket.host() || (is_loopback(service) && is_loopback(socket));
    match socket.scheme_str() {
        Some("wss") => true,
        Some("ws") => service.scheme_str() == Some("http") && is_same_host,
        _ => false,
    }
}

pub(super) struct Socket {
    socket: WebSocket<TransportAdapter>,
    timing: Timing,
    /// By the wall clock, which goes on while the machine sleeps.
    pinged_at: SystemTime,
    awaits_pong: bool,
}

impl Socket {
    pub(super) fn open(Target { service, url, token }: &Target, timing: Timing) -> Result<Self> {
        let mut request = url.into_client_request().context("the socket's URL is no URL")?;
        ensure!(is_safe(&service.parse()?, request.uri()), "{url} would expose the token");
        request.headers_mut().insert(header::AUTHORIZATION, crate::bearer(token)?);

        let mut stream = transport::stream(&url.replacen("ws", "http", 1), timing.answer_within)
            .with_context(|| format!("cannot reach {url}"))?;
        stream.set_timeout(transport::timeout(timing.answer_within));
        let config = WebSocketConfig::default()
            .read_buffer_size(BUFFER_BYTES)
            .max_frame_size(Some(BUFFER_BYTES))
            .max_message_size(Some(BUFFER_BYTES));
        let (socket, _) = client_with_config(request, stream, Some(config))
            .map_err(|error| anyhow!("{url} opened no socket: {error}"))?;
        Ok(Self { socket, timing, pinged_at: SystemTime::now(), awaits_pong: false })
    }

    /// Waits a tick for a push. Fails once the socket has ended.
    pub(super) fn is_pushed(&mut self) -> Result<bool> {
        self.allow(self.timing.tick);
        match self.socket.read().map_err(|error| match error {
            tungstenite::Error::Io(error) => ureq::Error::from(error),
            error => ureq::Error::Other(error.into()),
        }) {
            Ok(Message::Text(_) | Message::Binary(_)) => return Ok(true),
            Ok(Message::Close(_)) => bail!("the service closed the socket"),
            Ok(Message::Pong(_)) => self.awaits_pong = false,
            Ok(_) | Err(ureq::Error::Timeout(_)) => {}
            Err(error) => bail!("the socket broke: {error}"),
        }
        self.keep_alive().map(|()| false)
    }

    /// A socket that has died in silence would look like one with nothing to say.
    fn keep_alive(&mut self) -> Result<()> {
        let since_ping = self.pinged_at.elapsed().unwrap_or(Duration::MAX);
        if self.awaits_pong {
            ensure!(since_ping < self.timing.answer_within, "the socket stopped answering");
        } else if since_ping >= self.timing.ping_every {
            self.allow(self.timing.answer_within);
            self.socket.send(Message::Ping(Vec::new().into())).context("the socket broke")?;
            (self.pinged_at, self.awaits_pong) = (SystemTime::now(), true);
        }
        Ok(())
    }

    pub(super) fn close(mut self) {
        self.allow(self.timing.tick);
        // If this fails, the connection's own end says the same.
        let _ = self.socket.close(None);
    }

    fn allow(&mut self, time: Duration) {
        self.socket.get_mut().set_timeout(transport::timeout(time));
    }
}
