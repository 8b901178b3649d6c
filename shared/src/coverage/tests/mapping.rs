use super::*;

/// Each case is a report's path and what it becomes, with `?` in front if it is not in the repository.
fn check(repository: &[&str], cases: &[(&str, &str)]) {
    let mut coverage = Coverage::default();
    for (line, (path, _)) in (1..).zip(cases) {
        coverage.add(normalize_path(path), FileCoverage::from_counts([(line, 1)]));
    }
    coverage.map_onto(&PathIndex::new(repository));
    for (line, (path, expected)) in (1..).zip(cases) {
        let (found, _) = coverage.iter().find(|(_, file)| file.count(line).is_some()).unwrap();
        let mark = if coverage.is_unmapped(found) { "?" } else { "" };
        assert_eq!(format!("{mark}{found}"), *expected, "{path}");
    }
}

#[test]
fn the_build_folder_is_stripped_and_other_files_are_listed() {
    check(
        &["src/a.c", "src/util.c", "lib/util.c", "util.c", "time.h"],
        &[
            ("/build/p/src/a.c", "src/a.c"),
            ("/build/p/lib/util.c", "lib/util.c"),
            ("/build/p/util.c", "util.c"),
            ("/build/p/gen/table.c", "?gen/table.c"),
            ("/build/p/third_party/z/util.c", "?third_party/z/util.c"),
            ("/usr/include/time.h", "?/usr/include/time.h"),
            ("/opt/other/a.c", "?/opt/other/a.c"),
        ],
    );
}

#[test]
fn a_dependency_is_not_taken_for_the_repository() {
    check(
        &["src/lib.rs", "src/parse.rs"],
        &[
            ("/w/src/lib.rs", "src/lib.rs"),
            ("/w/src/parse.rs", "src/parse.rs"),
            ("/w/vendor/log/src/lib.rs", "?vendor/log/src/lib.rs"),
            ("/home/u/.cargo/registry/src/x/src/lib.rs", "?/home/u/.cargo/registry/src/x/src/lib.rs"),
        ],
    );
}

#[test]
fn builds_on_several_machines_meet() {
    check(
        &["src/a.c", "src/b.c"],
        &[
            ("/one/src/a.c", "src/a.c"),
            ("/one/src/b.c", "src/b.c"),
            (r"C:\two\src\a.c", "src/a.c"),
            ("../src/b.c", "src/b.c"),
        ],
    );
}

#[test]
fn packages_and_modules_find_their_folders() {
    check(
        &["go/main.go", "go/pkg/x.go", "tools/main.go"],
        &[("example.com/m/main.go", "go/main.go"), ("example.com/m/pkg/x.go", "go/pkg/x.go")],
    );
    check(
        &["core/src/org/A.java", "web/src/org/A.java", "web/src/org/B.java"],
        &[
            ("core/org/A.java", "core/src/org/A.java"),
            ("web/org/A.java", "web/src/org/A.java"),
            ("org/B.java", "web/src/org/B.java"),
        ],
    );
}

#[test]
fn a_name_that_could_be_either_file_is_left_alone() {
    check(&["a/util.c", "b/util.c"], &[("util.c", "?util.c")]);
    check(&["a.c"], &[("../../etc/passwd", "?etc/passwd")]);
}

#[test]
fn a_name_shared_by_many_folders_is_told_apart() {
    let files: Vec<String> = (0..200).map(|n| format!("m{n}/mod.rs")).chain(["mod.rs".into()]).collect();
    let built: Vec<String> = files.iter().map(|path| format!("/b/{path}")).collect();
    let cases: Vec<(&str, &str)> = built.iter().zip(&files).map(|(a, b)| (a.as_str(), b.as_str())).collect();
    check(&files.iter().map(String::as_str).collect::<Vec<_>>(), &cases);
}

#[test]
fn coberturas_roots_decide_between_folders() {
    let mut report = parse(
        r#"<coverage><sources><source>/ci/b</source><source>/ci/c</source></sources>
           <class filename="util.py"><line number="1" hits="1"/></class></coverage>"#,
    );
    report.map_onto(&PathIndex::new(["a/util.py", "b/util.py", "util.py"]));
    assert_eq!(report.coverage.unmapped().count(), 0);
    assert_eq!(counts(&report, "b/util.py"), [(1, 1)]);
}
