//! A log's lines as the program wrote them, without what CI, syslog or a container put before each.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::scan::{contains_any, number};

/// What begins a line in some report. Text before it is a prefix, if nearby lines begin with it too.
static LANDMARK: LazyLock<Regex> = LazyLock::new(|| {
    let landmarks = [
        r"==([0-9:.]+ )?[0-9]+==",
        r"Node\.js v[0-9]|FROM\r?\n",
        r"#[0-9]+ +0x[0-9a-f]+ ",
        r"(-> )?#0 ",
        r"(\* )?frame #[0-9]",
        r"WARNING: ThreadSanitizer",
        r"(\+ Exception Group )?Traceback \(most recent",
        r"Thread [0-9]+ (\x22[^\x22\r\n]*\x22 )?received signal",
        r"\* thread #[0-9]",
        r"WARNING: DATA RACE",
        r"# A fatal error has",
        r"Fatal Python error|Current thread 0x|Timeout \([0-9:.]+\)!",
        r"goroutine [0-9]+ (gp=|\[)",
        r"(Exception in )?thread ['\x22]",
        r"== Java Exception",
        r"terminate called|In function:\r?\n",
        r"Program (received|terminated)|Catchpoint [0-9]+ \(signal [A-Z]+\), ",
        r"(\t|    )at [^ \r\n]",
        r"Operating system: ",
        r"OS\|",
        r"\{\x22app_name\x22",
        r"Exception Type: ",
        r"Microsoft \(R\) Windows Debugger|\([0-9a-f]+\.[0-9a-f]+\): [A-Z]",
        r"#00 pc ",
        r"CPU: [0-9]+ (UID|PID): |Call [Tt]race:",
        r"\[ INFO: [a-z]|BUG [a-z][^ \r\n]* \((Not t|T)ainted",
        r"Stack dump:",
        r"\*\*\* (Check failure|Aborted at|SIG[A-Z]+ |Program crashed|Swift runtime)",
        r"==== C stack trace|Backtrace:",
        r"# Fatal |----- Native stack trace",
        r"--- FAIL: ",
        r"=+ (FAILURES|ERRORS) =",
        r"The application panicked",
        r"Unhandled [Ee]xception[.:]",
        r"stack traceback:",
        r"-- Control frame information|\tfrom ",
        r"error: (Undefined Behavior|memory leaked|a thread deadlocked)|error\(gpa\): ",
        r"Caused by:",
        r"STACK HASH: ",
        r"Crash Type: ",
        r"runtime stack:",
        r"\[[0-9:/.]+:FATAL:",
    ];
    // So many short beginnings make a prefilter slower than none.
    let config = Regex::config().auto_prefilter(false);
    Regex::builder().configure(config).build(&landmarks.join("|")).expect("the landmarks are valid patterns")
});

const DOCKER_RECORD: &str = r#"{"log":"#;
const GO_RECORD: &str = r#"{"Time":"#;
const GO_OUTPUT: &str = r#""Action":"output""#;

const MAX_PREFIX_BYTES: usize = 200;
/// Lines with a landmark that are tried as the model of the prefix.
const MAX_MODELS: usize = 4;
/// Of other programs, between the nearest two lines with a prefix.
const MAX_FOREIGN_LINES: usize = 1;

/// Trimmed and free of prefixes. A run of blank lines, or of libFuzzer's progress, is kept as one line.
pub struct Lines<'a> {
    texts: Vec<&'a str>,
    indents: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub fn split(text: &'a str) -> Self {
        let prefix = find_prefix(text);
        let room = (text.len() / 32).min(4096);
        let mut lines = Self { texts: Vec::with_capacity(room), indents: Vec::with_capacity(room) };
        for line in raw_lines(text) {
            let line = prefix.and_then(|prefix| strip_like(line, prefix)).unwrap_or(line);
            let text = trim(line);
            let last = lines.last().copied().unwrap_or("");
            if !(text.is_empty() && last.is_empty() || is_progress(text) && is_progress(last)) {
                lines.texts.push(text);
                lines.indents.push((line.len() - line.trim_start().len()).try_into().unwrap_or(u8::MAX));
            }
        }
        lines
    }

    /// Good only for comparing lines: a prefix adds to it, and some log collectors drop it.
    pub fn indent(&self, index: usize) -> u8 {
        self.indents[index]
    }
}

impl<'a> std::ops::Deref for Lines<'a> {
    type Target = [&'a str];

    fn deref(&self) -> &Self::Target {
        &self.texts
    }
}

/// Docker's `json-file` and `go test -json` hold each line in an object.
/// rsyslog spells a tab `#011` and an escape `#033`.
pub fn unwrap(text: &str) -> Cow<'_, str> {
    let text = if text.starts_with(DOCKER_RECORD) {
        from_records(text, DOCKER_RECORD).into()
    } else if contains_any(text, &[": #011", "#033["]) {
        readable(&text.replace("#011", "\t").replace("#033[", "\x1b[")).into()
    } else {
        Cow::from(text)
    };
    if text.contains(GO_OUTPUT) { from_records(&text, GO_RECORD).into() } else { text }
}

fn from_records(text: &str, opening: &str) -> String {
    #[derive(serde::Deserialize)]
    struct Record {
        #[serde(default, alias = "Output")]
        log: String,
    }
    let record = |line: &str| serde_json::from_str::<Record>(&line[line.find(opening)?..]).ok();
    let inner = |line| record(line).map_or_else(|| format!("{line}\n"), |record| record.log);
    readable(&text.lines().map(inner).collect::<String>())
}

fn readable(text: &str) -> String {
    super::readable_text(text.as_bytes()).into_owned()
}

/// `#4096`, a tab, and the counts.
fn is_progress(line: &str) -> bool {
    line.strip_prefix('#').and_then(number).is_some_and(|(_, rest)| rest.starts_with('\t'))
}

fn trim(line: &str) -> &str {
    line.trim_ascii().trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}')
}

/// A lone carriage return also ends a line: progress meters write them.
fn raw_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        let (line, after) = rest.split_at(end);
        let ends = ["\r\r\n", "\r\n", "\n", "\r"];
        rest = ends.iter().find_map(|end| after.strip_prefix(end)).unwrap_or(after);
        Some(line)
    })
}

/// Prefixes are too many to list, so one is learnt from a line whose real start is known.
fn find_prefix(text: &str) -> Option<&str> {
    let mut rest = text;
    for _ in 0..MAX_MODELS {
        let (before, after) = rest.split_at(LANDMARK.find(rest)?.start());
        let model = before.rsplit(['\n', '\r']).next()?.trim_end();
        rest = &after[memchr::memchr2(b'\n', b'\r', after.as_bytes()).unwrap_or(after.len())..];
        if model.is_empty() {
            return None;
        }
        if model.len() <= MAX_PREFIX_BYTES && begins_nearby_lines(model, text) {
            return Some(model);
        }
    }
    None
}

/// A report's own words begin only one of its lines, however many reports there are.
fn begins_nearby_lines(model: &str, text: &str) -> bool {
    let lines = raw_lines(text).filter(|line| !line.is_empty()).enumerate();
    let mut previous = None;
    lines
        .filter(|(_, line)| strip_like(line, model).is_some())
        .any(|(at, _)| previous.replace(at).is_some_and(|previous| at - previous <= MAX_FOREIGN_LINES + 1))
}

/// Strips a prefix that equals `model` but for its numbers, its padding and the name of the stream.
fn strip_like<'a>(line: &'a str, model: &str) -> Option<&'a str> {
    let (mut line, mut model) = (line.trim_start(), model.trim_start());
    while let Some(wanted) = model.chars().next() {
        if wanted.is_ascii_digit() {
            let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
            line = (rest.len() < line.len()).then_some(rest)?;
            model = model.trim_start_matches(|c: char| c.is_ascii_digit());
        } else if let Some((ours, theirs)) = past_stream(model).zip(past_stream(line)) {
            (model, line) = (ours, theirs);
        } else {
            line = line.strip_prefix(wanted)?;
            model = &model[wanted.len_utf8()..];
        }
        if !model.is_empty() {
            (line, model) = (line.trim_start_matches(' '), model.trim_start_matches(' '));
        }
    }
    Some(line)
}

fn past_stream(text: &str) -> Option<&str> {
    text.strip_prefix("stdout").or_else(|| text.strip_prefix("stderr"))
}
