//! Whether rows, counters and blobs agree.

use std::collections::HashSet;

use crate::error::Result;
use crate::ids::{PieceId, TestcaseId};
use crate::pack::Unpacker;
use crate::store::builds::pieces::{self, Place};
use crate::store::crashes::{bodies, testcases};
use crate::store::db::blobs::Owner;
use crate::store::{Db, Store};

const NAMED_PER_PROBLEM: usize = 10;

/// What is wrong with a row, and a query for the ids of such rows.
const RULES: &[(&str, &str)] = &[
    ("crashes have no logs", "SELECT c.id FROM crashes c WHERE NOT EXISTS (SELECT 1 FROM crash_bodies b WHERE b.crash_id = c.id)"),
    ("logs are of no crash", "SELECT b.crash_id FROM crash_bodies b WHERE NOT EXISTS (SELECT 1 FROM crashes c WHERE c.id = b.crash_id)"),
    (
        "crashes have lost their testcase",
        "SELECT c.id FROM crashes c WHERE c.testcase_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM testcases t WHERE t.id = c.testcase_id)",
    ),
    (
        "testcases have a wrong number of uses",
        "SELECT x.id FROM (SELECT id, uses FROM testcases UNION ALL SELECT testcase_id, -1 FROM crashes WHERE testcase_id IS NOT NULL) x
        GROUP BY x.id HAVING SUM(x.uses) <> 0",
    ),
    (
        "parts have tallies that differ from their crashes",
        "SELECT x.part_id FROM (SELECT part_id, source_id, stored FROM tallies UNION ALL SELECT part_id, source_id, -1 FROM crashes) x
        GROUP BY x.part_id, x.source_id HAVING SUM(x.stored) <> 0",
    ),
    (
        "parts have a wrong best testcase or number of testcases",
        "SELECT t.part_id FROM tallies t WHERE (COALESCE(t.best_rank, -1), t.with_testcase) <> (
            SELECT COALESCE(MIN(c.testcase_quality * 4294967296 + c.testcase_size), -1), COUNT(c.testcase_id)
            FROM crashes c WHERE c.part_id = t.part_id AND c.source_id = t.source_id)",
    ),
    (
        "sources have counts by period that differ from their tallies",
        "SELECT DISTINCT x.source_id FROM (
            SELECT step, source_id, stored, with_testcase FROM period_counts UNION ALL
            SELECT p.step, t.source_id, -t.stored, -t.with_testcase FROM tallies t CROSS JOIN (SELECT DISTINCT step FROM period_counts) p) x
        GROUP BY x.step, x.source_id HAVING SUM(x.stored) <> 0 OR SUM(x.with_testcase) <> 0",
    ),
    (
        "parts have counts by tool that differ from their tallies",
        "SELECT x.part_id FROM (
            SELECT part_id, product_id, tool, count, first_seen, last_seen FROM tool_tallies UNION ALL
            SELECT t.part_id, s.product_id, s.tool, SUM(t.count), MIN(t.first_seen), MAX(t.last_seen)
            FROM tallies t JOIN sources s ON s.id = t.source_id GROUP BY 1, 2, 3) x
        GROUP BY x.part_id, x.product_id, x.tool, x.count, x.first_seen, x.last_seen HAVING COUNT(*) <> 2",
    ),
    (
        "parts have hourly counts that differ from their tallies",
        "SELECT x.part_id FROM (SELECT part_id, source_id, count FROM tallies UNION ALL SELECT part_id, source_id, -count FROM hour_counts) x
        GROUP BY x.part_id, x.source_id HAVING SUM(x.count) <> 0",
    ),
    (
        "parts have daily counts that differ from their size",
        "SELECT p.id FROM parts p WHERE p.count <> (SELECT COALESCE(SUM(d.count), 0) FROM day_counts d WHERE d.part_id = p.id)",
    ),
    (
        "parts have a wrong size",
        "SELECT p.id FROM parts p WHERE (p.count, p.stored) <>
            (SELECT COALESCE(SUM(t.count), 0), COALESCE(SUM(t.stored), 0) FROM tallies t WHERE t.part_id = p.id)",
    ),
    (
        "sources have a wrong size",
        "SELECT s.id FROM sources s WHERE (s.count, s.stored) <>
            (SELECT COALESCE(SUM(t.count), 0), COALESCE(SUM(t.stored), 0) FROM tallies t WHERE t.source_id = s.id)",
    ),
    (
        "parts are in the wrong bug",
        "SELECT p.id FROM parts p JOIN cohorts h ON h.id = p.cohort_id LEFT JOIN buckets k ON k.id = p.bucket_id
        LEFT JOIN variants v ON v.id = h.variant_id WHERE COALESCE(p.bug_id, 0) <> COALESCE(k.bug_id, v.bug_id, 0)",
    ),
    (
        "bugs have a wrong size",
        "SELECT b.id FROM bugs b WHERE b.count <> (SELECT COALESCE(SUM(p.count), 0) FROM parts p WHERE p.bug_id = b.id)",
    ),
    (
        "merged bugs have variants or buckets",
        "SELECT id FROM bugs WHERE merged_into IS NOT NULL AND id IN (SELECT bug_id FROM variants UNION SELECT bug_id FROM buckets)",
    ),
    ("merged bugs have crashes", "SELECT id FROM bugs WHERE merged_into IS NOT NULL AND count > 0"),
    (
        "coverage collections have no files",
        "SELECT c.id FROM collections c WHERE c.hidden_since IS NULL AND NOT EXISTS (SELECT 1 FROM coverage_nodes n WHERE n.collection_id = COALESCE(c.files_in, c.id))",
    ),
    (
        "builds have lost pieces",
        "SELECT DISTINCT b.stored_build_id FROM build_pieces b WHERE NOT EXISTS (SELECT 1 FROM pieces p WHERE p.id = b.piece_id)",
    ),
    (
        "corpora have a wrong size",
        "SELECT c.id FROM corpora c WHERE (c.inputs, c.bytes) <> (SELECT COUNT(*), COALESCE(SUM(p.size), 0)
            FROM corpus_inputs i JOIN pieces p ON p.id = i.piece_id WHERE i.corpus_id = c.id)",
    ),
];

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<String>,
    pub crashes: i64,
    pub blobs: usize,
    /// They only take space, until the collector of garbage comes.
    pub unused_blobs: usize,
    /// They are in the same bucket, and the collector of garbage leaves them alone.
    pub foreign_blobs: usize,
}

impl Findings {
    fn note(&mut self, what: &str, ids: &[impl ToString]) {
        let named: Vec<String> = ids.iter().take(NAMED_PER_PROBLEM).map(ToString::to_string).collect();
        if !ids.is_empty() {
            self.problems.push(format!("{} {what}: {}", ids.len(), named.join(", ")));
        }
    }
}

/// Reads one snapshot, so it can run beside a server.
pub fn check(store: &Store) -> Result<Findings> {
    let mut findings = Findings::default();
    let (mut damaged, large) = store.read(|db| {
        findings.problems = store.driver.verify(db)?;
        findings.crashes = db.one("SELECT COUNT(*) FROM crashes", &[])?;
        for (what, sql) in RULES {
            findings.note(what, &db.all::<i64>(sql, &[])?);
        }
        let mut unreadable = Vec::new();
        bodies::each(db, &mut |crash, body| {
            unreadable.extend(body.is_err().then_some(crash.0));
            Ok(())
        })?;
        findings.note("crashes have damaged logs", &unreadable);
        Ok((
            damaged_inline(db)?,
            db.all::<(TestcaseId, Vec<u8>, String)>(
                "SELECT id, hash, blob_name FROM testcases WHERE blob_name IS NOT NULL",
                &[],
            )?,
        ))
    })?;
    let mut unused: HashSet<String> = store.blobs.names()?.into_iter().collect();
    for (id, hash, name) in large {
        unused.remove(&name);
        findings.blobs += 1;
        let intact = store.blobs.find(&name)?.is_some_and(|content| testcases::hash(&content) == hash);
        // It may have been deleted since the snapshot.
        if !intact && store.read(|db| db.exists("SELECT 1 FROM testcases WHERE id = ?1", &[&id]))? {
            damaged.push(id);
        }
    }
    findings.note("testcases are missing or damaged", &damaged);
    check_pieces(store, &mut findings, &mut unused)?;
    if store.has_bucket()? {
        let is_foreign = |name: &&String| !matches!(store.blobs.owner(name), Owner::This);
        findings.foreign_blobs = unused.iter().filter(is_foreign).count();
    }
    findings.unused_blobs = unused.len() - findings.foreign_blobs;
    Ok(findings)
}

fn check_pieces(store: &Store, findings: &mut Findings, unused: &mut HashSet<String>) -> Result {
    let (mut unpacker, mut damaged, mut large) = (Unpacker::default(), Vec::new(), Vec::new());
    let mut is_intact = |frame: Option<Vec<u8>>, hash: &[u8]| {
        frame
            .is_some_and(|frame| unpacker.content(&frame).is_ok_and(|content| blake3::hash(content) == *hash))
    };
    store.read(|db| {
        db.each("SELECT id, hash, blob_name, content FROM pieces", &[], &mut |row| {
            let (id, hash): (PieceId, Vec<u8>) = (row.get()?, row.get()?);
            match (Place { blob: row.get()?, frame: row.get()? }) {
                Place { blob: Some(name), .. } => large.push((id, hash, name)),
                Place { frame, .. } => damaged.extend((!is_intact(frame, &hash)).then_some(id)),
            }
            Ok(())
        })
    })?;
    for (id, hash, name) in large {
        unused.remove(&name);
        findings.blobs += 1;
        if !is_intact(store.blobs.find(&name)?, &hash) && store.read(|db| pieces::place(db, id))?.is_some() {
            damaged.push(id);
        }
    }
    findings.note("pieces of builds or corpora are missing or damaged", &damaged);
    Ok(())
}

fn damaged_inline(db: &Db) -> Result<Vec<TestcaseId>> {
    let mut damaged = Vec::new();
    db.each("SELECT id, hash, content FROM testcases WHERE blob_name IS NULL", &[], &mut |row| {
        let (id, hash, content): (TestcaseId, Vec<u8>, Option<Vec<u8>>) =
            (row.get()?, row.get()?, row.get()?);
        let content = testcases::inline(db, id, content)?;
        damaged.extend(content.is_none_or(|content| testcases::hash(&content) != hash).then_some(id));
        Ok(())
    })?;
    Ok(damaged)
}
