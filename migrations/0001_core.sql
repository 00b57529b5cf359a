-- Times are Unix milliseconds.

CREATE TABLE tenants (
    name      TEXT PRIMARY KEY,
    host      TEXT, -- the server that this tenant's data belongs to, from its first welcome
    remote_id TEXT  -- the tenantId of its last welcome
) STRICT;
INSERT INTO tenants (name) VALUES ('local');

-- The events of one session, workflow or run, and how far its server has got with them.
-- Each cursor is the first seq that it does not cover.
CREATE TABLE logs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant        TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    kind          TEXT NOT NULL,
    name          TEXT NOT NULL,
    published     INTEGER NOT NULL,
    next_seq      INTEGER NOT NULL DEFAULT 0,
    bytes         INTEGER NOT NULL DEFAULT 0, -- of all events that have a seq
    sent          INTEGER NOT NULL DEFAULT 0, -- written to some connection
    reached       INTEGER NOT NULL DEFAULT 0, -- acked, or provably read
    reached_bytes INTEGER NOT NULL DEFAULT 0,
    settled       INTEGER NOT NULL DEFAULT 0, -- acked, or read too often to be sent again
    reads         TEXT NOT NULL DEFAULT '[]', -- how far each earlier connection was read
    closed_at     INTEGER
) STRICT;
CREATE INDEX logs_unsettled ON logs (tenant) WHERE published AND settled < next_seq;
CREATE INDEX logs_closed ON logs (tenant, closed_at) WHERE closed_at IS NOT NULL;

CREATE TABLE events (
    pos       INTEGER PRIMARY KEY,
    log       INTEGER NOT NULL REFERENCES logs (id) ON DELETE CASCADE,
    seq       INTEGER, -- null for what only the local transcript holds
    end_bytes INTEGER, -- logs.bytes just after this event
    kind      TEXT NOT NULL,
    body      TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_pos ON events (log);
CREATE UNIQUE INDEX events_by_seq ON events (log, seq) WHERE seq IS NOT NULL;

CREATE TABLE sessions (
    key            INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id             TEXT NOT NULL UNIQUE,
    tenant         TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    project        TEXT NOT NULL, -- an id or a path, as the caller gave it
    project_dir    TEXT NOT NULL,
    worktree       TEXT,
    agent          TEXT NOT NULL,
    model          TEXT NOT NULL,
    options        TEXT NOT NULL,
    verbosity      TEXT NOT NULL,
    client_tag     TEXT,
    audience       TEXT NOT NULL,
    transient      INTEGER NOT NULL,
    node           TEXT,
    title          TEXT,
    current_turn   TEXT,
    context_use    TEXT,
    attached_by    INTEGER NOT NULL, -- the run of the daemon that last used it
    created_at     INTEGER NOT NULL,
    last_active_at INTEGER NOT NULL,
    ended_at       INTEGER
) STRICT;
CREATE INDEX sessions_by_tenant ON sessions (tenant);
CREATE INDEX sessions_open ON sessions (tenant) WHERE ended_at IS NULL;
CREATE INDEX sessions_open_by_agent ON sessions (agent) WHERE ended_at IS NULL;
CREATE INDEX sessions_transient ON sessions (key) WHERE transient AND ended_at IS NULL;

-- What an agent needs to go on with a session. Apart, because it is large and seldom written.
CREATE TABLE conversations (
    session      INTEGER PRIMARY KEY REFERENCES sessions (key) ON DELETE CASCADE,
    instructions TEXT NOT NULL,
    native_id    TEXT,
    digest       TEXT NOT NULL DEFAULT '',  -- stands in for the transcript up to digest_upto
    digest_upto  INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Context that has not reached the agent yet.
CREATE TABLE pending_context (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    role    TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;
CREATE INDEX pending_context_by_session ON pending_context (session);

CREATE TABLE turns (
    key        INTEGER PRIMARY KEY,
    session    INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    id         TEXT NOT NULL,
    lane       TEXT NOT NULL,
    verbosity  TEXT NOT NULL,
    source     TEXT, -- set for a turn that nobody sent
    dispatched INTEGER NOT NULL DEFAULT 0,
    end_pos    INTEGER, -- of its terminal event
    request    TEXT, -- dropped when the turn ends
    UNIQUE (session, id)
) STRICT;
CREATE INDEX turns_open ON turns (session) WHERE end_pos IS NULL;

CREATE TABLE requests (
    tenant TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    method TEXT NOT NULL,
    id     TEXT NOT NULL,
    digest BLOB NOT NULL, -- a keyed hash of the params
    at     INTEGER NOT NULL,
    result TEXT, -- null while there is only the intent
    PRIMARY KEY (tenant, method, id)
) STRICT;
CREATE INDEX requests_by_age ON requests (at);
