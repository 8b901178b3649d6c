//! Running the testcases of the product's bugs on the change and on its base.

use crashyard_shared::api::repro::{ListReproCases, ReproCase};
use crashyard_shared::lifecycle::targets::same_target;

use super::ledger::{Introduced, Known, Ledger};
use super::origin::{HIDDEN_IN_BASE, Pair, shows_too};
use crate::collector::Client;
use crate::collector::testcase::Testcase;
use crate::collector::worker::trials::{Specimen, Trial};

/// Of each path.
const REPLAYED_CASES: usize = 10;

/// The testcase of a closed bug. Near it are the places that have broken before, which the corpus lacks.
pub struct Seed {
    pub target: String,
    pub input: Vec<u8>,
}

pub fn replay(
    client: &Client,
    product: &str,
    pairs: &[Pair],
    ledger: &mut Ledger,
) -> anyhow::Result<Vec<Seed>> {
    let listed = client.call(&ListReproCases {
        product: Some(product.into()),
        all: Some(true),
        ..Default::default()
    })?;
    let mut seeds = Vec::new();
    for cases in listed.cases.chunk_by(|one, other| one.bug == other.bug) {
        let Some(bug) = cases[0].bug else { continue };
        let (is_open, mut mended, mut is_whole) = (listed.open.contains(&bug), None, true);
        for path in cases.chunk_by(|one, other| (one.path, &one.target) == (other.path, &other.target)) {
            let fits = |pair: &&Pair| {
                path[0].target.is_empty() || same_target(&path[0].target, &pair.change.target.name)
            };
            let few: Vec<ReproCase> =
                path.iter().filter(|case| !case.unreproduced).take(REPLAYED_CASES).cloned().collect();
            is_whole &= pairs.iter().any(|pair| fits(&pair));
            let specimens = if pairs.iter().any(|pair| fits(&pair)) {
                Specimen::fetch_all(client, &few)?
            } else {
                Vec::new()
            };
            for (Pair { change, base }, specimen) in
                pairs.iter().filter(fits).flat_map(|pair| specimens.iter().map(move |it| (pair, it)))
            {
                ledger.testcases += 1;
                let now = specimen.try_on(change)?.0;
                // A closed bug that stays away needs no second look.
                let before = base
                    .as_ref()
                    .filter(|_| is_open || !matches!(now, Trial::Clean))
                    .map(|base| specimen.try_on(base))
                    .transpose()?;
                is_whole &= matches!(now, Trial::Clean);
                // What is made from an open bug's testcase would give it away.
                if !is_open && matches!(now, Trial::Clean) {
                    let seed =
                        |it: &Testcase| Seed { target: change.target.name.clone(), input: it.bytes.clone() };
                    seeds.extend(specimen.case.inputs().last().map(seed));
                }
                match (now, before.map(|it| it.0)) {
                    (Trial::Clean, Some(Trial::Hit(old))) => mended = Some(old.report.clone()),
                    (Trial::Hit(execution) | Trial::OtherCrash(execution), Some(Trial::Clean)) => {
                        let (target, inputs) = (change.target.name.clone(), specimen.case.inputs().to_vec());
                        ledger.introduce(Introduced { target, execution, inputs, bug: Some((bug, is_open)) });
                    }
                    (Trial::OtherCrash(now), Some(Trial::Hit(old) | Trial::OtherCrash(old)))
                        if !shows_too(&old, &now) =>
                    {
                        ledger.doubt(
                            &now.report,
                            &format!("a crash on a testcase of bug {bug}"),
                            HIDDEN_IN_BASE,
                        );
                    }
                    (Trial::Hit(execution), _) | (Trial::OtherCrash(_), Some(Trial::Hit(execution))) => {
                        ledger.know(&execution.report, Some(bug));
                        break;
                    }
                    (Trial::Blind(_), Some(Trial::Clean | Trial::Hit(_))) => {
                        ledger
                            .doubts
                            .push(format!("{} could not run a testcase of bug {bug}", change.target.name));
                        break;
                    }
                    _ => {}
                }
            }
        }
        ledger.fixed.extend(mended.filter(|_| is_whole).map(|report| Known { report, bug: Some(bug) }));
    }
    Ok(seeds)
}
