-- A workflow and a run are keyed by their event log, and expire with it.

CREATE TABLE workflows (
    log          INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id           TEXT NOT NULL UNIQUE,
    tenant       TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    visible      INTEGER NOT NULL, -- to its tenant: a run's consent may hide it
    project      TEXT,
    mode         TEXT NOT NULL,
    status       TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL,
    completed_at INTEGER,
    opening      TEXT, -- an attempt's first events, held back until its request has been answered
    error        TEXT,
    final_text   TEXT
) STRICT;
CREATE INDEX workflows_running ON workflows (log) WHERE status = 'running';

-- Apart, because it is large and seldom written.
CREATE TABLE workflow_definitions (
    log        INTEGER PRIMARY KEY REFERENCES workflows (log) ON DELETE CASCADE,
    definition TEXT NOT NULL
) STRICT;

CREATE TABLE workflow_nodes (
    log   INTEGER NOT NULL REFERENCES workflows (log) ON DELETE CASCADE,
    place INTEGER NOT NULL, -- in the plan
    state TEXT NOT NULL,
    PRIMARY KEY (log, place)
) STRICT;

CREATE TABLE workflow_artifacts (
    key      INTEGER PRIMARY KEY,
    log      INTEGER NOT NULL REFERENCES workflows (log) ON DELETE CASCADE,
    artifact TEXT NOT NULL
) STRICT;
CREATE INDEX workflow_artifacts_by_log ON workflow_artifacts (log);

CREATE TABLE schedules (
    key          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    tenant       TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    enabled      INTEGER NOT NULL,
    trigger_kind TEXT NOT NULL,
    next_run_at  INTEGER, -- moved on in the transaction that fires it
    schedule     TEXT NOT NULL
) STRICT;
CREATE INDEX schedules_due ON schedules (next_run_at) WHERE next_run_at IS NOT NULL;

CREATE TABLE runs (
    log      INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id       TEXT NOT NULL UNIQUE,
    schedule TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    tenant   TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    status   TEXT NOT NULL,
    push     TEXT NOT NULL, -- the consent that it began with
    source   INTEGER, -- the log of its current session or workflow
    relayed  INTEGER, -- the first seq of that log still to be forwarded; null without a subscriber
    run      TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_schedule ON runs (schedule);
CREATE INDEX runs_by_status ON runs (status, schedule);

-- What a run that has not finished is to do, whatever becomes of its schedule's target.
CREATE TABLE run_jobs (
    log INTEGER PRIMARY KEY REFERENCES runs (log) ON DELETE CASCADE,
    job TEXT NOT NULL
) STRICT;
