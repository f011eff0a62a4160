-- Accounts, tokens, OAuth records, machines and keys, as identity.Store wants
-- them. Each write replaces the row, so no revision is used twice.

CREATE TABLE identity (
    revision   INTEGER PRIMARY KEY AUTOINCREMENT,
    key        TEXT NOT NULL UNIQUE,
    value      BLOB NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX identity_by_expiry ON identity (expires_at);
