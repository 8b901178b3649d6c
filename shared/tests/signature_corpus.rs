//! Signatures against the recorded verdicts of FuzzManager's library.
#![cfg(feature = "engine")]

use std::path::Path;

use crashyard_shared::logs::Logs;
use crashyard_shared::report;
use crashyard_shared::signature::{Origin, Signature, SignatureIndex, Subject, Verdict};
use serde_json::Value;

#[test]
fn every_recorded_verdict_is_repeated_by_matching_judging_and_the_index() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
    let text = std::fs::read_to_string(fixtures.join("signatures.jsonl")).unwrap();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let parse = |case: &Value| Signature::parse(&case["signature"].to_string()).unwrap();
    let index = SignatureIndex::new((0..).zip(cases.iter().map(parse)).collect());
    assert_eq!(cases.len(), 400);
    for (id, case) in (0..).zip(&cases) {
        let log = std::fs::read(fixtures.join("reports").join(case["report"].as_str().unwrap())).unwrap();
        let logs = Logs::from_stderr(&log);
        let origin = Origin { product: "p", platform: "x86-64", os: "linux" };
        let subject = Subject::read(logs, None, &origin, &report::parse(logs));
        let expected = case["matches"].as_bool().unwrap();
        assert_eq!(parse(case).matches(&subject), expected, "{case}");
        assert_ne!(parse(case).judge(&subject.facts()), Verdict::from(!expected), "{case}");
        assert_eq!(index.matching(&subject).contains(&id), expected, "{case}");
    }
}
