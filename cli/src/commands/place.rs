//! The options that tell an operator's command where the workspace is.

use std::path::PathBuf;

use anyhow::Result;
use squadpost_local::data_folder;
use squadpost_operate::{Place, StackAddress};

#[derive(Debug, clap::Args)]
pub(super) struct PlaceArgs {
    /// A local service's folder [default: this project's, or else the one that `serve` uses]
    #[arg(long, value_name = "DIR", conflicts_with = "stack")]
    data: Option<PathBuf>,
    /// A deployed stack, reached with your AWS credentials
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// An emulator's address, in place of AWS
    #[arg(long, value_name = "URL", requires = "stack")]
    endpoint: Option<String>,
}

impl PlaceArgs {
    pub(super) fn place(self) -> Result<Place> {
        Ok(match self.stack {
            Some(name) => Place::Stack(StackAddress { name, endpoint: self.endpoint }),
            None => Place::Folder(self.data.map_or_else(data_folder::default_path, Ok)?),
        })
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct StackArgs {
    /// The deployed stack, reached with your AWS credentials
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// An emulator's address, in place of AWS
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
}

impl From<StackArgs> for StackAddress {
    fn from(args: StackArgs) -> Self {
        Self { name: args.stack, endpoint: args.endpoint }
    }
}
