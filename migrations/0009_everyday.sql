ALTER TABLE sessions ADD COLUMN tracks_changes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN when_limited TEXT; -- null leaves it to the policy
ALTER TABLE sessions ADD COLUMN attached_bytes INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_by_activity ON sessions (last_active_at);
CREATE INDEX sessions_running ON sessions (project_dir) WHERE current_turn IS NOT NULL;

-- The owner may also write a shared conversation, from the agent's own interface.
ALTER TABLE conversations ADD COLUMN is_shared INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN commands TEXT;

-- The agents' conversations that a tenant has written. They outlast the session and the tenant,
-- as the agent's own copy does, so that none is ever offered for adoption as the owner's.
CREATE TABLE written_conversations (
    native_id TEXT PRIMARY KEY,
    tenant    TEXT NOT NULL,
    adopted   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO written_conversations
SELECT substr(native_id, 1, instr(native_id || char(9), char(9)) - 1), tenant, 0
FROM conversations JOIN sessions ON key = session
WHERE native_id IS NOT NULL;

ALTER TABLE turns ADD COLUMN accepted_at INTEGER;
ALTER TABLE turns ADD COLUMN quota_wait TEXT;
ALTER TABLE turns ADD COLUMN deaths INTEGER NOT NULL DEFAULT 0; -- of daemons that were preparing it

-- A project's files before and after a turn, as git trees.
CREATE TABLE snapshots (
    key        INTEGER PRIMARY KEY,
    session    INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    turn       TEXT NOT NULL,
    overlapped INTEGER NOT NULL,
    before     TEXT NOT NULL,
    after      TEXT, -- null while the turn runs
    ignored    TEXT, -- the paths that git ignored before; dropped when the turn ends
    files      TEXT,
    UNIQUE (session, turn)
) STRICT;
CREATE INDEX snapshots_open ON snapshots (session) WHERE after IS NULL;

-- Each turn is added once under each grouping, so a report reads only the rows that it shows.
CREATE TABLE usage (
    grouping            TEXT NOT NULL,
    tenant              TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    day                 TEXT NOT NULL,
    key                 TEXT NOT NULL,
    turns               INTEGER NOT NULL,
    input_tokens        REAL, -- null is unknown, and a REAL cannot overflow
    output_tokens       REAL,
    cached_input_tokens REAL,
    cost_usd            REAL,
    PRIMARY KEY (grouping, tenant, day, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE provider_quotas (
    tenant  TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    agent   TEXT NOT NULL,
    at      INTEGER NOT NULL,
    windows TEXT NOT NULL,
    PRIMARY KEY (tenant, agent)
) STRICT;

CREATE TABLE rules (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    project_dir TEXT NOT NULL,
    session     TEXT REFERENCES sessions (id) ON DELETE CASCADE, -- null for the whole project
    allows      TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX rules_by_project ON rules (tenant, project_dir, coalesce(session, ''), allows);
CREATE INDEX rules_by_session ON rules (session);

-- Counters, so that checking a limit costs the same however much is stored.
ALTER TABLE sessions ADD COLUMN undispatched_turns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN request_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN context_items INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN context_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN open_sessions INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN request_bytes INTEGER NOT NULL DEFAULT 0;

UPDATE sessions SET
    (undispatched_turns, request_bytes) = (
        SELECT count(*) FILTER (WHERE NOT dispatched), coalesce(sum(octet_length(request)), 0)
        FROM turns WHERE session = sessions.key AND end_pos IS NULL),
    (context_items, context_bytes) = (
        SELECT count(*), coalesce(sum(octet_length(content)), 0)
        FROM pending_context WHERE session = sessions.key)
WHERE ended_at IS NULL;
UPDATE tenants SET (open_sessions, request_bytes) = (
    SELECT count(*), coalesce(sum(request_bytes), 0)
    FROM sessions WHERE tenant = tenants.name AND ended_at IS NULL);

CREATE TRIGGER turn_added AFTER INSERT ON turns WHEN new.request IS NOT NULL BEGIN
    UPDATE sessions SET undispatched_turns = undispatched_turns + (NOT new.dispatched),
        request_bytes = request_bytes + octet_length(new.request)
    WHERE key = new.session;
END;
CREATE TRIGGER turn_dispatched AFTER UPDATE OF dispatched ON turns WHEN new.end_pos IS NULL BEGIN
    UPDATE sessions SET undispatched_turns = undispatched_turns + old.dispatched - new.dispatched
    WHERE key = new.session;
END;
CREATE TRIGGER turn_ended AFTER UPDATE OF end_pos ON turns WHEN old.end_pos IS NULL BEGIN
    UPDATE sessions SET undispatched_turns = undispatched_turns - (NOT old.dispatched),
        request_bytes = request_bytes - coalesce(octet_length(old.request), 0)
    WHERE key = new.session;
END;
CREATE TRIGGER context_added AFTER INSERT ON pending_context BEGIN
    UPDATE sessions SET context_items = context_items + 1,
        context_bytes = context_bytes + octet_length(new.content)
    WHERE key = new.session;
END;
CREATE TRIGGER context_dropped AFTER DELETE ON pending_context BEGIN
    UPDATE sessions SET context_items = context_items - 1,
        context_bytes = context_bytes - octet_length(old.content)
    WHERE key = old.session;
END;
CREATE TRIGGER session_added AFTER INSERT ON sessions WHEN new.ended_at IS NULL BEGIN
    UPDATE tenants SET open_sessions = open_sessions + 1 WHERE name = new.tenant;
END;
CREATE TRIGGER session_changed AFTER UPDATE OF ended_at, request_bytes ON sessions BEGIN
    UPDATE tenants SET
        open_sessions = open_sessions + (new.ended_at IS NULL) - (old.ended_at IS NULL),
        request_bytes = request_bytes + new.request_bytes - old.request_bytes
    WHERE name = new.tenant;
END;
CREATE TRIGGER session_deleted AFTER DELETE ON sessions WHEN old.ended_at IS NULL BEGIN
    UPDATE tenants SET open_sessions = open_sessions - 1,
        request_bytes = request_bytes - old.request_bytes
    WHERE name = old.tenant;
END;
