use super::*;
use crate::coverage::limits::MAX_FILE_BYTES;

fn with_long_names(lines: std::ops::Range<u32>) -> FileCoverage {
    let function = |line| Function { name: "x".repeat(4096 - 48), line, count: 1 };
    FileCoverage { functions: lines.map(function).collect(), ..FileCoverage::default() }
}

#[test]
fn a_file_is_packed_in_small_pieces() {
    let lines = FileCoverage::from_counts((1..150_000).map(|line| (line, line.into()))).lines;
    let branches = vec![Branch { line: 7, block: 1, index: 2, count: 3 }];
    let file = FileCoverage { lines, branches, listed_lines: 150_000, ..with_long_names(0..1000) };
    assert_eq!(file.packed_pieces().count(), 4);
    assert!(file.packed_pieces().all(|piece| piece.len() < 3 << 20));
    assert_eq!(FileCoverage::from_pieces(file.packed_pieces()), Some(file));
}

#[test]
fn the_limit_of_a_file_is_on_the_sum_of_its_records_without_repeats() {
    let (mut coverage, most) = (Coverage::default(), (MAX_FILE_BYTES / 4096) as u32);
    coverage.add("other.c".into(), FileCoverage::from_counts([(1, 5)]));
    for lines in [0..most / 2, most / 4..most, 0..most] {
        coverage.add("a.c".into(), with_long_names(lines));
        assert_eq!(coverage.check_limits(), Ok(()));
    }
    coverage.add("a.c".into(), with_long_names(most..most + most / 4));
    assert_eq!(
        coverage.check_limits().unwrap_err(),
        "the lines, branches and functions of a.c take over 128 MiB"
    );
    // It is whole even so.
    let functions = coverage.get("a.c").unwrap().functions;
    assert_eq!([0, most / 4, most - 1, most].map(|at| functions[at as usize].count), [2, 3, 2, 1]);
    assert_eq!(coverage.get("other.c"), Some(FileCoverage::from_counts([(1, 5)])));
}
