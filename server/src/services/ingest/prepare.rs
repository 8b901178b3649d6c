//! All the work on a crash that needs no write lock: parsing, matching and compressing.

use std::borrow::Cow;

use crashyard_shared::cohort::{self, Fingerprint};
use crashyard_shared::grouping::{Evidence, IgnoreList, PathKey};
use crashyard_shared::report::Report;
use crashyard_shared::signature::{Facts, Origin, Subject};

use super::Submission;
use crate::error::Result;
use crate::ids::BucketId;
use crate::services::App;
use crate::services::bugs::rules::Rules;
use crate::services::crashes::loaded::{report_of, short_signature};
use crate::store::crashes::bodies::Packed;
use crate::store::crashes::testcases::{self, Staged};

pub(super) struct Prepared {
    pub submission: Submission,
    pub created: i64,
    pub fingerprint: Fingerprint,
    pub short_signature: String,
    pub address: String,
    /// Kept only where the cohort may be new: its many small pieces are dear to free on another thread.
    first_reading: Option<Box<(Report, Reading)>>,
    pub sorting: Sorting,
    pub packed: Packed,
    pub testcase: Option<Staged>,
}

/// What the rules of one stamp make of a crash.
pub(super) struct Sorting {
    pub stamp: i64,
    /// The buckets that match, highest first.
    pub matching: Vec<BucketId>,
    pub path: Option<(PathKey, Evidence)>,
}

/// What places a crash in its cohort.
#[derive(Clone)]
pub(super) struct Reading {
    pub fingerprint: Fingerprint,
    pub facts: Facts,
    pub short_signature: String,
    /// As FuzzManager spells it.
    pub address: String,
    /// Without the product's ignored frames.
    evidence: Option<Evidence>,
}

impl Prepared {
    pub fn new(app: &App, rules: &Rules, submission: Submission) -> Result<Self> {
        let (report, reading, sorting) = read(rules, &submission);
        let base = app.own::<super::Bases>().of(&app.store, &reading.fingerprint)?;
        let testcase = submission.testcase.as_ref().map(|it| testcases::stage(&app.store, &it.content));
        Ok(Self {
            created: submission.created.unwrap_or_else(|| app.now()),
            fingerprint: reading.fingerprint,
            short_signature: reading.short_signature.clone(),
            address: reading.address.clone(),
            first_reading: base.is_none().then(|| Box::new((report, reading))),
            sorting,
            packed: submission.body.pack(base.as_deref())?,
            testcase: testcase.transpose()?,
            submission,
        })
    }

    /// What a new cohort is made of.
    pub fn read(&self, rules: &Rules) -> Cow<'_, (Report, Reading)> {
        let again = || {
            let (report, reading, _) = read(rules, &self.submission);
            Cow::Owned((report, reading))
        };
        self.first_reading.as_deref().map_or_else(again, Cow::Borrowed)
    }

    /// To call when the writer has found that a base was retired, outside the write.
    pub fn leave_retired_base(&mut self, bases: &super::Bases) -> Result {
        if !bases.serve(&self.packed) {
            self.packed = self.submission.body.pack(None)?;
        }
        Ok(())
    }

    /// To call when the rules have changed, outside the write.
    pub fn sort_by(&mut self, rules: &Rules) {
        if self.sorting.stamp != rules.stamp {
            self.sorting = read(rules, &self.submission).2;
        }
    }
}

fn read(rules: &Rules, submission: &Submission) -> (Report, Reading, Sorting) {
    let (product, report) = (&submission.source.product, report_of(&submission.body));
    let subject = subject_of(submission, &report);
    let (mut reading, matching) =
        (Reading::new(product, &subject, &report), rules.signatures.matching(&subject));
    let path = reading.take_path(rules, product, &report);
    drop(subject);
    (report, reading, Sorting { stamp: rules.stamp, matching, path })
}

impl Reading {
    pub fn new(product: &str, subject: &Subject, report: &Report) -> Self {
        let (facts, evidence) =
            (cohort::shared_facts(subject.facts(), report), Evidence::of(report, &IgnoreList::default()));
        Self {
            fingerprint: cohort::fingerprint(product, &facts, report, evidence.as_ref()),
            facts,
            short_signature: short_signature(subject),
            address: subject.crash_address().map(|address| format!("{address:#x}")).unwrap_or_default(),
            evidence,
        }
    }

    /// Gives it once.
    pub fn take_path(
        &mut self,
        rules: &Rules,
        product: &str,
        report: &Report,
    ) -> Option<(PathKey, Evidence)> {
        let evidence = rules
            .ignored_frames(product)
            .and_then(|list| Evidence::of(report, list))
            .or(self.evidence.take())?;
        Some((evidence.key_in(product), evidence))
    }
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
