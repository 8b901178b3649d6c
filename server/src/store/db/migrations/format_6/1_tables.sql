-- Tables that change their shape are set aside first. The next steps fill the new ones from them.
CREATE TABLE old_sources AS SELECT * FROM sources;
CREATE TABLE old_tool_tallies AS SELECT * FROM tool_tallies;
CREATE TABLE old_parts AS SELECT * FROM parts;
CREATE TABLE old_cohorts AS SELECT h.id, h.product, h.group_id, h.severity, h.reader_version, h.title, h.short_signature,
    h.search, r.facts, r.report FROM cohorts h JOIN cohort_readings r ON r.cohort_id = h.id;
CREATE INDEX old_cohorts_by_id ON old_cohorts (id);
CREATE TABLE old_ignored_frames AS SELECT * FROM ignored_frames;
CREATE TABLE old_fixes AS SELECT * FROM fixes;
CREATE TABLE old_product_watches AS SELECT * FROM product_watches;
CREATE TABLE old_fuzzers AS SELECT * FROM fuzzers;
CREATE TABLE old_fuzzing_hours AS SELECT * FROM fuzzing_hours;
DROP TABLE sources;
DROP TABLE tool_tallies;
DROP TABLE parts;
DROP TABLE cohort_readings;
DROP TABLE cohorts;
DROP TABLE ignored_frames;
DROP TABLE fixes;
DROP TABLE product_watches;
DROP TABLE fuzzers;
DROP TABLE fuzzing_hours;

CREATE TABLE products (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    repository_id INTEGER REFERENCES repositories (id),
    grouped_until INTEGER NOT NULL DEFAULT 0 -- the last variant that regrouping has seen
);

CREATE TABLE builds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    version TEXT NOT NULL, -- empty if unknown
    first_seen INTEGER NOT NULL,
    UNIQUE (product_id, version)
);

-- What ran, under each version that it was given. Ids are in the order of first sighting.
CREATE TABLE binaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    build_id INTEGER NOT NULL REFERENCES builds (id),
    digest TEXT NOT NULL DEFAULT '', -- its build id or hash; empty if the client did not say
    sanitizers TEXT NOT NULL DEFAULT '[]', -- JSON
    engine TEXT NOT NULL DEFAULT '',
    modified INTEGER, -- in milliseconds
    first_seen INTEGER NOT NULL,
    UNIQUE (product_id, digest, build_id)
);
CREATE INDEX binaries_by_build ON binaries (build_id);

-- Where crashes come from. What a client does not know is empty.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    build_id INTEGER NOT NULL REFERENCES builds (id),
    binary_id INTEGER NOT NULL REFERENCES binaries (id),
    platform TEXT NOT NULL,
    os TEXT NOT NULL,
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    first_seen INTEGER NOT NULL,
    count INTEGER NOT NULL DEFAULT 0, -- the sum of its tallies, as is `stored`
    stored INTEGER NOT NULL DEFAULT 0
);

-- Sums of `tallies` over all else that tells sources apart, above all their many builds.
CREATE TABLE tool_tallies (
    part_id INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    count INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    PRIMARY KEY (part_id, product_id, tool)
) WITHOUT ROWID;

-- That of its first variant; 0 until it has one.
ALTER TABLE bugs ADD COLUMN product_id INTEGER NOT NULL DEFAULT 0;
-- Null where the group has the bug's own number, as all new ones do.
ALTER TABLE bugs ADD COLUMN group_id INTEGER;
-- The open state that a closed bug last had.
ALTER TABLE bugs ADD COLUMN reopens_as TEXT;
CREATE INDEX bugs_by_group ON bugs (group_id) WHERE group_id IS NOT NULL;

-- One path to one fault, in any build.
CREATE TABLE variants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    born_in INTEGER NOT NULL, -- the bug that it had first
    key BLOB NOT NULL, -- of the product and the path
    statement INTEGER NOT NULL, -- from 1, among those with the key
    site INTEGER NOT NULL, -- a hash of the faulting function
    first_build INTEGER NOT NULL, -- 0 for one without a version
    place TEXT NOT NULL, -- variants in one place are one bug to grouping
    sightings BLOB NOT NULL, -- in postcard's format: where its frames were in a few builds
    UNIQUE (key, statement)
);
CREATE INDEX variants_by_bug ON variants (bug_id);
CREATE INDEX variants_by_place ON variants (product_id, place);
CREATE INDEX variants_by_site ON variants (product_id, site, first_build);

-- Apart from the rows that every new build rewrites.
CREATE TABLE variant_evidence (
    variant_id INTEGER PRIMARY KEY REFERENCES variants (id),
    evidence TEXT NOT NULL -- JSON: what grouping uses, under the product's ignored frames
);

-- The crashes of a variant, or the unread ones, that differ only in what signatures do not look at.
CREATE TABLE cohorts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint BLOB NOT NULL,
    product_id INTEGER NOT NULL,
    variant_id INTEGER REFERENCES variants (id), -- null if unread
    severity INTEGER NOT NULL,
    reader_version INTEGER NOT NULL,
    title TEXT NOT NULL,
    short_signature TEXT NOT NULL, -- FuzzManager's title
    search TEXT NOT NULL -- title, functions and files, in lower case
);
CREATE INDEX cohorts_by_fingerprint ON cohorts (fingerprint);
CREATE INDEX cohorts_by_variant ON cohorts (variant_id);

-- Compressed JSON, apart from the rows that lists read.
CREATE TABLE cohort_readings (
    cohort_id INTEGER PRIMARY KEY REFERENCES cohorts (id),
    facts BLOB NOT NULL, -- what signatures judge
    report BLOB NOT NULL -- of one of its crashes
);

-- The crashes of a cohort that share a bucket, or have none. Most cohorts have one part.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cohort_id INTEGER NOT NULL REFERENCES cohorts (id),
    bucket_id INTEGER REFERENCES buckets (id),
    bug_id INTEGER, -- the bucket's, else the variant's
    count INTEGER NOT NULL DEFAULT 0,
    stored INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX parts_by_cohort ON parts (cohort_id);
CREATE INDEX parts_by_bucket ON parts (bucket_id);
CREATE INDEX parts_by_bug ON parts (bug_id);

-- What regrouping last said of a bug.
CREATE TABLE bug_notes (
    bug_id INTEGER PRIMARY KEY REFERENCES bugs (id),
    reason TEXT NOT NULL, -- why its crashes are together
    lookalikes TEXT NOT NULL -- JSON: bugs that are possibly the same, and why
);

-- An event told the variants of one side from those of the other.
CREATE TABLE dismissals (
    variant_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    side INTEGER NOT NULL,
    PRIMARY KEY (variant_id, event_id)
) WITHOUT ROWID;
CREATE INDEX dismissals_by_event ON dismissals (event_id);

CREATE TABLE ignored_frames (
    product_id INTEGER PRIMARY KEY REFERENCES products (id),
    patterns TEXT NOT NULL, -- JSON array
    applied INTEGER NOT NULL, -- the variants reflect them
    event_id INTEGER -- of the last change
);

-- Links to a deleted bucket's page lead to its bug.
CREATE TABLE former_buckets (
    bucket_id INTEGER PRIMARY KEY,
    bug_id INTEGER NOT NULL
);

-- Crashes that an issue links to.
CREATE TABLE ticket_crashes (
    crash_id INTEGER PRIMARY KEY
);

-- The bugs that an event is about.
CREATE TABLE event_bugs (
    bug_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    decides INTEGER NOT NULL, -- it is a person's decision, and stands
    PRIMARY KEY (bug_id, event_id)
) WITHOUT ROWID;
CREATE INDEX event_bugs_by_event ON event_bugs (event_id);

-- JSON: the steps that take the change back. `data` is for those who read the log.
ALTER TABLE events ADD COLUMN undo TEXT;
-- Woken by every new event.
ALTER TABLE jobs ADD COLUMN follows_log INTEGER NOT NULL DEFAULT 0;

CREATE TABLE fixes (
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    product_id INTEGER NOT NULL, -- 0, for any, if the bug had no crash
    version TEXT, -- the first with the fix, if anyone named it
    at INTEGER NOT NULL,
    noted INTEGER NOT NULL, -- when the server learnt of it, and its signatures left the archive
    last_binary INTEGER NOT NULL, -- binaries up to this one were seen before the fix
    last_broken INTEGER NOT NULL DEFAULT 0, -- the last of those on which the bug had crashed
    regressed_on TEXT,
    PRIMARY KEY (bug_id, product_id)
) WITHOUT ROWID;

-- Binaries on which a bug crashed since its fix.
CREATE TABLE suspects (
    bug_id INTEGER NOT NULL,
    binary_id INTEGER NOT NULL,
    tool TEXT NOT NULL, -- one that hit it
    judged INTEGER NOT NULL DEFAULT 0,
    unplaced INTEGER NOT NULL DEFAULT 0, -- nothing tells whether it has the fix
    last_replay INTEGER NOT NULL DEFAULT 0, -- replays up to this one came before its last crash
    PRIMARY KEY (bug_id, binary_id)
) WITHOUT ROWID;

-- Binaries on which a bug's fix was verified.
CREATE TABLE proofs (
    bug_id INTEGER NOT NULL,
    binary_id INTEGER NOT NULL,
    PRIMARY KEY (bug_id, binary_id)
) WITHOUT ROWID;

-- Crashes that made a bug regress. Their testcases are kept, and always replayed.
CREATE TABLE regressing_crashes (
    crash_id INTEGER PRIMARY KEY
);

-- Crashes whose testcase did not crash in every one of the collector's replays.
CREATE TABLE crash_rates (
    crash_id INTEGER PRIMARY KEY,
    runs INTEGER NOT NULL,
    hits INTEGER NOT NULL
);

CREATE TABLE product_watches (
    product_id INTEGER NOT NULL, -- 0 for all
    user_id INTEGER NOT NULL,
    PRIMARY KEY (product_id, user_id)
) WITHOUT ROWID;

CREATE TABLE fuzzers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    product_id INTEGER NOT NULL REFERENCES products (id),
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    build_id INTEGER NOT NULL REFERENCES builds (id),
    run TEXT NOT NULL,
    statistics TEXT NOT NULL, -- JSON, of the last report
    total_executions INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    last_find INTEGER,
    dry_since INTEGER, -- the last find, else the start of the run
    ended INTEGER NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,
    silence_noted INTEGER NOT NULL DEFAULT 0
);

-- Hours in which a build was fuzzed, as statistics or crashes showed.
CREATE TABLE fuzzing_hours (
    binary_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    hour INTEGER NOT NULL,
    executions INTEGER NOT NULL, -- 0 if only crashes came
    PRIMARY KEY (binary_id, tool, target, hour)
) WITHOUT ROWID;

ALTER TABLE notices ADD COLUMN product_id INTEGER NOT NULL DEFAULT 0;
-- The token that made it, and that it ends with.
ALTER TABLE tokens ADD COLUMN parent_id INTEGER;
ALTER TABLE replays ADD COLUMN binary_id INTEGER NOT NULL DEFAULT 0;
-- Crashes up to this one were stored when the testcases were chosen.
ALTER TABLE replays ADD COLUMN last_crash INTEGER NOT NULL DEFAULT 0;
CREATE INDEX failed_replays_by_binary ON replays (binary_id) WHERE hits > 0;
CREATE INDEX failed_replays_by_part ON replays (part_id, created) WHERE hits > 0;
CREATE INDEX replays_by_crash ON replays (crash_id);
