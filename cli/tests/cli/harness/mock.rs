//! A scripted HTTP server, for what the real service does only on a bad day.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A file with the authority that signed the certificate of [`Mock::over_tls`].
pub const AUTHORITY: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/harness/authority/authority.pem");
/// A certificate for 127.0.0.1, and its key, which guards nothing.
const IDENTITY: &[u8] = include_bytes!("authority/loopback.pem");

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `GET /v1/me`.
    pub line: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Json(u16, Value),
    /// The whole of the answer, from its status line on.
    Raw(String),
    HangUp,
    Silence,
}

impl Reply {
    pub fn problem(status: u16, code: &str) -> Self {
        Self::Json(
            status,
            json!({"title": "No", "status": status, "code": code, "detail": "Not now."}),
        )
    }
}

#[derive(Debug)]
pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    home: TempDir,
}

impl Mock {
    /// Gives the replies in turn, and the last one from then on.
    pub fn replying(replies: impl Into<Vec<Reply>>) -> Self {
        Self::serving("http", replies.into(), Some)
    }

    /// The same over HTTPS. A client that breaks off the handshake has made no request.
    pub fn over_tls(replies: impl Into<Vec<Reply>>) -> Self {
        #[expect(deprecated, reason = "it is the provider that the binary has")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let chain = vec![CertificateDer::from_pem_slice(IDENTITY).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(IDENTITY).unwrap();
        let config =
            ServerConfig::builder_with_provider(ring).with_safe_default_protocol_versions();
        let config =
            Arc::new(config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap());
        Self::serving("https", replies.into(), move |mut socket| {
            let mut connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            connection.complete_io(&mut socket).ok()?;
            Some(StreamOwned::new(connection, socket))
        })
    }

    fn serving<Stream: Read + Write>(
        scheme: &str,
        replies: Vec<Reply>,
        accept: impl Fn(TcpStream) -> Option<Stream> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = Arc::clone(&requests);
        thread::spawn(move || {
            let mut silent = Vec::new();
            let replies = replies.iter().chain(replies.last().into_iter().cycle());
            for (mut stream, reply) in listener.incoming().flatten().filter_map(accept).zip(replies)
            {
                seen.lock().unwrap().extend(read(&mut stream));
                let _ = match reply {
                    Reply::Json(status, body) => write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                        body.to_string().len()
                    ),
                    Reply::Raw(answer) => stream.write_all(answer.as_bytes()),
                    Reply::HangUp | Reply::Silence => Ok(()),
                };
                if matches!(reply, Reply::Silence) {
                    silent.push(stream);
                }
            }
        });
        Self { url, requests, home: TempDir::new().unwrap() }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn command<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = super::squadpost(self.home.path());
        command.env("SQUADPOST_URL", &self.url).env("SQUADPOST_TOKEN", "secret").args(words);
        command
    }
}

pub(super) fn read(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let mut head = lines.take_while(|line| !line.is_empty());
    let line = head.next().unwrap_or_default().trim_end_matches(" HTTP/1.1").to_owned();
    let headers: BTreeMap<_, _> = head
        .filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        })
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0);
    Ok(Request { line, headers, body: io::read_to_string(reader.take(length))? })
}
