-- How a tenant's server answers hook.fired, which decides what an answer with no action means.
ALTER TABLE tenants ADD COLUMN gave_verdict INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tenants ADD COLUMN has_no_decider INTEGER NOT NULL DEFAULT 0;

-- The lowest seq for the log's next event. A restored backup sets it past what a server has seen.
ALTER TABLE logs ADD COLUMN seq_floor INTEGER NOT NULL DEFAULT 0;

-- Where a session stands with its running agent, so that the next daemon can go on from there.
CREATE TABLE checkpoints (
    session  INTEGER PRIMARY KEY REFERENCES sessions (key) ON DELETE CASCADE,
    state    TEXT NOT NULL,
    position TEXT NOT NULL
) STRICT;
