//! FuzzManager's `query` language as SQL.

use super::crash_list::FEW_MATCHES;
use super::sql::{Value, id_list};
use super::{Conditions, Db, sources};
use crate::error::Result;
use crashyard_shared::api::account::Scope;

/// The name that FuzzManager's routes give the testcase of crash `c`.
pub const TESTCASE_NAME: &str =
    "(SELECT 'tests/' || lower(hex(hash)) || COALESCE('.' || NULLIF(c.testcase_extension, ''), '')
                                 FROM testcases WHERE id = c.testcase_id)";

const OF_PARTS: &str = "LEFT JOIN cohorts h ON h.id = p.cohort_id LEFT JOIN buckets k ON k.id = p.bucket_id
                        LEFT JOIN tickets i ON i.bug_id = k.bug_id";
/// Crashes can be walked in these orders.
const INDEXED: [&str; 2] = ["c.id", "c.created"];

pub enum Query {
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
    Test {
        column: &'static str,
        operator: Operator,
        values: Vec<Value<'static>>,
    },
    /// The result of a test that SQL cannot do.
    Among {
        column: &'static str,
        ids: Vec<i64>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    /// With one value, equality.
    In,
    IsNull,
    Compare(&'static str),
    Text {
        place: Place,
        ignore_case: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Whole,
    Start,
    End,
    Anywhere,
}

/// A column and whether it descends.
pub type Ordering = Vec<(&'static str, bool)>;

impl Query {
    /// Whether it tests a column of the table with this letter.
    fn tests(&self, table: char) -> bool {
        match self {
            Self::All(queries) | Self::Any(queries) => queries.iter().any(|query| query.tests(table)),
            Self::Not(query) => query.tests(table),
            Self::Test { column, .. } | Self::Among { column, .. } => column.contains(&format!("{table}.")),
        }
    }

    pub fn to_sql(&self, conditions: &mut Conditions) -> String {
        let mut join = |queries: &[Query], word: &str| {
            let tests: Vec<String> = queries.iter().map(|query| query.to_sql(conditions)).collect();
            if tests.is_empty() { "1 = 1".into() } else { format!("({})", tests.join(word)) }
        };
        match self {
            Self::All(queries) => join(queries, " AND "),
            Self::Any(queries) => join(queries, " OR "),
            // As in Django, the opposite of a test on null holds.
            Self::Not(query) => format!("(({}) IS NOT TRUE)", query.to_sql(conditions)),
            Self::Among { column, ids } => {
                format!("{column} IN (SELECT value FROM json_each({}))", conditions.bind(id_list(ids)))
            }
            Self::Test { column, operator, values } => test_sql(conditions, column, *operator, values),
        }
    }
}

fn test_sql(conditions: &mut Conditions, column: &str, operator: Operator, values: &[Value]) -> String {
    let (place, ignore_case) = match operator {
        Operator::In => return conditions.among(column, values),
        Operator::IsNull => return format!("{column} IS NULL"),
        Operator::Compare(sign) => return format!("{column} {sign} {}", conditions.bind(values.first())),
        Operator::Text { place, ignore_case } => (place, ignore_case),
    };
    let (mut text, mut wanted) = (format!("CAST({column} AS TEXT)"), conditions.bind(values.first()));
    if ignore_case {
        (text, wanted) = (format!("lower({text})"), format!("lower({wanted})"));
    }
    match place {
        Place::Whole => format!("{text} = {wanted}"),
        Place::Start => format!("instr({text}, {wanted}) = 1"),
        Place::End => format!("substr({text}, length({text}) - length({wanted}) + 1) = {wanted}"),
        Place::Anywhere => format!("instr({text}, {wanted}) > 0"),
    }
}

/// An ORDER BY list that ends in `tie_breaker`.
pub fn order_by(ordering: &Ordering, tie_breaker: &str) -> String {
    let direction = |descends: bool| if descends { "DESC NULLS LAST" } else { "ASC NULLS FIRST" };
    let columns = ordering.iter().map(|(column, descends)| format!("{column} {}", direction(*descends)));
    columns.chain([tie_breaker.to_owned()]).collect::<Vec<_>>().join(", ")
}

/// The number of crashes that pass, and the ids of one page. Columns are of the crash `c`, its part
/// `p`, source `s` and cohort `h`, the bucket `k` and the ticket `i`.
pub fn find_crashes(
    db: &Db,
    scope: &Scope,
    query: Option<&Query>,
    ordering: &Ordering,
    (offset, limit): (usize, usize),
) -> Result<(usize, Vec<i64>)> {
    let mut conditions = Conditions::default();
    sources::restrict(&mut conditions, scope);
    if let Some(query) = query {
        let test = query.to_sql(&mut conditions);
        conditions.and(test);
    }
    let tests_any = |tables: &str| query.is_some_and(|query| tables.chars().any(|table| query.tests(table)));
    // Adding 0 keeps the database from reaching `c` by an index on these columns.
    let crashes = |plus: &str| {
        format!(
            "crashes c JOIN parts p ON p.id = c.part_id{plus} JOIN sources s ON s.id = c.source_id{plus} {OF_PARTS}"
        )
    };
    let counted = if tests_any("c") {
        format!("COUNT(*) FROM {} WHERE", crashes(""))
    } else if tests_any("phki") {
        format!(
            "SUM(t.stored) FROM parts p {OF_PARTS} CROSS JOIN tallies t CROSS JOIN sources s
             WHERE t.part_id = p.id AND s.id = t.source_id AND"
        )
    } else {
        "SUM(s.stored) FROM sources s WHERE".into()
    };
    let count: Option<usize> = db.one(&format!("SELECT {counted} {conditions}"), &conditions.params())?;
    let count = count.unwrap_or(0);
    if count <= offset {
        return Ok((count, Vec::new()));
    }
    let walk =
        count as i64 > FEW_MATCHES && ordering.first().is_none_or(|(column, _)| INDEXED.contains(column));
    let (from, order) = (crashes(if walk { " + 0" } else { "" }), order_by(ordering, "c.id"));
    let page =
        format!("SELECT c.id FROM {from} WHERE {conditions} ORDER BY {order} LIMIT {limit} OFFSET {offset}");
    Ok((count, db.all(&page, &conditions.params())?))
}
