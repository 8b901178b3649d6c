//! Whether a fix held: regressions, replays and the evidence.

pub mod cases;
pub mod evidence;
pub mod lifecycle;
pub mod paths;
pub mod regression;
pub mod repro;
mod silence;
mod trials;
pub mod verification;

use crashyard_shared::lifecycle::timeline::Claim;

use crate::error::Result;
use crate::ids::{BinaryId, BugId, ProductId};
use crate::store::Db;
use crate::store::builds::stored;
use crate::store::fixes::{self, Fix};

fn claim(db: &Db, bug: BugId, product: ProductId, fix: &Fix) -> Result<Claim> {
    let ids = |binaries: Vec<BinaryId>| binaries.into_iter().map(|id| id.0).collect();
    Ok(Claim {
        version: fix.version.clone(),
        last_seen: fix.last_binary.0,
        last_broken: fix.last_broken.0,
        crashed: ids(fixes::crashed_on(db, bug, product, i64::MAX)?),
        proofs: ids(fixes::proofs(db, bug)?),
        pushed: ids(fix
            .version
            .as_ref()
            .map_or(Ok(Vec::new()), |it| stored::binaries_of(db, product, it))?),
    })
}
