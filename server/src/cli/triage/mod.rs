//! `triage`: the groups that a server would make of some logs, without one.

mod logs;
mod sarif;
mod table;

use std::cmp::Reverse;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crashyard_shared::grouping::{self, Evidence, IgnoreList};
use crashyard_shared::report::{Frame, Severity};
use serde::Serialize;

use logs::{Crash, Log};

const EXAMPLES: &str = "\
Examples:
  crashyard triage logs/
  crashyard triage --json night-1/ night-2/ | jq -r '.groups[].files[0]'
  crashyard triage --sarif --ignore-frame 'util::*' logs/ > crashes.sarif";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Log files, or folders to search for them; one crash a file
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON, with every file of every group
    #[arg(long)]
    json: bool,
    /// Print SARIF 2.1.0, with one result a group
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// A function or source file to pass over; `*` stands for any text. May be repeated
    #[arg(long, value_name = "PATTERN")]
    ignore_frame: Vec<String>,
}

#[derive(Serialize)]
struct Triage {
    /// By severity, then by size.
    groups: Vec<Group>,
    no_crash: Vec<String>,
}

#[derive(Serialize)]
struct Group {
    /// Its place in the list, from 1.
    id: usize,
    title: String,
    kind: String,
    severity: Severity,
    severity_reason: String,
    count: usize,
    reason: String,
    differences: Vec<String>,
    possibly_same: Vec<PossiblySame>,
    /// A lone crash with neither frames nor a message.
    unread: bool,
    /// The file that `kind`, `severity` and `frames` are from.
    example: String,
    frames: Vec<Frame>,
    files: Vec<String>,
}

#[derive(Serialize)]
struct PossiblySame {
    id: usize,
    reason: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let triage = Triage::of(logs::read_all(&args.paths, &IgnoreList::new(&args.ignore_frame))?);
    let text = if args.json {
        serde_json::to_string_pretty(&triage)?
    } else if args.sarif {
        serde_json::to_string_pretty(&sarif::document(&triage))?
    } else {
        table::draw(&triage)
    };
    let mut out = BufWriter::new(io::stdout().lock());
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

impl Triage {
    fn of(logs: Vec<Log>) -> Self {
        let (mut read, mut evidence, mut unread, mut no_crash) = (vec![], vec![], vec![], vec![]);
        for log in logs {
            match log {
                Log::Read(crash, found) => {
                    read.push(crash);
                    evidence.push(*found);
                }
                Log::Unread(crash) => unread.push(crash),
                Log::NoCrash(file) => no_crash.push(file),
            }
        }
        let grouping = grouping::group(&evidence);
        let describe = |group: grouping::Group| {
            let crashes: Vec<&Crash> = group.members.iter().map(|&member| &read[member]).collect();
            let members: Vec<Evidence> =
                group.members.iter().map(|&member| evidence[member].clone()).collect();
            Group {
                differences: grouping::differences(&members),
                ..Group::new(group.title, group.reason, &crashes)
            }
        };
        let mut groups: Vec<Group> = grouping.groups.into_iter().map(describe).collect();
        groups.extend(unread.iter().map(|crash| {
            let reason = "The log has neither frames nor a message.".into();
            Group { unread: true, ..Group::new(crash.title.clone(), reason, &[crash]) }
        }));

        let mut ranking: Vec<&mut Group> = groups.iter_mut().collect();
        ranking.sort_by_key(|group| (group.unread, Reverse((group.severity, group.count))));
        ranking.into_iter().zip(1..).for_each(|(group, id)| group.id = id);
        for pair in grouping.similar {
            for (this, other) in [(pair.a, pair.b), (pair.b, pair.a)] {
                let id = groups[other].id;
                groups[this].possibly_same.push(PossiblySame { id, reason: pair.reason.clone() });
            }
        }
        groups.sort_by_key(|group| group.id);
        Self { groups, no_crash }
    }
}

impl Group {
    fn new(title: String, reason: String, crashes: &[&Crash]) -> Self {
        let worst = crashes.iter().min_by_key(|crash| (Reverse(crash.severity), crash.frames.is_empty()));
        let example = worst.expect("a group has a crash");
        Self {
            id: 0,
            title,
            kind: example.kind.clone(),
            severity: example.severity,
            severity_reason: example.severity_reason.clone(),
            count: crashes.len(),
            reason,
            differences: Vec::new(),
            possibly_same: Vec::new(),
            unread: false,
            example: example.file.clone(),
            frames: example.frames.clone(),
            files: crashes.iter().map(|crash| crash.file.clone()).collect(),
        }
    }
}
