//! Adding to corpora, listing them, and deleting one that no build uses.

use crashyard_shared::api::Done;
use crashyard_shared::api::account::Scope;
use crashyard_shared::api::corpora::*;

use super::pieces::release;
use super::push::require_pusher;
use crate::error::{Error, Result};
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::corpora::CorpusRow;
use crate::store::builds::{corpora, pieces, products, stored};
use crate::store::events::What;

const DELETED_PER_WRITE: usize = 2000;

pub fn add(
    app: &App,
    caller: &Caller,
    AddInputs { product, target, hashes }: AddInputs,
) -> Result<AddedInputs> {
    input::product(&product)?;
    input::target(&target)?;
    input::count("hashes", hashes.len(), MAX_LISTED_INPUTS)?;
    caller.require_product(&product)?;
    let hashes = input::hashes("hashes", &hashes)?;
    let (found, corpus, lacking) = app.store.read(|db| {
        let found = pieces::find(db, products::find(db, &product)?.unwrap_or_default(), &hashes)?;
        let (corpus, ids) =
            (corpora::find(db, &product, &target)?, Vec::from_iter(found.values().map(|it| it.id)));
        let lacking = corpora::lacking(db, corpus.as_ref().map(|it| it.id).unwrap_or_default(), &ids)?;
        Ok((found, corpus, lacking))
    })?;
    let missing = hashes.iter().filter(|hash| !found.contains_key(hash)).map(ToString::to_string).collect();
    if lacking.is_empty() {
        return Ok(AddedInputs {
            added: 0,
            missing,
            corpus: corpus.map(|it| it.figures).unwrap_or_default(),
        });
    }
    app.store.write(|db| {
        let id = match corpora::find(db, &product, &target)? {
            Some(corpus) if corpus.figures.inputs + lacking.len() as i64 > MAX_CORPUS_INPUTS => {
                return Err(Error::TooLarge(format!(
                    "A corpus has at most {MAX_CORPUS_INPUTS} inputs; a worker prunes it"
                )));
            }
            Some(corpus) => corpus.id,
            None => corpora::add(db, products::find_or_add(db, &product)?, &target)?,
        };
        let lacking = corpora::lacking(db, id, &lacking)?;
        corpora::add_inputs(db, id, &lacking)?;
        Ok(AddedInputs { added: lacking.len() as i64, missing, corpus: corpora::get(db, id)?.figures })
    })
}

pub fn list(
    app: &App,
    caller: &Caller,
    ListInputs { product, target, after }: ListInputs,
) -> Result<InputPage> {
    caller.require_product(&product)?;
    app.store.read(|db| {
        let corpus = existing(db, &caller.scope, &product, &target)?;
        let after = after.unwrap_or_default();
        let inputs = corpora::inputs(db, corpus.id, after, MAX_LISTED_INPUTS)?;
        let last = inputs.last().map_or(after, |(place, _)| *place);
        Ok(InputPage {
            hashes: inputs.iter().map(|(_, hash)| hex::encode(hash)).collect(),
            last,
            corpus: corpus.figures,
        })
    })
}

fn existing(db: &Db, scope: &Scope, product: &str, target: &str) -> Result<CorpusRow> {
    if let Some(corpus) = corpora::find(db, product, target)? {
        return Ok(corpus);
    }
    let known =
        Vec::from_iter(corpora::all(db, scope, Some(product))?.into_iter().take(12).map(|it| it.target));
    let known = if known.is_empty() { "none".into() } else { format!("those of {}", known.join(", ")) };
    Err(Error::NotFound(format!("The target has no corpus. The product has {known}")))
}

pub fn delete(app: &App, caller: &Caller, DeleteCorpus { product, target }: DeleteCorpus) -> Result<Done> {
    require_pusher(caller, &product)?;
    let id = app.store.write_from_reserve(|db| {
        let corpus = existing(db, &caller.scope, &product, &target)?;
        if stored::newest(db, &caller.scope, Some(&product))?
            .iter()
            .any(|build| build.targets.contains(&target))
        {
            return Err(Error::Conflict(
                "One of the newest builds has that target, so its corpus is in use".into(),
            ));
        }
        caller
            .event(app, What::CorpusDeleted, format!("deleted the corpus of {target} of {product}"))
            .record(db)?;
        Ok(corpus.id)
    })?;
    loop {
        let pieces = app.store.write_from_reserve(|db| corpora::delete_some(db, id, DELETED_PER_WRITE))?;
        if pieces.is_empty() {
            return Ok(Done {});
        }
        release(app, &pieces)?;
    }
}
