-- What the local API keeps: chat streams, plan-then-execute runs and notifications.

CREATE TABLE chat_streams (
    turn      TEXT PRIMARY KEY,
    session   INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    after_pos INTEGER NOT NULL, -- the transcript holds nothing of the turn up to here
    opened    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX chat_streams_by_session ON chat_streams (session);

CREATE TABLE plan_runs (
    key        INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id         TEXT NOT NULL UNIQUE,
    session    TEXT NOT NULL UNIQUE,
    agent      TEXT NOT NULL,
    model      TEXT NOT NULL,
    project    TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT;

-- Runs whose session has not been ended. Apart, because it is small and often written.
CREATE TABLE open_plan_runs (
    run          INTEGER PRIMARY KEY REFERENCES plan_runs (key) ON DELETE CASCADE,
    relayed_upto INTEGER NOT NULL DEFAULT 0 -- how much of the transcript the run's log reflects
) STRICT;

-- The steps that a run has started, under any plan.
CREATE TABLE plan_steps (
    key         INTEGER PRIMARY KEY,
    run         INTEGER NOT NULL REFERENCES plan_runs (key) ON DELETE CASCADE,
    step_index  INTEGER NOT NULL,
    description TEXT NOT NULL,
    status      TEXT NOT NULL DEFAULT 'running',
    outcome     TEXT -- the result, or the error
) STRICT;
CREATE INDEX plan_steps_by_run ON plan_steps (run);

CREATE TABLE notifications (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at INTEGER NOT NULL,
    read_at    INTEGER,
    content    TEXT NOT NULL
) STRICT;
CREATE INDEX notifications_unread ON notifications (id) WHERE read_at IS NULL;
