//! The collections that can be compared with each other, in the order of their revisions.

use crashyard_shared::api::account::Scope;
use crashyard_shared::api::coverage::Collection;

use super::collections::{self, JOINED, MERGED};
use crate::error::Result;
use crate::ids::CollectionId;
use crate::store::db::sql::from_row;
use crate::store::{Conditions, Db};

/// What the collections of one trend have in common.
pub struct Series {
    pub repository: String,
    /// Joined by commas.
    pub tools: String,
    pub branch: String,
    pub target: String,
    pub format: String,
}
from_row!(Series { repository, tools, branch, target, format });

/// Where a new collection stands in its series.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub previous: Option<CollectionId>,
    /// The first that is of a later revision.
    pub next: Option<CollectionId>,
}

impl Series {
    fn conditions(&self) -> Conditions {
        let mut conditions = collections::filters(Scope::EVERYTHING, Some(&self.repository), None);
        conditions.compare("c.tools =", Some(&self.tools));
        conditions.compare("c.branch =", Some(&self.branch));
        conditions.compare("c.target =", Some(&self.target));
        conditions.compare("c.format =", Some(&self.format));
        conditions
    }

    /// The last first.
    pub fn collections(&self, db: &Db, limit: usize) -> Result<Vec<Collection>> {
        collections::select_in_order(db, &self.conditions(), "c.place DESC", limit)
    }

    pub fn insert(&self, db: &Db, id: CollectionId, Place { previous, next }: Place) -> Result {
        let mut all = self.conditions();
        let end: i64 =
            db.one(&format!("SELECT MAX(c.place) + 1 FROM {JOINED} WHERE {all}"), &all.params())?;
        let place_of = |id| db.optional("SELECT place FROM collections WHERE id = ?1", &[&id]);
        let place: i64 = next.map(place_of).transpose()?.flatten().unwrap_or(end);
        all.compare("c.place >=", Some(place));
        let later = format!("SELECT c.id FROM {JOINED} WHERE {all}");
        db.run(&format!("UPDATE collections SET place = place + 1 WHERE id IN ({later})"), &all.params())?;
        // Either neighbour may have been deleted meanwhile.
        db.run(
            "UPDATE collections SET place = ?2, previous_id = (SELECT id FROM collections WHERE id = ?3 AND hidden_since IS NULL) WHERE id = ?1",
            &[&id, &place, &previous],
        )?;
        db.run("UPDATE collections SET previous_id = ?1 WHERE id = ?2", &[&id, &next])
    }
}

/// Without those of merged collections. The one that was last added to comes first.
pub fn all(db: &Db, scope: &Scope, repository: Option<&str>, tool: Option<&str>) -> Result<Vec<Series>> {
    let mut conditions = collections::filters(scope, repository, tool);
    conditions.compare("c.format <>", Some(MERGED));
    let sql = format!(
        "SELECT r.name, c.tools, c.branch, c.target, c.format FROM {JOINED} WHERE {conditions}
         GROUP BY 1, 2, 3, 4, 5 ORDER BY MAX(c.id) DESC"
    );
    db.all(&sql, &conditions.params())
}
