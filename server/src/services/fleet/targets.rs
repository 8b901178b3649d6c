//! How each fuzz target is doing.

use std::collections::BTreeMap;

use crashyard_shared::api::Done;
use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::coverage::ListCollections;
use crashyard_shared::api::fleet::FuzzerState;
use crashyard_shared::api::lifecycle::CoveragePoint;
use crashyard_shared::api::targets::{FuzzTarget, FuzzTargets, Health, ListFuzzTargets, ReportHealth};

use super::census;
use crate::error::{Error, Result};
use crate::services::builds::{mirrors, stored::visible};
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::{corpora, stored};
use crate::store::coverage::collections;

const MAX_DETAIL_BYTES: usize = 4 << 10;

#[derive(Default)]
struct Table(BTreeMap<(String, String), FuzzTarget>);

impl Table {
    fn row(&mut self, product: &str, name: &str) -> &mut FuzzTarget {
        self.0.entry((product.into(), name.into())).or_insert_with(|| FuzzTarget {
            product: product.into(),
            name: name.into(),
            sanitizers: Vec::new(),
            corpus: None,
            fuzzers: 0,
            executions_per_second: 0,
            coverage: None,
            health: Health::Idle,
            detail: String::new(),
        })
    }

    fn add_build(&mut self, db: &Db, build: &StoredBuild) -> Result {
        for name in &build.targets {
            let sanitizers = &mut self.row(&build.product, name).sanitizers;
            sanitizers.extend((!sanitizers.contains(&build.sanitizer)).then(|| build.sanitizer.clone()));
        }
        for (name, health, detail) in stored::faults(db, build.id)? {
            let row = self.row(&build.product, &name);
            if health < row.health {
                (row.health, row.detail) =
                    (health, format!("In the {} build {}:\n{detail}", build.sanitizer, build.name()));
            }
        }
        Ok(())
    }
}

pub fn list(app: &App, caller: &Caller, ListFuzzTargets { product }: ListFuzzTargets) -> Result<FuzzTargets> {
    let (scope, mut table) = (&caller.scope.clone().only(product, None), Table::default());
    let builds = app.store.read(|db| stored::newest(db, scope, None))?;
    // A coverage build, if there is one, says best which repository its product is of.
    let mut repositories = BTreeMap::new();
    for build in
        builds.iter().filter(|it| it.is_for_fuzzing()).chain(builds.iter().filter(|it| !it.is_for_fuzzing()))
    {
        repositories
            .insert(&build.product, (mirrors::repository_of(app, &build.product, &build.version)?, build));
    }
    app.store.read(|db| {
        builds.iter().try_for_each(|build| table.add_build(db, build))?;
        for corpus in corpora::all(db, scope, None)? {
            table.row(&corpus.product, &corpus.target).corpus = Some(corpus.figures);
        }
        for squad in census::squads(app, db, scope)? {
            let state = squad.state.filter(|state| state.is_at_work());
            let Some((row, state)) = table.0.get_mut(&(squad.product, squad.target)).zip(state) else {
                continue;
            };
            row.fuzzers += squad.fuzzers;
            row.executions_per_second = row.executions_per_second.saturating_add(squad.speed);
            row.health = match (row.health, state) {
                (Health::Idle | Health::Stalled, FuzzerState::Running) => Health::Healthy,
                (Health::Idle, _) => Health::Stalled,
                (health, _) => health,
            };
        }
        for row in table.0.values_mut() {
            let Some((repository @ Some(_), _)) = repositories.get(&row.product) else { continue };
            let request = ListCollections {
                repository: repository.clone(),
                target: Some(row.name.clone()),
                ..Default::default()
            };
            row.coverage =
                collections::list(db, &caller.scope, &request, None, 1)?.1.pop().map(|it| CoveragePoint {
                    collection: it.id,
                    at: it.created,
                    lines_covered: it.totals.lines.covered,
                    lines_total: it.totals.lines.total,
                });
        }
        Ok(())
    })?;
    let unmeasured =
        repositories.into_iter().filter(|(_, (name, build))| name.is_none() && !build.is_for_fuzzing());
    Ok(FuzzTargets {
        targets: table.0.into_values().collect(),
        without_repository: unmeasured.map(|it| it.0.clone()).collect(),
        may_push: caller.pushes_builds,
    })
}

pub fn report(
    app: &App,
    caller: &Caller,
    ReportHealth { build, target, health, detail }: ReportHealth,
) -> Result<Done> {
    input::size("detail", detail.len(), MAX_DETAIL_BYTES)?;
    app.store.write(|db| {
        if !visible(db, caller, build)?.targets.contains(&target) {
            return Err(Error::field("target", "is not in that build"));
        }
        stored::set_fault(db, build, &target, (health < Health::Stalled).then_some((health, &detail)))
    })?;
    Ok(Done {})
}
