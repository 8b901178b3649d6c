//! Constant expressions of all six languages, read leniently.

use std::cell::Cell;

use super::tokens::{Token, tokenize};
use super::value::{Notation, Value};
use super::{Definition, Place};
use crate::source::Language;

const MAX_DEPTH: u32 = 48;

/// Calls that return their argument, as far as an input is concerned.
const CONVERSIONS: &str = "Some Ok byte bytes bytearray rune string String str int int8 int16 int32 int64 uint \
    uint8 uint16 uint32 uint64 frozenset set tuple of asList valueOf from string_view htonl htons ntohl ntohs \
    UINT16_C UINT32_C UINT64_C INT32_C INT64_C uint8_t uint16_t uint32_t uint64_t static_cast";
/// Methods and fields that return their receiver, likewise.
const VIEWS: &str =
    "getBytes encode as_bytes as_slice as_ref to_vec to_string into value data c_str toCharArray";

pub struct Evaluator<'a, 'b> {
    pub tokens: &'b [Token<'b>],
    pub at: usize,
    pub place: Place<'a>,
    /// Steps that are left. Macros can grow exponentially.
    pub fuel: &'b Cell<u32>,
    pub depth: u32,
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl<'b> Evaluator<'_, 'b> {
    /// The longest constant expression that begins here. It stops before a comparison.
    pub fn expression(&mut self) -> Option<Value> {
        self.binary(0)
    }

    fn peek(&self, ahead: usize) -> &'b str {
        self.tokens.get(self.at + ahead).map_or("", |token| token.text)
    }

    fn is_name(&self, ahead: usize) -> bool {
        self.tokens.get(self.at + ahead).is_some_and(Token::is_name)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0) == text;
        self.at += usize::from(found);
        found
    }

    fn binary(&mut self, weakest: u8) -> Option<Value> {
        let mut left = self.operand()?;
        loop {
            let (operator, before) = (self.peek(0), self.at);
            let strength = match operator {
                "<<" | ">>" | "&" if self.place.language == Language::Go => 6,
                "|" => 1,
                "^" => 2,
                "&" => 3,
                "<<" | ">>" => 4,
                "+" | "-" => 5,
                "*" | "/" | "%" => 6,
                "**" => 7,
                _ => 0,
            };
            if strength <= weakest {
                return Some(left);
            }
            self.at += 1;
            match self.binary(strength).and_then(|right| apply(&left, operator, &right)) {
                Some(value) => left = value,
                None => {
                    self.at = before;
                    return Some(left);
                }
            }
        }
    }

    /// An operand of anything but `|`, which in a pattern separates alternatives.
    pub fn alternative(&mut self) -> Option<Value> {
        self.binary(1)
    }

    fn operand(&mut self) -> Option<Value> {
        self.fuel.set(self.fuel.get().checked_sub(1).filter(|_| self.depth < MAX_DEPTH)?);
        self.depth += 1;
        let value = self.primary();
        self.depth -= 1;
        loop {
            if self.peek(0) == "as" && self.is_name(1) {
                self.at += 2;
            } else if self.peek(0) == "." && is_among(VIEWS, self.peek(1)) {
                self.at += 2;
                if self.peek(0) == "(" {
                    self.at = closing(self.tokens, self.at) + 1;
                }
            } else {
                return value;
            }
        }
    }

    fn primary(&mut self) -> Option<Value> {
        let token = self.tokens.get(self.at)?;
        if let Some(mut value) = token.literal.clone() {
            self.at += 1;
            while let (Value::Bytes(bytes), Some(Token { literal: Some(Value::Bytes(more)), .. })) =
                (&mut value, self.tokens.get(self.at))
            {
                bytes.extend(more);
                self.at += 1;
            }
            return Some(value);
        }
        if let Some(length) = self.type_prefix() {
            self.at += length;
            return self.operand();
        }
        match token.text {
            "(" | "[" | "{" => self.list(),
            "&" | "*" | "+" | "-" | "~" => {
                self.at += 1;
                match (token.text, self.operand()?) {
                    ("-", Value::Integer(number, notation)) => {
                        Some(Value::Integer(number.checked_neg()?, notation))
                    }
                    ("~", Value::Integer(number, _)) => Some(Value::Integer(!number, Notation::Hex)),
                    (_, value) => Some(value),
                }
            }
            _ if token.is_name() => self.named(),
            _ => None,
        }
    }

    /// The length of a cast such as `(const char *)`, or of the type before an array's elements.
    fn type_prefix(&self) -> Option<usize> {
        let length = closing(self.tokens, self.at) + 1 - self.at;
        match (self.peek(0), self.place.language) {
            ("[", Language::Go) if self.is_name(length) => Some(length + 1),
            ("new", Language::Java) if self.peek(2) == "[" && self.peek(3) == "]" => Some(4),
            ("vec", Language::Rust) if self.peek(1) == "!" => Some(2),
            ("(", Language::C | Language::Cpp | Language::Java) if self.is_name(1) => {
                let is_type =
                    (1..length - 1).all(|at| self.is_name(at) || matches!(self.peek(at), "*" | "::"));
                let next = self.tokens.get(self.at + length)?;
                let has_operand = next.is_name()
                    || next.literal.is_some()
                    || matches!(next.text, "(" | "~")
                    || (next.text == "-" && !self.peek(1).contains(char::is_uppercase));
                (is_type && has_operand).then_some(length)
            }
            _ => None,
        }
    }

    fn list(&mut self) -> Option<Value> {
        let (opening, end) = (self.peek(0), closing(self.tokens, self.at));
        self.at += 1;
        let mut items = Vec::new();
        while self.at < end {
            items.push(self.expression()?);
            if !self.eat(",") && self.at != end {
                return None;
            }
        }
        self.at = end + 1;
        if items.len() == 1 && opening != "[" { items.pop() } else { Some(Value::List(items)) }
    }

    fn named(&mut self) -> Option<Value> {
        let (mut qualifier, mut name) = (None, self.peek(0));
        self.at += 1;
        while matches!(self.peek(0), "." | "::") && self.is_name(1) {
            let is_method = self.peek(0) == "." && self.peek(2) == "(" && name.contains(char::is_uppercase);
            if is_among(VIEWS, self.peek(1)) || (is_method && !is_among(CONVERSIONS, self.peek(1))) {
                break;
            }
            (qualifier, name) = (Some(name), self.peek(1));
            self.at += 2;
        }
        if name == "static_cast" {
            self.at += self.tokens[self.at..].iter().position(|token| token.text == "(")?;
        }
        if self.peek(0) == "(" {
            return self.call(name);
        }
        let is_field = qualifier.is_some_and(|it| !it.contains(char::is_uppercase) && it != "this");
        if is_field && !name.contains(char::is_uppercase) {
            return None;
        }
        let (definition, place) = self.place.look_up(name, qualifier)?;
        self.expand(definition, place, &[])
    }

    fn call(&mut self, name: &str) -> Option<Value> {
        if is_among(CONVERSIONS, name) {
            return self.list();
        }
        if matches!(name, "ord" | "from_be_bytes" | "from_le_bytes" | "from_ne_bytes" | "fromhex") {
            let mut bytes = self.list()?.as_bytes()?;
            if name == "fromhex" {
                bytes.retain(u8::is_ascii_hexdigit);
                let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
                return bytes.chunks(2).map(byte).collect::<Option<_>>().map(Value::Bytes);
            }
            if name != "from_be_bytes" {
                bytes.reverse();
            }
            let notation = if name == "ord" { Notation::Character } else { Notation::Hex };
            return Some(Value::Integer(Value::big_endian(&bytes), notation));
        }
        if !self.place.language.is_c() {
            return None;
        }
        let arguments = match self.list()? {
            Value::List(arguments) => arguments,
            only => vec![only],
        };
        let (definition, place) = self.place.look_up(name, None)?;
        self.expand(definition, place, &arguments)
    }

    fn expand(&self, definition: &Definition, place: Place, arguments: &[Value]) -> Option<Value> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let mut tokens = tokenize(place.language, &definition.value);
        for token in &mut tokens {
            if let Some(index) = parameters.iter().position(|parameter| parameter == token.text) {
                token.literal = Some(arguments.get(index)?.clone());
            }
        }
        let mut inner = Evaluator { tokens: &tokens, at: 0, place, fuel: self.fuel, depth: self.depth };
        inner.expression().filter(|_| inner.at >= tokens.len())
    }
}

/// The index of the bracket that closes the one at `opening`; of any other token, its own.
pub fn closing(tokens: &[Token], opening: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(opening) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return at;
        }
    }
    tokens.len()
}

fn apply(left: &Value, operator: &str, right: &Value) -> Option<Value> {
    let (&Value::Integer(a, first), &Value::Integer(b, second)) = (left, right) else {
        let joined = [left.as_bytes()?, right.as_bytes()?].concat();
        return (operator == "+").then_some(Value::Bytes(joined));
    };
    let small = u32::try_from(b).ok();
    let number = match operator {
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "<<" => a.checked_shl(small?)?,
        ">>" => a.checked_shr(small?)?,
        "+" => a.checked_add(b)?,
        "-" => a.checked_sub(b)?,
        "*" => a.checked_mul(b)?,
        "/" => a.checked_div(b)?,
        "%" => a.checked_rem(b)?,
        _ => a.checked_pow(small?)?,
    };
    let is_decimal = first == Notation::Decimal && second == first && !"|^&<<>>".contains(operator);
    Some(Value::Integer(number, if is_decimal { Notation::Decimal } else { Notation::Hex }))
}
