//! A bug's state, and the fixes that go with it. A fix is of one product.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use crashyard_shared::api::bugs::BugState::{self, Confirmed, Fixed, Ignored, New, Regressed, Verified};
use crashyard_shared::api::builds::short_version;
use crashyard_shared::lifecycle::versions::{Candidate, compare_numbers, product_of_fix};

use super::journal::{Standing, Step};
use crate::error::{Error, Result};
use crate::ids::{BinaryId, BugId, ProductId};
use crate::services::App;
use crate::services::jobs::Kind;
use crate::store::Db;
use crate::store::bugs::{self, bug_rows};
use crate::store::builds::{binaries, products, stored};
use crate::store::events::{NewEvent, Source, What};
use crate::store::fixes::{self, Fix, suspects};

/// The subject is only for show: every run judges all that waits.
pub const JUDGE: Kind = Kind { name: "judge", label: "Checking fixes in" };

/// Its subject is a verified bug that has gained a path.
pub const REVIEW: Kind = Kind { name: "verify", label: "Weighing the fix of bug" };

pub struct Change<'a> {
    pub state: BugState,
    pub fixed_in: Option<&'a str>,
    /// The one that gets or loses its fix.
    pub product: Option<&'a str>,
    /// The products that the author is restricted to.
    pub allowed: Option<&'a [String]>,
    /// Now, unless given.
    pub fixed_at: Option<i64>,
    /// The server itself, unless given.
    pub author: Option<&'a str>,
    /// Ends the history's line: ", as issue 7 was closed".
    pub because: &'a str,
}

impl<'a> Change<'a> {
    pub fn to(state: BugState, author: Option<&'a str>) -> Self {
        Self { state, fixed_in: None, product: None, allowed: None, fixed_at: None, author, because: "" }
    }
}

/// Records an undoable event. Says whether anything changed.
pub fn change(app: &App, db: &Db, bug: BugId, change: Change) -> Result<bool> {
    let Some(Stated { step, words, source }) = set(app, db, bug, &change)? else { return Ok(false) };
    let event = app.event(What::StateSet, format!("marked it {words}{}", change.because));
    NewEvent { author: change.author.map(Into::into), ..event }
        .bug(bug)
        .only_of(source)
        .undoable(&[step])
        .record(db)
        .map(|_| true)
}

pub struct Stated {
    pub step: Step,
    /// Those after "marked it".
    pub words: String,
    /// The one product that they are of.
    pub source: Option<Source>,
}

/// All that a change of a bug's state depends on. It is read for many bugs at once.
pub struct Situation {
    bug: BugId,
    pub standing: Standing,
    products: Vec<(ProductId, String)>,
    /// The next three are for a new fix.
    fixed_at: i64,
    last_binary: BinaryId,
    last_broken: Vec<(ProductId, BinaryId)>,
}

impl Situation {
    /// `fixed_at` is given if the bugs may get a fix.
    pub fn of_each(db: &Db, bugs: &[BugId], fixed_at: Option<i64>) -> Result<Vec<Self>> {
        let (last_binary, broken) = match fixed_at {
            Some(at) => (binaries::last_at(db, at)?, fixes::last_crashed_on(db, bugs, at)?),
            None => Default::default(),
        };
        let (mut broken, fixed_at) = (broken.into_iter(), fixed_at.unwrap_or_default());
        let each = bugs.iter().zip(Standing::read_each(db, bugs)?).zip(bug_rows::named_products(db, bugs)?);
        let situation = |((&bug, standing), products)| {
            let last_broken = broken.next().unwrap_or_default();
            Self { bug, standing, products, fixed_at, last_binary, last_broken }
        };
        Ok(each.map(situation).collect())
    }

    /// What reopening makes of the bug, which the caller sees as `shown`. `None` if that is open.
    pub fn reopened(&self, shown: BugState) -> Option<BugState> {
        (!BugState::OPEN.contains(&shown)).then_some(self.standing.reopens_as.unwrap_or(Confirmed))
    }

    /// Those of the bug's products that the change names, and its author may see.
    fn concerned(&self, change: &Change) -> Result<Vec<ProductId>> {
        let is_concerned = |name: &String| {
            change.product.is_none_or(|named| named == name)
                && change.allowed.is_none_or(|allowed| allowed.contains(name))
        };
        let concerned = Vec::from_iter(self.products.iter().filter(|it| is_concerned(&it.1)).map(|it| it.0));
        match change.product.filter(|_| concerned.is_empty() && !self.products.is_empty()) {
            Some(name) => Err(Error::field("product", format!("bug {} has no crash in “{name}”", self.bug))),
            None => Ok(concerned),
        }
    }
}

/// For a caller that records the event.
pub fn set(app: &App, db: &Db, bug: BugId, change: &Change) -> Result<Option<Stated>> {
    let fixed_at = change.fixed_at.unwrap_or(i64::MAX).min(app.now());
    let situation = Situation::of_each(db, &[bug], change.state.has_had_fix().then_some(fixed_at))?.remove(0);
    let stated = plan(app, db, &situation, change)?;
    apply(app, db, stated.iter().map(|it| &it.step)).map(|()| stated)
}

/// Takes the steps that set a state, which are of different bugs.
pub fn apply<'a>(app: &App, db: &Db, steps: impl Iterator<Item = &'a Step>) -> Result {
    let (mut standings, mut in_doubt) = (Vec::new(), Vec::new());
    for step in steps {
        if let Step::Standing { bug, before, after } = step {
            standings.push((*bug, after));
            let names_version =
                after.fixes.iter().any(|fix| fix.version.is_some() && !before.fixes.contains(fix));
            in_doubt.extend((before.state == Ignored || names_version).then_some(*bug));
        }
    }
    Standing::write_each(db, &standings)?;
    judge_each_again(app, db, &in_doubt)
}

/// Changes nothing: see [`apply`].
pub fn plan(app: &App, db: &Db, situation: &Situation, change: &Change) -> Result<Option<Stated>> {
    let (bug, before, all) = (situation.bug, situation.standing.clone(), &situation.products);
    let last = if before.state == Ignored { before.reopens_as } else { Some(before.state) };
    let last_open =
        last.filter(|state| !state.has_had_fix()).or(before.reopens_as.filter(|state| !state.has_had_fix()));
    let (mut words, concerned) = (change.state.as_str().to_owned(), situation.concerned(change)?);
    let with = |state, fixes: Vec<Fix>| match fixes.iter().any(|fix| fix.regressed_on.is_some()) {
        true => Standing { state: Regressed, reopens_as: None, fixes },
        false => Standing { state, reopens_as: last_open, fixes },
    };
    let (after, about) = match change.state {
        Fixed | Verified => {
            // A regression that a person has declared names no version, and voids every fix.
            let is_void =
                last == Some(Regressed) && before.fixes.iter().all(|fix| fix.regressed_on.is_none());
            let standing = if is_void { &[][..] } else { &before.fixes };
            let is_restated = change.state == Verified || before.state == Ignored;
            let fixed = fixed_products(db, bug, concerned, if is_restated { standing } else { &[] }, change)?;
            let fixes = with_fixes(app, situation, standing, &fixed, change);
            let is_partial =
                fixes.len() > fixed.len() && (change.product.is_some() || change.allowed.is_some());
            if change.state == Verified && last != Some(Verified) && is_partial {
                return Err(Error::field(
                    "state",
                    format!("bug {bug} has fixes in several products, which are verified together"),
                ));
            }
            (with(change.state, fixes), fixed)
        }
        Regressed
            if concerned.len() < all.len()
                && before.fixes.iter().any(|fix| !concerned.contains(&fix.product)) =>
        {
            let why = format!(
                "that would void the fix of bug {bug} in another product; reopen it in this one instead"
            );
            return Err(Error::field("state", why));
        }
        Regressed => {
            (Standing { state: Regressed, reopens_as: None, fixes: before.fixes.clone() }, Vec::new())
        }
        Ignored => (Standing { state: Ignored, reopens_as: last, fixes: before.fixes.clone() }, Vec::new()),
        state @ (New | Confirmed) => {
            let mut others = before.fixes.clone();
            others.retain(|fix| {
                concerned.len() < all.len() && !concerned.iter().any(|product| fix.is_of(*product))
            });
            match others.is_empty() {
                true => (Standing { state, reopens_as: None, fixes: others }, Vec::new()),
                false => (with(last.filter(|state| *state == Verified).unwrap_or(Fixed), others), concerned),
            }
        }
    };
    let version =
        after.fixes.iter().find(|fix| about == [fix.product]).and_then(|fix| fix.version.as_deref());
    let product = all.iter().find(|it| about == [it.0]).map(|it| it.1.clone());
    let place: Vec<&str> =
        product.as_deref().filter(|_| all.len() > 1).into_iter().chain(version.map(short_version)).collect();
    words.extend((!place.is_empty()).then(|| format!(" in {}", place.join(" "))));
    let step = (after != before).then_some(Step::Standing { bug, before, after });
    Ok(step.map(|step| Stated { step, words, source: product.map(Source::of_product) }))
}

/// Which products get the fix: the one that its version fits, else those of `restated`, else all. Never empty.
fn fixed_products(
    db: &Db,
    bug: BugId,
    all: Vec<ProductId>,
    restated: &[Fix],
    change: &Change,
) -> Result<Vec<ProductId>> {
    if all.is_empty() {
        return Ok(vec![ProductId::default()]);
    }
    let Some(version) = change.fixed_in.filter(|_| all.len() > 1) else {
        let claimed: Vec<ProductId> =
            all.iter().copied().filter(|it| restated.iter().any(|fix| fix.is_of(*it))).collect();
        return Ok(if claimed.is_empty() { all } else { claimed });
    };
    let candidate = |&product: &ProductId| {
        let has_it = products::find_build(db, product, version)?.is_some();
        Ok(Candidate { crashed_on: bug_rows::versions(db, bug, product)?, has_it })
    };
    Ok(vec![all[product_of_fix(version, &all.iter().map(candidate).collect::<Result<Vec<_>>>()?)]])
}

pub fn replace(db: &Db, bug: BugId, before: Standing, after: Standing) -> Result<Option<Step>> {
    if after == before {
        return Ok(None);
    }
    after.write(db, bug).map(|()| Some(Step::Standing { bug, before, after }))
}

fn with_fixes(
    app: &App,
    situation: &Situation,
    standing: &[Fix],
    fixed: &[ProductId],
    change: &Change,
) -> Vec<Fix> {
    let (at, version) = (situation.fixed_at, change.fixed_in.map(String::from));
    let noted = app.now().max(at);
    let (replaced, mut fixes): (Vec<Fix>, Vec<Fix>) =
        standing.iter().cloned().partition(|fix| fixed.iter().any(|it| fix.is_of(*it)));
    for &product in fixed {
        fixes.push(
            match replaced.iter().find(|fix| fix.is_of(product) && fix.regressed_on.is_none()).cloned() {
                Some(fix) if version.is_none() || fix.version == version => Fix { product, ..fix },
                // Naming the version later does not move the time of the fix.
                Some(fix) if fix.version.is_none() => Fix { product, version: version.clone(), ..fix },
                _ => Fix {
                    product,
                    version: version.clone(),
                    at,
                    noted,
                    last_binary: situation.last_binary,
                    last_broken: situation
                        .last_broken
                        .iter()
                        .find(|it| it.0 == product)
                        .map(|it| it.1)
                        .unwrap_or_default(),
                    regressed_on: None,
                },
            },
        );
    }
    fixes.sort_by_key(Fix::order);
    fixes
}

/// Of bugs that become one: the most open state, and with a fix the latest of each product.
pub fn most_open(all: &[Standing]) -> Option<Standing> {
    let mut winner = all.iter().min_by_key(|it| openness(it.state))?.clone();
    if matches!(winner.state, Fixed | Verified) {
        winner.fixes = all.iter().filter(|it| it.state != Ignored).flat_map(|it| it.fixes.clone()).collect();
        winner.fixes.sort_by_key(|fix| (fix.product, -fix.at));
        // Of two numbered versions the higher has both fixes, whichever was named last.
        winner.fixes.dedup_by(|dropped, kept| {
            let versions = dropped
                .version
                .as_deref()
                .zip(kept.version.as_deref())
                .filter(|_| dropped.product == kept.product);
            if versions
                .and_then(|(dropped, kept)| compare_numbers(dropped, kept))
                .is_some_and(Ordering::is_gt)
            {
                std::mem::swap(dropped, kept);
            }
            if dropped.product == kept.product {
                kept.last_broken = kept.last_broken.max(dropped.last_broken);
            }
            dropped.product == kept.product
        });
    }
    Some(winner)
}

/// Lowest for the most open.
pub fn openness(state: BugState) -> Option<usize> {
    [Regressed, Confirmed, New, Fixed, Verified, Ignored].iter().position(|it| *it == state)
}

/// For a bug that has gained crashes other than by their arrival: one may be of a build with its fix.
pub fn judge_again(app: &App, db: &Db, bug: BugId) -> Result {
    judge_each_again(app, db, &[bug])
}

pub fn judge_each_again(app: &App, db: &Db, bugs: &[BugId]) -> Result {
    let (all, mut pushed) = (fixes::of_bugs(db, bugs)?.concat(), Vec::new());
    for (product, version) in
        BTreeSet::from_iter(all.iter().filter_map(|fix| Some((fix.product, fix.version.as_ref()?))))
    {
        pushed.extend(stored::binaries_of(db, product, version)?);
    }
    suspects::add_earlier(db, &fixes::holding(db, bugs)?, &pushed)?;
    for product in BTreeSet::from_iter(all.iter().map(|fix| fix.product)) {
        JUDGE.request(app, db, &products::name(db, product)?, 0)?;
    }
    let mut verified = bugs.iter().zip(bugs::states(db, bugs)?).filter(|(_, (state, _))| *state == Verified);
    verified.try_for_each(|(bug, _)| REVIEW.request(app, db, &bug.to_string(), 0))
}

/// For a bug that has gained a path, which no replay may have tried.
pub fn review(app: &App, db: &Db, bug: BugId) -> Result {
    if bugs::state(db, bug)?.0 == Verified { REVIEW.request(app, db, &bug.to_string(), 0) } else { Ok(()) }
}

/// Leaves the fixes as they are, and a bug in another state alone.
pub fn unverify(app: &App, db: &Db, bug: BugId, because: &str) -> Result {
    let before = Standing::read(db, bug)?;
    let after =
        Standing { state: if before.state == Verified { Fixed } else { before.state }, ..before.clone() };
    let Some(step) = replace(db, bug, before, after)? else { return Ok(()) };
    let summary = format!("marked it fixed, and no longer verified, as {because}");
    app.event(What::StateSet, summary).bug(bug).undoable(&[step]).record(db).map(drop)
}
