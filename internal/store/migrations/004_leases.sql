-- A lease on several paths is a row for each.

CREATE TABLE leases (
    token       INTEGER PRIMARY KEY AUTOINCREMENT,
    advisory    INTEGER NOT NULL,
    path        TEXT NOT NULL,
    holder      TEXT NOT NULL,
    job_id      TEXT NOT NULL,
    handed_over INTEGER NOT NULL DEFAULT 0,
    call_id     TEXT NOT NULL,
    account     TEXT NOT NULL,
    profile     TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER
) STRICT;
