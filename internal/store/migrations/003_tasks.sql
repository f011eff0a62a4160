-- A run's events, requests and result are in its task's folder. The records
-- here are JSON, and hold no secret.

CREATE TABLE tasks (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    account      TEXT NOT NULL,
    profile      TEXT NOT NULL,
    workspace    TEXT NOT NULL,
    key_hash     TEXT NOT NULL,
    request_hash TEXT NOT NULL,
    status       TEXT NOT NULL,
    revision     INTEGER NOT NULL,
    -- Its work is still to be done, merged or cleared away.
    is_pending   INTEGER NOT NULL,
    record       TEXT NOT NULL
) STRICT;

CREATE UNIQUE INDEX tasks_by_key ON tasks (key_hash, account, profile, workspace) WHERE key_hash != '';
CREATE INDEX tasks_by_status ON tasks (status, seq);
CREATE INDEX tasks_pending ON tasks (seq) WHERE is_pending;

CREATE TABLE task_runs (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    record  TEXT NOT NULL
) STRICT;

CREATE INDEX task_runs_by_task ON task_runs (task_id, seq);

-- One for each revision of a task.
CREATE TABLE task_receipts (
    task_id  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (task_id, revision)
) STRICT;
