//! What people decide about bugs: state, assignee, labels and comments.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use crashyard_shared::api::bugs::BugState;
use crashyard_shared::api::lifecycle::*;
use crashyard_shared::lifecycle::markup::printable;
use crashyard_shared::lifecycle::versions;
use crashyard_shared::words;

use super::assignees::{self, Unfit};
use super::journal::{self, Step};
use super::sight::{self, sees};
use super::states::{self, Change, Situation, Stated};
use crate::error::{Error, Result};
use crate::ids::BugId;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::bugs::{self, Bug, bug_list, bug_rows, triage};
use crate::store::events::{Filter, Source, What};
use crate::store::fixes::Fix;
use crate::store::notifications::watches;
use crate::store::people::admin;

const MAX_VERSION_CHARS: usize = 255;

/// Follows merges. Answers `NotFound` for a bug that the caller may not see.
pub fn visible(db: &Db, caller: &Caller, id: BugId) -> Result<Bug> {
    let bug = bugs::get(db, id)?;
    if sees(db, &caller.scope, bug.id)? { Ok(bug) } else { Err(Error::missing("bug", id)) }
}

pub fn change(app: &App, caller: &Caller, request: ChangeBugs) -> Result<Changed> {
    let wish = Wish::of(&request)?;
    app.store.write(|db| {
        let (mut edits, mut changed, mut met) = (Vec::new(), Vec::new(), HashSet::new());
        let seen: HashMap<BugId, &SeenBug> = request.seen.iter().rev().map(|it| (it.id, it)).collect();
        for (&id, subject) in request.bugs.iter().zip(wish.subjects(app, db, caller)?) {
            let (bug, seen, before) = (&subject.bug, seen.get(&id).copied(), edits.len());
            if seen.is_some() && bug.id != id && (wish.state.is_some() || request.reopen) {
                return Err(overtaken(
                    db,
                    caller,
                    id,
                    format!("is part of bug {} now", bug.id),
                    &["bug.regrouped", "bucket.created", "bucket.edited"],
                )?);
            }
            if met.insert(bug.id) {
                edits.extend(wish.grant(app, db, caller, &subject, seen)?);
            }
            changed.extend((edits.len() > before).then_some(bug.id));
        }
        apply(app, db, &edits)?;
        let record = |what, summary, edits: Vec<Edit>| {
            let (steps, sources): (Vec<_>, Vec<_>) = edits.into_iter().map(|it| (it.step, it.source)).unzip();
            let event =
                caller.event(app, what, summary).bugs(changed.clone()).only_of(sources.into_iter().flatten());
            event.telling(journal::audiences(db, &steps)?).undoable(&steps).record(db)
        };
        let events = match changed[..] {
            [] => Vec::new(),
            [_] => {
                let each =
                    edits.into_iter().map(|edit| record(edit.what.clone(), edit.summary.clone(), vec![edit]));
                each.collect::<Result<_>>()?
            }
            _ => {
                let (summary, first) = (wish.in_words(changed.len()), edits[0].what.clone());
                let is_uniform = edits.iter().all(|edit| discriminant(&edit.what) == discriminant(&first));
                vec![record(if is_uniform { first } else { What::BulkChanged }, summary, edits)?]
            }
        };
        Ok(Changed { changed: changed.len() as i64, events })
    })
}

fn apply(app: &App, db: &Db, edits: &[Edit]) -> Result {
    let (mut assignees, mut labels) = (Vec::new(), Vec::new());
    for edit in edits {
        match &edit.step {
            Step::Assignee { bug, after, .. } => assignees.push((*bug, after.as_deref())),
            Step::Labels { bug, added, removed } => labels.push((*bug, &added[..], &removed[..])),
            _ => {}
        }
    }
    states::apply(app, db, edits.iter().map(|edit| &edit.step))?;
    triage::set_assignees(db, assignees)?;
    triage::change_labels_of_each(db, labels)
}

/// A bug, with all that deciding on a wish needs of it.
struct Subject {
    bug: Bug,
    /// Its state as the caller sees it.
    shown: BugState,
    is_partly_fixed: bool,
    situation: Situation,
    labels: Vec<String>,
    /// What is wrong with the wished assignee.
    unfit: Option<Unfit>,
}

/// One field of one bug that is to be changed.
struct Edit {
    what: What,
    summary: String,
    step: Step,
    source: Option<Source>,
}

fn restates_verified_fix(step: &Step) -> bool {
    let Step::Standing { before, after, .. } = step else { return false };
    let is_same = |(old, new): (&Fix, &Fix)| {
        let versions = old.version.as_deref().zip(new.version.as_deref());
        old == new
            || old.product == new.product && versions.is_some_and(|(old, new)| versions::is_same(old, new))
    };
    before.state == BugState::Verified
        && before.fixes.len() == after.fixes.len()
        && before.fixes.iter().zip(&after.fixes).all(is_same)
}

/// A request that has been checked.
struct Wish<'a> {
    request: &'a ChangeBugs,
    state: Option<BugState>,
    fixed_in: Option<&'a str>,
    assignee: Option<Option<&'a str>>,
    add: Vec<String>,
    remove: Vec<String>,
}

impl<'a> Wish<'a> {
    fn of(request: &'a ChangeBugs) -> Result<Self> {
        if !(1..=MAX_BULK_BUGS).contains(&request.bugs.len()) || request.seen.len() > MAX_BULK_BUGS {
            return Err(Error::field("bugs", format!("must have from 1 to {MAX_BULK_BUGS} ids")));
        }
        let fixed_in = request.fixed_in.as_deref().map(str::trim).filter(|version| !version.is_empty());
        let state = request.state.or(fixed_in.filter(|_| !request.reopen).map(|_| BugState::Fixed));
        if request.reopen && state.is_some() {
            return Err(Error::field("reopen", "cannot go with a state"));
        }
        if let Some(version) = fixed_in {
            input::line("fixed_in", version, MAX_VERSION_CHARS)?;
            if !matches!(state, Some(BugState::Fixed | BugState::Verified)) {
                return Err(Error::field("fixed_in", "goes only with the state fixed or verified"));
            }
        }
        let (add, remove) =
            (labels("add_labels", &request.add_labels)?, labels("remove_labels", &request.remove_labels)?);
        let assignee = request.assignee.as_deref().map(|name| Some(name).filter(|name| !name.is_empty()));
        Ok(Self { request, state, fixed_in, assignee, add, remove })
    }

    fn product(&self) -> Option<&str> {
        self.request.product.as_deref().filter(|name| !name.is_empty())
    }

    /// One for each id of the request, in a few statements however many those are.
    fn subjects(&self, app: &App, db: &Db, caller: &Caller) -> Result<Vec<Subject>> {
        let request = self.request;
        let bugs = bugs::get_each(db, &request.bugs)?;
        let ids = Vec::from_iter(bugs.iter().map(|bug| bug.id));
        let visible: HashSet<BugId> = triage::visible(db, &caller.scope, &ids)?.into_iter().collect();
        if let Some(at) = ids.iter().position(|id| !visible.contains(id)) {
            return Err(Error::missing("bug", request.bugs[at]));
        }
        let shown = bug_list::shown(db, &ids, &caller.scope, self.product())?;
        let may_fix = request.reopen || self.state.is_some_and(|state| state.has_had_fix());
        let situations = Situation::of_each(db, &ids, may_fix.then(|| app.now()))?;
        let unfit = self.assignee.flatten().map(|name| assignees::unfit_for(db, name, &ids));
        let mut unfit = unfit.transpose()?.unwrap_or_default();
        let subject = |((bug, situation), labels): ((Bug, _), _)| Subject {
            shown: shown[&bug.id].0,
            is_partly_fixed: shown[&bug.id].1,
            unfit: unfit.remove(&bug.id),
            bug,
            situation,
            labels,
        };
        Ok(bugs.into_iter().zip(situations).zip(triage::labels_of_each(db, &ids)?).map(subject).collect())
    }

    /// Changes nothing: see [`apply`].
    fn grant(
        &self,
        app: &App,
        db: &Db,
        caller: &Caller,
        subject: &Subject,
        seen: Option<&SeenBug>,
    ) -> Result<Vec<Edit>> {
        let (Subject { bug, situation, .. }, shown) = (subject, subject.shown);
        let (product, allowed) = (self.product(), caller.scope.products.as_deref());
        // A partly fixed bug is confirmed already where it has no fix. Only reopening takes its fix away.
        let wished = self.state.filter(|&state| state != BugState::Confirmed || !subject.is_partly_fixed);
        let state = if self.request.reopen { situation.reopened(shown) } else { wished };
        // Muting is of the whole bug.
        if state.is_some_and(|state| (state == BugState::Ignored) != (bug.state == BugState::Ignored)) {
            sight::require_whole(db, caller, bug)?;
        }
        let change = state.map(|state| Change {
            fixed_in: self.fixed_in,
            product,
            allowed,
            ..Change::to(state, None)
        });
        // A restricted user has not seen them all.
        let versions: Vec<String> =
            situation.standing.fixes.iter().filter_map(|fix| fix.version.clone()).collect();
        let missed_fix = (self.fixed_in.is_some() || self.request.reopen)
            && allowed.is_none()
            && bug.state.has_had_fix()
            && seen.and_then(|seen| seen.fixed_in.as_ref()).is_some_and(|seen| *seen != versions);
        let stated = change.map(|change| states::plan(app, db, situation, &change)).transpose()?.flatten();
        let stated = stated.filter(|it| self.state == self.request.state || !restates_verified_fix(&it.step));
        if stated.is_some()
            && (missed_fix || seen.is_some_and(|seen| seen.state != bug.state && seen.state != shown))
        {
            return Err(overtaken(
                db,
                caller,
                bug.id,
                format!("is {} now", shown.as_str()),
                &["triage.state", "bug.regressed"],
            )?);
        }
        let assigned = self.assignee.map(|assignee| assign(subject, assignee)).transpose()?.flatten();
        if assigned.is_some() && seen.is_some_and(|seen| seen.assignee != bug.assignee) {
            let now = format!("is assigned to {} now", bug.assignee.as_deref().unwrap_or("nobody"));
            return Err(overtaken(db, caller, bug.id, now, &["triage.assignee"])?);
        }
        let stated = stated.map(|Stated { step, words, source }| Edit {
            what: What::StateSet,
            summary: format!("marked it {words}"),
            step,
            source,
        });
        Ok([stated, assigned, relabel(subject, &self.add, &self.remove)?].into_iter().flatten().collect())
    }

    fn in_words(&self, count: usize) -> String {
        let version = self.fixed_in.map(|version| format!(" in {version}")).unwrap_or_default();
        let phrases = [
            self.state.map(|state| ("marked".into(), format!(" {}{version}", state.as_str()))),
            self.request.reopen.then(|| ("reopened".into(), String::new())),
            self.assignee.map(|name| {
                name.map_or(("unassigned".into(), String::new()), |name| {
                    ("assigned".into(), format!(" to {name}"))
                })
            }),
            label_phrase("added", &self.add).map(|phrase| (phrase + " to", String::new())),
            label_phrase("removed", &self.remove).map(|phrase| (phrase + " from", String::new())),
        ];
        let objects = [format!("{count} bugs")].into_iter().chain(std::iter::repeat("them".into()));
        let phrases = phrases.into_iter().flatten().zip(objects);
        phrases
            .map(|((verb, rest), object)| format!("{verb} {object}{rest}"))
            .collect::<Vec<_>>()
            .join(" and ")
    }
}

/// The refusal of a change that was made without knowing of a later one.
fn overtaken(db: &Db, caller: &Caller, bug: BugId, now: String, kinds: &[&str]) -> Result<Error> {
    let recent = sight::history(
        db,
        caller,
        &bugs::get(db, bug)?,
        Filter { bugs: Some(&[bug]), ..Filter::default() },
        20,
    )?;
    let is_cause = |kind: &str| {
        kinds.contains(&kind) || ["triage.bulk", "group.merged", "history.undone"].contains(&kind)
    };
    let cause = recent.into_iter().find(|event| is_cause(&event.kind));
    let cause =
        cause.map(|event| format!(": {} {}", event.author.as_deref().unwrap_or("crashyard"), event.summary));
    Ok(Error::Conflict(format!("Bug {bug} {now}{}. Nothing was changed.", cause.unwrap_or_default())))
}

fn assign(Subject { bug, unfit, .. }: &Subject, assignee: Option<&str>) -> Result<Option<Edit>> {
    let summary = match (bug.assignee.as_deref(), assignee) {
        (before, Some(name)) if before != assignee => {
            check_assignee(bug.id, name, unfit.as_ref())?;
            format!("assigned it to {name}")
        }
        (Some(name), None) => format!("unassigned {name}"),
        _ => return Ok(None),
    };
    let step = Step::Assignee { bug: bug.id, before: bug.assignee.clone(), after: assignee.map(Into::into) };
    Ok(Some(Edit { what: What::Assigned, summary, step, source: None }))
}

fn check_assignee(bug: BugId, name: &str, unfit: Option<&Unfit>) -> Result {
    let why = match unfit {
        Some(Unfit::Unknown) => format!("there is no user “{name}”"),
        Some(Unfit::Disabled) => format!("the user {name} is disabled"),
        Some(Unfit::CannotSee) => format!("{name} cannot see bug {bug}"),
        None => return Ok(()),
    };
    Err(Error::field("assignee", why))
}

fn relabel(subject: &Subject, add: &[String], remove: &[String]) -> Result<Option<Edit>> {
    let (bug, had) = (subject.bug.id, &subject.labels);
    let added: Vec<String> = add.iter().filter(|label| !had.contains(label)).cloned().collect();
    let removed: Vec<String> =
        remove.iter().filter(|label| had.contains(label) && !add.contains(label)).cloned().collect();
    if added.is_empty() && removed.is_empty() {
        return Ok(None);
    }
    if added.len() > removed.len() && had.len() + added.len() - removed.len() > MAX_LABELS {
        return Err(Error::field(
            "add_labels",
            format!("bug {bug} would have more than {MAX_LABELS} labels"),
        ));
    }
    let phrases: Vec<String> =
        label_phrase("added", &added).into_iter().chain(label_phrase("removed", &removed)).collect();
    Ok(Some(Edit {
        what: What::Labelled,
        summary: phrases.join(" and "),
        step: Step::Labels { bug, added, removed },
        source: None,
    }))
}

fn label_phrase(verb: &str, labels: &[String]) -> Option<String> {
    let noun = if labels.len() == 1 { "label" } else { "labels" };
    (!labels.is_empty()).then(|| format!("{verb} the {noun} {}", labels.join(", ")))
}

fn labels(field: &str, typed: &[String]) -> Result<Vec<String>> {
    if typed.len() > MAX_LABELS {
        return Err(Error::field(field, format!("must have at most {MAX_LABELS} labels")));
    }
    let mut labels: Vec<String> = typed.iter().map(|label| label.trim().to_owned()).collect();
    labels.iter().try_for_each(|label| input::name(field, label, MAX_LABEL_CHARS))?;
    if labels.iter().any(|label| label.contains(',')) {
        return Err(Error::field(field, "a label cannot contain a comma"));
    }
    labels.sort();
    labels.dedup();
    Ok(labels)
}

pub fn comment(app: &App, caller: &Caller, AddComment { id, text }: AddComment) -> Result<Commented> {
    input::size("text", text.len(), MAX_COMMENT_BYTES)?;
    let text = printable(&text);
    if text.trim().is_empty() {
        return Err(Error::field("text", "must not be empty"));
    }
    app.store.write(|db| {
        let bug = visible(db, caller, id)?;
        // So that they hear the answer.
        watches::set_bug(db, caller.user, bug.id, true)?;
        let users = admin::users(db)?;
        let names: Vec<&str> = users.iter().map(|user| user.name.as_str()).collect();
        let (mut named, mut unreached) = (Vec::new(), Vec::new());
        for name in words::mentioned(&text, &names) {
            if assignees::unfit(db, &name, bug.id)?.is_none() { &mut named } else { &mut unreached }
                .push(name);
        }
        let event = caller.event(app, What::Commented, "commented").bug(bug.id).detail(text.trim());
        let sources = bug_rows::tools(db, bug.id)?;
        let event = event.only_of(sources.iter().map(|(product, tool)| Source::of_tool(product, tool)));
        event.telling(vec![watches::circle(db, bug.id, named)?]).record(db)?;
        Ok(Commented { unreached })
    })
}

pub fn choices(app: &App, caller: &Caller, request: GetTriageChoices) -> Result<TriageChoices> {
    app.store.read(|db| {
        let (bug, mut users) = (request.bug.map(|id| visible(db, caller, id)).transpose()?, Vec::new());
        for user in admin::users(db)?.into_iter().filter(|user| !user.disabled) {
            if bug.as_ref().map_or(Ok(true), |bug| sees(db, &user.scope, bug.id))? {
                users.push(user.name);
            }
        }
        Ok(TriageChoices { users, labels: triage::labels_in_use(db, &caller.scope)? })
    })
}
