use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

fn random_count(rng: &mut Rng) -> u64 {
    [0, rng.u64(..10), rng.u64(..)][rng.usize(..3)]
}

fn random_file(rng: &mut Rng) -> FileCoverage {
    let mut file = FileCoverage::default();
    for _ in 0..rng.usize(..30) {
        let (line, count) = (rng.u32(1..40), random_count(rng));
        match rng.u8(..4) {
            0 => file.branches.push(Branch { line, block: rng.u32(..2), index: rng.u32(..3), count }),
            1 => file.functions.push(Function { name: format!("f<a, {}>", rng.u8(..3)), line, count }),
            _ => file.lines.push(Line { number: line, count }),
        }
    }
    file
}

#[test]
fn records_add_up_in_any_order_and_survive_export() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut records: Vec<_> =
            (0..rng.usize(1..12)).map(|_| (format!("d/{}.c", rng.u8(..3)), random_file(&mut rng))).collect();
        let mut expected: BTreeMap<(String, u32), u64> = BTreeMap::new();
        let mut coverage = Coverage::default();
        for (path, file) in &records {
            for line in &file.lines {
                let sum = expected.entry((path.clone(), line.number)).or_default();
                *sum = sum.saturating_add(line.count);
            }
            coverage.add(path.clone(), file.clone());
        }
        let lines = coverage.iter().flat_map(|(path, file)| {
            file.lines.into_iter().map(move |line| ((path.to_owned(), line.number), line.count))
        });
        assert_eq!(lines.collect::<BTreeMap<_, _>>(), expected, "seed {seed}");

        rng.shuffle(&mut records);
        let mut lcov = Vec::new();
        for (path, file) in &mut records {
            file.normalize();
            write_lcov(&mut lcov, path, file).unwrap();
        }
        assert_eq!(parse(lcov).coverage, coverage, "seed {seed}");
    }
}

#[test]
fn lines_that_straddle_a_read_are_whole() {
    let records: String = (1..=30_000).map(|line| format!("DA:{line},{line}\r\n")).collect();
    let report = parse(format!("SF:é.c\r\n{records}end_of_record"));
    assert!(counts(&report, "é.c").into_iter().eq((1..=30_000).map(|line| (line, u64::from(line)))));
    assert!(refusal(format!("SF:é.c\r\n{records}DA:\r\n")).starts_with("line 30002:"));
}

#[test]
fn damaged_reports_never_panic_and_what_is_read_can_be_stored() {
    let mut samples: Vec<_> = FIXTURES.iter().map(|name| fixture(&format!("before/{name}"))).collect();
    samples.push(b"mode: count\na.go:1.5,3.2 2 1\na.go:3.2,4.3 1 0\n".to_vec());
    let shapes = ["templates.gcov", "clover.xml", "branches-coverage-py.json", "llvm-warning-first.json"];
    samples.extend(shapes.map(|name| fixture(&format!("shapes/{name}"))));
    let mut accepted = 0;
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = samples[rng.usize(..samples.len())].clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.choice(*b"0199-,.:\"<>[]{}\n/\0\xff").unwrap();
        }
        let Ok(measurement) = read(bytes.as_slice()) else { continue };
        accepted += 1;
        for (path, file) in measurement.coverage.iter() {
            assert_eq!(normalize_path(path), path, "seed {seed}");
            assert_eq!(FileCoverage::from_pieces(file.packed_pieces()).as_ref(), Some(&file), "seed {seed}");
        }
    }
    assert!(accepted > 50, "only {accepted} were read");
}
