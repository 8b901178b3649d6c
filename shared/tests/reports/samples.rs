//! Logs with their expected results: the corpus in `reports`, and the odd cases in `report_shapes`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crashyard_shared::report::Report;
use serde::Deserialize;

use crate::parse;

pub struct Sample {
    pub name: String,
    pub log: String,
    /// Those of [`fields`] that the sample states.
    expected: BTreeMap<String, String>,
}

impl Sample {
    /// The fields in which `report` is not as expected.
    pub fn differences(&self, report: &Report) -> Vec<String> {
        let read = fields(report);
        let wrong = self.expected.iter().filter(|(field, value)| read[field.as_str()] != **value);
        let describe = |(field, value): (&String, _)| {
            format!("{}: {field} is {:?}, not {value:?}", self.name, read[field.as_str()])
        };
        wrong.map(describe).collect()
    }
}

fn fields(report: &Report) -> BTreeMap<&'static str, String> {
    let functions: Vec<_> =
        report.cleaned_frames().filter_map(|frame| frame.function.as_deref()).take(3).collect();
    BTreeMap::from([
        ("format", report.format.clone()),
        ("kind", report.kind.clone().unwrap_or_default()),
        ("frames", functions.join(" | ")),
        ("title", report.title.clone()),
        ("severity", report.severity.as_str().into()),
    ])
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")
}

fn corpus() -> Vec<Sample> {
    #[derive(Deserialize)]
    struct Label {
        file: String,
        format: String,
        kind: Option<String>,
        frames: Vec<String>,
    }
    let read = |name: &str| std::fs::read_to_string(fixtures().join("reports").join(name)).unwrap();
    let labels: Vec<Label> = serde_json::from_str(&read("expected.json")).unwrap();
    let sample = |label: Label| {
        let fields = [
            ("format", label.format),
            ("kind", label.kind.unwrap_or_default()),
            ("frames", label.frames.join(" | ")),
        ];
        Sample {
            log: read(&label.file),
            name: label.file,
            expected: fields.map(|(field, value)| (field.into(), value)).into(),
        }
    };
    labels.into_iter().map(sample).collect()
}

/// Each file is lines of `field: value`, a line `---`, and the log.
fn shapes() -> Vec<Sample> {
    let mut paths: Vec<_> =
        fixtures().join("report_shapes").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let sample = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let (header, log) = text.split_once("\n---\n").unwrap();
        let fields = header.lines().map(|line| line.split_once(':').unwrap());
        Sample {
            name: path.file_name().unwrap().to_string_lossy().into(),
            log: log.into(),
            expected: fields.map(|(field, value)| (field.into(), value.trim().into())).collect(),
        }
    };
    paths.into_iter().map(sample).collect()
}

pub fn all() -> Vec<Sample> {
    corpus().into_iter().chain(shapes()).collect()
}

pub fn named(name: &str) -> Report {
    parse(all().into_iter().find(|sample| sample.name == name).unwrap().log)
}

#[test]
fn every_sample_reads_as_expected() {
    let wrong: Vec<_> = all().iter().flat_map(|sample| sample.differences(&parse(&sample.log))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
