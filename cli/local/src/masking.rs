//! How a command that is part of a run has its runner mask what it posts.

use std::env;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

pub const SOCKET: &str = "SQUADPOST_MASK";

/// A request's JSON without the secrets that the runner knows. Outside a run it stays as it is.
pub fn through_runner(json: String) -> io::Result<String> {
    let Some(socket) = env::var_os(SOCKET) else { return Ok(json) };
    let ask = || {
        let mut stream = UnixStream::connect(socket)?;
        stream.write_all(json.as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        let masked = io::read_to_string(stream)?;
        if masked.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(masked) }
    };
    ask().map_err(|error: io::Error| {
        io::Error::other(format!(
            "the runner masks what a run posts, and does not answer ({error}); where it cannot be \
             reached, as from a container, unset {SOCKET}"
        ))
    })
}
