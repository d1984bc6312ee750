//! The file by which a person's commands find the running service.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use squadpost_local::files::{self, Keep};
use squadpost_local::home::{self, LocalService};

use crate::Service;

/// Removes the file when dropped.
#[derive(Debug)]
pub struct Registration {
    home: PathBuf,
    ours: LocalService,
}

impl Registration {
    /// A service that is running stays registered: commands must not change workspace unasked.
    pub fn new(service: &Service) -> Result<Self> {
        let home = home::folder()?;
        let ours = LocalService { url: service.url().to_owned(), data: service.data().to_owned() };
        home::note_data_folder(&ours.data)?;
        if let Ok(Some(other)) = LocalService::read(&home)
            && other.data != ours.data
            && other.is_running()
        {
            bail!("they go to the one on {}", other.url);
        }
        let json = serde_json::to_vec(&ours)?;
        files::write_private(&LocalService::path(&home), &json, Keep::Durably)?;
        Ok(Self { home, ours })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if LocalService::read(&self.home).is_ok_and(|found| found.as_ref() == Some(&self.ours)) {
            // A file that stays is as harmless as the one that a crash leaves.
            let _ = fs::remove_file(LocalService::path(&self.home));
        }
    }
}
