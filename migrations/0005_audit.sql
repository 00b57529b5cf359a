-- What each tenant asked. A tenant has two rings, one of refusals and one of all the rest, so
-- that neither its own traffic nor another tenant's can push a refusal out.
CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    tenant  TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    denied  INTEGER NOT NULL,
    place   INTEGER NOT NULL, -- counts the entries of its ring
    at      INTEGER NOT NULL,
    method  TEXT NOT NULL,
    subject TEXT,
    code    TEXT,
    detail  TEXT
) STRICT;
CREATE UNIQUE INDEX audit_rings ON audit (tenant, denied, place);
