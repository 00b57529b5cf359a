//! Projects, git, files, commands, variables, skills and the policy around them, through the real
//! binary and the real git.

#[path = "../support/mod.rs"]
mod support;

mod conflicts;
mod device;
mod exec;
mod files;
mod fixture;
mod git;
mod limits;
mod merging;
mod owner;
mod policy;
mod projects;
mod pushing;
mod repositories;
mod skill_sources;
mod skill_turns;
mod skills;
mod syncing;
mod variables;
mod worktrees;
