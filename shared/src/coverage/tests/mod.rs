mod browsing;
mod comparing;
mod formats;
mod large_files;
mod mapping;
mod properties;
mod shapes;

use super::*;
use crate::api::coverage::Totals;

fn parse(text: impl AsRef<[u8]>) -> Measurement {
    read(text.as_ref()).unwrap()
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    read(text.as_ref()).unwrap_err().to_string()
}

fn counts(measurement: &Measurement, path: &str) -> Vec<(u32, u64)> {
    let file = measurement.coverage.get(path).unwrap_or_else(|| panic!("no {path} in {measurement:?}"));
    file.lines.iter().map(|line| (line.number, line.count)).collect()
}

fn totals(measurement: &Measurement) -> Totals {
    measurement.coverage.iter().map(|(_, file)| file.totals()).sum()
}

const FIXTURES: [&str; 5] = ["lcov.info", "llvm-cov.json", "gcov.json.gz", "coveralls.json", "cobertura.xml"];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../tests/fixtures/coverage/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
