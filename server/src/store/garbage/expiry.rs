//! Which rows have had their time. A table that only grows gets a rule here.

use super::sweep::Rule;
use crate::clock::{DAY, HOUR};
use crate::store::builds::pieces;

/// Longer than a machine keeps trying to deliver a crash.
const SPARE_KEYS_FOR: i64 = 30 * DAY;
const NEWS_FOR: i64 = 90 * DAY;
/// A day longer than their samples.
const FUZZERS_FOR: i64 = 91 * DAY;

/// What a push that was never finished has left.
pub fn unused_pieces(now: i64) -> Rule {
    let test = format!("created < {} AND {}", now - HOUR, pieces::UNUSED);
    let bury = "INSERT INTO dead_blobs (name, due) SELECT blob_name, 0 FROM ROWS AND blob_name IS NOT NULL
        ON CONFLICT (name) DO UPDATE SET due = 0";
    Rule { most_per_write: pieces::MOST_DELETED_PER_WRITE, ..Rule::delete("pieces", "id", test).after(bury) }
}

/// These hold with retention and without.
pub fn rules(now: i64) -> Vec<Rule> {
    let is_stored = "EXISTS (SELECT 1 FROM crashes c WHERE c.id = submission_keys.crash_id)";
    let keys = |set: &str, test: String| Rule::update("submission_keys", "key", set, test);
    let (old_keys, old_news) = (now - SPARE_KEYS_FOR, now - NEWS_FOR);
    vec![
        keys(&format!("spare_since = {now}"), format!("spare_since IS NULL AND NOT {is_stored}")),
        keys("spare_since = NULL", format!("spare_since IS NOT NULL AND {is_stored}")),
        Rule::delete("submission_keys", "key", format!("spare_since < {old_keys} AND NOT {is_stored}")),
        Rule::delete("notices", "id", format!("at < {old_news}")),
        inbox_without_notices(),
        events(format!("kind = 'fuzzer.silent' AND at < {old_news}")),
        Rule::delete("sessions", "hash", format!("expires <= {now}")),
        Rule::delete("fuzzers", "id", format!("machine <> '' AND last_seen < {}", now - FUZZERS_FOR))
            .after(ADD_TO_PAST_FUZZERS)
            .after(BEGIN_PAST_FUZZERS),
        Rule::delete(
            "ticket_crashes",
            "crash_id",
            "NOT EXISTS (SELECT 1 FROM crashes c WHERE c.id = ticket_crashes.crash_id)",
        ),
    ]
}

/// A campaign keeps their executions and its start, in one row without a machine for each target.
const BEGIN_PAST_FUZZERS: &str = "INSERT INTO fuzzers (machine, name, product_id, tool, target, build_id, run, statistics,
        total_executions, first_seen, last_seen, ended, forgotten)
    SELECT '', '', product_id, tool, target, MAX(build_id), '', '{}', 0, MIN(first_seen), MAX(last_seen), 1, 1
    FROM ROWS AND NOT EXISTS (SELECT 1 FROM fuzzers past WHERE past.machine = ''
        AND past.product_id = fuzzers.product_id AND past.tool = fuzzers.tool AND past.target = fuzzers.target)
    GROUP BY product_id, tool, target";
const ADD_TO_PAST_FUZZERS: &str = "UPDATE fuzzers AS past
    SET total_executions = past.total_executions + x.executions, first_seen = least(past.first_seen, x.began)
    FROM (SELECT product_id, tool, target, SUM(total_executions) AS executions, MIN(first_seen) AS began
        FROM ROWS GROUP BY product_id, tool, target) x
    WHERE past.machine = '' AND past.product_id = x.product_id AND past.tool = x.tool AND past.target = x.target";

/// With retention: of what machines have reported before `horizon`, all but the first and the last of its kind.
pub fn repeated_reports(horizon: i64) -> Vec<Rule> {
    let is_between =
        |other: &str, column: &str| format!("EXISTS ({other} < {column}) AND EXISTS ({other} > {column})");
    let event = "SELECT 1 FROM events y WHERE y.bug_id = events.bug_id AND y.kind = events.kind AND y.id";
    let replay = "SELECT 1 FROM replays y WHERE y.crash_id = replays.crash_id AND y.outcome = replays.outcome AND y.id";
    let proof = "SELECT 1 FROM proofs y JOIN binaries z ON z.id = y.binary_id
        WHERE y.bug_id = proofs.bug_id AND z.product_id = x.product_id AND y.binary_id";
    let proves = "SELECT 1 FROM parts p JOIN proofs f ON f.bug_id = p.bug_id
        WHERE p.id = replays.part_id AND f.binary_id = replays.binary_id";
    vec![
        events(format!("at < {horizon} AND kind IN ('audit.pruned', 'coverage.fell')")),
        events(format!(
            "at < {horizon} AND kind IN ('bug.checked', 'bug.spiked', 'repro.recorded') AND {}",
            is_between(event, "events.id")
        )),
        Rule::delete(
            "proofs",
            "bug_id, binary_id",
            format!(
                "EXISTS (SELECT 1 FROM binaries x WHERE x.id = proofs.binary_id AND x.first_seen < {horizon} AND {})",
                is_between(proof, "proofs.binary_id")
            ),
        ),
        Rule::delete(
            "replays",
            "id",
            format!("created < {horizon} AND {} AND NOT EXISTS ({proves})", is_between(replay, "replays.id")),
        ),
    ]
}

pub(super) fn events(test: String) -> Rule {
    Rule::delete("events", "id", test).after("DELETE FROM event_bugs WHERE event_id IN (SELECT id FROM ROWS)")
}

pub(super) fn inbox_without_notices() -> Rule {
    Rule::delete(
        "inbox",
        "user_id, notice_id",
        "NOT EXISTS (SELECT 1 FROM notices n WHERE n.id = inbox.notice_id)",
    )
}
