//! What an issue says about a bug.

use crashyard_shared::api::bugs::BugRow;
use crashyard_shared::report::{Severity, readable_text};

use crate::clock::iso_time;
use crate::error::{Error, Result};
use crate::ids::{BugId, CrashId};
use crate::services::bugs::life;
use crate::services::bugs::reach;
use crate::services::crashes::loaded::Loaded;
use crate::services::crashes::{self, command};
use crate::services::{App, Caller, bugs};
use crate::store::bugs as stored_bugs;
use crate::store::crashes::counts::rank;
use crate::trackers::Attachment;
use crate::trackers::template::{Facts, Testcase};

const MAX_FRAMES: usize = 30;

pub(super) struct Content {
    pub bug: BugId,
    pub facts: Facts,
    /// Why the bug looks security-relevant, if it does.
    pub sensitive: Option<String>,
    pub testcase: Option<Sendable>,
}

pub(super) struct Sendable {
    pub crash: CrashId,
    pub rank: i64,
    pub file: Attachment,
}

impl Content {
    /// From `crash`, else from the bug's best.
    pub fn of(app: &App, caller: &Caller, bug: BugId, crash: Option<CrashId>) -> Result<Self> {
        let (bug, crash, site, introduced) = app.store.read(|db| {
            let bug = bugs::row(app, db, caller, reach::whole(db, caller, bug)?.id)?;
            let chosen = crash.map_or_else(|| bugs::sample_crash(db, caller, &bug), |id| Ok(Some(id)))?;
            let crash = chosen.map(|id| Loaded::read(app, db, &caller.scope, id)).transpose()?;
            let introduced =
                life::Shown::read(db, bug.id, stored_bugs::get(db, bug.id)?.product)?.introduced()?;
            Ok((
                bug,
                crash,
                app.public_url(db)?,
                introduced.map(|range| range.in_words()).unwrap_or_default(),
            ))
        })?;
        if crash.as_ref().is_some_and(|crash| crash.row.bug != Some(bug.id)) {
            return Err(Error::field("crash", "is not of this bug"));
        }
        let mut content = Self {
            bug: bug.id,
            facts: Facts { introduced, ..facts(&bug, &site) },
            sensitive: sensitive(&bug, crash.as_ref()),
            testcase: None,
        };
        if let Some(crash) = crash {
            content.add_crash(crash, &site);
        }
        Ok(content)
    }

    fn add_crash(&mut self, Loaded { row, body, testcase, report }: Loaded, site: &str) {
        let facts = &mut self.facts;
        let frames = report.cleaned_frames().take(MAX_FRAMES).enumerate();
        facts.stack = frames.map(|(index, frame)| format!("#{index} {}\n", frame.in_one_line())).collect();
        let log = [&body.crashdata, &body.stderr, &body.stdout].into_iter().find(|log| !log.is_empty());
        facts.log = log.map(|log| readable_text(log).into_owned()).unwrap_or_default();
        (facts.platform, facts.target) = (format!("{} {}", row.os, row.platform), row.target.clone());
        let Some((info, bytes)) = row.testcase.as_ref().zip(testcase) else { return };
        let extension: String = info.extension.chars().filter(char::is_ascii_alphanumeric).collect();
        let name = crashes::file_name(&format!("testcase-{}", row.id), &extension);
        facts.command = command::program(&row, &body.annex, &name);
        facts.repro = command::command(self.bug, &row, &body.annex);
        let url = format!("{site}/crashmanager/crashes/{}/download/", row.id);
        facts.testcase = Some(Testcase { name: name.clone(), size: bytes.len() as i64, url });
        self.testcase = Some(Sendable {
            crash: row.id,
            rank: rank(info.quality, info.size),
            file: Attachment { name, bytes },
        });
    }
}

fn facts(bug: &BugRow, site: &str) -> Facts {
    Facts {
        title: bug.title.clone(),
        severity: bug.severity.as_str().into(),
        product: bug.products.join(", "),
        versions: bug.versions.clone(),
        tool: bug.tools.join(", "),
        count: bug.count,
        first_seen: bug
            .first_seen
            .map(|at| iso_time(at).chars().take_while(|c| *c != 'T').collect())
            .unwrap_or_default(),
        url: format!("{site}{}", bug.id.page()),
        ..Facts::default()
    }
}

fn sensitive(bug: &BugRow, crash: Option<&Loaded>) -> Option<String> {
    let reason =
        crash.filter(|it| it.report.severity == bug.severity).map_or("", |it| &it.report.severity_reason);
    (bug.severity >= Severity::Medium)
        .then(|| format!("Its severity is {}. {reason}", bug.severity.as_str()).trim_end().into())
}

/// The crashes that a text links to.
pub(super) fn linked_crashes(text: &str) -> impl Iterator<Item = CrashId> {
    text.split("/crashmanager/crashes/")
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
