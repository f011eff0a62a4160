-- A dump of the ledger that commit 33b40d9 left after one write_file and one run_command.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE calls (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    tool        TEXT NOT NULL,
    transport   TEXT NOT NULL,
    account     TEXT NOT NULL,
    profile     TEXT NOT NULL,
    workspace   TEXT NOT NULL,
    status      TEXT NOT NULL,
    error_code  TEXT NOT NULL,
    reason      TEXT NOT NULL,
    started_us  INTEGER NOT NULL,
    duration_us INTEGER NOT NULL,
    reply_bytes INTEGER NOT NULL
) STRICT;
INSERT INTO calls VALUES(1,'call_k7sqgthujgonj4q4','write_file','cli','local','agent','{workspace}','succeeded','','',1798217618859276,80642,137);
INSERT INTO calls VALUES(2,'call_ddf6umvz3v3bhdvl','run_command','cli','local','agent','{workspace}','succeeded','','',1798217618979938,162528,264);
CREATE TABLE changes (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    call_id      TEXT NOT NULL,
    tool         TEXT NOT NULL,
    account      TEXT NOT NULL,
    profile      TEXT NOT NULL,
    workspace    TEXT NOT NULL,
    status       TEXT NOT NULL,
    undoes       TEXT NOT NULL,
    undoable     INTEGER NOT NULL,
    summary      TEXT NOT NULL,
    stored_bytes INTEGER NOT NULL,
    created_at   INTEGER NOT NULL
) STRICT;
INSERT INTO changes VALUES(1,'chg_vk57imjghhsywtqh','call_k7sqgthujgonj4q4','write_file','local','agent','{workspace}','applied','',1,'edit file',490,1798217618912);
CREATE TABLE change_bodies (
    id     TEXT PRIMARY KEY REFERENCES changes (id) ON DELETE CASCADE,
    steps  BLOB NOT NULL,
    backup BLOB
) STRICT;
INSERT INTO change_bodies VALUES('chg_vk57imjghhsywtqh',CAST('{"steps":[{"at":{"root":"{workspace}","path":"{workspace}/file"},"spare":".gangway-yf4e6weanc5r.tmp","before":{"digest":"7ef6c05b78b41daa8284b2ba8785c72fd21e499ec7c3367bbe0a28e80007e0cd"},"after":{"digest":"6818bea0a7b46a7c6be40c2b1839d41fbfaf9821ab327141df704f0692d9591a"},"old":[{"name":".","kind":"file","size":7,"sha256":"9160d4be34c8695bd172a76c7c7966587ea5a4d991ad22c87b2b91af54aa9ebb","metadata":{"mode":420,"kept":true,"owner":{"user":0,"group":0}}}]}]}' AS BLOB),X'6265666f72650a');
CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    call_id      TEXT NOT NULL,
    account      TEXT NOT NULL,
    profile      TEXT NOT NULL,
    workspace    TEXT NOT NULL,
    label        TEXT NOT NULL,
    is_plan      INTEGER NOT NULL DEFAULT 0,
    key_hash     TEXT NOT NULL,
    request_hash TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    status       TEXT NOT NULL,
    -- These are set once, from the spool's outcome file.
    finished_at  INTEGER,
    outcome      TEXT,
    stored_bytes INTEGER NOT NULL DEFAULT 0,
    delivered    INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO jobs VALUES(1,'job_tlshozaoo3v7ar4u','call_ddf6umvz3v3bhdvl','local','agent','{workspace}','exit 4',0,'5f6b02771058103e10f0202f8e545eff396cecd31619c896c39665855a2c7736','f32b002dd63367db28790094037aadcbc7848a2d93cfc7da4b48753079145d65',1798217618992,'failed',1798217619141,'{"version":1,"job_id":"job_tlshozaoo3v7ar4u","status":"failed","exit_code":4,"sandbox":"bubblewrap","finished_at":"2026-12-25T16:53:39.141083685Z","shell":{"classification":{"code":"process_error","confidence":"high","retryable":false}}}',0,1);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('jobs',1);
CREATE INDEX calls_by_start ON calls (started_us);
CREATE INDEX changes_by_status ON changes (status, stored_bytes, created_at);
CREATE UNIQUE INDEX jobs_by_key ON jobs (key_hash, account, profile, workspace) WHERE key_hash != '';
CREATE INDEX jobs_unfinished ON jobs (seq) WHERE finished_at IS NULL;
COMMIT;
PRAGMA user_version=2;
PRAGMA journal_mode=WAL;
