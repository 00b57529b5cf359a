-- Where an unfinished workflow or scheduled run stands. It is keyed by the event log, because a run
-- whose record was deleted with its schedule still has a turn to stop.
CREATE TABLE work_states (
    log   INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    state TEXT NOT NULL
) STRICT;
