//! The thin interface that every query goes through, whatever the database.
//!
//! Queries are written once, in the subset that SQLite and PostgreSQL share: see
//! `docs/architecture.md`.

use std::borrow::Cow;

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Int(number) => Value::Int(number),
            Self::Real(number) => Value::Real(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Blob(bytes) => Value::Blob(bytes.into_owned().into()),
        }
    }
}

/// The values of `?1`, `?2`, …
pub type Params<'a> = &'a [&'a dyn Param];

/// A connection inside a transaction.
pub type Db = dyn Connection;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Sees one snapshot.
    Read,
    /// Waits until it is the only writer, in any process.
    Write,
    /// The same for a migration or a copy, which may take as long as it needs.
    LongWrite,
}

/// The parameters of a statement that runs for many rows at once.
#[derive(Default)]
pub struct Rows(pub(in crate::store) Vec<Vec<Value<'static>>>);

impl Rows {
    pub fn push(&mut self, params: Params) {
        self.0.push(params.iter().map(|param| param.value().into_owned()).collect());
    }

    /// A row for each key.
    pub fn of(keys: impl IntoIterator<Item = impl Param>) -> Self {
        Self(keys.into_iter().map(|key| vec![key.value().into_owned()]).collect())
    }

    fn each(&self, mut visit: impl FnMut(usize, Params) -> Result) -> Result {
        let mut params: Vec<&dyn Param> = Vec::new();
        self.0.iter().enumerate().try_for_each(|(at, row)| {
            params.clear();
            params.extend(row.iter().map(|value| value as &dyn Param));
            visit(at, &params)
        })
    }
}

/// The `_for` methods take a statement that is written for one row. A database in this process runs it for each;
/// one across a network gets a single statement for all. So no two rows may change the same row of a table, no row
/// may depend on another, and an `ON CONFLICT` clause uses `excluded`, never a parameter.
pub trait Connection: Send {
    fn begin(&self, access: Access) -> Result;
    /// Returns how many rows changed.
    fn execute(&self, sql: &str, params: Params) -> Result<u64>;
    /// For an `INSERT` of one row. Returns its id, unless `ON CONFLICT DO NOTHING` left it out.
    fn insert(&self, sql: &str, params: Params) -> Result<Option<i64>>;
    /// Calls `visit` with each row. It may run other queries.
    fn each(&self, sql: &str, params: Params, visit: &mut dyn FnMut(&mut Row) -> Result) -> Result;
    /// Runs several statements, in the database's own dialect.
    fn script(&self, sql: &str) -> Result;

    /// Like `execute`, without the count. It need not wait for the database: then a later call has its error.
    fn run(&self, sql: &str, params: Params) -> Result {
        self.execute(sql, params).map(drop)
    }

    /// For `INSERT … VALUES`, `UPDATE … WHERE` and `DELETE … WHERE`.
    fn run_for(&self, sql: &str, rows: Rows) -> Result {
        rows.each(|_, params| self.run(sql, params))
    }

    /// For an `INSERT … VALUES` that leaves out no row. Returns the ids in the order of the rows.
    fn insert_for(&self, sql: &str, rows: Rows) -> Result<Vec<i64>> {
        let mut ids = Vec::new();
        rows.each(|_, params| self.insert(sql, params).map(|id| ids.extend(id)))?;
        Ok(ids)
    }

    /// For a `SELECT`. `visit` is also told which of `rows` each result is of.
    fn each_for(&self, sql: &str, rows: Rows, visit: &mut dyn FnMut(usize, &mut Row) -> Result) -> Result {
        rows.each(|at, params| self.each(sql, params, &mut |row| visit(at, row)))
    }

    /// A promise that the rest of this transaction finds its rows by indexes, so that no statement needs a new plan.
    fn go_by_keys(&self) -> Result {
        Ok(())
    }

    fn commit(&self) -> Result {
        self.run("COMMIT", &[])
    }

    fn roll_back(&self) -> Result {
        self.run("ROLLBACK", &[])
    }

    /// After `begin` has failed: whether that was not this connection's fault, so that a new one would do no better.
    fn is_sound(&self) -> bool {
        false
    }

    /// Fails on a standby.
    fn require_writable(&self) -> Result {
        Ok(())
    }
}

impl Db {
    /// All rows, each as a single value or a tuple.
    pub fn all<T: FromRow>(&self, sql: &str, params: Params) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |row| T::from_row(row).map(|read| rows.push(read)))?;
        Ok(rows)
    }

    /// For a query of at most one row.
    pub fn optional<T: FromRow>(&self, sql: &str, params: Params) -> Result<Option<T>> {
        Ok(self.all(sql, params)?.into_iter().next())
    }

    /// For a query of exactly one row, such as a count or `INSERT … RETURNING id`.
    pub fn one<T: FromRow>(&self, sql: &str, params: Params) -> Result<T> {
        self.optional(sql, params)?.ok_or_else(|| Error::Internal(format!("no row from: {sql}")))
    }

    /// What a query gives for each of `rows`.
    pub fn all_for<T: FromRow>(&self, sql: &str, rows: Rows) -> Result<Vec<Vec<T>>> {
        let mut found: Vec<Vec<T>> = rows.0.iter().map(|_| Vec::new()).collect();
        self.each_for(sql, rows, &mut |at, row| T::from_row(row).map(|read| found[at].push(read)))?;
        Ok(found)
    }

    /// For a query of at most one row.
    pub fn optional_for<T: FromRow>(&self, sql: &str, rows: Rows) -> Result<Vec<Option<T>>> {
        Ok(self.all_for(sql, rows)?.into_iter().map(|found| found.into_iter().next()).collect())
    }

    pub fn exists(&self, sql: &str, params: Params) -> Result<bool> {
        self.one(&format!("SELECT EXISTS ({sql})"), params)
    }
}

/// A parameter for `IN (SELECT value FROM json_each(?1))`.
pub fn id_list(ids: &[impl serde::Serialize]) -> String {
    serde_json::to_string(ids).expect("integers are JSON")
}

pub struct Row<'a>(pub(in crate::store) std::slice::Iter<'a, Value<'a>>);

impl<'a> Row<'a> {
    /// Reads the next column.
    pub fn get<T: FromValue>(&mut self) -> Result<T> {
        let value = self.raw()?;
        T::from_value(value).ok_or_else(|| {
            let found: String = format!("{value:?}").chars().take(80).collect();
            Error::Internal(format!("cannot read {found} as {}", std::any::type_name::<T>()))
        })
    }

    /// The next column, without a copy.
    pub fn raw(&mut self) -> Result<&'a Value<'a>> {
        self.0.next().ok_or_else(|| Error::internal("the row has no more columns"))
    }
}

pub trait Param {
    fn value(&self) -> Value<'_>;
}

pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Option<Self>;
}

pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.get()
    }
}

macro_rules! tuples {
    ($(($($column:ident),*))*) => {$(
        impl<$($column: FromValue),*> FromRow for ($($column,)*) {
            fn from_row(row: &mut Row) -> Result<Self> {
                Ok(($(row.get::<$column>()?,)*))
            }
        }
    )*};
}
tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F)(A, B, C, D, E, F, G)(
    A, B, C, D, E, F, G, H
));

/// Reads a struct's fields from a row, in this order: `from_row!(Token { id, label });`.
macro_rules! from_row {
    ($record:ty { $($field:ident),* $(,)? }) => {
        impl $crate::store::db::sql::FromRow for $record {
            fn from_row(row: &mut $crate::store::db::sql::Row) -> $crate::error::Result<Self> {
                Ok(Self { $($field: row.get()?),* })
            }
        }
    };
}
pub(crate) use from_row;

/// Stores enums that have `ALL` and `as_str` by their names.
macro_rules! stored_by_name {
    ($($kind:ty),*) => {$(
        impl $crate::store::db::sql::Param for $kind {
            fn value(&self) -> $crate::store::db::sql::Value<'_> {
                $crate::store::db::sql::Value::Text(self.as_str().into())
            }
        }

        impl $crate::store::db::sql::FromValue for $kind {
            fn from_value(value: &$crate::store::db::sql::Value) -> Option<Self> {
                let $crate::store::db::sql::Value::Text(name) = value else { return None };
                Self::ALL.into_iter().find(|it| it.as_str() == name)
            }
        }
    )*};
}
pub(crate) use stored_by_name;
