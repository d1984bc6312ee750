//! Tests of the real `squadpost` binary.
#![cfg(test)]

mod answers;
mod apply;
mod backlog;
mod budgets;
mod certificates;
mod client;
mod credentials;
mod demo;
mod directory;
mod example;
mod forge;
mod gateway;
pub mod harness;
mod inbox;
mod landing;
mod live;
mod manual;
mod operator;
mod overnight;
mod runner;
mod runs;
mod status;
mod stop;
mod tasks;
mod threads;
mod unattended;
mod up;
