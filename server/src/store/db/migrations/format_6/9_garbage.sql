-- Blobs that the collector of garbage is to remove, unless a row names them by then.
CREATE TABLE dead_blobs (
    name TEXT PRIMARY KEY,
    due INTEGER NOT NULL
);
CREATE INDEX testcases_by_blob ON testcases (blob_name) WHERE blob_name IS NOT NULL;
CREATE INDEX pieces_by_blob ON pieces (blob_name) WHERE blob_name IS NOT NULL;
-- Earlier formats did not mark their blobs, and left some behind.
INSERT INTO settings (name, value) SELECT 'unmarked_blobs', '' WHERE EXISTS (SELECT 1 FROM users);

-- Rows that may still hold something of a deleted crash.
CREATE TABLE leftovers (
    kind TEXT NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) WITHOUT ROWID;

CREATE INDEX tasks_by_bug ON tasks (bug_id) WHERE bug_id IS NOT NULL;

-- Random, and set once nothing more may be compressed against it.
ALTER TABLE body_bases ADD COLUMN retired INTEGER;
-- A base has the same bytes as the body that it came from.
CREATE INDEX body_bases_by_length ON body_bases (length(packed));
UPDATE body_bases SET retired = 1 WHERE cohort_id NOT IN (
    SELECT b.cohort_id FROM crash_bodies c CROSS JOIN body_bases b
    WHERE c.base_id IS NULL AND length(b.packed) = length(c.packed) AND b.packed = c.packed);

-- When its crash was found not to be stored.
ALTER TABLE submission_keys ADD COLUMN spare_since INTEGER;
