//! The owner's commands, from `init` to an unattended service.

#[path = "../support/real/mod.rs"]
pub mod real;
#[path = "../support/mod.rs"]
mod support;

mod conversations;
mod daily;
mod demo;
mod doctor;
mod import;
mod machine;
mod notify;
mod observe;
mod orchestration;
mod projects;
mod prompts;
mod reload;
mod restart;
mod run;
mod service;
mod setup;
mod shell;
mod terminal;
