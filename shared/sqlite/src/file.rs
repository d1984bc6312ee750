//! Creating a database file, and deciding whether to trust one.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use squadpost_store::FORMAT;

use crate::{OpenError, rows};

/// Marks the file as Squadpost's, in SQLite's header.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"SqPo");
/// How long to wait for a lock that another process holds, such as an export.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// Creates the database unless it is there. It is built under another name, so that a crash
/// leaves a whole database or none, and an empty file is known to be damage.
pub(crate) fn create_if_missing(path: &Path) -> Result<(), OpenError> {
    let io = |error: io::Error| OpenError::unavailable(path, &error);
    if path.try_exists().map_err(io)? {
        return Ok(());
    }
    if fs::metadata(beside(path, "-wal")).is_ok_and(|log| log.len() > 0) {
        return Err(OpenError::damaged(path, "its log is there, but the file itself is missing"));
    }
    let draft = beside(path, ".new");
    create_private(&draft).map_err(io)?;
    initialise(&draft).map_err(|error| OpenError::from_sqlite(path, &error))?;
    fs::rename(&draft, path).map_err(io)?;
    sync_folder_of(path).map_err(io)
}

fn initialise(draft: &Path) -> rusqlite::Result<()> {
    let db = connect(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.pragma_update(None, "journal_mode", "OFF")?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", FORMAT)?;
    db.execute_batch(rows::SCHEMA)?;
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.close().map_err(|(_, error)| error)
}

/// Opens a connection that cannot write, having checked that the file is ours, whole, and of a
/// format that we know. A writing connection would fold the log into the file as it closed.
pub(crate) fn verified_reader(path: &Path) -> Result<Connection, OpenError> {
    let sqlite = |error| OpenError::from_sqlite(path, &error);
    if fs::metadata(path).map_err(|error| OpenError::unavailable(path, &error))?.len() == 0 {
        return Err(OpenError::damaged(path, "it is empty"));
    }
    let db = reader(path).map_err(sqlite)?;
    let number = |pragma| db.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    if number("application_id").map_err(sqlite)? != i64::from(APPLICATION_ID) {
        return Err(OpenError::Foreign { path: path.to_owned() });
    }
    let found = number("user_version").map_err(sqlite)?;
    if found > i64::from(FORMAT) {
        return Err(OpenError::Newer { path: path.to_owned(), found });
    }
    let verdict: String =
        db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(sqlite)?;
    if verdict != "ok" {
        return Err(OpenError::damaged(path, verdict.replace('\n', " ")));
    }
    rows::check_schema(&db).map_err(|error| OpenError::damaged(path, error.to_string()))?;
    Ok(db)
}

pub(crate) fn reader(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

pub(crate) fn writer(path: &Path) -> rusqlite::Result<Connection> {
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // With FULL, SQLite syncs the log before it lets any reader see the commit. On macOS only
    // `fullfsync` reaches the disk.
    db.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA secure_delete = ON;
         PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -8192;
         PRAGMA wal_autocheckpoint = 4096;
         PRAGMA journal_size_limit = 33554432;",
    )?;
    // A killed process can leave a commit that it wrote and never synced; a checkpoint syncs the
    // log first. It fails on a full disk, which must not keep the service from starting.
    if let Err(error) = db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(())) {
        tracing::warn!(%error, "the database's log could not be folded into its file");
    }
    Ok(db)
}

/// The newest stored format that the file may hold.
pub(crate) fn format(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// SQLite would read a relative path that starts with `file:` as a URI.
pub(crate) fn plain_path(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let db =
        Connection::open_with_flags(plain_path(path), access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(LOCK_WAIT)?;
    Ok(db)
}

pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// SQLite gives the log the same permissions as the file.
pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path).map(drop)
}

pub(crate) fn sync_folder_of(path: &Path) -> io::Result<()> {
    match Path::new(".").join(path).parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
