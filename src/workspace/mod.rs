//! What agents work on: projects with their files, git and variables, skills, and the machine.

pub mod device;
pub mod project;
pub mod skill;
