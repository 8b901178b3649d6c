-- An index of PostgreSQL has room for two names of the greatest length.
CREATE INDEX sources_by_binary ON sources (build_id, binary_id, tool, target);
DROP INDEX collections_by_series;
CREATE INDEX collections_by_series ON collections (repository_id, branch, target, format, place);

-- Set while its rows are being written or deleted, which takes many transactions. Nothing shows it meanwhile.
ALTER TABLE collections ADD COLUMN hidden_since INTEGER;

-- A hash of its machine, name, product, tool and target.
ALTER TABLE fuzzers ADD COLUMN key BLOB;
-- These two repeat `statistics`, for sums over the fleet.
ALTER TABLE fuzzers ADD COLUMN speed INTEGER;
ALTER TABLE fuzzers ADD COLUMN executions_since_find INTEGER;
CREATE UNIQUE INDEX fuzzers_by_key ON fuzzers (key);
CREATE INDEX fuzzers_by_machine ON fuzzers (machine);

-- For the choices of filters, which then cost the same for any number of builds and fuzzers.
CREATE INDEX fuzzers_by_target ON fuzzers (product_id, tool, target);
CREATE INDEX sources_by_target ON sources (product_id, tool, target);
CREATE INDEX sources_by_os ON sources (product_id, tool, os);
CREATE INDEX sources_by_platform ON sources (product_id, tool, platform);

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
INSERT INTO fleet_speeds SELECT m.step, m.slot, f.product_id, f.tool, m.ran_from, m.ran_until, SUM(m.speed), COUNT(*)
    FROM fuzzer_samples m JOIN fuzzers f ON f.id = m.fuzzer_id WHERE m.speed IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6;

-- The largest that were reported in each step.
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
INSERT INTO fleet_sizes SELECT m.step, m.slot, f.product_id, f.tool, f.target, MAX(m.corpus_size), MAX(m.edges)
    FROM fuzzer_samples m JOIN fuzzers f ON f.id = m.fuzzer_id GROUP BY 1, 2, 3, 4, 5;
