//! The `.ips` crash reports of macOS 12, iOS 15 and later: a line of metadata, then a JSON object.

use serde::Deserialize;

use super::{Finding, Format, Lines, Weight, apple, crash, native_crash_stack};
use crate::report::Frame;
use crate::report::read::MAX_FRAMES;
use crate::report::read::scan::{self, after};
use crate::report::read::symbol::function_name;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incident {
    exception: Exception,
    faulting_thread: usize,
    threads: Vec<Thread>,
    used_images: Vec<Image>,
}

#[derive(Deserialize)]
struct Exception {
    r#type: String,
    signal: Option<String>,
    subtype: Option<String>,
}

#[derive(Deserialize)]
struct Thread {
    frames: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    image_index: usize,
    image_offset: u64,
    symbol: Option<String>,
    source_file: Option<String>,
    source_line: Option<u32>,
}

#[derive(Deserialize)]
struct Image {
    name: Option<String>,
}

pub struct AppleJson;

impl Format for AppleJson {
    fn markers(&self) -> &'static [&'static str] {
        &["\"faultingThread\""]
    }

    fn read(&self, lines: &Lines) -> Option<Finding> {
        let body = lines[lines.iter().position(|line| *line == "{")?..].join("\n");
        let incident: Incident = serde_json::Deserializer::from_str(&body).into_iter().next()?.ok()?;
        let Exception { r#type, signal, subtype } = &incident.exception;
        let mut report = crash("apple", apple::kind(r#type, signal.as_deref()));
        report.address = subtype.as_deref().and_then(|text| scan::hex(after(text, " at ")?));
        let frame = |call: &Call| Frame {
            function: call.symbol.as_deref().and_then(function_name),
            file: call.source_file.as_deref().and_then(scan::non_empty),
            line: call.source_line,
            module: incident
                .used_images
                .get(call.image_index)
                .and_then(|image| scan::non_empty(image.name.as_ref()?)),
            offset: Some(call.image_offset),
            ..Frame::default()
        };
        let calls =
            incident.threads.get(incident.faulting_thread).into_iter().flat_map(|thread| &thread.frames);
        report.stacks = native_crash_stack(calls.take(MAX_FRAMES + 1).map(frame).collect());
        Weight::Stop.of(report)
    }
}
