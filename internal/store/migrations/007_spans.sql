-- A span is JSON, and empty for work that no known call caused.

ALTER TABLE jobs ADD COLUMN span TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN task_id TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN shell TEXT NOT NULL DEFAULT '';

ALTER TABLE changes ADD COLUMN span TEXT NOT NULL DEFAULT '';

ALTER TABLE leases ADD COLUMN span TEXT NOT NULL DEFAULT '';
-- The process that made a claim, until it exits in good order or is found dead.
ALTER TABLE leases ADD COLUMN boot_id TEXT NOT NULL DEFAULT '';
ALTER TABLE leases ADD COLUMN stale INTEGER NOT NULL DEFAULT 0;
