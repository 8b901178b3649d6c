//! Walks through a table, and ends the rows that a rule names, in short reads and writes.

use crate::error::Result;
use crate::store::Store;
use crate::store::db::pace::Pace;
use crate::store::db::sql::{Param, Value};

const ROWS_PER_READ: usize = 5000;

type Key = Vec<Value<'static>>;

pub struct Rule {
    pub(super) table: &'static str,
    /// The columns of its primary key.
    pub(super) key: &'static str,
    /// Which rows. It is asked again in the write.
    pub(super) test: String,
    /// Statements that end them, in which `ROWS` stands for the table and a `WHERE`.
    pub(super) actions: Vec<String>,
    pub(super) most_per_write: usize,
}

impl Rule {
    pub(super) fn delete(table: &'static str, key: &'static str, test: impl Into<String>) -> Self {
        Self { table, key, test: test.into(), actions: vec!["DELETE FROM ROWS".into()], most_per_write: 1000 }
    }

    /// Adds a statement that runs before the others.
    pub(super) fn after(mut self, action: impl Into<String>) -> Self {
        self.actions.insert(0, action.into());
        self
    }

    /// Sets columns of the rows, which stay.
    pub(super) fn update(table: &'static str, key: &'static str, set: &str, test: impl Into<String>) -> Self {
        Self {
            actions: vec![format!("UPDATE {table} SET {set} WHERE CHOSEN")],
            ..Self::delete(table, key, test)
        }
    }

    /// Says whether it named any row.
    pub fn apply(&self, store: &Store, proceed: &dyn Fn() -> Result) -> Result<bool> {
        let (mut pace, mut last, mut any) = (Pace::new(store, self.most_per_write), None, false);
        let (first, second) = (self.placeholders(0), self.placeholders(1));
        let Self { table, key, test, .. } = self;
        let chosen = format!("({key}) >= {first} AND ({key}) <= {second} AND ({test})");
        let fill = |action: &String| {
            action.replace("ROWS", &format!("{table} WHERE CHOSEN")).replace("CHOSEN", &chosen)
        };
        let actions = Vec::from_iter(self.actions.iter().map(fill));
        loop {
            proceed()?;
            let mut rows = self.page(store, last.as_ref())?;
            // Each write goes through a range of keys, so rows between the named ones count for its length.
            for near in rows.chunks(self.most_per_write) {
                let is_named = |row: &(Key, bool)| row.1;
                let Some((from, to)) = near.iter().position(is_named).zip(near.iter().rposition(is_named))
                else {
                    continue;
                };
                any = true;
                pace.write(&near[from..=to], |db, rows| {
                    let bounds = rows[0].0.iter().chain(&rows[rows.len() - 1].0);
                    let params: Vec<&dyn Param> = bounds.map(|value| value as _).collect();
                    actions.iter().try_for_each(|action| db.run(action, &params))
                })?;
            }
            if rows.len() < ROWS_PER_READ {
                return Ok(any);
            }
            last = rows.pop().map(|(key, _)| key);
        }
    }

    /// The keys that follow `after`, and whether the rule names each.
    fn page(&self, store: &Store, after: Option<&Key>) -> Result<Vec<(Key, bool)>> {
        let Self { table, key, test, .. } = self;
        let beyond = after.map_or("1 = 1".into(), |_| format!("({key}) > {}", self.placeholders(0)));
        let sql = format!(
            "SELECT CASE WHEN {test} THEN 1 ELSE 0 END, {key} FROM {table} WHERE {beyond} ORDER BY {key} LIMIT {ROWS_PER_READ}"
        );
        let params: Vec<&dyn Param> = after.into_iter().flatten().map(|value| value as _).collect();
        let mut rows = Vec::new();
        store.read(|db| {
            db.each(&sql, &params, &mut |row| {
                let is_named = row.get()?;
                rows.push((row.0.by_ref().map(|value| value.clone().into_owned()).collect(), is_named));
                Ok(())
            })
        })?;
        Ok(rows)
    }

    /// For the values of one key, after those of so many others.
    fn placeholders(&self, keys_before: usize) -> String {
        let width = self.key.split(',').count();
        format!(
            "({})",
            Vec::from_iter((1..=width).map(|at| format!("?{}", keys_before * width + at))).join(", ")
        )
    }
}
