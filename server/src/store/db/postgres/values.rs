//! Values on their way to PostgreSQL and back.

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::store::db::sql::Value;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A statement's parameter. It is not null, and an array has a value that is not.
#[derive(Debug, PartialEq)]
pub enum Bound {
    One(Value<'static>),
    Array(Vec<Value<'static>>),
}

impl Bound {
    pub fn kind(&self) -> Type {
        let (value, is_array) = match self {
            Self::One(value) => (Some(value), false),
            Self::Array(values) => (values.iter().find(|value| **value != Value::Null), true),
        };
        let (one, array) = match value {
            Some(Value::Int(_)) => (Type::INT8, Type::INT8_ARRAY),
            Some(Value::Real(_)) => (Type::FLOAT8, Type::FLOAT8_ARRAY),
            Some(Value::Blob(_)) => (Type::BYTEA, Type::BYTEA_ARRAY),
            Some(Value::Text(_) | Value::Null) | None => (Type::TEXT, Type::TEXT_ARRAY),
        };
        if is_array { array } else { one }
    }

    pub fn size(&self) -> usize {
        let of = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Blob(bytes) => bytes.len(),
            _ => size_of::<i64>(),
        };
        match self {
            Self::One(value) => of(value),
            Self::Array(values) => values.iter().map(of).sum(),
        }
    }
}

impl ToSql for Bound {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Self::One(value) => value.to_sql(kind, out),
            Self::Array(values) => values.to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Int(number) => number.to_sql(kind, out),
            Value::Real(number) => number.to_sql(kind, out),
            // Text cannot hold NUL here. What must come back exactly is stored as bytes.
            Value::Text(text) if text.contains('\0') => text.replace('\0', "\u{fffd}").to_sql(kind, out),
            Value::Text(text) => text.as_ref().to_sql(kind, out),
            Value::Blob(bytes) => bytes.as_ref().to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Failure> {
        Ok(match *kind {
            Type::BOOL => Value::Int(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Value::Int(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Value::Int(i64::from_sql(kind, raw)?),
            Type::FLOAT4 => Value::Real(f32::from_sql(kind, raw)?.into()),
            Type::FLOAT8 => Value::Real(f64::from_sql(kind, raw)?),
            Type::NUMERIC => numeric(raw).ok_or("not a number")?,
            Type::BYTEA => Value::Blob(raw.into()),
            Type::TEXT | Type::VARCHAR | Type::NAME => Value::Text(str::from_utf8(raw)?.into()),
            _ => return Err(format!("a value of type {kind}").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Value::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// What a sum of integers is: a count, a weight, a sign and a scale, then digits of base 10,000.
fn numeric(raw: &[u8]) -> Option<Value<'static>> {
    let words: Vec<i16> = raw.as_chunks().0.iter().map(|pair| i16::from_be_bytes(*pair)).collect();
    let [count, weight, sign, _, digits @ ..] = words.as_slice() else { return None };
    let (exponent, sign) = (i32::from(weight - count + 1), if *sign == 0 { 1 } else { -1 });
    let mantissa =
        digits.iter().try_fold(0i128, |sum, digit| sum.checked_mul(10_000)?.checked_add((*digit).into()))?;
    let whole = u32::try_from(exponent).ok().and_then(|it| mantissa.checked_mul(10_000i128.checked_pow(it)?));
    Some(match whole.and_then(|whole| i64::try_from(whole * sign).ok()) {
        Some(whole) => Value::Int(whole),
        None => Value::Real((mantissa * sign) as f64 * 10_000f64.powi(exponent)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_are_integers_and_averages_are_not() {
        let read = |words: &[i16]| numeric(&words.iter().flat_map(|it| it.to_be_bytes()).collect::<Vec<_>>());
        assert_eq!(read(&[0, 0, 0, 0]), Some(Value::Int(0)));
        assert_eq!(read(&[2, 2, 0x4000, 0, 12, 34]), Some(Value::Int(-12_0034_0000)));
        assert_eq!(read(&[2, 0, 0, 1, 1, 5000]), Some(Value::Real(1.5)));
    }
}
