-- Events are only added, and dropped when old. Each hash covers the event and the hash before it.

CREATE TABLE events (
    seq            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL DEFAULT '',
    time_us        INTEGER NOT NULL,
    type           TEXT NOT NULL,
    source         TEXT NOT NULL,
    severity       TEXT NOT NULL,
    boot_id        TEXT NOT NULL DEFAULT '',
    run_id         TEXT NOT NULL,
    trace_id       TEXT NOT NULL DEFAULT '',
    span_id        TEXT NOT NULL DEFAULT '',
    parent_span_id TEXT NOT NULL DEFAULT '',
    task_id        TEXT NOT NULL DEFAULT '',
    job_id         TEXT NOT NULL DEFAULT '',
    agent_id       TEXT NOT NULL DEFAULT '',
    request_id     TEXT NOT NULL DEFAULT '',
    tool           TEXT NOT NULL,
    account        TEXT NOT NULL,
    profile        TEXT NOT NULL,
    workspace      TEXT NOT NULL,
    status         TEXT NOT NULL,
    duration_us    INTEGER NOT NULL,
    data           TEXT NOT NULL,
    hash           BLOB NOT NULL DEFAULT x''
) STRICT;

-- An earlier version's process can no longer write, so its running calls will never end.
INSERT INTO events (id, time_us, type, source, severity, run_id, tool, account, profile, workspace, status, duration_us, data)
SELECT 'evt_' || substr(id, 6), started_us + duration_us,
    CASE status WHEN 'succeeded' THEN 'tool.completed' WHEN 'failed' THEN 'tool.failed' ELSE 'tool.interrupted' END,
    transport, iif(status = 'succeeded', 'info', 'warning'), id, tool, account, profile, workspace,
    iif(status = 'running', 'interrupted', status), duration_us,
    json_object('error_code', error_code, 'reason', reason, 'reply_bytes', reply_bytes)
FROM calls ORDER BY started_us;

-- The partial indexes leave out the commonest call, which then costs less to record.
CREATE INDEX events_by_trace ON events (trace_id);
CREATE INDEX events_by_run ON events (run_id);
CREATE INDEX events_by_tool ON events (tool);
CREATE INDEX events_by_type ON events (type) WHERE type != 'tool.completed';
CREATE INDEX events_by_status ON events (status) WHERE status != 'succeeded';
CREATE INDEX events_by_account ON events (account) WHERE account != 'local';
CREATE INDEX events_by_task ON events (task_id) WHERE task_id != '';
CREATE INDEX events_by_job ON events (job_id) WHERE job_id != '';

-- One row: the end of the chain, the last event from before there was one, and the latest events.pruned.
CREATE TABLE event_chain (
    head_seq      INTEGER NOT NULL,
    head_hash     BLOB NOT NULL,
    unchained_seq INTEGER NOT NULL,
    pruning_seq   INTEGER NOT NULL
) STRICT;

INSERT INTO event_chain SELECT count(*), x'', count(*), 0 FROM events;

-- The tool.started events that no end has followed.
CREATE TABLE running_calls (
    run_id TEXT PRIMARY KEY,
    seq    INTEGER NOT NULL UNIQUE
) STRICT;

-- Charts read these sums, and so never the events.
CREATE TABLE call_counts (
    minute      INTEGER PRIMARY KEY,
    calls       INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    duration_us INTEGER NOT NULL
) STRICT;

INSERT INTO call_counts SELECT time_us / 60000000, count(*), sum(status != 'succeeded'), sum(duration_us) FROM events GROUP BY 1;

-- The latest event of each call, in the form that earlier versions read.
DROP TABLE calls;

CREATE VIEW calls AS
SELECT seq, run_id AS id, tool, source AS transport, account, profile, workspace, status,
    coalesce(data ->> 'error_code', '') AS error_code, coalesce(data ->> 'reason', '') AS reason,
    time_us - duration_us AS started_us, duration_us, coalesce(data ->> 'reply_bytes', 0) AS reply_bytes
FROM events
WHERE +type GLOB 'tool.*' AND (+type != 'tool.started' OR seq IN (SELECT seq FROM running_calls));
