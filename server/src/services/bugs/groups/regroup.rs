//! Plans on a snapshot, and applies the difference in writes so short that submissions do not notice.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use crashyard_shared::api::account::Scope;
use parking_lot::Mutex;

use super::plan::{Home, Snapshot};
use super::{REGROUP, rekey};
use crate::error::Result;
use crate::ids::{BugId, ProductId, VariantId};
use crate::services::App;
use crate::services::bugs::journal::named;
use crate::services::bugs::states;
use crate::services::jobs::Run;
use crate::services::priority::{Priority, give_way};
use crate::store::bugs::notes::{self, Notes};
use crate::store::bugs::{self, bug_rows, variants};
use crate::store::builds::products;
use crate::store::events::{self, What};
use crate::store::{Db, Json, LONGEST_WRITE};

/// Variants, by the bug that they leave.
type Leaving = BTreeMap<BugId, Vec<VariantId>>;

pub fn run(app: &App, run: &Run) -> Result {
    // Each holds all of a product's evidence in memory.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let (name, _turn) = (&run.subject, ONE_AT_A_TIME.lock());
    give_way(Priority::Bulk);
    rekey::apply_ignored_frames(app, run, name)?;
    let Some(product) = app.store.read(|db| products::find(db, name))? else { return Ok(()) };
    let (snapshot, notes) =
        app.store.read(|db| Ok((Snapshot::read(db, product)?, notes::of_product(db, product)?)))?;
    let mut regrouping = Regrouping { app, run, product, snapshot: &snapshot, overtaken: false };
    let mut homes = snapshot.plan();
    regrouping.rehome(&mut homes)?;
    if regrouping.overtaken {
        return app.store.write(|db| REGROUP.request(app, db, name, 0));
    }
    regrouping.describe(&homes, &notes)?;
    match snapshot.variants.last().filter(|last| snapshot.is_new(last)) {
        Some(last) => app.store.write(|db| products::set_grouped_until(db, product, last.id)),
        None => Ok(()),
    }
}

/// Calls `step` with each item, in as many writes as it takes.
pub(super) fn in_short_writes<T>(
    app: &App,
    run: &Run,
    items: Vec<T>,
    mut step: impl FnMut(&Db, T) -> Result,
) -> Result {
    let (total, mut left) = (items.len(), items.into_iter());
    while left.len() > 0 {
        run.progress(total - left.len(), total)?;
        app.store.write(|db| {
            let began = Instant::now();
            while began.elapsed() < LONGEST_WRITE
                && let Some(item) = left.next()
            {
                step(db, item)?;
            }
            Ok(())
        })?;
        // Another process that waits for the lock only looks now and then.
        std::thread::sleep(if left.len() > 0 { LONGEST_WRITE / 3 } else { Duration::ZERO });
    }
    Ok(())
}

struct Regrouping<'a> {
    app: &'a App,
    run: &'a Run,
    product: ProductId,
    snapshot: &'a Snapshot,
    /// A person has changed something since the snapshot.
    overtaken: bool,
}

impl Regrouping<'_> {
    /// A bug goes whole to the home of its oldest variant, once those that belong elsewhere have left it.
    fn rehome(&mut self, homes: &mut [Home]) -> Result {
        let (app, run, all) = (self.app, self.run, &self.snapshot.variants);
        let home_of = Home::by_variant(homes);
        let mut heirs: HashMap<BugId, usize> = HashMap::new();
        let (mut parted, mut joined) = (BTreeMap::<usize, Leaving>::new(), BTreeMap::<usize, Leaving>::new());
        for (variant, &home) in all.iter().zip(&home_of) {
            let moves =
                if *heirs.entry(variant.bug).or_insert(home) == home { &mut joined } else { &mut parted };
            if homes[home].bug != Some(variant.bug) {
                moves.entry(home).or_default().entry(variant.bug).or_default().push(variant.id);
            }
        }
        in_short_writes(app, run, parted.into_iter().collect(), |db, (home, leaving)| {
            self.part(db, &mut homes[home], &leaving)
        })?;
        in_short_writes(app, run, joined.into_iter().collect(), |db, (home, leaving)| {
            self.join(db, &homes[home], &leaving)
        })
    }

    fn may_move(&mut self, db: &Db, leaving: &Leaving, to: Option<BugId>) -> Result<bool> {
        for (&from, ids) in leaving {
            self.overtaken |= bugs::itself(db, from)?.touched || !variants::are_all_of(db, ids, from)?;
        }
        if let Some(to) = to {
            let now = bugs::itself(db, to)?;
            self.overtaken |= now.merged_into.is_some() || now.touched != self.snapshot.bugs[&to].touched;
        }
        Ok(!self.overtaken)
    }

    /// Whether people can have seen any of them where it is.
    fn was_shown(&self, leaving: &Leaving) -> bool {
        leaving.values().flatten().any(|variant| *variant <= self.snapshot.grouped_until)
    }

    fn part(&mut self, db: &Db, home: &mut Home, leaving: &Leaving) -> Result {
        if !self.may_move(db, leaving, home.bug)? {
            return Ok(());
        }
        let (app, from): (_, Vec<BugId>) = (self.app, leaving.keys().copied().collect());
        let bug = home.bug.map_or_else(|| self.found(db, home), Ok)?;
        variants::give(db, leaving.values().map(|ids| (bug, &ids[..])))?;
        if home.bug.replace(bug).is_none()
            && let Some(crash) = bug_rows::newest_crash(db, Scope::EVERYTHING, bug)?
        {
            events::forget_appearance(db, bug)?;
            bugs::set_appeared(db, bug, crash)?;
            app.event(What::Appeared(crash), format!("told it apart from {}", named(&from)))
                .bug(bug)
                .record(db)?;
        }
        if self.was_shown(leaving) {
            let summary = format!("moved paths of {} to bug {bug}", named(&from));
            app.event(What::Regrouped, summary).bugs(from).bug(bug).record(db)?;
        }
        states::judge_again(app, db, bug)
    }

    /// The number that its oldest variant had at first, if grouping took that away. Else a new one.
    fn found(&self, db: &Db, home: &Home) -> Result<BugId> {
        let first = bugs::itself(db, self.snapshot.variants[home.members[0]].born_in)?;
        if first.touched || first.merged_into.is_none() {
            return bugs::add(db, self.product, &home.title, self.app.now());
        }
        bugs::set_merged_into(db, &[first.id], None).map(|()| first.id)
    }

    fn join(&mut self, db: &Db, home: &Home, leaving: &Leaving) -> Result {
        let (true, Some(into)) = (self.may_move(db, leaving, home.bug)?, home.bug) else { return Ok(()) };
        let (from, mut all): (Vec<BugId>, _) = (leaving.keys().copied().collect(), Vec::new());
        for &bug in &from {
            all.extend(variants::ids_of_bug(db, bug)?);
            bugs::set_merged_into(db, &[bug], Some(into))?;
        }
        variants::give(db, [(into, &all[..])])?;
        if self.was_shown(leaving) {
            let summary = format!("merged {} into bug {into}, as their crashes are alike", named(&from));
            self.app.event(What::Regrouped, summary).bug(into).bugs(from).record(db)?;
        }
        states::judge_again(self.app, db, into)
    }

    fn describe(&self, homes: &[Home], stored: &HashMap<BugId, Notes>) -> Result {
        let mut changes = Vec::new();
        for (bug, home) in homes.iter().filter_map(|home| Some((home.bug?, home))) {
            let known = self.snapshot.bugs.get(&bug);
            let lookalikes =
                home.lookalikes.iter().filter_map(|(other, why)| Some((homes[*other].bug?, why.clone())));
            let notes = Notes { reason: home.reason.clone(), lookalikes: Json(lookalikes.collect()) };
            let is_retitled = known.is_none_or(|it| !it.touched && it.title != home.title);
            // A bucket's bug may have variants of other products too.
            if known.is_none_or(|it| it.product == self.product)
                && (is_retitled || stored.get(&bug) != Some(&notes))
            {
                changes.push((bug, is_retitled.then_some(&home.title), notes));
            }
        }
        in_short_writes(self.app, self.run, changes, |db, (bug, title, notes)| {
            if let Some(title) = title
                && !bugs::itself(db, bug)?.touched
            {
                bugs::set_title(db, bug, title)?;
            }
            notes::set(db, bug, &notes)
        })
    }
}
