//! A crash as it arrives by either API, and the limits that it must keep.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crashyard_shared::api::crashes::{Stream, TestcaseInfo};
use crashyard_shared::api::repro::MAX_RUNS;
use crashyard_shared::api::submit::*;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::ids::{BucketId, CrashId};
use crate::services::crashes::logs::head_and_tail;
use crate::services::{Caller, input};
use crate::store::builds::sources::Source;
use crate::store::crashes::bodies::{Annex, Body};

const MAX_NAME_CHARS: usize = 255;
const MAX_KEY_CHARS: usize = 128;
const MAX_EXTENSION_CHARS: usize = 32;
const MAX_TITLE_BYTES: usize = 4 << 10;

#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub key: Option<String>,
    /// Now, unless given.
    pub created: Option<i64>,
    pub source: Source,
    pub client: String,
    pub body: Body,
    pub testcase: Option<Testcase>,
    pub replays: Option<Rate>,
    pub copy_of: Option<CrashId>,
    pub imported: Option<Imported>,
}

#[derive(Clone, Debug)]
pub struct Testcase {
    pub content: Vec<u8>,
    pub info: TestcaseInfo,
}

/// A crash from another server keeps its id and its bucket.
#[derive(Clone, Copy, Debug)]
pub struct Imported {
    /// `None` if its own is taken.
    pub id: Option<CrashId>,
    pub bucket: Option<BucketId>,
}

impl Testcase {
    pub fn new(content: Vec<u8>, extension: &str, quality: i32) -> Self {
        let binary = crashyard_shared::logs::is_binary(&content);
        // It ends up in file names on other people's machines.
        let plain = |c: char| if c.is_alphanumeric() || "._-+,:=@".contains(c) { c } else { '_' };
        let extension =
            extension.trim_start_matches('.').chars().take(MAX_EXTENSION_CHARS).map(plain).collect();
        Self {
            info: TestcaseInfo { size: content.len() as i64, quality: quality.into(), binary, extension },
            content,
        }
    }
}

impl Submission {
    /// Errors name the field as `crashes[0].stderr`.
    pub fn from_batch(request: SubmitCrashes) -> Result<Vec<Self>> {
        if request.crashes.len() > MAX_BATCH_CRASHES {
            return Err(Error::field("crashes", format!("a batch has at most {MAX_BATCH_CRASHES} crashes")));
        }
        let convert = |(index, crash)| {
            let checked = Self::from_wire(crash).and_then(|it| it.check_fields().map(|()| it));
            checked.map_err(|error| match error {
                Error::BadField { field, detail } => {
                    Error::field(&format!("crashes[{index}].{field}"), detail)
                }
                other => other,
            })
        };
        request.crashes.into_iter().enumerate().map(convert).collect()
    }

    pub fn from_wire(crash: NewCrash) -> Result<Self> {
        let decode = |field, text: &str| {
            STANDARD.decode(text).map_err(|why| Error::field(field, format!("is not base64: {why}")))
        };
        let or_unknown = |name: String| if name.is_empty() { "unknown".into() } else { name };
        let mut source = crash.source();
        for name in [&mut source.platform, &mut source.os, &mut source.tool] {
            *name = or_unknown(std::mem::take(name));
        }
        let testcase = crash.testcase.map(|text| decode("testcase", &text)).transpose()?;
        Ok(Self {
            key: crash.key,
            copy_of: crash.copy_of,
            source,
            client: or_unknown(crash.client),
            replays: crash.replays.or((crash.reproduced == Some(false)).then_some(Rate { runs: 1, hits: 0 })),
            body: Body {
                stdout: decode("stdout", &crash.stdout)?,
                stderr: decode("stderr", &crash.stderr)?,
                crashdata: decode("crashdata", &crash.crashdata)?,
                annex: Annex {
                    args: json_unless(crash.args.is_empty(), &crash.args)?,
                    env: json_unless(crash.env.is_empty(), &crash.env)?,
                    metadata: json_unless(crash.metadata.is_empty(), &crash.metadata)?,
                    title: crash.title.filter(|title| !title.trim().is_empty()),
                    expected: crash.expected,
                    reproduced: crash.reproduced,
                    functions_run: crash.functions_run,
                    truncated: Vec::new(),
                },
            },
            testcase: testcase
                .map(|content| Testcase::new(content, &crash.testcase_extension, crash.testcase_quality)),
            ..Self::default()
        })
    }

    /// Refuses what breaks a limit, and shortens over-long logs.
    pub(super) fn check(&mut self, caller: &Caller) -> Result {
        self.check_fields()?;
        caller.require_source(&self.source.product, &self.source.tool)?;
        let Body { stdout, stderr, crashdata, annex } = &mut self.body;
        for (stream, log) in Stream::ALL.into_iter().zip([stdout, stderr, crashdata]) {
            if let Some(shortened) = head_and_tail(log, MAX_LOG_BYTES) {
                *log = shortened;
                annex.truncated.push(stream);
            }
        }
        Ok(())
    }

    fn check_fields(&self) -> Result {
        let Source { product, version, binary, platform, os, tool, target } = &self.source;
        let required = [
            ("product", product),
            ("platform", platform),
            ("os", os),
            ("tool", tool),
            ("client", &self.client),
        ];
        required.into_iter().try_for_each(|(field, text)| input::name(field, text, MAX_NAME_CHARS))?;
        input::line("version", version, MAX_NAME_CHARS)?;
        input::line("target", target, MAX_NAME_CHARS)?;
        input::binary(binary.as_ref())?;
        if self.replays.is_some_and(|rate| rate.hits > rate.runs || rate.runs > MAX_RUNS) {
            return Err(Error::field(
                "replays",
                format!("must have no more hits than runs, and at most {MAX_RUNS} runs"),
            ));
        }
        self.key.iter().try_for_each(|key| input::name("key", key, MAX_KEY_CHARS))?;
        let annex = &self.body.annex;
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let sizes = [
            ("testcase", self.testcase.as_ref().map_or(0, |it| it.content.len()), MAX_TESTCASE_BYTES),
            ("args", annex.args.len(), MAX_ANNEX_BYTES),
            ("env", annex.env.len(), MAX_ANNEX_BYTES),
            ("metadata", annex.metadata.len(), MAX_ANNEX_BYTES),
            ("expected", length(&annex.expected), MAX_ANNEX_BYTES),
            ("functions_run", annex.functions_run.iter().map(String::len).sum(), MAX_ANNEX_BYTES),
            ("title", length(&annex.title), MAX_TITLE_BYTES),
        ];
        sizes.into_iter().try_for_each(|(field, bytes, max)| input::size(field, bytes, max))
    }

    pub(super) fn size(&self) -> usize {
        let Body { stdout, stderr, crashdata, annex } = &self.body;
        let logs = stdout.len() + stderr.len() + crashdata.len();
        logs + annex.args.len()
            + annex.env.len()
            + annex.metadata.len()
            + self.testcase.as_ref().map_or(0, |it| it.content.len())
    }
}

fn json_unless(empty: bool, value: &impl Serialize) -> Result<String> {
    Ok(if empty { String::new() } else { serde_json::to_string(value)? })
}
