use std::io::Read;

use serde_json::{Value, json};

use super::*;
use crate::api::coverage::Tally;

#[test]
fn totals_equal_those_of_each_formats_own_tool() {
    let expected: Value = serde_json::from_slice(&fixture("expected.json")).unwrap();
    for run in ["before", "after"] {
        for name in FIXTURES {
            let measurement = parse(fixture(&format!("{run}/{name}")));
            let files = measurement.coverage.iter().map(|(path, file)| {
                let Tally { covered, total } = file.totals().lines;
                let short = path.split_once("src/").unwrap().1.to_owned();
                (short, json!({"lines_total": total, "lines_covered": covered}))
            });
            assert_eq!(Value::Object(files.collect()), expected["runs"][run][name], "{run}/{name}");
            assert_eq!(measurement.warnings, [""; 0]);
        }
    }
}

#[test]
fn branches_and_functions_equal_the_reports_own_summaries() {
    for name in ["lcov.info", "gcov.json.gz", "cobertura.xml"] {
        let totals = totals(&parse(fixture(&format!("before/{name}"))));
        assert_eq!(totals.branches, Tally { covered: 29, total: 72 }, "{name}");
        // gcovr wrote one method without lines, which does not say whether it ran.
        let unknown = i64::from(name == "cobertura.xml");
        assert_eq!(totals.functions, Tally { covered: 7 - unknown, total: 11 - unknown }, "{name}");
    }
    let llvm = totals(&parse(fixture("before/llvm-cov.json")));
    assert_eq!(llvm.branches, Tally { covered: 33, total: 76 });
    assert_eq!(llvm.functions, Tally { covered: 7, total: 11 });
}

#[test]
fn what_gcovr_excludes_is_not_counted() {
    let report = r#"{"gcovr/format_version": "0.14", "files": [{"file": "a.c",
        "lines": [{"line_number": 2, "count": 1, "branches": [{"count": 1}, {"count": 0, "gcovr/excluded": true}]}],
        "functions": [{"name": "f", "lineno": 1, "execution_count": 1},
                      {"name": "g", "lineno": 5, "execution_count": 0, "gcovr/excluded": true}]}]}"#;
    let totals = totals(&parse(report));
    assert_eq!([totals.branches, totals.functions], [Tally { covered: 1, total: 1 }; 2]);
}

#[test]
fn reports_read_the_same_however_they_were_saved() {
    for name in FIXTURES.into_iter().filter(|name| !name.ends_with(".gz")) {
        let text = String::from_utf8(fixture(&format!("after/{name}"))).unwrap();
        let marked = format!("\u{feff}{text}");
        let saved = [
            gzip(text.as_bytes()),
            marked.clone().into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            format!("\n\n{}", text.trim_end()).into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for (variant, bytes) in saved.iter().enumerate() {
            assert_eq!(parse(bytes).coverage, parse(&text).coverage, "{name}, variant {variant}");
        }
    }
}

#[test]
fn lcov_repeats_add_up_and_odd_counts_are_tamed() {
    let report = parse(
        "TN:a\nSF:./x\\a.c\nDA:1,2,c2hh\nDA:2,-5\nDA:3,1e+06\nDA:0,1\nDA:4,99999999999999999999999\nend_of_record\n\
         SF:x/../x/a.c\nDA:1,3\nDA:4,1\nDA:4294967295,1\nend_of_record\n",
    );
    assert_eq!(counts(&report, "x/a.c"), [(1, 5), (2, 0), (3, 1_000_000), (4, u64::MAX)]);
    assert_eq!(report.warnings[0], "negative counts were taken as not run: 1, the first in x/a.c");
    assert!(report.warnings[1].contains("were left out: 2"));
}

#[test]
fn lcov_2_functions_and_branches() {
    let report = parse(
        "SF:a.cc\nFNL:0,3,9\nFNA:0,2,f<int, int>\nFNA:0,1,f<char, char>\nFN:12,14,g(a, b)\nFNDA:0,g(a, b)\n\
         BRDA:4,0,f(a, b),7\nBRDA:4,0,!f(a, b),-\nBRDA:4,e1,0,0\nBRDA:5,U0,0,0\nMCDC:4,2,t,1,0,a\nend_of_record",
    );
    let file = report.coverage.get("a.cc").unwrap();
    let functions: Vec<_> = file.functions.iter().map(|it| (it.name.as_str(), it.line, it.count)).collect();
    assert_eq!(functions, [("f<int, int>", 3, 3), ("g(a, b)", 12, 0)]);
    assert_eq!(file.branches.iter().map(|branch| branch.count).collect::<Vec<_>>(), [7, 0, 0]);
}

#[test]
fn minus_one_means_no_code_only_in_fuzzmanagers_tree() {
    let tree =
        parse(r#"{"children":{"":{"children":{"a.c":{"coverage":[-1,0,4,-2],"name":"a.c"}}}},"name":null}"#);
    assert_eq!(counts(&tree, "/a.c"), [(2, 0), (3, 4), (4, 0)]);
    let coveralls = parse(
        r#"{"repo_token":"s","git":{"head":{"id":"abc"},"branch":"main"},"source_files":[
            {"coverage":[null,-1,2.0],"functions":[{"name":"f","start":2,"exec":true}],"name":"a.c"}]}"#,
    );
    assert_eq!(counts(&coveralls, "a.c"), [(2, 0), (3, 2)]);
    assert_eq!((coveralls.warnings.len(), coveralls.revision.as_deref()), (1, Some("abc")));
    assert_eq!(totals(&coveralls).functions, Tally { covered: 1, total: 1 });
}

#[test]
fn gcov_paths_are_relative_to_their_own_documents_folder() {
    let unit = |folder: &str| {
        let files = json!([{"file": "../a.h", "lines": [{"line_number": 1, "count": 2}]}]);
        gzip(format!(r#"{{"files":{files},"current_working_directory":"{folder}"}}"#).as_bytes())
    };
    let report = parse([unit("/p/one"), unit("/p/two"), unit("/q/one")].concat());
    assert_eq!((counts(&report, "/p/a.h"), counts(&report, "/q/a.h")), (vec![(1, 4)], vec![(1, 2)]));
}

#[test]
fn llvm_functions_may_come_before_the_files() {
    let original = fixture("before/llvm-cov.json");
    let export = &serde_json::from_slice::<serde_json::Value>(&original).unwrap()["data"][0];
    let reordered =
        format!(r#"{{"data":[{{"functions":{},"files":{}}}]}}"#, export["functions"], export["files"]);
    assert_eq!(parse(reordered).coverage, parse(original).coverage);
}

#[test]
fn llvm_18_counts_a_line_on_which_skipped_code_comes_first() {
    let segments = json!([[1, 1, 5, 1, 1], [2, 1, 0, 0, 1], [2, 9, 3, 1, 1], [4, 2, 0, 0, 0]]);
    let export = |file: Value| parse(json!({"data": [{"files": [file]}]}).to_string());
    let old = export(json!({"filename": "a.c", "segments": segments}));
    assert_eq!(counts(&old, "a.c"), [(1, 5), (3, 3), (4, 3)]);
    let new = export(json!({"filename": "a.c", "segments": segments, "mcdc_records": []}));
    assert_eq!(counts(&new, "a.c"), [(1, 5), (2, 5), (3, 3), (4, 3)]);
}

#[test]
fn go_blocks_add_up_and_share_lines() {
    let blocks = "m/a b.go:1.5,3.2 2 1\nm/c.go:1.1,1.9 1 0\nm/a b.go:3.2,4.3 1 0\nm/a b.go:1.5,3.2 2 1\n";
    let counted = parse(format!("mode: count\n{blocks}mode: count\nm/a b.go:3.2,4.3 1 7\n"));
    assert_eq!(counts(&counted, "m/a b.go"), [(1, 2), (2, 2), (3, 7), (4, 7)]);
    assert_eq!(counts(&parse(format!("mode: set\n{blocks}")), "m/a b.go"), [(1, 1), (2, 1), (3, 1), (4, 0)]);
}

#[test]
fn jacoco_keeps_a_group_only_where_modules_collide() {
    let group = |name: &str, file: &str| {
        format!(
            r#"<group name="{name}"><package name="org/x">
            <class name="org/x/A" sourcefilename="{file}"><method name="&lt;init&gt;" line="3">
            <counter type="LINE" missed="1" covered="9"/><counter type="METHOD" missed="0" covered="1"/></method>
            <counter type="METHOD" missed="0" covered="1"/></class>
            <sourcefile name="{file}"><line nr="3" mi="2" ci="6" mb="3" cb="1"/><line nr="4" mi="2"/></sourcefile>
            </package></group>"#
        )
    };
    let groups = [group("core", "A.java"), group("web", "A.java"), group("web", "B.java")].concat();
    let report =
        parse(format!(r#"<!DOCTYPE report PUBLIC "-//JACOCO//DTD" "report.dtd"><report>{groups}</report>"#));
    assert_eq!(
        report.coverage.paths().collect::<Vec<_>>(),
        ["core/org/x/A.java", "org/x/B.java", "web/org/x/A.java"]
    );
    assert_eq!(counts(&report, "org/x/B.java"), [(3, 1), (4, 0)]);
    let file = report.coverage.get("org/x/B.java").unwrap();
    assert_eq!(file.totals().branches, Tally { covered: 1, total: 4 });
    assert_eq!(file.functions, [Function { name: "<init>".into(), line: 3, count: 1 }]);
}

#[test]
fn xml_that_is_not_utf8_is_read_and_its_entities_are_not_expanded() {
    let class = |name: &[u8]| {
        let head = br#"<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE coverage [<!ENTITY e "x.c">]>"#;
        [
            head,
            &br#"<coverage><class filename=""#[..],
            name,
            br#""><line number="1" hits="2"/></class></coverage>"#,
        ]
        .concat()
    };
    assert_eq!(counts(&parse(class(b"caf\xe9&amp;.c")), "caf\u{fffd}&.c"), [(1, 2)]);
    assert!(refusal(class(b"&e;")).contains("unrecognized entity"));
}

#[test]
fn faults_name_their_cause_and_line() {
    let cases = [
        ("", "the file is empty"),
        ("hello", "not a coverage report"),
        (r#"{"name": "x"}"#, "not a coverage report"),
        ("<project></project>", "not a coverage report"),
        ("adcg*22B", "this is gcc's raw .gcda data"),
        ("TN:\n", "the lcov report holds no files"),
        ("SF:a.c\nDA:1,1\n", "line 2: the file is cut off: the record of \"a.c\" has no end_of_record"),
        ("SF:a.c\r\nDA:1,1\r\nDA:2", "line 3: the file is cut off: DA has too few fields"),
        ("SF:a.c\nDA:1,many\nend_of_record\n", "line 2: expected a number, found \"many\""),
        ("SF:a.c\nSF:b.c\nend_of_record\n", "line 2: the record of \"a.c\" has no end_of_record"),
        ("mode: set\na.go:1.1,2.2 1 1\na.go:3.1,", "line 3: the file is cut off"),
        ("{\n\"source_files\": [\n{\"name\"", "line 3: the file is cut off"),
        ("<coverage>\n<packages>\n<package na", "line 3: the file is cut off"),
        (r#"{"data":[{"files":[{"filename":"a.c","summary":{}}]}]}"#, "line 1: the export has no lines"),
    ];
    for (report, message) in cases {
        assert!(refusal(report).starts_with(message), "{report:?} gave {}", refusal(report));
    }
}

#[test]
fn a_report_cut_anywhere_is_refused() {
    for name in ["llvm-cov.json", "coveralls.json", "cobertura.xml", "gcov.json.gz"] {
        let bytes = fixture(&format!("before/{name}"));
        for length in (20..bytes.len() - 2).step_by(bytes.len() / 40) {
            let message = refusal(&bytes[..length]);
            assert!(
                message.starts_with("line ") && message.contains("cut off"),
                "{name} at {length}: {message}"
            );
        }
    }
}

#[test]
fn small_files_cannot_ask_for_much() {
    let wide: String = (1..9).map(|column| format!("a.go:1.{column},4000000.1 1 1\n")).collect();
    assert!(refusal(format!("mode: set\n{wide}")).contains("far more lines"));
    assert!(refusal(format!("<report>{}", "<group>".repeat(1000))).contains("nested over"));
    assert!(refusal(r#"{"children":{"a":"#.repeat(1000)).contains("folders deep"));
    assert!(refusal(format!("SF:{}\nend_of_record", "a".repeat(5000))).contains("holds no files"));
    let endless = read(b"SF:".chain(std::io::repeat(b'a'))).unwrap_err();
    assert_eq!(endless.to_string(), "line 1: one record is over 128 MiB");
}

#[test]
fn reports_that_spell_a_file_differently_merge() {
    for order in [["lcov.info", "coveralls.json"], ["cobertura.xml", "gcov.json.gz"]] {
        let sum = sum_of(&order);
        assert_eq!(sum.coverage.len(), 5);
        assert_eq!(sum.coverage.get("/build/proj/src/core/main.c").unwrap().count(15), Some(808));
    }
}

fn sum_of(names: &[&str]) -> Measurement {
    let reports = names.iter().map(|name| Ok::<_, ()>(parse(fixture(&format!("before/{name}")))));
    Measurement::sum(reports).unwrap().unwrap()
}

#[test]
fn one_run_in_two_formats_covers_what_it_covers_in_one() {
    let totals = |names: &[&str]| -> crate::api::coverage::Totals {
        sum_of(names).coverage.iter().map(|(_, file)| file.totals()).sum()
    };
    let alone = totals(&["lcov.info"]);
    for other in ["cobertura.xml", "coveralls.json", "gcov.json.gz"] {
        assert_eq!([totals(&["lcov.info", other]), totals(&[other, "lcov.info"])], [alone; 2], "{other}");
    }
    let (with_llvm, llvm) = (totals(&["lcov.info", "llvm-cov.json"]), totals(&["llvm-cov.json"]));
    assert_eq!((with_llvm.functions, with_llvm.branches.covered), (alone.functions, llvm.branches.covered));
}

#[test]
fn jacoco_that_counts_covered_lines_without_naming_them_is_refused() {
    let report = |covered: u32| {
        format!(
            r#"<report><package name="src"><sourcefile name="a.c"><line nr="2"/><line nr="3" mb="1" cb="0"/>
            <counter type="LINE" missed="1" covered="{covered}"/></sourcefile></package></report>"#
        )
    };
    assert!(refusal(report(1)).contains("does not say which"));
    assert_eq!(counts(&parse(report(0)), "src/a.c"), [(2, 0), (3, 0)]);
}

#[test]
fn the_colours_of_gcov_change_nothing() {
    let report = parse(
        "        -:    0:Source:a.c\n\x1b[45;37m\x1b[K        2\x1b[m\x1b[K:    3\x1b[m\x1b[K:  if (x)\n\
         \x1b[41;37m\x1b[K        0\x1b[m\x1b[K:    4:  return 0;\n",
    );
    assert_eq!(counts(&report, "a.c"), [(3, 2), (4, 0)]);
}

#[test]
fn functions_of_one_name_take_their_counts_in_order() {
    let orders = [
        "FN:2,f FN:7,f FN:9,f FNDA:1,f FNDA:0,f FNDA:5,f",
        "FN:2,f FNDA:1,f FN:7,f FNDA:0,f FN:9,f FNDA:5,f",
    ];
    for records in orders {
        let report = parse(format!("SF:a.js\n{}\nDA:2,1\nend_of_record\n", records.replace(' ', "\n")));
        let functions = &report.coverage.get("a.js").unwrap().functions;
        assert_eq!(Vec::from_iter(functions.iter().map(|it| (it.line, it.count))), [(2, 1), (7, 0), (9, 5)]);
    }
}

#[test]
fn a_macro_s_branches_count_once_though_llvm_lists_them_at_its_definition_too() {
    let branches = json!([[1, 20, 1, 29, 0, 1, 1, 0, 4]]);
    let file = json!({
        "filename": "a.c",
        "segments": [[2, 27, 1, true, true, false], [4, 2, 0, false, false, false]],
        "branches": branches,
        "expansions": [{"source_region": [3, 10, 3, 13, 1, 0, 1, 1], "branches": branches}],
    });
    let report = parse(json!({"data": [{"files": [file]}], "type": "llvm.coverage.json.export"}).to_string());
    assert_eq!(totals(&report).branches, Tally { covered: 1, total: 2 });
}
