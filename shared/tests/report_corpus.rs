//! Every log under `tests/fixtures` gives what the `expected.json` beside it says, however it is saved.
#![cfg(feature = "engine")]

use std::path::Path;

use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Report};
use serde::Deserialize;

#[derive(Deserialize)]
struct Sample {
    file: String,
    format: String,
    crashed: bool,
    kind: Option<String>,
    /// The first three functions of the cleaned stack.
    frames: Vec<String>,
    title: Option<String>,
    severity: Option<String>,
    #[serde(skip)]
    log: String,
}

fn samples() -> Vec<Sample> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
    let mut all = Vec::new();
    for folder in ["reports"].map(|name| fixtures.join(name)) {
        let expected = std::fs::read(folder.join("expected.json")).unwrap();
        let samples: Vec<Sample> = serde_json::from_slice(&expected).unwrap();
        assert_eq!(
            samples.len() + 1,
            folder.read_dir().unwrap().count(),
            "a log in {folder:?} is not listed"
        );
        for sample in samples {
            all.push(Sample { log: std::fs::read_to_string(folder.join(&sample.file)).unwrap(), ..sample });
        }
    }
    all
}

fn parse(log: impl AsRef<[u8]>) -> Report {
    report::parse(Logs::from_stderr(log.as_ref()))
}

fn functions(report: &Report) -> Vec<String> {
    report.cleaned_frames().filter_map(|frame| frame.function.clone()).take(3).collect()
}

#[test]
fn logs_read_as_expected() {
    let mut wrong = Vec::new();
    for sample in samples() {
        let report = parse(&sample.log);
        let title = sample.title.as_ref().map(|_| report.title.as_str());
        let severity = sample.severity.as_ref().map(|_| report.severity.as_str());
        let got = (&report.format, report.crashed, &report.kind, &functions(&report), title, severity);
        let (title, severity) = (sample.title.as_deref(), sample.severity.as_deref());
        let wanted = (&sample.format, sample.crashed, &sample.kind, &sample.frames, title, severity);
        if got != wanted {
            wrong.push(format!("{}\n     got {got:?}\n  wanted {wanted:?}", sample.file));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
