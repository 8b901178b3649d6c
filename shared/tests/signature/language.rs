//! What the language accepts and refuses, and its limits.

use crashyard_shared::logs::Logs;
use crashyard_shared::report::Report;
use crashyard_shared::signature::{MAX_SIGNATURE_BYTES, Origin, Signature, SignatureError, Subject, Verdict};
use serde_json::json;

use crate::{asan, signature, subject};

fn output(pattern: &str) -> Result<Signature, SignatureError> {
    Signature::parse(&json!({"symptoms": [{"type": "output", "value": format!("/{pattern}/")}]}).to_string())
}

#[test]
fn regexes_mean_what_they_mean_in_python() {
    for (pattern, matching, other) in [
        (r"vector\<int\>", "vector<int>", "vector int"),
        (r"a{,2}b{x}", "b{x}", "bx"),
        (r"^a{}$", "a{}", "a"),
        (r"[[a&&b~~]", "&", "c"),
        (r"^[[:alpha:]]$", "a]", "b"),
        (r"[]\b-]", "\x08", "b"),
        (r"end\Z", "the end", "ends"),
        (r"\101\0(?#note)+", "A\0\0", "A"),
        (r"(?a)^\w$", "e", "é"),
        (r"^\w\s\d$", "é\x1f٣", "e 3x"),
        (r"(?ix) a \  b  # comment", "A B", "AB"),
        (r"a(?i:b)c", "aBc", "aBC"),
        (r"(?P<x>a|b)(?P=x)\1", "bbb", "aba"),
        (r"(?<!no )luck(?=!)", "luck!", "no luck!"),
        (r"^(<)?a(?(1)>|;)$", "<a>", "<a;"),
        (r"^a*+b|^(?>c+)c", "aab", "ccc"),
        (r"^(?:)*(?=a)*(?:^)+b(|c)*$", "b", "ab"),
    ] {
        let signature = output(pattern).unwrap_or_else(|error| panic!("{pattern}: {error}"));
        assert!(signature.matches(&subject(matching)), "{pattern} on {matching}");
        assert!(!signature.matches(&subject(other)), "{pattern} on {other}");
    }
}

#[test]
fn what_python_cannot_read_is_refused() {
    let patterns = r"\p{L} \x{41} (?<n>a) (?U)a a(?i) a\z a** *a ^* (a a) [a [z-a] [\d-x] a{2,1} (a\1) \2(a) (?<=a+)b
        (?<=a|bc)d \ \8 \777 (?P<1>a) (?P<a>x)(?P<a>y) (?P=x) (?L)a (?-:a) [\A] (?(2)a) \h";
    for pattern in patterns.split_whitespace() {
        assert!(output(pattern).is_err_and(|error| error.message.starts_with("bad regex")), "{pattern}");
    }
}

#[test]
fn an_error_points_at_its_place() {
    for (text, line, column, words) in [
        ("", 1, 1, "not JSON"),
        ("[]", 1, 1, "must be an object"),
        ("{\"symptoms\": []}", 1, 14, "at least one"),
        ("{\"é\": 1, \"symptoms\": [\r\n  {\"type\": \"stack\"}]}", 2, 12, "unknown symptom type"),
        (
            "{\"symptoms\": [\n{\"type\": \"output\", \"value\": \"a\"},\n{\"type\": \"output\"}]}",
            3,
            1,
            "\"value\"",
        ),
        (r#"{"symptoms": [{"type": "stackSize", "size": "<5"}]}"#, 1, 45, "not a number"),
        (r#"{"symptoms": [{"type": "output", "value": "a", "src": null}]}"#, 1, 55, "\"src\" must be"),
        (r#"{"symptoms": [{"type": "output", "value": "/\\d+(x/"}]}"#, 1, 49, "never closed"),
        (r#"{"symptoms": [{"type": "output", "value": "/\d/"}]}"#, 1, 46, "backslash"),
        (r#"{"symptoms": [{"type": "stackFrames", "functionNames": ["a", 3]}]}"#, 1, 62, "each entry"),
    ] {
        let error = Signature::parse(text).unwrap_err();
        assert_eq!((error.line, error.column), (line, column), "{text}: {error}");
        assert!(error.message.contains(words), "{text}: {error}");
    }
}

#[test]
fn oversized_signatures_are_refused() {
    let message = |result: Result<Signature, SignatureError>| result.unwrap_err().message;
    assert!(message(Signature::parse(&" ".repeat(MAX_SIGNATURE_BYTES + 1))).contains("64 KiB"));
    assert!(message(Signature::parse(&"[".repeat(5000))).contains("recursion limit"));
    assert!(message(output(&"a".repeat(9000))).contains("longer than"));
    assert!(message(output(&"(".repeat(1000))).contains("nested"));
    assert!(message(output("((a{999}){999}){999}")).contains("too large"));
    let names = json!({"symptoms": [{"type": "stackFrames", "functionNames": vec!["/a/"; 65]}]});
    assert!(message(Signature::parse(&names.to_string())).contains("64 regexes"));
}

#[test]
fn patterns_that_explode_under_backtracking_come_to_an_end() {
    let names = [vec!["?"; 100], vec!["???"; 100], vec!["absent"]].concat();
    let deep = asan("stack-overflow", "READ of size 1", &vec!["f"; 200].join(" "));
    assert!(!signature(json!([{"type": "stackFrames", "functionNames": names}])).matches(&subject(&deep)));
    let log = format!("{}!\n", "a".repeat(60)).repeat(500);
    for pattern in ["^(a+)+$", r"^(a|a)*\1(?=b)"] {
        assert!(!output(pattern).unwrap().matches(&subject(&log)));
    }
}

#[test]
fn lines_break_where_python_breaks_them() {
    for separator in ["\r\n", "\r", "\x0b", "\x0c", "\x1e", "\u{85}", "\u{2028}"] {
        let log = format!("one{separator}two{separator}");
        assert!(output("^two$").unwrap().matches(&subject(&log)));
        assert!(!output("one.*two|^$").unwrap().matches(&subject(&log)));
    }
}

#[test]
fn testcases_origins_and_windows_paths_are_matched() {
    let logs = Logs::from_stderr(br"at C:\src\a.c");
    let on =
        |os, testcase| Subject::read(logs, testcase, &Origin { os, ..Origin::default() }, &Report::default());
    let testcase = signature(json!([{"type": "testcase", "value": "/^gc.\u{fffd}$/"}]));
    assert!(
        testcase.matches(&on("linux", Some(b"a\rgc\x0c\xff\n"))) && !testcase.matches(&on("linux", None))
    );
    let path = output("src/a").unwrap();
    assert!(path.matches(&on("Windows", None)) && !path.matches(&on("linux", None)));
    let text = r#"{"operatingSystems": ["linux"], "symptoms": [{"type": "output", "value": "at"}]}"#;
    let limited = Signature::parse(&format!("\u{feff}{text}")).unwrap();
    assert!(limited.matches(&on("Linux", None)) && !limited.matches(&on("windows", None)));
    assert_eq!(limited.text(), text);
}

#[test]
fn a_cohort_is_maybe_only_where_its_crashes_can_differ() {
    let facts = subject(&asan("heap-buffer-overflow", "READ of size 100", "f")).facts();
    for (pattern, verdict) in [
        ("READ of size [0-9]{2,} at 0x[0-9a-fA-F]+ thread T0", Verdict::Yes),
        ("heap-buffer", Verdict::Yes),
        ("READ of size 100 at", Verdict::Maybe),
        ("==4711==", Verdict::Maybe),
        ("some other line", Verdict::Maybe),
        ("READ of size 4 at", Verdict::No),
        ("ERROR: AddressSanitizer: SEGV", Verdict::No),
    ] {
        assert_eq!(output(pattern).unwrap().judge(&facts), verdict, "{pattern}");
    }
    for (address, verdict) in
        [("> 0xFF", Verdict::Yes), ("0x6020000000f1", Verdict::Maybe), ("", Verdict::No)]
    {
        assert_eq!(signature(json!([{"type": "crashAddress", "address": address}])).judge(&facts), verdict);
    }
}
