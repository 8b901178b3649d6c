//! Writes a JSON object piece by piece, for replies that may be too large for memory.

use std::io::Write;

use serde::Serialize;
use serde_json::Value;

use crate::error::Result;

pub struct Object<'a>(Sequence<'a>);
pub struct Array<'a>(Sequence<'a>);

struct Sequence<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl Sequence<'_> {
    fn next(&mut self) -> Result<&mut dyn Write> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        Ok(self.out)
    }
}

pub fn object(out: &mut dyn Write, fill: impl FnOnce(&mut Object) -> Result) -> Result {
    out.write_all(b"{")?;
    fill(&mut Object(Sequence { out, is_empty: true }))?;
    Ok(out.write_all(b"}")?)
}

/// A full disk stays what it is.
fn write(out: &mut dyn Write, value: &(impl Serialize + ?Sized)) -> Result {
    Ok(serde_json::to_writer(out, value).map_err(std::io::Error::from)?)
}

impl Object<'_> {
    fn key(&mut self, key: &str) -> Result<&mut dyn Write> {
        let out = self.0.next()?;
        write(out, key)?;
        out.write_all(b":")?;
        Ok(out)
    }

    pub fn field(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Result {
        write(self.key(key)?, value)
    }

    /// The fields of `value`, without those that the caller writes itself.
    pub fn fields_but(&mut self, own: &[&str], value: &impl Serialize) -> Result {
        let Value::Object(fields) = serde_json::to_value(value)? else { return Ok(()) };
        let mut others = fields.iter().filter(|(key, _)| !own.contains(&key.as_str()));
        others.try_for_each(|(key, value)| self.field(key, value))
    }

    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Object) -> Result) -> Result {
        object(self.key(key)?, fill)
    }

    pub fn array(&mut self, key: &str, fill: impl FnOnce(&mut Array) -> Result) -> Result {
        let out = self.key(key)?;
        out.write_all(b"[")?;
        fill(&mut Array(Sequence { out, is_empty: true }))?;
        Ok(out.write_all(b"]")?)
    }

    pub fn items(&mut self, key: &str, items: impl IntoIterator<Item: Serialize>) -> Result {
        self.array(key, |array| items.into_iter().try_for_each(|item| array.item(&item)))
    }
}

impl Array<'_> {
    pub fn item(&mut self, value: &impl Serialize) -> Result {
        write(self.0.next()?, value)
    }

    pub fn object(&mut self, fill: impl FnOnce(&mut Object) -> Result) -> Result {
        object(self.0.next()?, fill)
    }
}
