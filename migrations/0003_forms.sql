-- Forms that an agent wrote into a reply, kept until their answer has gone back into the session.
CREATE TABLE forms (
    id         TEXT PRIMARY KEY,
    session    INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    request    TEXT NOT NULL
) STRICT;
CREATE INDEX forms_by_session ON forms (session);

-- Files that an agent asked to send, kept until the server has answered.
CREATE TABLE documents (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    session   INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    turn      TEXT NOT NULL,
    directive TEXT NOT NULL
) STRICT;
CREATE INDEX documents_by_session ON documents (session);
