//! Asking Node which functions ran, for the targets of Jazzer.js.

use std::fs;
use std::path::{Path, PathBuf};

use crashyard_shared::report::Frame;
use serde::Deserialize;
use url::Url;

/// Names the folder to which Node writes its counts as it ends.
pub const COUNTS: &str = "NODE_V8_COVERAGE";

pub struct Function {
    file: PathBuf,
    name: String,
}

#[derive(Deserialize)]
struct Counts {
    result: Vec<Script>,
}

#[derive(Deserialize)]
struct Script {
    url: String,
    functions: Vec<Counted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counted {
    function_name: String,
    /// The first is the whole function.
    ranges: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    count: u64,
}

/// A stack says `new Parser` and `Parser.read [as next]`, where the counts say `Parser` and `read`.
fn plain(name: &str) -> &str {
    name.split(" [").next().and_then(|name| name.rsplit(['.', ' ']).next()).unwrap_or_default()
}

impl Function {
    /// `None` unless the frame is in a file of JavaScript that the build has. It may be from another build's folder.
    pub fn of(frame: &Frame, build: &Path) -> Option<Self> {
        let path =
            frame.file.as_ref().filter(|file| [".js", ".cjs", ".mjs"].iter().any(|it| file.ends_with(it)))?;
        let mut tails =
            path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|it| !it.starts_with('/'));
        let file = tails.find_map(|tail| Some(build.join(tail)).filter(|it| it.is_file()))?;
        Some(Self { file: file.canonicalize().ok()?, name: plain(frame.function.as_deref()?).into() })
    }

    pub fn ran_by(&self, counts: &Path) -> bool {
        let counts = fs::read(counts).ok().and_then(|json| serde_json::from_slice::<Counts>(&json).ok());
        let is_its = |script: &Script| {
            Url::parse(&script.url).is_ok_and(|url| url.to_file_path().is_ok_and(|path| path == self.file))
        };
        let mut functions =
            counts.into_iter().flat_map(|it| it.result).filter(is_its).flat_map(|it| it.functions);
        functions.any(|it| {
            plain(&it.function_name) == self.name && it.ranges.first().is_some_and(|it| it.count > 0)
        })
    }
}
