//! Turns SQL that is written for SQLite into PostgreSQL's.

use std::sync::LazyLock;

use regex::Regex;

use super::values::Bound;
use crate::store::db::sql::{Params, Rows, Value};

/// A migration in PostgreSQL's types. Text compares by its bytes there too.
pub fn schema(migration: &str) -> String {
    let pattern = |text| Regex::new(text).expect("the pattern is valid");
    let mut schema = pattern("--.*").replace_all(migration, "").into_owned();
    let numbered = pattern(r"CREATE TABLE (\w+) \(\s*id INTEGER PRIMARY KEY");
    let sequences: Vec<String> = numbered
        .captures_iter(&schema)
        .map(|found| {
            let table = &found[1];
            format!(
                "CREATE SEQUENCE {table}_ids OWNED BY {table}.id;
                 CREATE TRIGGER assign_id BEFORE INSERT ON {table}
                 FOR EACH ROW EXECUTE FUNCTION assign_id('{table}_ids');"
            )
        })
        .collect();
    let words = [
        (r"\b(AUTOINCREMENT|WITHOUT ROWID)\b", ""),
        (r"\bINTEGER\b", "BIGINT"),
        (r"\bREAL\b", "DOUBLE PRECISION"),
        (r"\bBLOB\b", "BYTEA"),
        (r"\bTEXT\b", r#"TEXT COLLATE "C""#),
    ];
    for (theirs, ours) in words {
        schema = pattern(theirs).replace_all(&schema, ours).into_owned();
    }
    schema + &sequences.concat()
}

pub struct Statement {
    pub sql: String,
    pub params: Vec<Bound>,
}

/// With `$1` for `?1`.
pub fn statement(sql: &str, params: Params) -> Statement {
    let given = params.iter().map(|param| Some(param.value().into_owned()).filter(|it| *it != Value::Null));
    bind(sql, given.map(|value| value.map(Bound::One)).collect(), "$")
}

/// One statement that does for all rows what `sql` does for one. Each parameter becomes an array.
/// A `SELECT` gains a first column: the number of the row, from 1.
pub fn statement_for(sql: &str, rows: Rows) -> Statement {
    let (count, width) = (rows.0.len(), rows.0.first().map_or(0, Vec::len));
    let mut columns: Vec<Vec<Value>> = (0..width).map(|_| Vec::with_capacity(count)).collect();
    for row in rows.0 {
        columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
    }
    let has_value = |column: &Vec<Value>| column.iter().any(|value| *value != Value::Null);
    let arrays = columns.into_iter().map(|column| Some(column).filter(has_value).map(Bound::Array));
    let Statement { sql, params } = bind(sql.trim(), arrays.collect(), "given.c");
    let list = |prefix| (1..=params.len()).map(|it| format!("{prefix}{it}")).collect::<Vec<_>>().join(", ");
    let given = match params.len() {
        0 => format!("generate_series(1, {count}) AS given (n)"),
        _ => format!("unnest({}) WITH ORDINALITY AS given ({}, n)", list("$"), list("c")),
    };
    let around = |text: &'_ str, word| {
        let at = outside_parentheses(text, word).expect("the statement has a form that runs for many rows");
        (text[..at].to_owned(), text[at + word.len()..].to_owned())
    };
    let sql = match sql.split_whitespace().next() {
        // The offset keeps it a lookup for each row.
        Some("SELECT") => format!("SELECT given.n, found.* FROM {given}, LATERAL ({sql} OFFSET 0) found"),
        Some("INSERT") => {
            let (table, rest) = around(&sql, "VALUES (");
            let (values, rest) = around(&rest, ")");
            format!("{table}SELECT {values} FROM {given}{rest}")
        }
        verb => {
            let (change, test) = around(&sql, "WHERE");
            format!("{change}{} {given} WHERE{test}", if verb == Some("DELETE") { "USING" } else { "FROM" })
        }
    };
    Statement { sql, params }
}

fn outside_parentheses(sql: &str, word: &str) -> Option<usize> {
    let mut depth = 0;
    sql.char_indices().find_map(|(at, letter)| {
        let found = depth == 0 && sql[at..].starts_with(word);
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        found.then_some(at)
    })
}

/// Numbers the parameters that are used, after `prefix`. A null has no type that PostgreSQL could be told, so it is
/// written out.
fn bind(sql: &str, mut given: Vec<Option<Bound>>, prefix: &str) -> Statement {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"'[^']*'|\?[0-9]+|AS INTEGER\)").expect("the pattern is valid"));
    let (mut params, mut numbers) = (Vec::new(), vec![None; given.len()]);
    let (mut translated, mut done) = (String::with_capacity(sql.len()), 0);
    for token in TOKEN.find_iter(sql) {
        translated += &sql[done..token.start()];
        done = token.end();
        let index = token.as_str().strip_prefix('?').and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
        match index.filter(|index| *index < given.len()) {
            Some(index) => {
                if let Some(value) = given[index].take() {
                    params.push(value);
                    numbers[index] = Some(params.len());
                }
                translated += &numbers[index].map_or("NULL".into(), |number| format!("{prefix}{number}"));
            }
            None if token.as_str() == "AS INTEGER)" => translated += "AS BIGINT)",
            None => translated += token.as_str(),
        }
    }
    Statement { sql: translated + &sql[done..], params }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_used_values_are_numbered_and_literals_stay() {
        let Statement { sql, params } = statement("SELECT ?3, ?2, '?1', ?3", &[&1, &Value::Null, &3]);
        assert_eq!(sql, "SELECT $1, NULL, '?1', $1");
        assert_eq!(params, [Bound::One(Value::Int(3))]);
    }

    #[test]
    fn a_statement_for_one_row_becomes_one_for_all() {
        let translated = |sql| {
            let mut rows = Rows::default();
            rows.push(&[&1, &None::<i64>, &None::<i64>]);
            rows.push(&[&2, &None::<i64>, &5]);
            statement_for(sql, rows)
                .sql
                .replace("unnest($1, $2) WITH ORDINALITY AS given (c1, c2, n)", "ROWS")
        };
        assert_eq!(
            translated("INSERT INTO t (a, b, c) VALUES (?1, ?2, abs(?3)) ON CONFLICT (a) DO NOTHING"),
            "INSERT INTO t (a, b, c) SELECT given.c1, NULL, abs(given.c2) FROM ROWS ON CONFLICT (a) DO NOTHING"
        );
        assert_eq!(
            translated("UPDATE t SET a = (SELECT 1 FROM u WHERE b = ?3) WHERE id = ?1"),
            "UPDATE t SET a = (SELECT 1 FROM u WHERE b = given.c1) FROM ROWS WHERE id = given.c2"
        );
        assert_eq!(
            translated("DELETE FROM t WHERE a = ?1 AND b = ?3"),
            "DELETE FROM t USING ROWS WHERE a = given.c1 AND b = given.c2"
        );
    }
}
