//! Upgrades of the local service: in its folder, and through an export.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Upgrade;
use super::expect::{includes, says};
use super::user::User;
use super::work::Work;
use crate::service::Service;

pub(super) fn folder(upgrade: &mut Upgrade) -> Result<()> {
    let mut service = Service::start(&upgrade.old)?;
    let work = Work::start(upgrade, User::owner(&upgrade.old, &service)?)?;
    let before = work.read_all(&upgrade.old)?;
    service.restart(&upgrade.today)?;
    work.finish(&upgrade.today, &before)?;
    if upgrade.from.migrations().next().is_none() {
        return service.restart(&upgrade.old).context("its format has changed: name the migration");
    }
    go_back(upgrade, &mut service, &work, &before)
}

pub(super) fn export(upgrade: &mut Upgrade) -> Result<()> {
    let mut service = Service::start(&upgrade.old)?;
    let owner = User::owner(&upgrade.old, &service)?;
    let work = Work::start(upgrade, owner.clone())?;
    let before = work.read_all(&upgrade.old)?;
    owner.run(&["export", "all.jsonl"])?;
    service.kill();
    fs::remove_dir_all(service.home().join("data"))?;
    owner.upgraded(&upgrade.today).run(&["import", "all.jsonl"])?;
    service.restart(&upgrade.today)?;
    work.finish(&upgrade.today, &before)
}

/// The old release refuses the migrated database, and goes on from the copy that was kept.
fn go_back(upgrade: &Upgrade, service: &mut Service, work: &Work, before: &Value) -> Result<()> {
    let (format, owner) = (upgrade.from.number, User::owner(&upgrade.old, service)?);
    service.kill();
    let serve = ["serve", "--listen", "127.0.0.1:0"];
    says(&owner.exits(1, &serve, "")?, &format!("reads up to format {format}"))?;

    let [data, migrated] = ["data", "migrated"].map(|name| service.home().join(name));
    fs::rename(&data, &migrated)?;
    let (mut names, start) = (fs::read_dir(&migrated)?.flatten(), format!("format-{format}-"));
    let copy = names.find(|entry| entry.file_name().to_string_lossy().starts_with(&start));
    fs::rename(copy.context("no copy of the database was kept")?.path(), &data)?;
    fs::rename(migrated.join("owner.token"), data.join("owner.token"))?;
    service.restart(&upgrade.old)?;
    includes(&work.read_all(&upgrade.old)?, before)
}
