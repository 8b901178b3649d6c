//! What holds for every log, however it is saved or damaged.

use fastrand::Rng;

use crate::{parse, samples};

fn each_line(log: &str, mut prefix: impl FnMut(usize) -> String) -> Vec<u8> {
    log.lines()
        .enumerate()
        .flat_map(|(index, line)| format!("{}{line}\n", prefix(index)).into_bytes())
        .collect()
}

fn saved_forms(log: &str) -> Vec<(&'static str, Vec<u8>)> {
    let json_line =
        |line| format!("{{\"log\":{},\"stream\":\"stderr\"}}\n", serde_json::json!(format!("{line}\n")));
    vec![
        ("CRLF", log.replace('\n', "\r\n").into()),
        ("byte order mark", format!("\u{feff}{log}").into()),
        ("UTF-16LE", format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("colours", log.lines().flat_map(|line| format!("\x1b[1;31m{line}\x1b[0m\n").into_bytes()).collect()),
        ("an open terminal code first", format!("input: \x1b]\x1bP\n{log}").into()),
        ("invalid UTF-8 first", [b"input: \xff\xfe\x00\x80\n", log.as_bytes()].concat()),
        (
            "CI times",
            each_line(log, |index| format!("2025-03-01T10:00:{:02}.{}Z ", index % 60, index * 7919)),
        ),
        ("syslog", each_line(log, |index| format!("Mar  1 10:00:{:02} node7 fuzz[4242]: ", index % 60))),
        ("Compose", each_line(log, |_| "fuzzer-1  | ".into())),
        ("Kubernetes", each_line(log, |index| format!("2025-03-01T10:00:00.{index}Z stderr F "))),
        ("Docker JSON", log.lines().flat_map(|line| json_line(line).into_bytes()).collect()),
    ]
}

#[test]
fn how_a_log_is_saved_changes_nothing() {
    let mut wrong = Vec::new();
    for sample in samples::all() {
        for (form, log) in saved_forms(&sample.log) {
            wrong.extend(sample.difference(&parse(log)).map(|difference| format!("{form}: {difference}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_fuzzer_s_chatter_changes_nothing() {
    let chatter = [
        "#4096\tNEW    cov: 312 ft: 514 corp: 40/1201b lim: 43 exec/s: 2048 rss: 41Mb L: 12/40 MS: 1 CopyPart-",
        "#8192\tpulse  cov: 312 ft: 514 corp: 40/1201b lim: 80 exec/s: 2730 rss: 44Mb",
        "INFO: Seed: 1337",
        "[*] Fuzzing test case #12 (40 total, 0 crashes saved)...",
    ];
    // Reports that a tool writes to a file of its own have none inside.
    let printed =
        |sample: &samples::Sample| !["apple", "cdb"].iter().any(|tool| sample.name.starts_with(tool));
    let mut rng = Rng::with_seed(3);
    let mut wrong = Vec::new();
    let samples = Vec::from_iter(samples::all().into_iter().filter(printed));
    for sample in samples.iter().flat_map(|sample| [sample; 12]) {
        let is_frame = |line: &str| {
            ["#", "at ", "frame #", "File \""].iter().any(|start| line.trim_start().starts_with(start))
        };
        let mut noisy = chatter.join("\n") + "\n";
        for line in sample.log.lines() {
            if is_frame(line) && !line.starts_with("# ") && rng.u8(..4) == 0 {
                noisy += &format!("{}\n", chatter[rng.usize(..chatter.len())]);
            }
            noisy += &format!("{line}\n");
        }
        wrong.extend(sample.difference(&parse(noisy)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// What begins two lines is taken for a prefix, and a harness that goes on prints each report again and again.
#[test]
fn a_report_printed_twice_is_still_read() {
    let mut wrong = Vec::new();
    for sample in samples::all().iter().filter(|sample| sample.log.ends_with('\n')) {
        wrong.extend(sample.difference(&parse(format!("{0}\n{0}", sample.log))));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn of_two_reports_by_one_tool_neither_gets_the_other_s_stack() {
    let outline = |log: &str| {
        let report = parse(log);
        let functions = Vec::from_iter(report.cleaned_frames().filter_map(|frame| frame.function.clone()));
        (report.format, report.kind, functions)
    };
    let samples = samples::all().into_iter().map(|sample| (outline(&sample.log), sample));
    // These two take what they lack from other lines of the log.
    let samples = samples.filter(|(read, _)| !matches!(read.0.as_str(), "libfuzzer" | "ubsan"));
    let whole =
        Vec::from_iter(samples.filter(|(read, sample)| read.2.len() > 1 && sample.log.ends_with('\n')));
    let mut wrong = Vec::new();
    for (first, above) in &whole {
        for (second, below) in whole.iter().filter(|(second, _)| second.0 == first.0) {
            let both = outline(&format!("{}\n{}", above.log, below.log));
            if both != *first && both != *second {
                wrong.push(format!("{} above {}: {both:?}", above.name, below.name));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn titles_hold_no_address_or_process_id() {
    for sample in samples::all() {
        let title = parse(&sample.log).title;
        let without_offset = title.split("+0x").next().unwrap();
        let longest_number = without_offset.split(|c: char| !c.is_ascii_digit()).map(str::len).max();
        assert!(!without_offset.contains("0x") && longest_number < Some(5), "{}: {title}", sample.name);
    }
}

#[test]
fn damaged_logs_give_bounded_reports() {
    let samples = samples::all();
    let mut rng = Rng::with_seed(7);
    for _ in 0..1500 {
        let mut log = samples[rng.usize(..samples.len())].log.clone().into_bytes();
        log.truncate(3000);
        for _ in 0..rng.usize(1..12) {
            let at = rng.usize(..=log.len());
            let end = log.len().min(at + rng.usize(..30));
            let other = samples[rng.usize(..samples.len())].log.as_bytes();
            let piece: Vec<u8> = match rng.u8(..4) {
                0 => other.iter().skip(rng.usize(..other.len())).take(rng.usize(..300)).copied().collect(),
                1 => rng
                    .choice(["é", "\0", "(", ")", "<", "`", "\n", ": ", "99999999999999999999"])
                    .unwrap()
                    .into(),
                2 => vec![rng.u8(..)],
                _ => Vec::new(),
            };
            log.splice(at..end, piece);
        }
        log.truncate(rng.usize(log.len() / 2..=log.len()));
        let report = parse(&log);
        assert!((1..300).contains(&report.title.len()) && !report.title.contains(['\n', '\0']), "{report:?}");
        assert_eq!(report.crashed, report.kind.is_some());
        assert!(
            report.stacks.len() <= 16
                && report.stacks.iter().all(|stack| (1..=256).contains(&stack.frames.len()))
        );
    }
}

/// Nothing is timed: work that grows with the square of these sizes would never end.
#[test]
fn huge_lines_and_endless_reports_are_read() {
    let headline = "==1==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n";
    let report = parse(format!("{headline}    #0 0x1 in f /a.c:1\n{}", "x".repeat(10 << 20)));
    assert_eq!(report.title, "SEGV in f");
    for filler in ["(", " (", "<", "a::", "(a) ", ": ", "#1 "] {
        assert!(parse(format!("{headline}    #0 0x1 in {}\n", filler.repeat(100_000))).crashed);
    }

    let frames: String = (0..20_000).map(|number| format!("    #{number} 0x1 in f /a.c:1\n")).collect();
    let report = parse(format!("{headline}{frames}"));
    assert_eq!(report.stacks[0].frames.len(), 256);
    assert!(report.notes.iter().any(|note| note.contains("innermost 256")));
}
