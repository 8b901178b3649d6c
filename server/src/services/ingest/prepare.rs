//! All the work on a crash that needs no write lock: parsing, matching and compressing.

use crashyard_shared::grouping::GROUPING_VERSION;
use crashyard_shared::report::{self, PARSER_VERSION, Report};
use crashyard_shared::signature::{Facts, Origin, Subject};

use super::Submission;
use crate::error::Result;
use crate::services::App;
use crate::services::rules::Rules;
use crate::store::bodies::{self, Body, Packed};
use crate::store::testcases::{self, Staged};

/// Cohorts that were read by another version are read again.
pub const READER_VERSION: i64 = PARSER_VERSION * 1000 + GROUPING_VERSION;
const MAX_SHORT_SIGNATURE_CHARS: usize = 255;

pub(super) struct Prepared {
    pub submission: Submission,
    pub created: i64,
    pub report: Report,
    pub reading: Reading,
    /// The buckets that match, highest first, under the rules of this stamp.
    pub matching: (i64, Vec<i64>),
    pub packed: Packed,
    pub testcase: Option<Staged>,
}

/// What places a crash in its cohort.
pub struct Reading {
    pub cohort_key: [u8; 20],
    pub facts: Facts,
    pub short_signature: String,
    /// As FuzzManager spells it.
    pub address: String,
}

impl Prepared {
    pub fn new(app: &App, rules: &Rules, submission: Submission) -> Result<Self> {
        let report = report_of(&submission.body);
        let (reading, matching) = {
            let subject = subject_of(&submission, &report);
            (Reading::new(&submission.source.product, &subject, &report), rules.signatures.matching(&subject))
        };
        let base = app.store.read(|db| bodies::base(db, &reading.cohort_key))?;
        Ok(Self {
            created: submission.created.unwrap_or_else(|| app.now()),
            reading,
            matching: (rules.stamp, matching),
            packed: submission.body.pack(base.as_ref())?,
            testcase: submission
                .testcase
                .as_ref()
                .map(|it| testcases::stage(&app.store, &it.content))
                .transpose()?,
            report,
            submission,
        })
    }

    pub fn matching_buckets(&self, rules: &Rules) -> Vec<i64> {
        match &self.matching {
            (stamp, buckets) if *stamp == rules.stamp => buckets.clone(),
            _ => rules.signatures.matching(&subject_of(&self.submission, &self.report)),
        }
    }
}

impl Reading {
    pub fn new(product: &str, subject: &Subject, report: &Report) -> Self {
        let facts = subject.facts();
        Self {
            cohort_key: crashyard_shared::cohort::key(product, &facts, report),
            facts,
            short_signature: subject.short_signature().chars().take(MAX_SHORT_SIGNATURE_CHARS).collect(),
            address: subject.crash_address().map(|address| format!("{address:#x}")).unwrap_or_default(),
        }
    }
}

pub(super) fn report_of(body: &Body) -> Report {
    body.annex.title.as_deref().map_or_else(|| report::parse(body.logs()), report::failure)
}

fn subject_of<'a>(submission: &'a Submission, report: &'a Report) -> Subject<'a> {
    let Submission { source, body, testcase, .. } = submission;
    let text = testcase.as_ref().filter(|it| !it.info.binary).map(|it| it.content.as_slice());
    Subject::read(
        body.logs(),
        text,
        &Origin { product: &source.product, platform: &source.platform, os: &source.os },
        report,
    )
}
