-- Projects, worktrees and skills belong to the device; variables belong to a tenant.
-- Rows name their project by its directory, because a server may use one that has no row here.

CREATE TABLE projects (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    path       TEXT NOT NULL UNIQUE,
    git        INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX projects_by_name ON projects (name);

CREATE TABLE worktrees (
    id          TEXT PRIMARY KEY,
    project_dir TEXT NOT NULL,
    path        TEXT NOT NULL UNIQUE,
    branch      TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX worktrees_by_project ON worktrees (project_dir);

-- A part of the key that does not apply is ''.
CREATE TABLE variables (
    tenant      TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    project_dir TEXT NOT NULL,
    scope       TEXT NOT NULL,
    agent       TEXT NOT NULL,
    skill       TEXT NOT NULL,
    name        TEXT NOT NULL,
    sealed      BLOB NOT NULL, -- nonce, ciphertext, tag
    updated_at  INTEGER NOT NULL,
    PRIMARY KEY (tenant, project_dir, scope, agent, skill, name)
) STRICT;

-- A directory that the device made for a skill, and so may replace or delete. Agents can share
-- one. The row is written before the directory, and outlives a project whose files are kept.
CREATE TABLE skill_folders (
    path TEXT PRIMARY KEY
) STRICT;

CREATE TABLE skills (
    agent             TEXT NOT NULL,
    project_dir       TEXT NOT NULL, -- '' for a global skill
    name              TEXT NOT NULL,
    folder            TEXT NOT NULL,
    link              TEXT,          -- where the agent finds it, relative to the project
    version           TEXT,
    hash              TEXT NOT NULL,
    compatible_agents TEXT NOT NULL,
    trusted           INTEGER NOT NULL,
    installed_at      INTEGER NOT NULL,
    PRIMARY KEY (project_dir, agent, name)
) STRICT;
CREATE INDEX skills_by_folder ON skills (folder);
