//! The groups of some logs, as they are printed.

use std::cmp::Reverse;

use crashyard_shared::grouping::{self, Evidence};
use crashyard_shared::report::{Frame, Severity};
use serde::Serialize;

use super::logs::{Crash, Log};

#[derive(Serialize)]
pub struct Triage {
    /// By severity, then by size.
    pub groups: Vec<Group>,
    pub no_crash: Vec<String>,
}

#[derive(Serialize)]
pub struct Group {
    /// Its place in the list, from 1.
    pub id: usize,
    pub title: String,
    pub kind: String,
    pub severity: Severity,
    pub severity_reason: String,
    pub count: usize,
    pub reason: String,
    pub differences: Vec<String>,
    pub possibly_same: Vec<PossiblySame>,
    /// A lone crash with neither frames nor a message.
    pub unread: bool,
    /// The file that `kind`, `severity` and `frames` are from.
    pub example: String,
    pub frames: Vec<Frame>,
    pub files: Vec<String>,
}

#[derive(Serialize)]
pub struct PossiblySame {
    pub id: usize,
    pub reason: String,
}

impl Triage {
    pub fn of(logs: Vec<Log>) -> Self {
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
            let reason = "The log has no frame of the program, and no message.".into();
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
