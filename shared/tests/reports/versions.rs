//! Stored crashes are read and grouped again only when a version rises, so no result may change without that.
//!
//! `tests/fixtures/readings.txt` has the two versions, and for each fixture a hash of its logs, of their reports and
//! of their grouping. `REWRITE_EXPECTED=1` writes it anew, unless a version has yet to be raised.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crashyard_shared::grouping::{Evidence, GROUPING_VERSION, IgnoreList, group};
use crashyard_shared::report::PARSER_VERSION;

use crate::{parse, samples};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")
}

fn hash(value: &impl serde::Serialize) -> String {
    blake3::hash(&serde_json::to_vec(value).unwrap()).to_hex()[..8].into()
}

fn hashes(logs: &[String]) -> String {
    let reports: Vec<_> = logs.iter().map(parse).collect();
    let evidence: Vec<_> = reports.iter().filter_map(|it| Evidence::of(it, &IgnoreList::default())).collect();
    let keys: Vec<_> = evidence.iter().map(|it| it.key_in("product")).collect();
    let groups: Vec<_> = group(&evidence).groups.into_iter().map(|it| it.members).collect();
    format!("{} {} {}", hash(&logs), hash(&reports), hash(&(&evidence, keys, groups)))
}

fn current() -> String {
    let single = samples::all().into_iter().map(|sample| (sample.name, vec![sample.log]));
    let labelled = fixtures().join("dedup").read_dir().unwrap().map(|entry| {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let logs = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let logs = logs.map(|crash| crash["stderr"].as_str().unwrap().to_owned());
        (path.file_name().unwrap().to_string_lossy().into_owned(), logs.collect())
    });
    let all: BTreeMap<String, Vec<String>> = single.chain(labelled).collect();
    let lines = all.iter().map(|(name, logs)| format!("{name} {}\n", hashes(logs)));
    format!("versions: {PARSER_VERSION} {GROUPING_VERSION}\n") + &lines.collect::<String>()
}

/// The fixtures whose results differ although the version that they depend on is the same.
fn unannounced(known: &str, now: &str) -> Vec<String> {
    let [known, now] =
        [known, now].map(|text| Vec::from_iter(text.lines().map(|it| Vec::from_iter(it.split(' ')))));
    let [parser_stays, grouping_stays] = [1, 2].map(|at| known[0][at] == now[0][at]);
    let pairs = now[1..].iter().filter_map(|new| Some((known.iter().find(|old| old[..2] == new[..2])?, new)));
    let needed = |(old, new): (&Vec<&str>, &Vec<&str>)| match (old[2] == new[2], old[3] == new[3]) {
        (false, _) if parser_stays => Some(format!("{}: raise PARSER_VERSION", new[0])),
        (true, false) if grouping_stays => Some(format!("{}: raise GROUPING_VERSION", new[0])),
        _ => None,
    };
    pairs.filter_map(needed).collect()
}

#[test]
fn no_result_changes_without_its_version() {
    let (file, now) = (fixtures().join("readings.txt"), current());
    let known = std::fs::read_to_string(&file).unwrap();
    assert_eq!(unannounced(&known, &now), Vec::<String>::new());
    if std::env::var_os("REWRITE_EXPECTED").is_some() {
        std::fs::write(file, &now).unwrap();
    }
    assert!(known == now, "a version or a fixture is new: run this again with REWRITE_EXPECTED=1");
}

#[test]
fn a_changed_result_needs_the_right_version() {
    let known = "versions: 3 2\na log read grouped";
    for (now, expected) in [
        ("versions: 3 3\na log other grouped", Some("a: raise PARSER_VERSION")),
        ("versions: 4 2\na log read other", Some("a: raise GROUPING_VERSION")),
        ("versions: 4 2\na log other other", None),
        ("versions: 3 2\na edited other other\nb log other other", None),
    ] {
        assert_eq!(unannounced(known, now).first().map(String::as_str), expected, "{now}");
    }
}
