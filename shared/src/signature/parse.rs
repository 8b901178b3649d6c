//! Reading a signature's JSON, with errors that point at the place.

use std::cell::Cell;

use serde_json::Value;

use super::Signature;
use super::locate::{Step, line_and_column, locate};
use super::model::ORIGIN_KEYS;
use super::number::NumberMatch;
use super::pattern::Pattern;
use super::stack::Entry;
use super::subject::Stream;
use super::symptom::Symptom;

pub const MAX_SIGNATURE_BYTES: usize = 64 * 1024;
const MAX_SYMPTOMS: usize = 100;
/// FuzzManager's library recurses once for each wildcard.
const MAX_FUNCTION_NAMES: usize = 256;
const MAX_REGEXES: usize = 64;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct SignatureError {
    pub message: String,
    /// From 1, as is `column`, which counts characters.
    pub line: u32,
    pub column: u32,
}

impl SignatureError {
    fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let (line, column) = line_and_column(text, offset);
        Self { message: message.into(), line, column }
    }
}

type Parsed<T> = Result<T, SignatureError>;

impl Signature {
    pub fn parse(text: &str) -> Result<Self, SignatureError> {
        let text = text.trim_start_matches('\u{feff}');
        if text.len() > MAX_SIGNATURE_BYTES {
            let message = format!("a signature may have at most {} KiB", MAX_SIGNATURE_BYTES / 1024);
            return Err(SignatureError::at(text, MAX_SIGNATURE_BYTES, message));
        }
        let value = serde_json::from_str(text).map_err(|error| syntax_error(text, &error))?;
        let root = Node { value: &value, path: Vec::new(), text, regexes: &Cell::new(0) };
        let list = root.required("symptoms")?;
        let symptoms: Vec<Symptom> =
            list.items(MAX_SYMPTOMS)?.iter().map(Node::symptom).collect::<Parsed<_>>()?;
        if symptoms.is_empty() {
            return list.fail("a signature needs at least one symptom");
        }
        let mut origins = [None, None, None];
        for (allowed, key) in origins.iter_mut().zip(ORIGIN_KEYS) {
            if let Some(list) = root.optional(key)? {
                let names = list.items(usize::MAX)?.into_iter().filter_map(|item| item.value.as_str());
                *allowed = Some(names.map(str::to_owned).collect());
            }
        }
        Ok(Self { text: text.to_owned(), symptoms, origins })
    }

    /// Writes a signature as FuzzManager does: keys sorted, indented by two.
    pub(super) fn from_json(json: Value) -> Option<Self> {
        Self::parse(&pretty(json)).ok()
    }
}

pub(super) fn pretty(mut json: Value) -> String {
    json.sort_all_objects();
    format!("{json:#}")
}

fn syntax_error(text: &str, error: &serde_json::Error) -> SignatureError {
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let description = error.to_string();
    let cause = description.split(" at line ").next().unwrap_or_default().replace("EOF", "the text ends");
    let hint = if cause == "invalid escape" { r"; write a regex's backslash as \\" } else { "" };
    SignatureError::at(
        text,
        line_start + error.column().saturating_sub(1),
        format!("not JSON: {cause}{hint}"),
    )
}

/// A JSON value that knows its place.
struct Node<'a> {
    value: &'a Value,
    path: Vec<Step>,
    text: &'a str,
    regexes: &'a Cell<usize>,
}

impl<'a> Node<'a> {
    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SignatureError::at(self.text, locate(self.text, &self.path), message))
    }

    fn wrong_type<T>(&self, expected: &str) -> Parsed<T> {
        self.fail(match self.path[..] {
            [.., Step::Key(key)] => format!("\"{key}\" must be {expected}"),
            [.., Step::Key(key), _] => format!("each entry of \"{key}\" must be {expected}"),
            _ => format!("a signature must be {expected}"),
        })
    }

    fn child(&self, step: Step, value: &'a Value) -> Self {
        Self { value, path: [&self.path[..], &[step]].concat(), ..*self }
    }

    fn optional(&self, key: &'static str) -> Parsed<Option<Self>> {
        let Some(object) = self.value.as_object() else { return self.wrong_type("an object") };
        Ok(object.get(key).map(|value| self.child(Step::Key(key), value)))
    }

    fn required(&self, key: &'static str) -> Parsed<Self> {
        self.optional(key)?.map_or_else(|| self.fail(format!("this object needs the key \"{key}\"")), Ok)
    }

    fn items(&self, most: usize) -> Parsed<Vec<Self>> {
        match self.value.as_array() {
            Some(items) if items.len() > most => {
                self.wrong_type(&format!("a list of at most {most} entries"))
            }
            Some(items) => {
                Ok(items.iter().enumerate().map(|(at, item)| self.child(Step::Index(at), item)).collect())
            }
            None => self.wrong_type("a list"),
        }
    }

    fn string(&self) -> Parsed<&'a str> {
        self.value.as_str().map_or_else(|| self.wrong_type("a string"), Ok)
    }

    fn symptom(&self) -> Parsed<Symptom> {
        let kind = self.required("type")?;
        Ok(match kind.string()? {
            "output" => {
                let stream = self.optional("src")?.map(|src| src.stream()).transpose()?;
                Symptom::Output(self.required("value")?.pattern()?, stream)
            }
            "stackFrames" => {
                let names = self.required("functionNames")?.items(MAX_FUNCTION_NAMES)?;
                Symptom::StackFrames(names.iter().map(Node::entry).collect::<Parsed<_>>()?)
            }
            "stackFrame" => {
                let name = self.required("functionName")?;
                name.string()?;
                let number = self.optional("frameNumber")?.map(|number| number.number()).transpose()?;
                Symptom::StackFrame(name.pattern()?, number.unwrap_or(NumberMatch::exactly(0)))
            }
            "stackSize" => Symptom::StackSize(self.required("size")?.number()?),
            "crashAddress" => Symptom::CrashAddress(self.required("address")?.number()?),
            "instruction" => self.instruction()?,
            "testcase" => Symptom::Testcase(self.required("value")?.pattern()?),
            other => {
                return kind.fail(format!(
                    "unknown symptom type \"{other}\"; the types are output, stackFrames, stackFrame, \
                     stackSize, crashAddress, instruction and testcase"
                ));
            }
        })
    }

    fn instruction(&self) -> Parsed<Symptom> {
        let mut patterns = Vec::new();
        if let Some(registers) = self.optional("registerNames")? {
            for register in registers.items(MAX_SYMPTOMS)? {
                patterns.push(Pattern::substring(register.string()?));
            }
        }
        patterns.extend(self.optional("instructionName")?.map(|name| name.pattern()).transpose()?);
        if patterns.is_empty() {
            return self.fail("an instruction symptom needs \"instructionName\" or some \"registerNames\"");
        }
        Ok(Symptom::Instruction(patterns))
    }

    fn stream(&self) -> Parsed<Stream> {
        let name = self.string()?.to_lowercase();
        let known = Stream::ALL.into_iter().find(|stream| stream.as_str() == name);
        known.map_or_else(|| self.wrong_type("stdout, stderr or crashdata"), Ok)
    }

    fn number(&self) -> Parsed<NumberMatch> {
        match (self.value.as_str(), self.value.as_number().and_then(|number| number.as_i128())) {
            (Some(text), _) => NumberMatch::parse(text).or_else(|message| self.fail(message)),
            (_, Some(number)) => Ok(NumberMatch::exactly(number)),
            _ => self.wrong_type("a whole number or a string such as \"< 0x100\""),
        }
    }

    fn entry(&self) -> Parsed<Entry> {
        let pattern = self.pattern()?;
        Ok(match pattern.source() {
            "?" => Entry::Optional,
            "???" => Entry::Any,
            _ => Entry::Name(pattern),
        })
    }

    fn pattern(&self) -> Parsed<Pattern> {
        match self.value {
            Value::String(text) if text.starts_with('/') && text.ends_with('/') => {
                self.regex(text.get(1..text.len() - 1).unwrap_or_default(), true)
            }
            Value::String(text) => Ok(Pattern::substring(text)),
            Value::Object(_) => {
                let value = self.required("value")?;
                let Some(kind) = self.optional("matchType")? else {
                    return Ok(Pattern::substring(value.string()?));
                };
                match kind.string()?.to_lowercase().as_str() {
                    "contains" => Ok(Pattern::substring(value.string()?)),
                    "pcre" => value.regex(value.string()?, false),
                    _ => kind.wrong_type("contains or pcre"),
                }
            }
            _ => self.wrong_type("a string, or an object with \"value\" and \"matchType\""),
        }
    }

    fn regex(&self, source: &str, slash_form: bool) -> Parsed<Pattern> {
        if self.regexes.replace(self.regexes.get() + 1) == MAX_REGEXES {
            return self.fail(format!("a signature may have at most {MAX_REGEXES} regexes"));
        }
        Pattern::regex(source, slash_form).or_else(|error| {
            let place = self.child(Step::Character(error.position + usize::from(slash_form)), self.value);
            place.fail(format!("bad regex: {}", error.message))
        })
    }
}
