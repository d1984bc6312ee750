//! The file by which a person's commands find a running service from outside any project.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use squadpost_local::files::{self, Keep};
use squadpost_local::project::Project;
use squadpost_local::service::LocalService;

use crate::Service;

/// Removes the file when dropped.
#[derive(Debug)]
pub struct Registration(PathBuf);

impl Registration {
    /// A service that is running stays registered: commands must not change workspace unasked. A
    /// project's own needs no file, and must not get the commands of other repositories.
    pub fn new(service: &Service) -> Result<Option<Self>> {
        let ours = LocalService { url: service.url().to_owned(), data: service.data().to_owned() };
        match Project::here()? {
            Some(project) if project.data == ours.data => return Ok(None),
            Some(project) => bail!("they go to the project in {}", project.folder.display()),
            None => {}
        }
        if let Ok(Some(other)) = LocalService::registered()
            && other.data != ours.data
        {
            bail!("they go to the one on {}", other.url);
        }
        let path = LocalService::registration()?;
        files::write_private(&path, &serde_json::to_vec(&ours)?, Keep::Durably)?;
        Ok(Some(Self(path)))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // A file that stays is as harmless as the one that a crash leaves.
        let _ = fs::remove_file(&self.0);
    }
}
