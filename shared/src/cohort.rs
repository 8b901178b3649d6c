//! What makes two crashes the same to the server.

use crate::grouping::{Evidence, IgnoreList};
use crate::report::{Report, normalize_message};
use crate::signature::Facts;

/// A hash of all that signatures and grouping read from a crash's logs.
pub fn key(product: &str, facts: &Facts, report: &Report) -> [u8; 20] {
    // Without the product's ignored frames, so that changing them makes no new cohorts.
    let evidence = Evidence::of(report, &IgnoreList::default());
    let kind = (&report.format, &report.kind, report.severity, report.address_class() as u8);
    let identity = (product, facts, evidence, kind, normalize_message(&report.title));
    let mut json = Vec::with_capacity(4096);
    serde_json::to_writer(&mut json, &identity).expect("our types are JSON");
    let hash = blake3::hash(&json);
    *hash.as_bytes().first_chunk().expect("a hash has 32 bytes")
}
