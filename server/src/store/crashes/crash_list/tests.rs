//! Whichever way a list is found, it is what filtering and sorting all crashes gives.

use crashyard_shared::api::crashes::TestcaseInfo;
use fastrand::Rng;

use super::*;
use crate::ids::{BugId, CrashId, PartId, TestcaseId};
use crate::store::builds::sources::Source;
use crate::store::crashes::counts::Counts;
use crate::store::{Store, crashes};

struct Crash {
    id: CrashId,
    at: i64,
    bug: BugId,
    tool: String,
    size: Option<i64>,
}

/// Each bug has an era of its own, and a few crashes outside it. Some crashes are then pruned or deleted.
fn fill(db: &Db, random: &mut Rng) -> Result<Vec<Crash>> {
    db.run("INSERT INTO cohorts VALUES (1, x'00', 1, NULL, 0, 0, '', '', '')", &[])?;
    db.run(
        "INSERT INTO parts (id, cohort_id, bug_id) VALUES (1, 1, 1), (2, 1, 2), (3, 1, 3), (4, 1, 3)",
        &[],
    )?;
    let (mut all, mut counts) = (Vec::new(), Counts::default());
    for _ in 0..600 {
        let (part, tool) = (random.i64(1..=4), random.char('a'..='c').to_string());
        let era = if random.u8(..20) == 0 { random.i64(1..=4) } else { part };
        let at = (era - 2) * 100_000 + random.i64(0..30) * [1, 70, 3000][random.usize(..3)];
        let size = random.bool().then(|| random.i64(0..9));
        let info =
            size.map(|size| TestcaseInfo { size, quality: 0, binary: false, extension: String::new() });
        let source = sources::find_or_add(db, &Source { tool: tool.clone(), ..Source::default() }, 0)?.id;
        let testcase = info.as_ref().map(|info| (TestcaseId(1), info));
        let row = crashes::NewRow {
            id: None,
            created: at,
            part: PartId(part),
            source,
            client: "",
            address: "",
            testcase,
        };
        let (id, hit) = crashes::add(db, &[row])?[0];
        counts.add(&hit);
        all.push(Crash { id, at, bug: BugId(part.min(3)), tool, size });
    }
    counts.save(db)?;
    for uncount in [Counts::remove, Counts::prune] {
        let gone: Vec<CrashId> = all.extract_if(.., |_| random.u8(..10) == 0).map(|it| it.id).collect();
        crashes::delete(db, &gone, uncount)?;
    }
    Ok(all)
}

fn expected(all: &[Crash], filter: &ListCrashes, sort: CrashSort) -> Vec<Position> {
    let passes = |it: &&Crash| {
        filter.bug.is_none_or(|bug| bug == it.bug)
            && filter.tool.as_ref().is_none_or(|tool| *tool == it.tool)
            && (filter.since.unwrap_or(i64::MIN)..filter.until.unwrap_or(i64::MAX)).contains(&it.at)
    };
    let by_time = matches!(sort, CrashSort::Newest | CrashSort::Oldest);
    let position = |it: &Crash| Some([if by_time { it.at } else { it.size? }, it.id.0]);
    let mut positions: Vec<Position> = all.iter().filter(passes).filter_map(position).collect();
    positions.sort_unstable();
    if matches!(sort, CrashSort::Newest | CrashSort::Largest) {
        positions.reverse();
    }
    positions
}

#[test]
fn pages_and_totals_equal_a_filter_of_all_crashes() -> Result {
    let (folder, mut random) = (tempfile::tempdir()?, Rng::with_seed(1));
    let store = Store::open(folder.path())?;
    let all = store.write(|db| fill(db, &mut random))?;
    for sort in [CrashSort::Newest, CrashSort::Oldest, CrashSort::Smallest, CrashSort::Largest].repeat(60) {
        let mut time =
            || (random.u8(..3) == 0).then(|| all[random.usize(..all.len())].at + random.i64(-1..=1));
        let filter = ListCrashes {
            since: time(),
            until: time(),
            bug: random.bool().then(|| BugId(random.i64(1..=3))),
            tool: random.bool().then(|| random.char('a'..='c').to_string()),
            sort: Some(sort),
            ..ListCrashes::default()
        };
        let (expected, mut after) = (expected(&all, &filter, sort), None);
        for page in expected.chunks(random.usize(5..30)).chain([&[][..]]) {
            let found = store.read(|db| find(db, Scope::EVERYTHING, &filter, after, page.len().max(1)))?;
            assert_eq!((found.total as usize, &found.positions[..]), (expected.len(), page), "{filter:?}");
            after = page.last().copied();
        }
    }
    Ok(())
}
