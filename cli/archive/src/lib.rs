//! The export file, as JSON Lines: a header, a line for each item, and a trailer whose checksum
//! covers every line before it. What git and editors change counts for nothing: line ends, blank
//! lines and a byte order mark.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use squadpost_domain::Timestamp;
use squadpost_store::FORMAT;
use squadpost_store::table::{Item, Key, MAX_ITEM_BYTES, Version, check_keys};

/// Escaping makes a byte at most six.
const LONGEST_LINE: u64 = 6 * MAX_ITEM_BYTES as u64 + 1024;

/// Unknown fields pass here, so that a newer file is known by its number.
#[derive(Serialize, Deserialize)]
struct Header {
    squadpost_export: u64,
    exported_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    pk: Cow<'a, str>,
    sk: Cow<'a, str>,
    /// Text, because many readers of JSON round a number of 64 bits.
    version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<Timestamp>,
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Trailer {
    items: u64,
    sha256: String,
}

/// What has passed so far.
#[derive(Debug, Default)]
struct Tally {
    items: u64,
    hash: Sha256,
}

impl Tally {
    fn trailer(&self) -> Trailer {
        let sha256 = self.hash.clone().finalize().iter().map(|b| format!("{b:02x}")).collect();
        Trailer { items: self.items, sha256 }
    }
}

#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    tally: Tally,
}

impl<W: Write> Writer<W> {
    /// `format` is the stored format of the items.
    pub fn new(out: W, format: u32, now: Timestamp) -> io::Result<Self> {
        let mut writer = Self { out, tally: Tally::default() };
        writer.line(&Header { squadpost_export: format.into(), exported_at: Some(now) })?;
        Ok(writer)
    }

    pub fn item(&mut self, item: &Item) -> io::Result<()> {
        let data = serde_json::from_str(&item.data).ok().filter(|_| !item.data.contains('\n'));
        let damaged = || io::Error::other(format!("the record at {:?} is damaged", item.key));
        self.tally.items += 1;
        self.line(&Line {
            pk: item.key.partition.as_str().into(),
            sk: item.key.sort.as_str().into(),
            version: item.version.0.to_string(),
            due: item.due,
            expires: item.expires,
            data: data.ok_or_else(damaged)?,
            text: item.text.as_deref().map(Cow::from),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.line(&self.tally.trailer())?;
        self.out.flush()
    }

    fn line(&mut self, value: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        self.tally.hash.update(&line);
        self.out.write_all(&line)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is not a Squadpost export")]
    Foreign,
    #[error("it has format {0}, and this Squadpost reads up to format {FORMAT}; upgrade Squadpost")]
    Newer(u64),
    #[error("it is cut off at line {0}; export or copy it again")]
    CutOff(u64),
    #[error("line {line} is damaged ({cause}); export or copy it again")]
    Damaged { line: u64, cause: String },
    #[error("its checksum does not match, so it was changed; export or copy it again")]
    Changed,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Yields the items one by one. They can be trusted only once it has ended without an error.
#[derive(Debug)]
pub struct Reader<R> {
    source: R,
    line: Vec<u8>,
    lines: u64,
    tally: Tally,
    ended: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Result<Self, ArchiveError> {
        let tally = Tally::default();
        let mut reader = Self { source, line: Vec::new(), lines: 0, tally, ended: false };
        // If even the first line is wrong, there is no telling what the file was.
        if let Err(ArchiveError::Io(error)) = reader.read_line() {
            return Err(error.into());
        }
        let header = reader.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&reader.line);
        match serde_json::from_slice(header).map(|header: Header| header.squadpost_export) {
            Ok(0) | Err(_) => return Err(ArchiveError::Foreign),
            Ok(format) if format > FORMAT.into() => return Err(ArchiveError::Newer(format)),
            Ok(_) => reader.tally.hash.update(header),
        }
        Ok(reader)
    }

    /// The next line that is not blank, as it was written. It is empty at the end of the file.
    fn read_line(&mut self) -> Result<(), ArchiveError> {
        loop {
            self.line.clear();
            let mut source = self.source.by_ref().take(LONGEST_LINE);
            if source.read_until(b'\n', &mut self.line)? == 0 {
                return Ok(());
            }
            self.lines += 1;
            if source.limit() == 0 {
                return Err(self.damaged("it is longer than any item"));
            }
            self.line.truncate(self.line.trim_ascii_end().len());
            if !self.line.is_empty() {
                self.line.push(b'\n');
                return Ok(());
            }
        }
    }

    fn read_item(&mut self) -> Result<Option<Item>, ArchiveError> {
        self.read_line()?;
        if let Ok(trailer) = serde_json::from_slice::<Trailer>(&self.line) {
            self.read_line()?;
            let is_whole = self.line.is_empty() && trailer == self.tally.trailer();
            return if is_whole { Ok(None) } else { Err(ArchiveError::Changed) };
        }
        if self.source.fill_buf()?.is_empty() {
            return Err(ArchiveError::CutOff(self.lines));
        }
        self.tally.hash.update(&self.line);
        self.tally.items += 1;
        parse_item(&self.line).map(Some).map_err(|cause| self.damaged(&cause.to_string()))
    }

    fn damaged(&self, cause: &str) -> ArchiveError {
        // The parser quotes what it could not read, which may be megabytes.
        ArchiveError::Damaged { line: self.lines, cause: cause.chars().take(200).collect() }
    }
}

fn parse_item(line: &[u8]) -> anyhow::Result<Item> {
    let line: Line<'_> = serde_json::from_slice(line)?;
    let item = Item {
        key: Key { partition: line.pk.into(), sort: line.sk.into() },
        version: Version(line.version.parse()?),
        data: line.data.get().to_owned(),
        text: line.text.map(Cow::into_owned),
        due: line.due,
        expires: line.expires,
    };
    check_keys([&item.key].into_iter(), 1)?;
    anyhow::ensure!(item.size() <= MAX_ITEM_BYTES, "the item is over 400 KB");
    Ok(item)
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Item, ArchiveError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.read_item().transpose();
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}

#[cfg(test)]
mod tests;
