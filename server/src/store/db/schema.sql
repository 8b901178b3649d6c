-- Today's tables, in SQLite's types. This file is for reading: the migrations make the database, and
-- tests/structure/test_schema.py checks that a new one, and one of each released format, ends up exactly like this.
--
-- Times are seconds since 1970, and a boolean is an integer.

---- Products and builds

-- Every crash, build and bug is of one.
CREATE TABLE products (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    repository_id INTEGER REFERENCES repositories (id),
    -- the last variant that regrouping has seen
    grouped_until INTEGER NOT NULL DEFAULT 0
);

-- A product's versions.
CREATE TABLE builds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    version TEXT NOT NULL,
    -- empty if unknown
    first_seen INTEGER NOT NULL,
    UNIQUE (product_id, version)
);

-- What ran, under each version that it was given. Ids are in the order of first sighting.
CREATE TABLE binaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    build_id INTEGER NOT NULL REFERENCES builds (id),
    digest TEXT NOT NULL DEFAULT '',
    -- its build id or hash; empty if the client did not say
    sanitizers TEXT NOT NULL DEFAULT '[]',
    -- JSON
    engine TEXT NOT NULL DEFAULT '',
    modified INTEGER,
    -- in milliseconds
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
    count INTEGER NOT NULL DEFAULT 0,
    -- the sum of its tallies, as is `stored`
    stored INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sources_by_binary ON sources (build_id, binary_id, tool, target);
CREATE INDEX sources_by_target ON sources (product_id, tool, target);
CREATE INDEX sources_by_os ON sources (product_id, tool, os);
CREATE INDEX sources_by_platform ON sources (product_id, tool, platform);
CREATE INDEX sources_by_binary_alone ON sources (binary_id);

-- Git repositories, for source and for the order of versions.
CREATE TABLE repositories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    location TEXT NOT NULL,
    -- an absolute path, an address without its password, or empty if unknown
    remote INTEGER NOT NULL,
    secret TEXT,
    -- a token, or a private key
    fetched INTEGER,
    -- when the last fetch ended
    fetch_error TEXT
);

-- A pushed folder of targets.
CREATE TABLE stored_builds (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    build_id INTEGER NOT NULL REFERENCES builds (id),
    position INTEGER NOT NULL,
    -- in the order of the product's versions
    sanitizer TEXT NOT NULL,
    engine TEXT NOT NULL,
    target_names TEXT NOT NULL,
    -- JSON
    bytes INTEGER NOT NULL,
    digest BLOB NOT NULL,
    -- of its files
    created INTEGER NOT NULL,
    author TEXT NOT NULL,
    -- As the pusher's checkout had it.
    committed_ms INTEGER
);
CREATE INDEX stored_builds_in_order ON stored_builds (product_id, position);
CREATE INDEX stored_builds_by_lane ON stored_builds (product_id, sanitizer, engine, position);
CREATE INDEX stored_builds_by_build ON stored_builds (build_id);

-- A stored build's targets and files, apart from the rows that lists read.
CREATE TABLE build_contents (
    stored_build_id INTEGER PRIMARY KEY REFERENCES stored_builds (id),
    targets TEXT NOT NULL,
    -- JSON
    -- compressed JSON
    files BLOB NOT NULL
);

-- The pieces that a stored build needs.
CREATE TABLE build_pieces (
    stored_build_id INTEGER NOT NULL REFERENCES stored_builds (id),
    piece_id INTEGER NOT NULL REFERENCES pieces (id),
    PRIMARY KEY (stored_build_id, piece_id)
) WITHOUT ROWID;
CREATE INDEX build_pieces_by_piece ON build_pieces (piece_id);

-- The content of builds and corpora, compressed. A small piece is in its row, a large one in a blob.
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    hash BLOB NOT NULL,
    size INTEGER NOT NULL,
    -- before compression
    created INTEGER NOT NULL,
    blob_name TEXT,
    content BLOB,
    UNIQUE (product_id, hash)
);
CREATE INDEX pieces_by_blob ON pieces (blob_name) WHERE blob_name IS NOT NULL;

-- One for each product and target.
CREATE TABLE corpora (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    target TEXT NOT NULL,
    inputs INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    edition INTEGER NOT NULL,
    -- random; another after each pruning
    pruned INTEGER,
    pruned_to INTEGER NOT NULL DEFAULT 0,
    -- inputs
    UNIQUE (product_id, target)
);

-- The inputs of a corpus, each of which is a piece.
CREATE TABLE corpus_inputs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    corpus_id INTEGER NOT NULL REFERENCES corpora (id),
    piece_id INTEGER NOT NULL REFERENCES pieces (id),
    UNIQUE (piece_id, corpus_id)
);
CREATE INDEX corpus_inputs_in_order ON corpus_inputs (corpus_id, id);

-- Why a stored build's target could not be fuzzed.
CREATE TABLE target_faults (
    stored_build_id INTEGER NOT NULL REFERENCES stored_builds (id),
    target TEXT NOT NULL,
    health TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (stored_build_id, target)
);

---- Crashes

-- One row for each stored submission. Ids are in the order of commits.
CREATE TABLE crashes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created INTEGER NOT NULL,
    part_id INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    client TEXT NOT NULL,
    address TEXT NOT NULL,
    -- as FuzzManager spells it, or empty
    -- All null without a testcase.
    testcase_id INTEGER,
    testcase_size INTEGER,
    -- as the client gave it
    testcase_quality INTEGER,
    testcase_binary INTEGER,
    testcase_extension TEXT
);
CREATE INDEX crashes_by_part ON crashes (part_id, source_id, created);
CREATE INDEX crashes_by_time ON crashes (created, part_id, source_id);
CREATE INDEX crashes_by_size ON crashes (testcase_size) WHERE testcase_size IS NOT NULL;

-- Logs, arguments, environment and metadata, packed by `store::bodies`.
CREATE TABLE crash_bodies (
    crash_id INTEGER PRIMARY KEY,
    base_id INTEGER,
    -- what it was compressed against
    packed BLOB NOT NULL
);

-- The log that a cohort's later logs are compressed against. It has the same bytes as the body that it came from.
CREATE TABLE body_bases (
    cohort_id INTEGER PRIMARY KEY,
    packed BLOB NOT NULL,
    -- Random, and set once nothing more may be compressed against it.
    retired INTEGER
);
-- A base has the same bytes as the body that it came from.
CREATE INDEX body_bases_by_length ON body_bases (length(packed));

-- Crashes that workers have made of another's testcase, such as by minimising it.
CREATE TABLE crash_copies (
    crash_id INTEGER NOT NULL,
    original_id INTEGER NOT NULL,
    PRIMARY KEY (crash_id, original_id)
) WITHOUT ROWID;
CREATE INDEX crash_copies_by_original ON crash_copies (original_id);

-- Crashes whose testcase did not crash in every one of the collector's replays.
CREATE TABLE crash_rates (
    crash_id INTEGER PRIMARY KEY,
    runs INTEGER NOT NULL,
    hits INTEGER NOT NULL
);

-- Stored once, by the hash of their content.
CREATE TABLE testcases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    hash BLOB NOT NULL UNIQUE,
    uses INTEGER NOT NULL,
    -- how many crashes have it
    blob_name TEXT,
    -- a large one is in the blob store
    content BLOB
);
CREATE INDEX testcases_by_blob ON testcases (blob_name) WHERE blob_name IS NOT NULL;

-- The content of testcases whose size would waste much of an SQLite page.
CREATE TABLE testcase_pieces (
    place INTEGER PRIMARY KEY,
    -- the testcase's id * 64 + the piece's number
    content BLOB NOT NULL
);

-- Keys of submissions, so that one that is sent again is stored once.
CREATE TABLE submission_keys (
    key TEXT PRIMARY KEY,
    -- 0 for one that was only counted
    crash_id INTEGER NOT NULL,
    -- When its crash was found not to be stored.
    spare_since INTEGER
) WITHOUT ROWID;

-- The crashes of a variant, or the unread ones, that differ only in what signatures do not look at.
CREATE TABLE cohorts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint BLOB NOT NULL,
    product_id INTEGER NOT NULL,
    variant_id INTEGER REFERENCES variants (id),
    -- null if unread
    severity INTEGER NOT NULL,
    reader_version INTEGER NOT NULL,
    title TEXT NOT NULL,
    short_signature TEXT NOT NULL,
    -- FuzzManager's title
    -- title, functions and files, in lower case
    search TEXT NOT NULL
);
CREATE INDEX cohorts_by_fingerprint ON cohorts (fingerprint);
CREATE INDEX cohorts_by_variant ON cohorts (variant_id);

-- What was read from a cohort's logs, as compressed JSON, apart from the rows that lists read.
CREATE TABLE cohort_readings (
    cohort_id INTEGER PRIMARY KEY REFERENCES cohorts (id),
    facts BLOB NOT NULL,
    -- what signatures judge
    -- of one of its crashes
    report BLOB NOT NULL
);

-- The crashes of a cohort that share a bucket, or have none. Most cohorts have one part.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cohort_id INTEGER NOT NULL REFERENCES cohorts (id),
    bucket_id INTEGER REFERENCES buckets (id),
    bug_id INTEGER,
    -- the bucket's, else the variant's
    count INTEGER NOT NULL DEFAULT 0,
    stored INTEGER NOT NULL DEFAULT 0,
    -- Rises whenever the part's tallies change other than by a new crash.
    corrections INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX parts_by_cohort ON parts (cohort_id);
CREATE INDEX parts_by_bucket ON parts (bucket_id);
CREATE INDEX parts_by_bug ON parts (bug_id);

---- Counts of crashes

-- A part's crashes from one source. In every table, `count` includes those that were only counted or have been pruned.
CREATE TABLE tallies (
    part_id INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    count INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    best_crash INTEGER,
    -- has the best testcase
    best_rank INTEGER,
    -- How many of the stored crashes have a testcase.
    with_testcase INTEGER NOT NULL DEFAULT 0,
    -- its quality * 2^32 + its size
    PRIMARY KEY (part_id, source_id)
) WITHOUT ROWID;
CREATE INDEX tallies_by_source ON tallies (source_id);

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

-- A part's crashes by the hour and source, also those that were only counted or have been pruned.
CREATE TABLE hour_counts (
    part_id INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    -- since 1970
    source_id INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (part_id, hour, source_id)
) WITHOUT ROWID;

-- Sums of `hour_counts`, for the trends in lists.
CREATE TABLE day_counts (
    part_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    -- since 1970
    count INTEGER NOT NULL,
    PRIMARY KEY (part_id, day)
) WITHOUT ROWID;

-- Stored crashes in each step of time, for steps of several lengths.
CREATE TABLE period_counts (
    step INTEGER NOT NULL,
    -- in seconds
    start INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    stored INTEGER NOT NULL,
    with_testcase INTEGER NOT NULL,
    PRIMARY KEY (step, start, source_id)
) WITHOUT ROWID;

---- Bugs

-- What lasts. It owns variants and buckets, and has what people decided.
CREATE TABLE bugs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    assignee TEXT,
    -- a user's name
    created INTEGER NOT NULL,
    appeared_with INTEGER,
    -- the submitted crash that was its first
    merged_into INTEGER,
    -- Derived from the bug's parts.
    severity INTEGER NOT NULL DEFAULT 0,
    count INTEGER NOT NULL DEFAULT 0,
    first_seen INTEGER,
    last_seen INTEGER,
    -- That of its first variant; 0 until it has one.
    product_id INTEGER NOT NULL DEFAULT 0,
    -- Null where the group has the bug's own number, as all new ones do.
    group_id INTEGER,
    -- The open state that a closed bug last had.
    reopens_as TEXT
);
CREATE INDEX bugs_by_merge ON bugs (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX bugs_by_group ON bugs (group_id) WHERE group_id IS NOT NULL;

-- One path to one fault, in any build.
CREATE TABLE variants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    product_id INTEGER NOT NULL REFERENCES products (id),
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    born_in INTEGER NOT NULL,
    -- the bug that it had first
    key BLOB NOT NULL,
    -- of the product and the path
    statement INTEGER NOT NULL,
    -- from 1, among those with the key
    site INTEGER NOT NULL,
    -- a hash of the faulting function
    first_build INTEGER NOT NULL,
    -- 0 for one without a version
    place TEXT NOT NULL,
    -- variants in one place are one bug to grouping
    sightings BLOB NOT NULL,
    -- in postcard's format: where its frames were in a few builds
    UNIQUE (key, statement)
);
CREATE INDEX variants_by_bug ON variants (bug_id);
CREATE INDEX variants_by_place ON variants (product_id, place);
CREATE INDEX variants_by_site ON variants (product_id, site, first_build);

-- What grouping knows of a variant, apart from the rows that every new build rewrites.
CREATE TABLE variant_evidence (
    variant_id INTEGER PRIMARY KEY REFERENCES variants (id),
    -- JSON: what grouping uses, under the product's ignored frames
    evidence TEXT NOT NULL
);

-- A FuzzManager signature that claims crashes for a bug.
CREATE TABLE buckets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    signature TEXT NOT NULL,
    description TEXT NOT NULL,
    frequent INTEGER NOT NULL DEFAULT 0,
    permanent INTEGER NOT NULL DEFAULT 0,
    do_not_reduce INTEGER NOT NULL DEFAULT 0,
    created INTEGER NOT NULL
);
CREATE INDEX buckets_by_bug ON buckets (bug_id);

-- Links to a deleted bucket's page lead to its bug.
CREATE TABLE former_buckets (
    bucket_id INTEGER PRIMARY KEY,
    bug_id INTEGER NOT NULL
);

-- The labels that people gave a bug.
CREATE TABLE bug_labels (
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    label TEXT NOT NULL,
    PRIMARY KEY (bug_id, label)
) WITHOUT ROWID;

-- What regrouping last said of a bug.
CREATE TABLE bug_notes (
    bug_id INTEGER PRIMARY KEY REFERENCES bugs (id),
    reason TEXT NOT NULL,
    -- why its crashes are together
    -- JSON: bugs that are possibly the same, and why
    lookalikes TEXT NOT NULL
);

-- An event told the variants of one side from those of the other.
CREATE TABLE dismissals (
    variant_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    side INTEGER NOT NULL,
    PRIMARY KEY (variant_id, event_id)
) WITHOUT ROWID;
CREATE INDEX dismissals_by_event ON dismissals (event_id);

-- The frames that grouping passes over in a product.
CREATE TABLE ignored_frames (
    product_id INTEGER PRIMARY KEY REFERENCES products (id),
    patterns TEXT NOT NULL,
    -- JSON array
    applied INTEGER NOT NULL,
    -- the variants reflect them
    -- of the last change
    event_id INTEGER
);

-- The history, the audit log, and the news that notifications and tickets follow. Ids are in the order of commits.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    author TEXT,
    -- null for the server itself
    bug_id INTEGER,
    kind TEXT NOT NULL,
    summary TEXT NOT NULL,
    detail TEXT,
    data TEXT,
    -- JSON: the state before, or what a notification needs
    undoable INTEGER NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    -- JSON: the steps that take the change back. `data` is for those who read the log.
    undo TEXT,
    -- JSON: the products and tools whose crashes it tells of, or NULL if it is of all that its bug has.
    sources TEXT,
    -- JSON: who is to be told.
    audiences TEXT
);
CREATE INDEX events_by_bug ON events (bug_id);

-- The bugs that an event is about.
CREATE TABLE event_bugs (
    bug_id INTEGER NOT NULL,
    event_id INTEGER NOT NULL,
    decides INTEGER NOT NULL,
    -- it is a person's decision, and stands
    PRIMARY KEY (bug_id, event_id)
) WITHOUT ROWID;
CREATE INDEX event_bugs_by_event ON event_bugs (event_id);

---- Fixes and workers

-- Each time that a bug was said to be fixed.
CREATE TABLE fixes (
    bug_id INTEGER NOT NULL REFERENCES bugs (id),
    product_id INTEGER NOT NULL,
    -- 0, for any, if the bug had no crash
    version TEXT,
    -- the first with the fix, if anyone named it
    at INTEGER NOT NULL,
    noted INTEGER NOT NULL,
    -- when the server learnt of it, and its signatures left the archive
    last_binary INTEGER NOT NULL,
    -- binaries up to this one were seen before the fix
    last_broken INTEGER NOT NULL DEFAULT 0,
    -- the last of those on which the bug had crashed
    regressed_on TEXT,
    PRIMARY KEY (bug_id, product_id)
) WITHOUT ROWID;

-- How a crash's testcase ran on a binary.
CREATE TABLE replays (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    part_id INTEGER NOT NULL,
    -- leads to the bug, also once the crash is pruned
    crash_id INTEGER NOT NULL,
    created INTEGER NOT NULL,
    machine TEXT NOT NULL,
    outcome TEXT NOT NULL,
    runs INTEGER NOT NULL,
    hits INTEGER NOT NULL,
    other_crash TEXT,
    binary_id INTEGER NOT NULL DEFAULT 0,
    -- Crashes up to this one were stored when the testcases were chosen.
    last_crash INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX replays_by_part ON replays (part_id);
CREATE INDEX failed_replays_by_binary ON replays (binary_id) WHERE hits > 0;
CREATE INDEX failed_replays_by_part ON replays (part_id, created) WHERE hits > 0;
CREATE INDEX replays_by_crash ON replays (crash_id);

-- Binaries on which a bug crashed since its fix.
CREATE TABLE suspects (
    bug_id INTEGER NOT NULL,
    binary_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    -- one that hit it
    judged INTEGER NOT NULL DEFAULT 0,
    unplaced INTEGER NOT NULL DEFAULT 0,
    -- nothing tells whether it has the fix
    last_replay INTEGER NOT NULL DEFAULT 0,
    -- replays up to this one came before its last crash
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

-- Hours in which a build was fuzzed, as statistics or crashes showed.
CREATE TABLE fuzzing_hours (
    binary_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    hour INTEGER NOT NULL,
    executions INTEGER NOT NULL,
    -- 0 if only crashes came
    PRIMARY KEY (binary_id, tool, target, hour)
) WITHOUT ROWID;

-- Those that have asked for a task.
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
    subject TEXT NOT NULL,
    -- what is done, and to what
    occasion TEXT NOT NULL,
    -- when this changes, it is done again
    bug_id INTEGER,
    title TEXT NOT NULL,
    purpose TEXT NOT NULL,
    -- JSON: what its outcome is applied to
    state TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    -- of all, from 1
    failures INTEGER NOT NULL,
    -- in a row, the running attempt included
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
CREATE INDEX tasks_by_bug ON tasks (bug_id) WHERE bug_id IS NOT NULL;

-- A worker's last check of a bug.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    bug_id INTEGER NOT NULL,
    -- the one that was checked
    product_id INTEGER NOT NULL,
    part_id INTEGER,
    -- of the crash that it failed on: the check is then of that part's bug
    record TEXT NOT NULL
    -- JSON
);
CREATE INDEX checks_by_bug ON checks (bug_id);
CREATE INDEX checks_by_part ON checks (part_id);

-- What workers have shown of a variant, as one target takes it.
CREATE TABLE path_facts (
    path INTEGER NOT NULL,
    target TEXT NOT NULL,
    product_id INTEGER NOT NULL,
    facts TEXT NOT NULL,
    -- JSON
    commits TEXT,
    -- the one that brought it and the one that mended it, if both are known
    PRIMARY KEY (path, target)
);
CREATE INDEX path_facts_by_commits ON path_facts (product_id, commits);

-- One input took the path on one build, and the other on a build with another sanitizer.
CREATE TABLE symptoms (
    path INTEGER NOT NULL,
    other_path INTEGER NOT NULL,
    crash_id INTEGER NOT NULL,
    -- of the other
    PRIMARY KEY (path, other_path)
);
CREATE INDEX symptoms_by_other ON symptoms (other_path);

---- Coverage

-- One measurement of coverage, of one repository at one revision.
CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created INTEGER NOT NULL,
    repository_id INTEGER NOT NULL REFERENCES repositories (id),
    revision TEXT NOT NULL,
    branch TEXT NOT NULL,
    tools TEXT NOT NULL,
    -- sorted, and joined by commas
    client TEXT NOT NULL,
    description TEXT NOT NULL,
    format TEXT NOT NULL,
    -- 0 while the repository has had no commit to map the paths onto
    mapped INTEGER NOT NULL,
    target TEXT NOT NULL DEFAULT '',
    -- Orders the collections of one trend by their revisions.
    place INTEGER NOT NULL DEFAULT 0,
    -- The collection that it is compared with.
    previous_id INTEGER,
    -- JSON: the number and the totals of its own files. Null until they are counted.
    own TEXT,
    -- The hash of the directives under which they were.
    counted_under TEXT NOT NULL DEFAULT '',
    -- Set while its rows are being written or deleted, which takes many transactions. Nothing shows it meanwhile.
    hidden_since INTEGER,
    -- The collection under whose id its files are stored, once they have been mapped anew.
    files_in INTEGER
);
CREATE INDEX collections_by_revision ON collections (repository_id, revision);
CREATE INDEX collections_by_previous ON collections (previous_id);
-- For trends, and for the collection before another.
CREATE INDEX collections_by_series ON collections (repository_id, branch, target, format, place);

-- One row a folder and one a file. The root has an empty parent and name, and the collection's totals.
CREATE TABLE coverage_nodes (
    collection_id INTEGER NOT NULL REFERENCES collections (id),
    parent BLOB NOT NULL,
    -- with / at both ends; as bytes, so that a subtree is a range in any collation
    name TEXT NOT NULL,
    folder INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    files INTEGER NOT NULL,
    lines_covered INTEGER NOT NULL,
    lines_total INTEGER NOT NULL,
    branches_covered INTEGER NOT NULL,
    branches_total INTEGER NOT NULL,
    functions_covered INTEGER NOT NULL,
    functions_total INTEGER NOT NULL,
    counts BLOB,
    -- Of a file that the repository lacks. The collection's notes name only the first of them.
    unmapped INTEGER NOT NULL DEFAULT 0,
    -- a file's, packed and compressed
    PRIMARY KEY (collection_id, parent, name, folder)
);

-- The rest of a file's counts, where they are too many for one row.
CREATE TABLE coverage_pieces (
    collection_id INTEGER NOT NULL REFERENCES collections (id),
    path TEXT NOT NULL,
    number INTEGER NOT NULL,
    counts BLOB NOT NULL,
    PRIMARY KEY (collection_id, path, number)
);

-- A collection's tools, for filters.
CREATE TABLE collection_tools (
    collection_id INTEGER NOT NULL REFERENCES collections (id),
    tool TEXT NOT NULL,
    PRIMARY KEY (collection_id, tool)
) WITHOUT ROWID;

-- A collection's warnings and the files that its repository lacks, as JSON.
CREATE TABLE collection_notes (
    collection_id INTEGER PRIMARY KEY REFERENCES collections (id),
    notes TEXT NOT NULL
);

-- Derived from a collection and its source when first asked for, and again by a newer search.
CREATE TABLE collection_blockers (
    collection_id INTEGER PRIMARY KEY REFERENCES collections (id),
    version INTEGER NOT NULL,
    -- JSON
    report TEXT NOT NULL
);

-- Which of a repository's files count for coverage.
CREATE TABLE report_configurations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id INTEGER NOT NULL REFERENCES repositories (id),
    description TEXT NOT NULL,
    directives TEXT NOT NULL,
    public INTEGER NOT NULL,
    parent_id INTEGER,
    is_default INTEGER NOT NULL DEFAULT 0
);

---- The fleet

-- A fuzzing process, as its statistics name it.
CREATE TABLE fuzzers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    product_id INTEGER NOT NULL REFERENCES products (id),
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    build_id INTEGER NOT NULL REFERENCES builds (id),
    run TEXT NOT NULL,
    statistics TEXT NOT NULL,
    -- JSON, of the last report
    total_executions INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    last_find INTEGER,
    dry_since INTEGER,
    -- the last find, else the start of the run
    ended INTEGER NOT NULL,
    forgotten INTEGER NOT NULL DEFAULT 0,
    silence_noted INTEGER NOT NULL DEFAULT 0,
    -- The most edges of the fuzzer's earlier runs on this binary. Finding those again is no find.
    earlier_edges INTEGER,
    binary_id INTEGER,
    -- A hash of its machine, name, product, tool and target.
    key BLOB,
    -- These two repeat `statistics`, for sums over the fleet.
    speed INTEGER,
    executions_since_find INTEGER
);
CREATE UNIQUE INDEX fuzzers_by_key ON fuzzers (key);
CREATE INDEX fuzzers_by_machine ON fuzzers (machine);
-- For the choices of filters, which then cost the same for any number of builds and fuzzers.
CREATE INDEX fuzzers_by_target ON fuzzers (product_id, tool, target);

-- The last report in each step of time, for steps of several lengths.
CREATE TABLE fuzzer_samples (
    step INTEGER NOT NULL,
    -- in seconds
    slot INTEGER NOT NULL,
    -- steps since 1970
    fuzzer_id INTEGER NOT NULL,
    speed INTEGER,
    corpus_size INTEGER,
    edges INTEGER,
    -- The part of the step in which the fuzzer ran, in seconds from the step's start.
    ran_from INTEGER NOT NULL DEFAULT 0,
    ran_until INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (step, slot, fuzzer_id)
) WITHOUT ROWID;

-- Sums of `fuzzer_samples`, so that the fleet's charts cost the same for any number of fuzzers.
CREATE TABLE fleet_speeds (
    step INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    ran_from INTEGER NOT NULL,
    ran_until INTEGER NOT NULL,
    speed INTEGER NOT NULL,
    fuzzers INTEGER NOT NULL,
    PRIMARY KEY (step, slot, product_id, tool, ran_from, ran_until)
) WITHOUT ROWID;

-- The largest coverage and corpus that were reported in each step of time.
CREATE TABLE fleet_sizes (
    step INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    tool TEXT NOT NULL,
    target TEXT NOT NULL,
    corpus_size INTEGER,
    edges INTEGER,
    PRIMARY KEY (step, slot, product_id, tool, target)
) WITHOUT ROWID;

---- Tickets

-- The outside trackers that an admin has added.
CREATE TABLE trackers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    project TEXT NOT NULL,
    token TEXT NOT NULL,
    options TEXT NOT NULL,
    -- JSON, as are the next two
    templates TEXT NOT NULL DEFAULT '{}',
    auto_file TEXT NOT NULL DEFAULT '{}',
    auto_file_after INTEGER NOT NULL DEFAULT 0,
    -- the rule leaves bugs up to this id alone
    synced INTEGER,
    paused_until INTEGER NOT NULL DEFAULT 0,
    -- by its rate limit
    error TEXT
);

-- A bug's issue in an outside tracker.
CREATE TABLE tickets (
    bug_id INTEGER PRIMARY KEY REFERENCES bugs (id),
    tracker TEXT NOT NULL,
    -- its name; empty when a FuzzManager client gave only the key
    key TEXT NOT NULL,
    url TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT '',
    closed INTEGER NOT NULL DEFAULT 0,
    remote_id TEXT,
    -- what to ask the tracker for, if not the key
    resolution TEXT,
    assignee TEXT,
    replaces TEXT,
    -- the key that was linked until it became a duplicate of this one
    duplicate_of TEXT,
    -- the address of an original that cannot be followed
    verdict TEXT,
    -- JSON: what the issue last said about the bug's state
    sent_rank INTEGER,
    -- of the best testcase that the issue has
    synced INTEGER,
    error TEXT,
    -- When the issue was opened, which tells it from another site's issue of the same number.
    opened INTEGER
);

-- Crashes that an issue links to.
CREATE TABLE ticket_crashes (
    crash_id INTEGER PRIMARY KEY
);

-- Written before an issue is created, and deleted once the outcome is known.
CREATE TABLE filings (
    bug_id INTEGER PRIMARY KEY REFERENCES bugs (id),
    tracker TEXT NOT NULL,
    marker TEXT NOT NULL,
    -- is in the issue's text
    author TEXT,
    private INTEGER NOT NULL,
    crash_id INTEGER,
    -- whose testcase to attach
    at INTEGER NOT NULL,
    settled INTEGER NOT NULL,
    -- from then on, an issue that cannot be found was not made
    -- null while the request is under way
    error TEXT,
    project TEXT NOT NULL DEFAULT ''
);

-- Bugs that a tracker's rule has dealt with.
CREATE TABLE auto_filings (
    bug_id INTEGER PRIMARY KEY REFERENCES bugs (id),
    tracker_id INTEGER NOT NULL,
    -- null for a bug that was held back
    sent INTEGER
);

---- People and notifications

-- People, and the accounts of machines.
CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    password_hash TEXT,
    -- null for a user of single sign-on
    identity TEXT UNIQUE,
    -- issuer and subject of single sign-on
    role TEXT NOT NULL,
    scope TEXT NOT NULL DEFAULT '{}',
    -- JSON: the products and tools that the user is restricted to
    disabled INTEGER NOT NULL DEFAULT 0,
    seen_crash INTEGER NOT NULL DEFAULT 0,
    -- bugs that appeared with a later crash are unseen
    created INTEGER NOT NULL,
    pushes_builds INTEGER NOT NULL DEFAULT 0
);

-- For programs. Only their hashes are kept.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL REFERENCES users (id),
    hash TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    submit_only INTEGER NOT NULL,
    scope TEXT NOT NULL DEFAULT '{}',
    -- narrows the user's
    created INTEGER NOT NULL,
    last_used INTEGER,
    expires INTEGER,
    -- The token that made it, and that it ends with.
    parent_id INTEGER
);

-- Logins in a browser.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users (id),
    expires INTEGER NOT NULL
);

-- Logins that have not succeeded.
CREATE TABLE login_attempts (
    key TEXT PRIMARY KEY,
    -- a hash of the user name
    count INTEGER NOT NULL,
    last_at INTEGER NOT NULL
);
CREATE INDEX login_attempts_by_time ON login_attempts (last_at);

-- Who follows a bug.
CREATE TABLE bug_watches (
    bug_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    PRIMARY KEY (bug_id, user_id)
) WITHOUT ROWID;

-- Who follows a product.
CREATE TABLE product_watches (
    product_id INTEGER NOT NULL,
    -- 0 for all
    user_id INTEGER NOT NULL,
    PRIMARY KEY (product_id, user_id)
) WITHOUT ROWID;

-- What people and webhooks are told.
CREATE TABLE notices (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    tool TEXT,
    -- null if it is about every tool
    bug_id INTEGER,
    title TEXT NOT NULL,
    detail TEXT NOT NULL,
    path TEXT NOT NULL,
    product_id INTEGER NOT NULL DEFAULT 0
);

-- Which user has which notice.
CREATE TABLE inbox (
    user_id INTEGER NOT NULL,
    notice_id INTEGER NOT NULL,
    seen INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, notice_id)
) WITHOUT ROWID;

-- Where notices go: a webhook, or a user's e-mail address.
CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER UNIQUE,
    -- null for a webhook
    address TEXT NOT NULL,
    webhook TEXT,
    -- JSON: format, secret and filters
    sent_until INTEGER NOT NULL,
    -- the last notice that it is done with
    message_until INTEGER,
    -- the last notice of the message that is being tried
    not_before INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    -- of the message that is being tried
    delivered INTEGER,
    error TEXT
);

---- The server itself

-- The installation's settings, by name.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- A process checks what it has cached against these numbers.
CREATE TABLE stamps (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
);

-- The server's background work, claimed with a lease.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    -- what it works on, such as a product's name
    due INTEGER NOT NULL,
    again INTEGER,
    -- when a request that came since the last claim wants it to run
    holder TEXT,
    -- the run that has the lease
    lease_until INTEGER,
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    -- Woken by every new event.
    follows_log INTEGER NOT NULL DEFAULT 0,
    UNIQUE (kind, subject)
);

-- What has come from a FuzzManager, so that a later run knows it again.
CREATE TABLE imports (
    kind TEXT NOT NULL,
    source_id INTEGER NOT NULL,
    local_id INTEGER NOT NULL,
    digest TEXT NOT NULL,
    -- of the object as it was there
    PRIMARY KEY (kind, source_id)
) WITHOUT ROWID;

-- Blobs that the collector of garbage is to remove.
CREATE TABLE dead_blobs (
    name TEXT PRIMARY KEY,
    due INTEGER NOT NULL
);

-- Rows that may still hold something of a deleted crash.
CREATE TABLE leftovers (
    kind TEXT NOT NULL,
    id INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) WITHOUT ROWID;

-- A row for each format that the data has reached.
CREATE TABLE migrations (version INTEGER PRIMARY KEY);
