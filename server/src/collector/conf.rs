//! FuzzManager's configuration files and OSS-Fuzz's `.options`, which are Python INI.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use ini::{Ini, ParseOption};

#[derive(Default)]
pub struct Conf(Ini);

impl Conf {
    /// A missing file reads as an empty one.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let context = || format!("cannot read {}", path.display());
        let bytes = match std::fs::read(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(Self::default());
            }
            other => other.with_context(context)?,
        };
        // Python takes quotes and backslashes literally, and allows indented comments.
        let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let lines: Vec<_> = text.split(['\r', '\n']).map(str::trim).collect();
        Ok(Self(Ini::load_from_str_opt(&lines.join("\n"), literal).with_context(context)?))
    }

    /// A value of `[Main]`, unless it is empty.
    pub fn main(&self, key: &str) -> Option<String> {
        self.0.get_from(Some("Main"), key).filter(|value| !value.is_empty()).map(unescape)
    }

    pub fn metadata(&self) -> BTreeMap<String, String> {
        self.section("Metadata")
    }

    pub fn section(&self, name: &str) -> BTreeMap<String, String> {
        let entries = self.0.section(Some(name)).into_iter().flat_map(|section| section.iter());
        entries.map(|(key, value)| (key.to_owned(), unescape(value))).collect()
    }
}

fn unescape(value: &str) -> String {
    value.replace("%%", "%")
}
