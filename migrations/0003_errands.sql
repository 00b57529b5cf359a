-- Documents and forms that an agent's reply asked for, kept until they have been dealt with.
CREATE TABLE errands (
    id      TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    task    TEXT NOT NULL
) STRICT;
CREATE INDEX errands_by_session ON errands (session);
