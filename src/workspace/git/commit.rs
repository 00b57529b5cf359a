//! `project.git.commit`

use super::history::count_changes;
use super::{Git, MAX_MESSAGE_BYTES, check_text, pathspecs};
use crate::protocol::git::{Author, CommitParams, CommitResponse};
use crate::protocol::params::MAX_ID_BYTES;
use crate::protocol::{Error, Result};
use crate::workspace::{Caller, Workspace};

impl Workspace {
    pub async fn commit(&self, caller: &Caller, params: CommitParams) -> Result<CommitResponse> {
        check_text("message", &params.message, MAX_MESSAGE_BYTES)?;
        let author = params.author.as_ref().map(author_flag).transpose()?;
        let workdir = self
            .workdir(caller, &params.project_id, params.worktree_id.as_ref())
            .await?;
        // These name files, so `[id].tsx` is no pattern.
        let files = pathspecs("files", &workdir.dir, &params.files, ":(literal)")?;
        let _lock = self.lock(&workdir.dir).await;
        let git = Git::new(self, &workdir.dir);

        let mut add = vec!["add", "--all", "--"];
        add.extend(files.iter().map(String::as_str));
        git.run(&add).await?;
        if !params.allow_empty
            && !git.has_staged_changes().await?
            && git.commit_at("MERGE_HEAD").await?.is_none()
        {
            return Err(Error::invalid(
                "there is nothing to commit; allowEmpty commits anyway",
            ));
        }
        let mut commit = vec![
            "commit",
            "--quiet",
            "--allow-empty",
            "--message",
            &params.message,
        ];
        commit.extend(author.as_deref());
        git.run(&commit).await?;

        let commit_sha = git.head().await?;
        let show = [
            "show",
            "--format=",
            "--numstat",
            "-m",
            "--first-parent",
            &commit_sha,
            "--",
        ];
        let counts = count_changes(&git.run(&show).await?);
        Ok(CommitResponse {
            commit_sha,
            files_changed: counts.files_changed,
            insertions: Some(counts.insertions).filter(|&count| count > 0),
            deletions: Some(counts.deletions).filter(|&count| count > 0),
        })
    }
}

fn author_flag(Author { name, email }: &Author) -> Result<String> {
    check_text("author.name", name, MAX_ID_BYTES)?;
    let breaks_out = |text: &str| text.contains(|c: char| c.is_control() || "<>".contains(c));
    if breaks_out(name) || breaks_out(email) {
        return Err(Error::invalid(
            "author must not hold `<`, `>` or control characters",
        ));
    }
    Ok(format!("--author={name} <{email}>"))
}
