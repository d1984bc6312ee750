//! What every part of the binary finds on this machine: Squadpost's folders and files, the
//! credentials in them, and the agent runtime that a command runs under.

pub mod credentials;
pub mod data_folder;
pub mod files;
pub mod home;
pub mod masking;
pub mod open_files;
pub mod project;
pub mod runtime;
pub mod service;
pub mod text;
pub mod tokens;
