//! Where crashes come from: a product's build, a platform, an OS, a tool and a target.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::crashes::FilterValues;
pub use crashyard_shared::api::source::Source;

use super::binaries::{self, BinaryRow};
use crate::error::Result;
use crate::ids::{BinaryId, BuildId, ProductId, SourceId};
use crate::store::db::sql::from_row;
use crate::store::{Conditions, Db};

/// The name of the product of a row `s`.
pub(in crate::store) const PRODUCT: &str = "(SELECT name FROM products WHERE id = s.product_id)";
pub(in crate::store) const VERSION: &str = "(SELECT version FROM builds WHERE id = s.build_id)";

/// The rows that a [`Source`] stands for.
#[derive(Clone, Copy)]
pub struct SourceRow {
    pub id: SourceId,
    pub product: ProductId,
    pub build: BuildId,
    pub binary: BinaryId,
    pub has_version: bool,
}
from_row!(SourceRow { id, product, build, binary, has_version });

/// What crashes can be counted by.
#[derive(Clone, Copy)]
pub enum Facet {
    Product,
    Tool,
}

impl Facet {
    pub(in crate::store) fn column(self) -> &'static str {
        match self {
            Self::Product => PRODUCT,
            Self::Tool => "s.tool",
        }
    }
}

pub(super) const FIND: &str = "SELECT id FROM sources
    WHERE build_id = ?1 AND binary_id = ?2 AND platform = ?3 AND os = ?4 AND tool = ?5 AND target = ?6";

pub fn find_or_add(db: &Db, source: &Source, now: i64) -> Result<SourceRow> {
    let Source { product, version, binary, platform, os, tool, target } = source;
    let BinaryRow { id: binary, product, build, has_version } =
        binaries::find_or_add(db, product, version, binary.as_ref(), now)?;
    let add = "INSERT INTO sources (build_id, binary_id, platform, os, tool, target, product_id, first_seen)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id";
    let id = match db.optional(FIND, &[&build, &binary, platform, os, tool, target])? {
        Some(id) => id,
        None => db.one(add, &[&build, &binary, platform, os, tool, target, &product, &now])?,
    };
    Ok(SourceRow { id, product, build, binary, has_version })
}

pub fn get(db: &Db, id: SourceId) -> Result<SourceRow> {
    let sql = format!(
        "SELECT id, product_id, build_id, binary_id, CASE WHEN {VERSION} = '' THEN 0 ELSE 1 END FROM sources s WHERE id = ?1"
    );
    db.one(&sql, &[&id])
}

/// Those that have crashed or been fuzzed.
pub fn products(db: &Db, scope: &Scope) -> Result<Vec<String>> {
    let mut conditions = Conditions::default();
    restrict(&mut conditions, scope);
    db.all(&format!("{} ORDER BY 1", crashed_or_fuzzed(PRODUCT, &conditions)), &conditions.params())
}

pub fn targets(db: &Db, scope: &Scope, product: &str) -> Result<Vec<String>> {
    let mut conditions = Conditions::default();
    restrict(&mut conditions, scope);
    of_build(&mut conditions, Some(product), None);
    db.all(&format!("{} ORDER BY 1", crashed_or_fuzzed("s.target", &conditions)), &conditions.params())
}

/// The targets as which the binary has crashed.
pub fn targets_of_binary(db: &Db, scope: &Scope, digest: &str) -> Result<Vec<String>> {
    let mut conditions = Conditions::default();
    restrict(&mut conditions, scope);
    conditions.compare("x.digest =", Some(digest));
    let sql = format!(
        "SELECT DISTINCT s.target FROM products p CROSS JOIN binaries x CROSS JOIN sources s
         WHERE {conditions} AND x.digest <> '' AND x.product_id = p.id AND s.build_id = x.build_id AND s.binary_id = x.id"
    );
    db.all(&sql, &conditions.params())
}

/// A query for the values of a column that sources and fuzzers both have.
fn crashed_or_fuzzed(column: &str, conditions: &Conditions) -> String {
    let of = |table| {
        let kinds = format!("(SELECT DISTINCT product_id, tool, target FROM {table}) s");
        format!("SELECT {column} FROM {kinds} WHERE {conditions} AND {column} <> ''")
    };
    format!("{} UNION {}", of("sources"), of("fuzzers"))
}

/// Those that have crashed, have been fuzzed, or are tied to a repository.
fn offered_products(db: &Db, scope: &Scope) -> Result<Vec<String>> {
    let mut conditions = Conditions::default();
    restrict(&mut conditions, scope);
    let allowed = match (&scope.products, &scope.tools) {
        (Some(products), _) => conditions.among("name", products),
        (None, tools) => format!("1 = {}", u8::from(tools.is_none())),
    };
    let tied = format!("SELECT name FROM products WHERE repository_id IS NOT NULL AND {allowed}");
    let sql = format!("{} UNION {tied} ORDER BY 1 LIMIT 500", crashed_or_fuzzed(PRODUCT, &conditions));
    db.all(&sql, &conditions.params())
}

/// Keeps to the rows of table `s`, which has `product_id` and `tool`, that `scope` allows.
pub(in crate::store) fn restrict(conditions: &mut Conditions, scope: &Scope) {
    if let Some(allowed) = &scope.products {
        let test = conditions.among("name", allowed);
        conditions.and(format!("s.product_id IN (SELECT id FROM products WHERE {test})"));
    }
    if let Some(allowed) = &scope.tools {
        let test = conditions.among("s.tool", allowed);
        conditions.and(test);
    }
}

/// Keeps to the rows of table `s` that are of this product and this version, as far as those are given.
pub(in crate::store) fn of_build(conditions: &mut Conditions, product: Option<&str>, version: Option<&str>) {
    if let Some(product) = product.map(|name| conditions.bind(name)) {
        conditions.and(format!("s.product_id = (SELECT id FROM products WHERE name = {product})"));
    }
    if let Some(version) = version.map(|name| conditions.bind(name)) {
        conditions.and(format!("s.build_id IN (SELECT id FROM builds WHERE version = {version})"));
    }
}

pub fn filter_values(db: &Db, scope: &Scope, product: Option<&str>) -> Result<FilterValues> {
    let mut conditions = Conditions::default();
    restrict(&mut conditions, scope);
    let products = offered_products(db, scope)?;
    of_build(&mut conditions, product, None);
    let values = |column: &str| {
        let sql = format!(
            "SELECT DISTINCT s.{column} FROM (SELECT DISTINCT product_id, tool, {column} FROM sources) s
             WHERE {conditions} AND s.{column} <> '' ORDER BY 1 LIMIT 500"
        );
        db.all(&sql, &conditions.params())
    };
    let newest = format!(
        "SELECT x.version FROM (SELECT b.id, b.version FROM builds b WHERE b.version <> ''
             AND EXISTS (SELECT 1 FROM sources s WHERE s.build_id = b.id AND {conditions}) ORDER BY b.id DESC LIMIT 500) x
         GROUP BY 1 ORDER BY MIN(x.id) DESC"
    );
    Ok(FilterValues {
        products,
        versions: db.all(&newest, &conditions.params())?,
        tools: db.all(
            &format!("{} ORDER BY 1 LIMIT 500", crashed_or_fuzzed("s.tool", &conditions)),
            &conditions.params(),
        )?,
        targets: values("target")?,
        operating_systems: values("os")?,
        platforms: values("platform")?,
    })
}
