//! `parse`: what one log says, without a server.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Frame, Report, Stack};

const MAX_LOG_MIB: usize = 256;
/// How files that are not text begin, what each is, and what to do with it.
const NOT_LOGS: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\x7fELF", "a program or a core file; give the text of a debugger's backtrace"),
    (b"MDMP\x93\xa7", "a minidump; give the output of minidump-stackwalk"),
];

const EXAMPLES: &str = "\
The exit status is 0 whether or not the log holds a crash.

Examples:
  crashyard parse asan.log
  ./target crash-input 2>&1 | crashyard parse -
  crashyard parse --json asan.log | jq -r '.frames[0].function'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A log of up to 256 MiB, or - for stdin
    log: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also list the frames of sanitizers, libc and language runtimes
    #[arg(long, conflicts_with = "json")]
    all_frames: bool,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    frames: Vec<&'a Frame>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = report::parse(Logs::from_stderr(&read_log(&args.log)?));
    let text = if args.json {
        serde_json::to_string(&Json { report: &report, frames: report.cleaned_frames().collect() })?
    } else {
        describe(&report, args.all_frames).iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
    };
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the result"),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// A log file's bytes; `-` is stdin.
pub(super) fn read_log(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (name, source): (_, std::io::Result<Box<dyn Read>>) = if path == Path::new("-") {
        ("stdin".into(), Ok(Box::new(std::io::stdin())))
    } else {
        (path.display().to_string(), std::fs::File::open(path).map(|file| Box::new(file) as _))
    };
    let limit = MAX_LOG_MIB << 20;
    let mut log = Vec::new();
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut log))
        .with_context(|| format!("cannot read {name}"))?;
    if let Some((_, what)) = NOT_LOGS.iter().find(|(start, _)| log.starts_with(start)) {
        anyhow::bail!("{name} is {what}");
    }
    ensure!(log.len() <= limit, "{name} is larger than {MAX_LOG_MIB} MiB; cut it down with `tail -c`");
    Ok(log)
}

fn describe(report: &Report, all_frames: bool) -> Vec<String> {
    let mut lines = vec![report.title.clone()];
    if !report.crashed {
        return lines;
    }
    lines.push(String::new());
    let access = report.access.as_ref().map(|access| {
        let verb = if access.write { "write" } else { "read" };
        access.size.map_or_else(|| verb.into(), |size| format!("{verb} of size {size}"))
    });
    let facts = [
        ("Format", Some(report.format.clone())),
        ("Kind", report.kind.clone()),
        ("Message", report.message.clone()),
        ("Assertion", report.assertion.as_ref().map(|assertion| assertion.text.clone())),
        ("Access", access),
        ("Address", report.address.map(|address| format!("{address:#x}"))),
        ("Variable", report.variable.clone()),
        ("Place", report.location.as_ref().and_then(place)),
        ("Severity", Some(format!("{}. {}", report.severity.as_str(), report.severity_reason))),
    ];
    let notes = report.notes.iter().map(|note| ("Note", Some(note.clone())));
    for (label, text) in facts.into_iter().chain(notes) {
        for (index, line) in text.iter().flat_map(|text| text.lines()).enumerate() {
            lines.push(format!("{:<11}{line}", if index == 0 { label } else { "" }));
        }
    }
    for stack in &report.stacks {
        lines.extend([String::new(), stack.label.clone()]);
        lines.extend(stack_lines(stack, all_frames));
    }
    lines
}

/// Runs of the runtime's frames, and of one frame repeated, take a line each.
fn stack_lines(stack: &Stack, all_frames: bool) -> Vec<String> {
    let folded = |frame: &Frame| frame.runtime && !all_frames;
    let mut number = 0;
    let describe_run = |run: &[Frame]| {
        let (frame, count, first) = (&run[0], run.len(), number);
        number += count;
        if folded(frame) {
            return format!("       ({count} runtime frame{})", if count == 1 { "" } else { "s" });
        }
        let name = frame.function.clone().unwrap_or_else(|| "??".into());
        let repeats = (count > 1).then(|| format!("({count} times)"));
        let parts: Vec<_> = [Some(name), place(frame), repeats].into_iter().flatten().collect();
        format!("  #{first:<4}{}", parts.join("  "))
    };
    stack.frames.chunk_by(|a, b| a == b || folded(a) && folded(b)).map(describe_run).collect()
}

fn place(frame: &Frame) -> Option<String> {
    match (&frame.file, frame.line, &frame.module, frame.offset) {
        (Some(file), Some(line), ..) => Some(format!("{file}:{line}")),
        (None, _, Some(module), Some(offset)) => Some(format!("{module}+{offset:#x}")),
        (file, _, module, _) => file.clone().or_else(|| module.clone()),
    }
}

/// A message may quote a fuzzer's input, which must not steer the terminal.
fn printable(line: &str) -> String {
    line.replace('\t', " ").replace(char::is_control, "\u{fffd}")
}
