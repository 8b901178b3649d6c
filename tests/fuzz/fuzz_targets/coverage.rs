//! No coverage report makes a reader panic or stall, and what is read can be stored.
#![no_main]

use crashyard_shared::coverage::{self, FileCoverage};

libfuzzer_sys::fuzz_target!(|report: &[u8]| {
    let Ok(measurement) = coverage::read(report) else { return };
    for (_, file) in measurement.coverage.iter() {
        assert_eq!(FileCoverage::from_pieces(file.packed_pieces()).as_ref(), Some(&file));
    }
});
