//! Comparisons such as `< 0x100`.

use std::ops::RangeInclusive;

use super::Verdict;
use super::lines::{after_words, is_blank, words};

#[derive(Clone, Debug)]
pub enum NumberMatch {
    /// Written `""`.
    Missing,
    Within(RangeInclusive<i128>),
}

impl NumberMatch {
    pub fn exactly(number: i128) -> Self {
        Self::Within(number..=number)
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self::Missing);
        }
        let first = words(text).next().unwrap_or_default();
        let (operator, digits) = after_words(text, 1).map_or(("==", first), |rest| (first, rest));
        let number = integer(digits, if digits.starts_with("0x") { 16 } else { 10 }).ok_or_else(|| {
            format!("\"{digits}\" is not a number; write a comparison like \"5\", \">= 5\" or \"< 0x100\"")
        })?;
        Ok(Self::Within(match operator {
            "==" => number..=number,
            "<" => i128::MIN..=number.saturating_sub(1),
            "<=" => i128::MIN..=number,
            ">" => number.saturating_add(1)..=i128::MAX,
            ">=" => number..=i128::MAX,
            _ => return Err(format!("unknown operator \"{operator}\"; use ==, <, <=, > or >=")),
        }))
    }

    pub fn matches(&self, value: Option<u64>) -> bool {
        self.judge(value.map(|value| value..=value)) == Verdict::Yes
    }

    /// The verdict on a value that is only known to lie in a range.
    pub fn judge(&self, values: Option<RangeInclusive<u64>>) -> Verdict {
        let (Self::Within(accepted), Some(values)) = (self, &values) else {
            return (matches!(self, Self::Missing) && values.is_none()).into();
        };
        let (low, high) = (i128::from(*values.start()), i128::from(*values.end()));
        if accepted.contains(&low) && accepted.contains(&high) {
            Verdict::Yes
        } else if high < *accepted.start() || low > *accepted.end() {
            Verdict::No
        } else {
            Verdict::Maybe
        }
    }
}

/// Reads ASCII text as Python's `int` does. Huge values saturate.
pub fn integer(text: &str, radix: u32) -> Option<i128> {
    let text = text.trim_matches(is_blank);
    let mut digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if radix == 16
        && let Some(rest) = digits.strip_prefix("0x").or(digits.strip_prefix("0X"))
    {
        digits = rest.strip_prefix('_').unwrap_or(rest);
    }
    if digits.split('_').any(str::is_empty) {
        return None;
    }
    let value = digits.chars().filter(|&c| c != '_').try_fold(0i128, |value, c| {
        Some(value.saturating_mul(radix.into()).saturating_add(c.to_digit(radix)?.into()))
    })?;
    Some(if text.starts_with('-') { -value } else { value })
}

pub fn hex(text: &str) -> Option<u64> {
    integer(text, 16).map(|value| u64::try_from(value).unwrap_or(u64::MAX))
}
