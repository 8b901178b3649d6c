//! A comment names the products and tools of its bug, and so stays open to those who see it today.

use serde_json::{Value, json};

use crate::error::Result;
use crate::store::db::driver::Driver;
use crate::store::db::sql::Db;
use crate::store::db::values::Json;

pub fn convert(_: &dyn Driver, db: &Db) -> Result {
    let tools = "WITH RECURSIVE heirs (id) AS (SELECT bug_id FROM event_bugs WHERE event_id = ?1
            UNION SELECT b.merged_into FROM bugs b JOIN heirs h ON h.id = b.id WHERE b.merged_into IS NOT NULL)
        SELECT DISTINCT n.name, s.tool FROM heirs h JOIN parts p ON p.bug_id = h.id
            JOIN tool_tallies s ON s.part_id = p.id JOIN products n ON n.id = s.product_id";
    for event in db.all::<i64>("SELECT id FROM events WHERE kind = 'triage.comment'", &[])? {
        let found = db.all::<(String, String)>(tools, &[&event])?;
        let sources: Value =
            found.iter().map(|(product, tool)| json!({"product": product, "tool": tool})).collect();
        db.run("UPDATE events SET sources = ?2 WHERE id = ?1", &[&event, &Json(sources)])?;
    }
    Ok(())
}
