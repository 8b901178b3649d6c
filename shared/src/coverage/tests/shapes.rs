//! Reports with odd records, and formats that are checked against another report of the same run.

use super::*;
use crate::api::coverage::Tally;

fn shape(name: &str) -> Measurement {
    parse(fixture(&format!("shapes/{name}")))
}

#[test]
fn an_odd_record_costs_only_itself_and_is_named() {
    for (name, covered, total, warning) in [
        ("branch-count-nan.info", 2, 3, Some("no numbers")),
        ("branch-block-none.info", 3, 4, None),
        ("line-not-a-number.info", 2, 3, Some("without a number")),
        ("overlong-path.info", 2, 3, Some("over 2048 bytes")),
        ("empty-path.info", 1, 2, Some("not a file's path")),
        ("lines-only-in-methods.xml", 2, 3, None),
        ("line-undefined.xml", 1, 2, Some("without a number")),
        ("annotated.gcov", 3, 4, None),
        ("clover.xml", 2, 3, None),
        ("llvm-warning-first.json", 3, 4, Some("mismatched data")),
        ("coverage-py.json", 3, 4, None),
    ] {
        let report = shape(name);
        assert_eq!(totals(&report).lines, Tally { covered, total }, "{name}");
        assert_eq!(report.warnings.len(), usize::from(warning.is_some()), "{name}");
        assert!(report.warnings.iter().zip(warning).all(|(given, words)| given.contains(words)), "{name}");
    }
}

#[test]
fn json_may_have_null_for_a_count_or_a_name() {
    let gcov = parse(
        r#"{"files":[{"file":null,"lines":[{"line_number":9,"count":1}]},
            {"file":"a.c","lines":[{"line_number":1,"count":null},{"line_number":2,"count":"NaN"}]}]}"#,
    );
    assert_eq!((gcov.coverage.len(), counts(&gcov, "a.c")), (1, vec![(1, 0), (2, 0)]));
    let coveralls = parse(r#"{"source_files":[{"name":"","coverage":[1,1]},{"name":"a.c","coverage":[3]}]}"#);
    assert_eq!((coveralls.coverage.len(), counts(&coveralls, "a.c")), (1, vec![(1, 3)]));
}

#[test]
fn a_bare_nan_in_json_is_no_number_but_stays_in_a_name() {
    let lines = r#"[{"line_number":1,"count":NaN},{"line_number":2,"count":4}]"#;
    let report = parse(format!(r#"{{"share":NaN,"files":[{{"file":"a\"NaN.c","lines":{lines}}}]}}"#));
    assert_eq!(counts(&report, "a\"NaN.c"), [(1, 0), (2, 4)]);
    assert!(refusal(r#"{"files":Nope}"#).starts_with("line 1"));
}

#[test]
fn gcovs_text_may_have_no_break_spaces() {
    let text = String::from_utf8(fixture("shapes/templates.gcov")).unwrap();
    assert_eq!(totals(&parse(text.replace(' ', "\u{a0}"))), totals(&shape("templates.gcov")));
}

#[test]
fn a_report_without_lines_says_so() {
    let report = parse(r#"<coverage><class filename="a.c"/></coverage>"#);
    assert_eq!(report.warnings, ["the report lists files, but no lines"]);
}

#[test]
fn a_fault_below_a_warning_keeps_its_line() {
    assert!(refusal("warning: one\nwarning: two\n{\"data\":\n[").starts_with("line 4: the file is cut off"));
}

#[test]
fn a_tools_lines_below_or_between_documents_are_passed_over_and_named() {
    let document =
        |name| format!(r#"{{"files":[{{"file":"{name}}}.c","lines":[{{"line_number":1,"count":2}}]}}]}}"#);
    let (a, b) = (document("a"), document("b"));
    for gap in ["", "\n", "\r\n\r\n"] {
        let report = parse(format!("{a}{gap}No \"branches }}\n[INFO] next\n{b}\nlines: 100.0% (2 out of 2)"));
        assert_eq!(report.coverage.paths().collect::<Vec<_>>(), ["a}.c", "b}.c"]);
        assert_eq!(report.warnings, [r#"text below the report was passed over: "No \"branches }""#]);
    }
    assert!(refusal(format!("{a},\"files\":[]}}")).starts_with("line 1"));
    assert!(refusal(format!("{a}\ndone\n{}", &b[..20])).starts_with("line 3: the file is cut off"));
    let xml = parse([fixture("shapes/clover.xml"), b"\nlines: 66.7% (2 out of 3)\n".to_vec()].concat());
    assert_eq!(totals(&xml), totals(&shape("clover.xml")));
}

#[test]
fn gcovs_text_agrees_with_gcovr() {
    let gcovr = shape("templates-gcovr-5.2.json");
    assert_eq!(counts(&shape("templates.gcov"), "c.c"), [(2, 2), (3, 0), (4, 3001), (5, 1)]);
    for name in ["templates.gcov", "templates-rounded.gcov"] {
        assert_eq!(totals(&shape(name)), totals(&gcovr), "{name}");
    }
    assert_eq!(counts(&shape("templates-rounded.gcov"), "c.c")[2], (4, 3000));
    let joined = parse([fixture("shapes/annotated.gcov"), fixture("shapes/templates.gcov")].concat());
    assert_eq!(joined.coverage.paths().collect::<Vec<_>>(), ["bell.c", "c.c"]);
}

#[test]
fn coverage_pys_json_agrees_with_its_lcov() {
    let (json, lcov) = (shape("branches-coverage-py.json"), shape("branches-coverage-py.info"));
    assert_eq!((counts(&json, "p.py"), totals(&json)), (counts(&lcov, "p.py"), totals(&lcov)));
}

#[test]
fn clovers_conditions_mean_what_their_writer_means() {
    assert_eq!(totals(&shape("clover.xml")).branches, Tally { covered: 1, total: 2 });
    let file = |name: &str| {
        format!(
            r#"<file name="{name}"><line num="2" type="method" signature="f() : void" count="7"/>
            <line num="3" type="cond" truecount="7" falsecount="0"/><line num="3" type="stmt" count="7"/></file>"#
        )
    };
    let (program, test) = (file("A.java"), file("ATest.java"));
    let report = parse(format!(
        r#"<coverage generated="1"><project>{program}</project><testproject>{test}</testproject></coverage>"#
    ));
    assert_eq!((report.coverage.len(), counts(&report, "A.java")), (1, vec![(3, 7)]));
    let file = report.coverage.get("A.java").unwrap();
    assert_eq!(file.branches.iter().map(|branch| branch.count).collect::<Vec<_>>(), [7, 0]);
    assert_eq!(file.functions, [Function { name: "f() : void".into(), line: 2, count: 7 }]);
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (report, name) in [
        (r#"{"/a.js":{"path":"/a.js","statementMap":{},"s":{}}}"#, "Istanbul's JSON"),
        (r#"{"files":[{"path":["a.rs"],"traces":[]}]}"#, "Tarpaulin's JSON"),
        (
            r#"<coverage version="1"><file path="a"><lineToCover lineNumber="1"/></file></coverage>"#,
            "SonarQube",
        ),
        ("<CoverageSession></CoverageSession>", "OpenCover XML"),
        ("<!DOCTYPE html><html></html>", "HTML"),
        ("    1|      5|int main() {\n    2|      5|}\n", "the text of llvm-cov show"),
    ] {
        let message = refusal(report);
        assert!(message.starts_with(&format!("this is {name}")) && message.contains("not read"), "{message}");
    }
}
