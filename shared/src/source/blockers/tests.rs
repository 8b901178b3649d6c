//! Small programs whose lines begin with their counts. `tests/coverage/test_blockers.py` has real tools' reports.

use std::collections::BTreeMap;

use super::{Sources, dictionary, find_blockers};
use crate::api::blockers::{Blocker, BlockerReport};
use crate::coverage::FileCoverage;

struct Files(BTreeMap<String, String>);

impl Sources for Files {
    fn paths(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }

    fn read(&self, path: &str) -> Option<String> {
        self.0.get(path).cloned()
    }
}

/// A line such as `9: x++;` ran nine times.
fn search(path: &str, annotated: &str) -> BlockerReport {
    let (mut text, mut counts) = (String::new(), Vec::new());
    for (line, number) in annotated.lines().zip(1..) {
        let counted = line.split_once(':').and_then(|(count, code)| Some((count.trim().parse().ok()?, code)));
        counts.extend(counted.map(|(count, _)| (number, count)));
        text += counted.map_or(line, |(_, code)| code);
        text.push('\n');
    }
    find_blockers([(path, FileCoverage::from_counts(counts))], &Files([(path.into(), text)].into()))
}

/// Each blocker as the initial of its kind, its line, and the lines behind it.
fn ranking(path: &str, annotated: &str) -> String {
    let short = |it: &Blocker| format!("{}{}:{}", &it.kind.label()[..1], it.line, it.lines_behind);
    search(path, annotated).blockers.iter().map(short).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_state_is_behind_the_wall_that_leads_to_it() {
    let machine = "99: void step(struct s *s, int c) {
        99: switch (s->mode) {
        99: case HEAD:
        99:     if (c == 0x8b1f)
         0:         s->mode = FLAGS;
        99:     break;
         0: case FLAGS:
         0:     s->flags = c;
         0:     s->mode = TIME;
         0:     break;
         0: case TIME:
         0:     s->time = c;
         0:     break;
        } }";
    assert_eq!(ranking("a.c", machine), "W4:6");
    assert!(
        !dictionary(&search("a.c", &format!("enum {{ HEAD = 7000, FLAGS }};\n{machine}")).blockers)
            .contains("7001")
    );
}

#[test]
fn a_large_wall_that_few_seeds_reached_outranks_a_small_busy_one() {
    let large = "0: grow(c);\n".repeat(20);
    let program = format!(
        "3: void f(int c) {{\n3: if (c == 7) {{\n{large}}}\n}}\n900: void g(int c) {{\n900: if (c == 9)\n0: grow(c);\n}}"
    );
    assert_eq!(ranking("a.c", &program), "W2:20 W26:1");
}

#[test]
fn a_function_that_two_walls_lead_to_is_divided_between_them() {
    let body = "0: c = grow(c);\n".repeat(19);
    let program = format!(
        "0: void chunk(int c) {{\n{body}}}
        99: void f(int c) {{
        99: if (c == 1) {{
         0:     c++;
         0:     grow(c); }}
        99: if (c == 2)
         0:     chunk(c);
        99: if (c == 3)
         0:     chunk(c);
        }}"
    );
    assert_eq!(ranking("a.c", &program), "W26:11 W28:11 W23:2");
    assert!(search("a.c", &program).blockers[0].functions.is_empty(), "neither is the only way");
}

#[test]
fn the_dictionary_has_a_keyword_and_not_the_number_of_its_token() {
    let parser = "enum { TOK_WORD = 40, TOK_ENTITY };
        static const char KW[] = {'E', 'N', 'T', '\\0'};
        9: int next(char *p) {
        9: if (!strcmp(p, KW)) {
        0:     grow(p);
        0:     return TOK_ENTITY; }
        9: return TOK_WORD;
        }
        9: void parse(char *p) {
        9: switch (next(p)) {
        0: case TOK_ENTITY:
        0:     grow(p);
        } }";
    let blockers = search("a.c", parser).blockers;
    let tokens = |line| &blockers.iter().find(|it| it.line == line).unwrap().constants[0].tokens;
    assert_eq!(*tokens(4), ["ENT", "ENT\\x00"]);
    assert!(tokens(11).is_empty());
}

#[test]
fn a_state_that_is_entered_by_a_jump_is_behind_the_jump() {
    let machine = "9: int run(int state, int c) {
        9: switch (state) {
        9: case head: head: {
        9:     if (c == 77)
        0:         goto body;
        9:     return 0; }
        0: case body: body: {
        0:     c = grow(c);
        0:     return c; }
        } }";
    assert_eq!(ranking("a.c", machine), "W4:4");
}

#[test]
fn calls_behind_a_further_condition_do_not_make_a_wall_of_the_first() {
    let chain = "0: int rle(int c) {
        0: return c * 3;
        }
        315: int f(int level, int c) {
        315: return level == 0 ? stored(c) :
        307:        level == 9 ? rle(c) :
        307:        (*table[level])(c);
        }";
    let lines: Vec<_> = search("a.c", chain).blockers.iter().map(|it| it.line).collect();
    assert_eq!(lines, [6]);
}

#[test]
fn a_guard_that_ends_every_loop_says_how_often_it_was_passed() {
    let compare = "9: int f(char *p) {
        12: for (int i = 0; i < 8; i++) {
        12:     if (p[i] != magic[i])
         9:         return 0;
        }
        0: return grow(p);
        }";
    assert_eq!(search("a.c", compare).blockers[0].verdict(), "false in 3 of 12 executions");
}

#[test]
fn a_jump_leads_to_its_label_unless_that_cleans_up() {
    let jumps = "99: int f(int c) {
        99: if (c == 7)
         0:     goto fail;
        99: if (c == 1234)
         0:     goto extended;
        99: return 0;
         0: extended:
         0: c = grow(c);
         0: return c;
         0: fail:
         0: return -1;
        }";
    assert_eq!(ranking("a.c", jumps), "W4:4 E2:1");
}

#[test]
fn a_bottleneck_fails_more_than_95_percent() {
    let gate = |passed| format!("100: void f(int c) {{\n100: if (c == 7)\n{passed}: grow(c);\n}}");
    assert_eq!([4, 5].map(|passed| ranking("a.c", &gate(passed))), ["B2:0", ""]);
}

#[test]
fn nested_checks_before_an_abort_are_no_error_handling() {
    let maze = "99: void f(char *p) {
        99: if (p[0] < 32)
        99:     return;
         0: if (p[1] != 'b')
         0:     return;
         0: abort();
        }";
    assert_eq!(ranking("a.c", maze), "W2:3");
}

#[test]
fn a_long_function_that_only_gives_up_is_error_handling() {
    let program = " 0: void give_up(int n) {
         0: fprintf(stderr, \"a\");
         0: fprintf(stderr, \"b\");
         0: exit(1);
        }
        99: void f(int n) {
        99: if (n > 1000)
         0:     give_up(n);
        99: if (n == 999)
         0:     n++;
        }";
    assert_eq!(ranking("a.c", program), "W9:1 E7:5");
}

#[test]
fn no_input_changes_a_test_of_macros() {
    assert_eq!(ranking("a.c", "9: void f() {\n9: if (DEBUG_LEVEL > 2)\n0: grow();\n}"), "");
}

fn constants(path: &str, definitions: &str, test: &str) -> String {
    let (opening, closing) = match path {
        "a.py" => ("def f(x):\n9:    if ", ":\n0:        grow()"),
        "a.rs" => ("fn f() {\n9: if ", " {\n0: grow();\n} }"),
        "a.go" => ("func f() {\n9: if ", " {\n0: grow()\n} }"),
        "A.java" => ("void f() {\n9: if (", ") {\n0: grow();\n} } }"),
        _ => ("void f() {\n9: if (", ") {\n0: grow();\n} }"),
    };
    let report = search(path, &format!("{definitions}\n{opening}{test}{closing}"));
    report.blockers[0].constants.iter().map(|constant| constant.label()).collect::<Vec<_>>().join("; ")
}

#[test]
fn constants_are_resolved() {
    for (path, definitions, test, expected) in [
        ("a.c", "#define A (B + 1) /* c */\n#define B 0x10u", "x[3] == A", "A = 0x11"),
        ("a.c", "#define URL \"http://\"", "!strncmp(x, URL, 7)", "URL = \"http://\""),
        ("a.c", "#define AA (AA + AA)", "x == AA", "AA"),
        ("a.c", "static const int limit = 1 << 4;", "(uint8_t)x > limit", "limit = 0x10"),
        ("a.c", "", "(x & 0x80) != 0", "0x80"),
        ("a.c", "", "memcmp(x, \"a\\0\\\"\" \"b\", 4) == 0", "\"a\\x00\\\"b\""),
        ("a.c", "int valid(int x) {\n9: return x == 77;\n}", "valid(x)", "77"),
        ("a.cc", "struct S { static constexpr int k = 12; };", "x == S::k", "S::k = 12"),
        ("a.rs", "const M: [u8; 2] = [0xca, 0xfe];", "x[..2] == M", "M = \"\\xca\\xfe\""),
        ("a.rs", "", "matches!(x, b'a' | b'b')", "'a'; 'b'"),
        ("a.go", "package p\nconst (\na = 1 << iota\nb\nlast\n)", "x == last", "last = 0x4"),
        ("a.go", "package p", "bytes.Equal(x, []byte{1, 0xff})", "\"\\x01\\xff\""),
        (
            "a.py",
            "AA = b'x'\nBB = bytes.fromhex('ff 00')",
            "x in (AA, BB)",
            "AA = \"x\"; BB = \"\\xff\\x00\"",
        ),
        ("A.java", "class A { static final String K = \"é\";", "K.equals(x)", "K = \"\\xc3\\xa9\""),
    ] {
        assert_eq!(constants(path, definitions, test), expected, "{test}");
    }
}

#[test]
fn the_dictionary_spells_a_number_in_both_byte_orders_and_in_digits() {
    let report = search("a\n.c", "9: void f() {\n9: if (x == 8796)\n0: grow();\n}");
    let entries: Vec<_> = dictionary(&report.blockers).lines().skip(2).map(String::from).collect();
    assert_eq!(
        entries,
        ["# a\\n.c:2", r#"blocker_1_1="\\\"""#, r#"blocker_1_2="\"\\""#, r#"blocker_1_3="8796""#]
    );
}

#[test]
fn files_that_cannot_be_searched_are_named() {
    let covered = ["a.js", "gone.c"].map(|path| (path, FileCoverage::from_counts([(1, 1)])));
    let notes = find_blockers(covered, &Files(BTreeMap::new())).notes;
    assert!(
        notes[0].starts_with("a.js was not searched") && notes[1].ends_with("source not found."),
        "{notes:?}"
    );
}

#[test]
fn deep_nesting_and_long_chains_do_not_exhaust_the_stack() {
    let nested = format!("9: void f() {{\n{}{}", "9: if (x) {\n".repeat(1500), "}".repeat(1501));
    assert_eq!(ranking("a.c", &nested), "");
    let chain = "1: if (x == 1)\n1: a();\n".to_owned() + &"1: else if (x == 2)\n1: a();\n".repeat(1500);
    assert_eq!(ranking("a.c", &format!("1: void f() {{\n{chain}else\n0: b();\n}}")), "W3002:1");
}

#[test]
fn any_text_with_any_counts_is_searched_without_a_panic() {
    let pieces: Vec<_> = "if |else |(|)|{|}|x|é|==|0x|'|\"|\\|;|:|case |switch |match |=>|return |for |while |goto \
        |f(|[|]|def f():|fn f() {|func f() {|void f() {|#if 0|#endif|#define A |A|    |.|,|?|-|\n0: |\n1: |\n99: |\n"
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..150 {
        let text: String = (0..80).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for path in ["a.c", "a.cc", "a.rs", "a.go", "a.py", "A.java"] {
            let lines = 1..=text.lines().count() as u32;
            assert!(search(path, &text).blockers.iter().all(|it| lines.contains(&it.line)), "{text}");
        }
    }
}

#[test]
fn a_file_whose_tree_would_not_fit_in_memory_is_named_and_left_out() {
    let report = search("nested.c", &format!("9: int a = {}", "(".repeat(2 << 20)));
    assert_eq!(report.notes, ["nested.c was not searched: too large for the memory that a search may take."]);
}
