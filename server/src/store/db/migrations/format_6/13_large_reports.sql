-- Of a file that the repository lacks. The collection's notes name only the first of them.
ALTER TABLE coverage_nodes ADD COLUMN unmapped INTEGER NOT NULL DEFAULT 0;

-- The rest of a file's counts, where they are too many for one row.
CREATE TABLE coverage_pieces (
    collection_id INTEGER NOT NULL REFERENCES collections (id),
    path TEXT NOT NULL,
    number INTEGER NOT NULL,
    counts BLOB NOT NULL,
    PRIMARY KEY (collection_id, path, number)
);
