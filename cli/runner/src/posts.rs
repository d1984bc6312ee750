//! Masks what a run posts with `squadpost`, as its log is masked.
//!
//! That command runs inside the sandbox, and must not be told the secrets. So it hands each request's
//! body to the runner, and sends what comes back.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use serde_json::Value;
use squadpost_domain::{TaskId, limits};
use squadpost_local::masking;

use crate::secrets::Secrets;

const PATIENCE: Duration = Duration::from_secs(30);
/// More than the service takes, so that it is the service that says so.
const BODY_BYTES: u64 = 16 * limits::REQUEST_BYTES as u64;
/// Fields that only repeat what the service has said.
const OPAQUE: [&str; 2] = ["cursor", "lease"];

/// Serves one run, until it is dropped.
#[derive(Debug)]
pub(crate) struct PostMasker {
    _serving: PipeWriter,
}

impl PostMasker {
    /// `scratch` is the run's temporary folder, and `folder` the one that it works in.
    pub(crate) fn start(
        secrets: Secrets,
        scratch: &Path,
        folder: &Path,
        command: &mut Command,
    ) -> io::Result<Self> {
        let (socket, folder) = (scratch.join("mask"), folder.to_owned());
        let listener = UnixListener::bind(&socket)?;
        command.env(masking::SOCKET, &socket);
        let (ended, _serving) = io::pipe()?;
        thread::Builder::new().spawn(move || {
            while let Ok(Some(stream)) = next(&listener, &ended) {
                // A command that gets no answer says so, and posts nothing.
                let _ = answer(&stream, &secrets.with_env_files(&folder));
            }
        })?;
        Ok(Self { _serving })
    }
}

/// `None` once the other end of `ended` is closed.
fn next(listener: &UnixListener, ended: &PipeReader) -> io::Result<Option<UnixStream>> {
    let mut both = [PollFd::new(listener, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
    retry_on_intr(|| poll(&mut both, None))?;
    both[1].revents().is_empty().then(|| Ok(listener.accept()?.0)).transpose()
}

fn answer(mut stream: &UnixStream, secrets: &Secrets) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let mut body = Vec::new();
    stream.take(BODY_BYTES).read_to_end(&mut body)?;
    let mut body = serde_json::from_slice(&body)?;
    mask(&mut body, secrets);
    stream.write_all(body.to_string().as_bytes())
}

fn mask(value: &mut Value, secrets: &Secrets) {
    match value {
        // A short secret may happen to be part of an id, of any kind.
        Value::String(text) if text.parse::<TaskId>().is_err() => *text = secrets.mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secrets)),
        Value::Object(fields) => {
            let texts = fields.iter_mut().filter(|(name, _)| !OPAQUE.contains(&name.as_str()));
            texts.for_each(|(_, field)| mask(field, secrets));
        }
        _ => {}
    }
}
