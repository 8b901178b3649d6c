//! A crash without its logs, by which the server can tell that it has enough like it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crashyard_shared::api::submit::{NewCrash, Offer};
use crashyard_shared::grouping::{Evidence, IgnoreList};
use crashyard_shared::logs::Logs;
use crashyard_shared::signature::{Origin, Subject};
use crashyard_shared::{cohort, report};

pub fn of(crash: &NewCrash) -> Offer {
    let decoded = |text: &String| STANDARD.decode(text).unwrap_or_default();
    let [stdout, stderr, crashdata] = [&crash.stdout, &crash.stderr, &crash.crashdata].map(decoded);
    let logs = Logs { stdout: &stdout, stderr: &stderr, crashdata: &crashdata };
    let report = crash.title.as_deref().map_or_else(|| report::parse(logs), report::failure);
    let origin = Origin { product: &crash.product, platform: &crash.platform, os: &crash.os };
    let own = Subject::read(logs, None, &origin, &report).facts();
    let (facts, evidence) =
        (cohort::shared_facts(own.clone(), &report), Evidence::of(&report, &IgnoreList::default()));
    Offer {
        key: crash.key.clone().unwrap_or_default(),
        fingerprint: hex::encode(cohort::fingerprint(&crash.product, &facts, &report, evidence.as_ref())),
        frames: if facts.is_unordered() { own.frames().to_vec() } else { Vec::new() },
        testcase_size: crash.testcase.as_ref().map(|text| decoded(text).len() as u32),
        testcase_quality: crash.testcase_quality,
        ..Offer::default().with_source(crash.source())
    }
}
