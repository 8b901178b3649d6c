//! Picks, from the constants in a condition, those that an input has to match.

use std::cell::Cell;
use std::ops::Range;

use super::Place;
use super::evaluate::{Evaluator, closing};
use super::tokens::{Token, tokenize};
use super::value::Value;
use crate::api::blockers::Constant;
use crate::source::Language;
use crate::source::syntax::is_upper_case;

const MAX_TOKENS: usize = 2000;
const FUEL: u32 = 20_000;
const COMPARISONS: [&str; 8] = ["==", "!=", "<", ">", "<=", ">=", "in", "is"];
/// Parts of the names of functions that compare their arguments.
const COMPARERS: [&str; 13] = [
    "cmp", "eq", "compare", "starts", "ends", "prefix", "suffix", "contains", "find", "match", "strstr",
    "memmem", "expect",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    Condition,
    /// The label of an arm, in which every constant is compared with.
    Pattern,
    /// Any other code, whose strings may be messages.
    Statement,
}

struct Found {
    /// `None` for a name that is not defined.
    value: Option<Value>,
    tokens: Range<usize>,
}

pub fn compared_constants(text: &str, usage: Usage, place: Place) -> Vec<Constant> {
    let mut tokens = tokenize(place.language, text);
    tokens.truncate(MAX_TOKENS);
    let (mut compared, masks) = scan(&tokens, usage, place);
    if compared.is_empty() {
        compared = masks;
    }
    let mut constants = spelled_strings(&tokens, &compared);
    for Found { value, tokens: range } in compared {
        let own = &tokens[range.start..range.end.min(tokens.len())];
        let source = &text[own[0].bytes.start..own[own.len() - 1].bytes.end];
        let is_named = own.iter().any(|token| token.is_name() && token.text.contains(char::is_uppercase))
            || matches!(own, [only] if only.is_name());
        let name = is_named.then(|| source.split_whitespace().collect::<Vec<_>>().join(" "));
        let is_choice = usage == Usage::Pattern || before(&tokens, range.start, 1) == "in";
        match value {
            None => constants.push(Constant { name, value: None, tokens: Vec::new() }),
            Some(ref list @ Value::List(ref items))
                if list.as_bytes().is_none() || (is_choice && place.language == Language::Python) =>
            {
                // A list that is written out names its own items.
                let is_written_out = !own[0].is_name();
                let mut names = source.trim_matches(['(', ')', '[', ']', '{', '}']).split(',').map(str::trim);
                for item in items {
                    let own_name =
                        names.next().filter(|name| is_upper_case(name) && !name.contains(['"', '\'']));
                    constants.extend(item.to_constant(if is_written_out {
                        own_name.map(Into::into)
                    } else {
                        name.clone()
                    }));
                }
            }
            Some(value) => constants.extend(value.to_constant(name)),
        }
    }
    constants
}

fn before<'a>(tokens: &[Token<'a>], at: usize, back: usize) -> &'a str {
    at.checked_sub(back).map_or("", |at| tokens[at].text)
}

/// The constants that are compared with, and those that mask bits.
fn scan(tokens: &[Token], usage: Usage, place: Place) -> (Vec<Found>, Vec<Found>) {
    let (mut compared, mut masks) = (Vec::new(), Vec::new());
    let fuel = Cell::new(FUEL);
    // Rust's `if let` and `matches!` hold patterns.
    let has_pattern = usage == Usage::Pattern
        || tokens.first().is_some_and(|first| first.text == "let")
        || tokens.windows(2).any(|pair| pair[0].text == "matches" && pair[1].text == "!");
    let mut open_calls: Vec<String> = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let previous = before(tokens, at, 1);
        let follows_operand = at > 0
            && !matches!(previous, "in" | "case" | "let" | "return" | "and" | "or" | "not" | "if")
            && (tokens[at - 1].is_name()
                || tokens[at - 1].literal.is_some()
                || matches!(previous, ")" | "]"));
        if token.text == "[" && follows_operand {
            at = closing(tokens, at) + 1;
            continue;
        }
        let can_begin = !matches!(previous, "." | "->" | "::") && (token.is_name() || !follows_operand);
        let mut evaluator = Evaluator { tokens, at, place, fuel: &fuel, depth: 0 };
        let value = match (can_begin, has_pattern) {
            (false, _) => None,
            (true, true) => evaluator.alternative(),
            (true, false) => evaluator.expression(),
        };
        let is_unknown =
            value.is_none() && token.is_name() && is_upper_case(token.text) && token.text != "NULL";
        let end = if value.is_some() { evaluator.at } else { at + 1 };
        let next = tokens.get(end).map_or("", |token| token.text);
        let callee = open_calls.last().map_or("", String::as_str);
        let in_comparer = COMPARERS.iter().any(|part| callee.contains(part));
        let is_compared = COMPARISONS.contains(&previous) || COMPARISONS.contains(&next);
        let is_wanted = match &value {
            None => is_unknown && (is_compared || has_pattern) && !matches!(next, "(" | "." | "::"),
            // What `memcmp` and its kin return, or a test for nothing.
            Some(Value::Integer(-1..=0, _)) if usage != Usage::Pattern => false,
            Some(Value::Integer(..)) => {
                let is_length = ["cmp", "memmem", "compare"].iter().any(|part| callee.contains(part));
                let is_argument = matches!(previous, "(" | ",") && matches!(next, ")" | ",");
                is_compared || has_pattern || (in_comparer && is_argument && !is_length)
            }
            Some(_) if callee.contains("env") || callee.contains("unpack") || callee == "from_bytes" => false,
            Some(value) => {
                let is_message = value.as_bytes().is_some_and(|bytes| bytes.contains(&b' '));
                usage != Usage::Statement || is_compared || next == "." || (in_comparer && !is_message)
            }
        };
        if is_wanted {
            compared.push(Found { value, tokens: at..end });
        } else if previous == "&" && value.is_some() {
            masks.push(Found { value, tokens: at..end });
        } else if token.text == "(" && end == at + 1 {
            open_calls.push(previous.to_ascii_lowercase());
        } else if token.text == ")" {
            open_calls.pop();
        }
        at = end;
    }
    (compared, masks)
}

/// The strings that tests such as `p[0] == 'G' && p[1] == 'O'` spell out.
fn spelled_strings(tokens: &[Token], compared: &[Found]) -> Vec<Constant> {
    let indexed_byte = |found: &Found| {
        let back = |steps| before(tokens, found.tokens.start, steps);
        let index = back(3).parse::<u64>().unwrap_or(0);
        let byte = found.value.as_ref()?.as_byte()?;
        (matches!(back(1), "==" | "!=") && matches!(back(2), "]" | ")")).then_some((index, byte))
    };
    let bytes: Vec<_> = compared.iter().filter_map(indexed_byte).collect();
    let runs = bytes.chunk_by(|a, b| a.0.checked_add(1) == Some(b.0)).filter(|run| run.len() > 1);
    runs.filter_map(|run| Value::Bytes(run.iter().map(|(_, byte)| *byte).collect()).to_constant(None))
        .collect()
}
