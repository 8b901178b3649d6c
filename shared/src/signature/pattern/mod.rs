//! The text patterns of signatures: substrings and Python regexes.

mod escapes;
mod groups;
mod on_masked;
mod translate;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};

use super::Verdict;
use super::key_lines::Demand;
use super::lines::{fits_a_line, lines, lines_found};
use super::masked::is_mask;
use on_masked::MaskedJudge;
pub use translate::RegexError;

const MAX_REGEX_CHARS: usize = 8192;
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// For one line. A line that takes more does not match.
const MAX_BACKTRACKS: usize = 200_000;
/// After this many such lines, the rest of a log is not searched.
const MAX_ABANDONED_LINES: usize = 8;

#[derive(Clone)]
pub struct Pattern {
    compiled: Arc<Compiled>,
    /// On Windows, a `/regex/` with a slash in it also matches backslashes.
    slash_tolerant: bool,
}

struct Compiled {
    source: String,
    engine: Engine,
    /// Texts that every matching line contains.
    literals: Vec<String>,
    demand: Demand,
    masked_judge: OnceLock<Option<Box<Mutex<MaskedJudge>>>>,
}

enum Engine {
    Substring,
    Linear(regex::Regex),
    /// With a linear regex that spares it most lines, unless the pattern has a condition.
    Backtracking(Box<fancy_regex::Regex>, Option<regex::Regex>),
}

impl Pattern {
    pub fn substring(text: &str) -> Self {
        let compiled = Compiled::new(text, Engine::Substring, vec![text.to_owned()]);
        Self { compiled: Arc::new(compiled), slash_tolerant: false }
    }

    /// Most buckets quote the same few headlines, so equal regexes share one compiled form.
    pub fn regex(source: &str, slash_form: bool) -> Result<Self, RegexError> {
        static SHARED: LazyLock<Mutex<HashMap<String, Weak<Compiled>>>> = LazyLock::new(Mutex::default);
        let shared = || SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let known = shared().get(source).and_then(Weak::upgrade);
        let compiled = match known {
            Some(compiled) => compiled,
            None => {
                let compiled = Arc::new(Compiled::regex(source)?);
                let mut shared = shared();
                if shared.len() == shared.capacity() {
                    shared.retain(|_, compiled| compiled.strong_count() > 0);
                }
                shared.insert(source.to_owned(), Arc::downgrade(&compiled));
                compiled
            }
        };
        Ok(Self { compiled, slash_tolerant: slash_form && source.contains('/') })
    }

    /// Without a regex's slashes.
    pub fn source(&self) -> &str {
        &self.compiled.source
    }

    pub fn is_regex(&self) -> bool {
        !matches!(self.compiled.engine, Engine::Substring)
    }

    pub fn demand(&self) -> &Demand {
        &self.compiled.demand
    }

    /// The longest text that every matching line contains, on any system.
    pub fn needle(&self) -> Option<&str> {
        let pieces =
            self.compiled.literals.iter().flat_map(|text| text.split(|c| self.slash_tolerant && c == '/'));
        pieces.filter(|piece| !piece.is_empty() && fits_a_line(piece)).max_by_key(|piece| piece.len())
    }

    pub fn matches(&self, text: &str) -> bool {
        self.compiled.matches(text) == Some(true)
    }

    pub fn matches_a_line_of(&self, log: &str, windows: bool) -> bool {
        match self.needle() {
            Some(needle) => {
                let finder = memchr::memmem::Finder::new(needle);
                let found = lines_found(log, |from| Some(from + finder.find(&log.as_bytes()[from..])?));
                self.matches_any(found.map(|line| line.text), windows)
            }
            None => self.matches_any(lines(log), windows),
        }
    }

    pub fn matches_any(&self, lines: impl Iterator<Item = impl AsRef<str>>, windows: bool) -> bool {
        let mut abandoned = 0;
        for line in lines {
            let line = line.as_ref();
            match self.compiled.matches(line) {
                Some(true) => return true,
                Some(false) if self.with_slashes(line, windows).is_some_and(|l| self.matches(&l)) => {
                    return true;
                }
                Some(false) => {}
                None if abandoned == MAX_ABANDONED_LINES => break,
                None => abandoned += 1,
            }
        }
        false
    }

    /// Whether the pattern matches all, none or some of the lines that a masked line stands for.
    pub fn judge(&self, masked: &str, windows: bool) -> Verdict {
        let second_try = self.with_slashes(masked, windows).map(|line| self.compiled.judge(&line));
        self.compiled.judge(masked).max(second_try.unwrap_or(Verdict::No))
    }

    fn with_slashes(&self, line: &str, windows: bool) -> Option<String> {
        (windows && self.slash_tolerant).then(|| line.replace('\\', "/"))
    }
}

impl Compiled {
    fn new(source: &str, engine: Engine, literals: Vec<String>) -> Self {
        let demand = Demand::of(&literals);
        Self { source: source.to_owned(), engine, literals, demand, masked_judge: OnceLock::new() }
    }

    fn regex(source: &str) -> Result<Self, RegexError> {
        let refuse = |message: String| RegexError { message, position: 0 };
        if source.chars().count() > MAX_REGEX_CHARS {
            return Err(refuse(format!("it is longer than {MAX_REGEX_CHARS} characters")));
        }
        let too_costly = || refuse("it is too large when compiled; use smaller repeat counts".to_owned());
        let translation = translate::translate(source)?;
        let linear = |regex: &str| regex::RegexBuilder::new(regex).size_limit(MAX_COMPILED_BYTES).build();
        let engine = if translation.backtracks {
            let built = fancy_regex::RegexBuilder::new(&translation.regex)
                .backtrack_limit(MAX_BACKTRACKS)
                .delegate_size_limit(MAX_COMPILED_BYTES)
                .build();
            let built = built.map_err(|error| refuse(format!("it is not supported: {error}")))?;
            Engine::Backtracking(Box::new(built), linear(&translate::loosened(source)?).ok())
        } else {
            Engine::Linear(linear(&translation.regex).map_err(|_| too_costly())?)
        };
        Ok(Self::new(source, engine, translation.literals))
    }

    /// `None` if the search was abandoned.
    fn matches(&self, text: &str) -> Option<bool> {
        match &self.engine {
            Engine::Substring => Some(text.contains(&self.source)),
            Engine::Linear(regex) => Some(regex.is_match(text)),
            Engine::Backtracking(_, Some(filter)) if !filter.is_match(text) => Some(false),
            Engine::Backtracking(regex, _) => regex.is_match(text).ok(),
        }
    }

    fn judge(&self, masked: &str) -> Verdict {
        if !masked.contains(is_mask) {
            return (self.matches(masked) == Some(true)).into();
        }
        let judge = self.masked_judge.get_or_init(|| {
            let judge = match &self.engine {
                Engine::Substring => MaskedJudge::new(&regex::escape(&self.source)),
                Engine::Linear(regex) => MaskedJudge::new(regex.as_str()),
                Engine::Backtracking(..) => None,
            };
            judge.map(Mutex::new).map(Box::new)
        });
        match judge {
            Some(judge) => judge.lock().unwrap_or_else(PoisonError::into_inner).judge(masked),
            None => Verdict::Maybe,
        }
    }
}
