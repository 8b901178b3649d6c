//! An input, and the name that it had.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crashyard_shared::api::submit::{MAX_TESTCASE_BYTES, NewCrash};

const MAX_EXTENSION_CHARS: usize = 10;

#[derive(Clone)]
pub struct Testcase {
    pub bytes: Vec<u8>,
    /// Without the dot; may be empty.
    pub extension: String,
}

impl Testcase {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_TESTCASE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read the testcase {}", path.display()))?;
        ensure!(
            bytes.len() <= MAX_TESTCASE_BYTES,
            "the testcase {} is over the limit of {} MiB",
            path.display(),
            MAX_TESTCASE_BYTES >> 20
        );
        Ok(Self::new(bytes, &path.extension().unwrap_or_default().to_string_lossy()))
    }

    /// Drops an extension that is none, as what follows a dot in a fuzzer's file names may be.
    pub fn new(bytes: Vec<u8>, extension: &str) -> Self {
        let plain = extension.len() <= MAX_EXTENSION_CHARS
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
        Self { bytes, extension: if plain { extension.to_owned() } else { String::new() } }
    }

    pub fn attach_to(&self, crash: &mut NewCrash) {
        crash.testcase = Some(BASE64_STANDARD.encode(&self.bytes));
        crash.testcase_extension = self.extension.clone();
    }
}
