//! Finding and reading crashes the way that FuzzManager's clients do.

use std::borrow::Cow;

use crashyard_shared::api::crashes::CrashRow;

use super::query::Type::{Boolean, Integer, Text, Time};
use super::query::{self, Field};
use super::{App, Caller};
use crate::error::{Error, Result};
use crate::store::bodies::{self, Body};
use crate::store::lookups::{self, Operator, Place, Query};
use crate::store::sql::Value;
use crate::store::{Db, crashes, testcases};

const COLUMNS: &[Field] = &[
    ("id", "c.id", Integer),
    ("pk", "c.id", Integer),
    ("created", "c.created", Time),
    ("bucket", "p.bucket_id", Integer),
    ("bucket_id", "p.bucket_id", Integer),
    ("bucket__id", "p.bucket_id", Integer),
    ("shortSignature", "h.short_signature", Text),
    ("crashAddress", "c.address", Text),
    ("triagedOnce", "(c.id * 0 + 1)", Boolean),
    ("tool__name", "s.tool", Text),
    ("product__name", "s.product", Text),
    ("product__version", "NULLIF(s.version, '')", Text),
    ("platform__name", "s.platform", Text),
    ("os__name", "s.os", Text),
    ("client__name", "c.client", Text),
    ("testcase", "c.testcase_id", Integer),
    ("testcase__quality", "c.testcase_quality", Integer),
    ("testcase__size", "c.testcase_size", Integer),
    ("testcase__isBinary", "c.testcase_binary", Boolean),
    ("testcase__test", lookups::TESTCASE_NAME, Text),
    ("bucket__shortDescription", "k.description", Text),
    ("bucket__signature", "k.signature", Text),
    ("bucket__frequent", "k.frequent", Boolean),
    ("bucket__permanent", "k.permanent", Boolean),
    ("bucket__doNotReduce", "k.do_not_reduce", Boolean),
    ("bucket__bug", "i.bug_id", Integer),
    ("bucket__bug__externalId", "i.key", Text),
];

/// These are compressed, so a test on one reads every crash.
const PACKED: [&str; 6] = ["rawStdout", "rawStderr", "rawCrashData", "metadata", "env", "args"];

fn packed_text<'a>(body: &'a Body, name: &str) -> Cow<'a, str> {
    match name {
        "rawStdout" => String::from_utf8_lossy(&body.stdout),
        "rawStderr" => String::from_utf8_lossy(&body.stderr),
        "rawCrashData" => String::from_utf8_lossy(&body.crashdata),
        "metadata" => body.annex.metadata.as_str().into(),
        "env" => body.annex.env.as_str().into(),
        _ => body.annex.args.as_str().into(),
    }
}

/// Returns how many crashes pass, and the ids in the window of offset and limit.
pub fn find(
    app: &App,
    caller: &Caller,
    query: Option<&str>,
    ordering: Option<&str>,
    window: (usize, usize),
) -> Result<(usize, Vec<i64>)> {
    let fields: Vec<Field> = COLUMNS.iter().copied().chain(PACKED.map(|name| (name, name, Text))).collect();
    let mut query = query.map(|text| query::parse(text, &fields)).transpose()?;
    app.store.read(|db| {
        query.iter_mut().try_for_each(|query| scan_packed(db, query))?;
        lookups::find_crashes(db, &caller.scope, query.as_ref(), &query::ordering(ordering, COLUMNS), window)
    })
}

/// Replaces every test on a packed field by the crashes that pass it, in one scan.
fn scan_packed(db: &Db, query: &mut Query) -> Result {
    let mut tests: Vec<(&mut Query, Vec<i64>)> = Vec::new();
    let mut pending = vec![query];
    while let Some(query) = pending.pop() {
        match query {
            Query::All(operands) | Query::Any(operands) => pending.extend(operands),
            Query::Not(operand) => pending.push(operand),
            Query::Test { column, operator: Operator::Compare(_), .. } if PACKED.contains(column) => {
                return Err(Error::field("query", format!("{column} has no order")));
            }
            Query::Test { column, .. } if PACKED.contains(column) => tests.push((query, Vec::new())),
            _ => {}
        }
    }
    if !tests.is_empty() {
        bodies::each(db, &mut |id, body| {
            let body = body?;
            tests.iter_mut().filter(|(test, _)| passes(test, &body)).for_each(|(_, ids)| ids.push(id));
            Ok(())
        })?;
    }
    tests.into_iter().for_each(|(test, ids)| *test = Query::Among { column: "c.id", ids });
    Ok(())
}

fn passes(test: &Query, body: &Body) -> bool {
    let Query::Test { column, operator, values } = test else { return false };
    let (place, ignore_case) = match *operator {
        Operator::Text { place, ignore_case } => (place, ignore_case),
        _ => (Place::Whole, false),
    };
    let folded = |text: &str| if ignore_case { text.to_lowercase() } else { text.to_owned() };
    let text = folded(&packed_text(body, column));
    values.iter().any(|value| {
        let Value::Text(wanted) = value else { return false };
        let wanted = folded(wanted);
        match place {
            Place::Whole => text == wanted,
            Place::Start => text.starts_with(&wanted),
            Place::End => text.ends_with(&wanted),
            Place::Anywhere => text.contains(&wanted),
        }
    })
}

pub struct Entry {
    pub row: CrashRow,
    pub body: Body,
    pub short_signature: String,
    pub address: String,
    pub testcase_hash: Option<String>,
}

pub fn entry(app: &App, caller: &Caller, id: i64) -> Result<Entry> {
    app.store.read(|db| {
        let row = crashes::row(db, &caller.scope, id)?;
        let (short_signature, address) = crashes::short_signature_and_address(db, id)?;
        Ok(Entry {
            row,
            body: bodies::get(db, id)?,
            short_signature,
            address,
            testcase_hash: testcases::name_for_crash(db, id)?,
        })
    })
}
