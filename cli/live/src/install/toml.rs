//! Editing Codex's `config.toml` in place, comments and layout included.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, value};

const SERVERS: &str = "mcp_servers";
/// Codex gives a server none of its variables unasked.
const VARIABLES: [&str; 6] = [
    "SQUADPOST_HOME",
    "SQUADPOST_URL",
    "SQUADPOST_TOKEN",
    "SQUADPOST_FROM",
    "SQUADPOST_MASK",
    "XDG_DATA_HOME",
];

/// Has the server `name` run `command` and keeps its other fields, or with `None` removes it.
pub(super) fn set_server(text: &str, name: &str, command: Option<&[&str]>) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let untouched = document.to_string();
    match command {
        Some([program, arguments @ ..]) => add(&mut document, name, program, arguments)?,
        _ => drop(document.get_mut(SERVERS).and_then(|all| all.as_table_like_mut()?.remove(name))),
    }
    // The library writes line ends in its own way, which is no reason to rewrite a file.
    Ok(match document.to_string() {
        edited if edited == untouched => text.to_owned(),
        edited if text.contains("\r\n") => edited.replace("\r\n", "\n").replace('\n', "\r\n"),
        edited => edited,
    })
}

fn add(document: &mut DocumentMut, name: &str, program: &str, arguments: &[&str]) -> Result<()> {
    let mut heading = Table::new();
    heading.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(heading));
    let empty = if servers.is_inline_table() {
        value(toml_edit::InlineTable::new())
    } else {
        toml_edit::table()
    };
    let servers =
        servers.as_table_like_mut().with_context(|| format!("`{SERVERS}` is not a table"))?;
    let server = servers.entry(name).or_insert(empty).as_table_like_mut();
    let server = server.with_context(|| format!("`{SERVERS}.{name}` is not a table"))?;

    if server.get("command").and_then(Item::as_str) != Some(program) {
        server.insert("command", value(program));
    }
    let found = server.get("args").and_then(Item::as_array);
    if !found.is_some_and(|found| {
        found.iter().map(|word| word.as_str()).eq(arguments.iter().copied().map(Some))
    }) {
        server.insert("args", value(Array::from_iter(arguments.iter().copied())));
    }
    server.entry("env_vars").or_insert(value(Array::from_iter(VARIABLES)));
    Ok(())
}
