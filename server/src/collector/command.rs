//! The user's command line, and how an input gets into it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Stands for the input's path. honggfuzz's users are used to the second.
pub const INPUT: [&str; 2] = ["@@", "___FILE___"];
/// Stand for a finding's file name, and for the fuzz target that it is of.
const NAME: &str = "@name@";
const TARGET: &str = "@target@";

#[derive(Clone, Debug)]
pub struct CommandLine {
    /// The program, then its arguments.
    pub words: Vec<OsString>,
    /// It has been given a finding's name, and reads that from the fuzzer's folder.
    pub fetches_input: bool,
}

impl CommandLine {
    pub fn new(words: Vec<OsString>) -> Self {
        Self { words, fetches_input: false }
    }

    pub fn program(&self) -> &OsStr {
        self.words.first().map_or("".as_ref(), OsString::as_os_str)
    }

    pub fn texts(&self) -> Vec<String> {
        self.words.iter().map(|word| word.display().to_string()).collect()
    }

    /// Whether the input is named in the arguments. It goes to stdin otherwise.
    pub fn names_input(&self) -> bool {
        INPUT.iter().any(|mark| self.mentions(mark))
    }

    pub fn names_target(&self) -> bool {
        self.mentions(TARGET)
    }

    fn mentions(&self, mark: &str) -> bool {
        self.words.iter().any(|word| word.to_string_lossy().contains(mark))
    }

    pub fn for_finding(&self, name: &str, target: &str) -> Self {
        let fill = |word: &OsString| replace(&replace(word, TARGET, target.as_ref()), NAME, name.as_ref());
        Self {
            words: self.words.iter().map(fill).collect(),
            fetches_input: self.mentions(NAME) && !self.names_input(),
        }
    }

    /// An argument that names the input is repeated for each.
    pub fn arguments(&self, inputs: &[PathBuf]) -> Vec<OsString> {
        let fill = |word: &OsString| {
            let marked = replace(word, INPUT[1], INPUT[0].as_ref());
            match inputs.is_empty() || !marked.to_string_lossy().contains(INPUT[0]) {
                true => vec![word.clone()],
                false => inputs.iter().map(|path| replace(&marked, INPUT[0], path.as_os_str())).collect(),
            }
        };
        self.words.iter().skip(1).flat_map(fill).collect()
    }
}

/// Looks a program up as the shell does.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

fn replace(word: &OsStr, mark: &str, value: &OsStr) -> OsString {
    let Some(text) = word.to_str() else { return word.to_owned() };
    text.split(mark).map(OsStr::new).collect::<Vec<_>>().join(value)
}
