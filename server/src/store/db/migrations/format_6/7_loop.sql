ALTER TABLE users ADD COLUMN pushes_builds INTEGER NOT NULL DEFAULT 0;

-- The content of builds and corpora, compressed. A small piece is in its row, a large one in a blob.
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    hash BLOB NOT NULL,
    size INTEGER NOT NULL, -- before compression
    created INTEGER NOT NULL,
    blob_name TEXT,
    content BLOB,
    UNIQUE (product_id, hash)
);

CREATE TABLE stored_builds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    build_id INTEGER NOT NULL REFERENCES builds (id),
    position INTEGER NOT NULL, -- in the order of the product's versions
    sanitizer TEXT NOT NULL,
    engine TEXT NOT NULL,
    target_names TEXT NOT NULL, -- JSON
    bytes INTEGER NOT NULL,
    digest BLOB NOT NULL, -- of its files
    created INTEGER NOT NULL,
    author TEXT NOT NULL
);
CREATE INDEX stored_builds_in_order ON stored_builds (product_id, position);
CREATE INDEX stored_builds_by_lane ON stored_builds (product_id, sanitizer, engine, position);

-- Apart from the rows that lists read.
CREATE TABLE build_contents (
    stored_build_id INTEGER PRIMARY KEY REFERENCES stored_builds (id),
    targets TEXT NOT NULL, -- JSON
    files BLOB NOT NULL -- compressed JSON
);

CREATE TABLE build_pieces (
    stored_build_id INTEGER NOT NULL REFERENCES stored_builds (id),
    piece_id INTEGER NOT NULL REFERENCES pieces (id),
    PRIMARY KEY (stored_build_id, piece_id)
) WITHOUT ROWID;
CREATE INDEX build_pieces_by_piece ON build_pieces (piece_id);

-- Only targets that could not be fuzzed have a row.
CREATE TABLE target_faults (
    stored_build_id INTEGER NOT NULL REFERENCES stored_builds (id),
    target TEXT NOT NULL,
    health TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (stored_build_id, target)
);

CREATE TABLE corpora (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    target TEXT NOT NULL,
    inputs INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    edition INTEGER NOT NULL, -- random; another after each pruning
    pruned INTEGER,
    pruned_to INTEGER NOT NULL DEFAULT 0, -- inputs
    UNIQUE (product_id, target)
);

CREATE TABLE corpus_inputs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    corpus_id INTEGER NOT NULL REFERENCES corpora (id),
    piece_id INTEGER NOT NULL REFERENCES pieces (id),
    UNIQUE (piece_id, corpus_id)
);
CREATE INDEX corpus_inputs_in_order ON corpus_inputs (corpus_id, id);

CREATE TABLE workers (
    product_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    machine TEXT NOT NULL,
    builds_source INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    PRIMARY KEY (product_id, name)
);

-- Tasks that have been begun. What is to be done is derived, and has no row.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    subject TEXT NOT NULL, -- what is done, and to what
    occasion TEXT NOT NULL, -- when this changes, it is done again
    bug_id INTEGER,
    title TEXT NOT NULL,
    purpose TEXT NOT NULL, -- JSON: what its outcome is applied to
    state TEXT NOT NULL,
    attempt INTEGER NOT NULL, -- of all, from 1
    failures INTEGER NOT NULL, -- in a row, the running attempt included
    worker TEXT NOT NULL,
    machine TEXT NOT NULL,
    started INTEGER NOT NULL,
    lease_until INTEGER NOT NULL,
    ended INTEGER,
    summary TEXT NOT NULL DEFAULT '',
    log TEXT NOT NULL DEFAULT '',
    UNIQUE (product_id, subject, occasion)
);
CREATE INDEX running_tasks ON tasks (product_id, worker) WHERE state = 'running';
CREATE INDEX tasks_by_start ON tasks (started);

-- What workers have shown of a variant, as one target takes it.
CREATE TABLE path_facts (
    path INTEGER NOT NULL,
    target TEXT NOT NULL,
    product_id INTEGER NOT NULL,
    facts TEXT NOT NULL, -- JSON
    commits TEXT, -- the one that brought it and the one that mended it, if both are known
    PRIMARY KEY (path, target)
);
CREATE INDEX path_facts_by_commits ON path_facts (product_id, commits);

-- One input took the path on one build, and the other on a build with another sanitizer.
CREATE TABLE symptoms (
    path INTEGER NOT NULL,
    other_path INTEGER NOT NULL,
    crash_id INTEGER NOT NULL, -- of the other
    PRIMARY KEY (path, other_path)
);
CREATE INDEX symptoms_by_other ON symptoms (other_path);

-- A worker's last check of a bug.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    bug_id INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    part_id INTEGER,
    record TEXT NOT NULL -- JSON
);
CREATE INDEX checks_by_bug ON checks (bug_id);
CREATE INDEX checks_by_part ON checks (part_id);

-- Crashes that workers have made of another's testcase, such as by minimising it.
CREATE TABLE crash_copies (
    crash_id INTEGER NOT NULL,
    original_id INTEGER NOT NULL,
    PRIMARY KEY (crash_id, original_id)
) WITHOUT ROWID;
CREATE INDEX crash_copies_by_original ON crash_copies (original_id);
