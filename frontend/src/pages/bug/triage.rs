//! Changing a bug's state, assignee and labels. Only what the person changed is sent, with what they saw.

use crashyard_shared::api::bugs::{BugRow, BugState};
use crashyard_shared::api::lifecycle::{ChangeBugs, Fix, GetTriageChoices, Lifecycle, SeenBug};
use crashyard_shared::api::notifications::SetWatch;

use super::Bug;
use crate::pages::account::tokens::names;
use crate::parts::history::announce;
use crate::prelude::*;

/// Among products, all of them.
const ALL: &str = "*";

/// The buttons, and apart from them their dialog, which must stay when they are drawn again.
pub(super) fn controls(bug: Bug) -> (Getter<AnyView>, AnyView) {
    let (open, fixing) = (bug.editing, RwSignal::new(false));
    let edit = move |fix| {
        fixing.set(fix);
        open.set(true);
    };
    let buttons = move || {
        let steps = bug.detail.part(
            |detail| detail.bug.state,
            move |&state| {
                let fix = bug.lifecycle.part(
                    |it| !it.unfixed.is_empty(),
                    move |&unfixed| {
                        when(
                            (unfixed || BugState::OPEN.contains(&state))
                                && may_set(bug.is_in_reach(), state, BugState::Fixed),
                            || view! { <Button on_click=move || edit(true)>"Fixed…"</Button> },
                        )
                    },
                );
                vec![steps(bug, state), fix]
            },
        );
        let changes = view! { {steps}<Button on_click=move || edit(false)>"Assign, label…"</Button> };
        vec![watch_button(bug), when(can(Permission::Triage), || changes)].into_any()
    };
    let body = move || each(bug.detail.get(), |detail| form(bug, &detail.bug, fixing.get(), open));
    (buttons.into(), view! { <Dialog open title="Change the bug">{body()}</Dialog> }.into_any())
}

/// Muting and unmuting are of the whole bug.
pub fn may_set(whole: bool, from: BugState, to: BugState) -> bool {
    whole || (from == BugState::Ignored) == (to == BugState::Ignored)
}

fn watch_button(Bug { id, lifecycle, .. }: Bug) -> AnyView {
    lifecycle.part(|it| !it.watching, move |&watching| {
        let toggle = move || send(SetWatch { product: None, bug: Some(id), watching }, |_| {});
        view! { <Button class="quiet" on_click=toggle>{icon("bell")}{if watching { "Watch" } else { "Unwatch" }}</Button> }
    })
}

fn fixed_versions(lifecycle: Loaded<Lifecycle>) -> Option<Vec<String>> {
    Some(lifecycle.get()?.fixes.iter().filter_map(|fix| fix.version.clone()).collect())
}

fn steps(bug @ Bug { id, detail, lifecycle, .. }: Bug, shown: BugState) -> AnyView {
    let step = move |label: &'static str, done: &'static str, state: Option<BugState>| {
        let change = move || {
            let assignee = detail.get().and_then(|detail| detail.bug.assignee.clone());
            let fixed_in = fixed_versions(lifecycle);
            let seen = vec![SeenBug { id, state: shown, assignee, fixed_in }];
            let change =
                ChangeBugs { bugs: vec![id], state, reopen: state.is_none(), seen, ..Default::default() };
            send(change, move |reply| match reply.changed {
                0 => toast(&format!("Bug {id} had changed since you saw it. Nothing was left to do.")),
                _ => announce(&format!("Bug {id} {done}"), &reply.events),
            });
        };
        view! { <Button on_click=change>{label}</Button> }.into_any()
    };
    vec![
        when(shown == BugState::New, || step("Confirm", "confirmed", Some(BugState::Confirmed))),
        match BugState::OPEN.contains(&shown) {
            true => when(bug.is_in_reach(), || step("Mute", "muted", Some(BugState::Ignored))),
            false => when(may_set(bug.is_in_reach(), shown, BugState::Confirmed), || {
                step("Reopen", "reopened", None)
            }),
        },
    ]
    .into_any()
}

#[derive(Clone, Copy)]
struct Fields {
    state: Draft,
    assignee: Draft,
    labels: Draft,
    /// The versions that its fixes name, one a line.
    fixes: Draft,
    /// Of the fix, as is `version`.
    product: RwSignal<String>,
    version: Draft,
}

impl Fields {
    fn is_fix(self) -> bool {
        matches!(&*self.state.text.get(), "fixed" | "verified")
    }

    fn change(self, id: BugId, fixing: bool) -> ChangeBugs {
        let given = |text: String| Some(text.trim().to_owned()).filter(|it| self.is_fix() && !it.is_empty());
        let product = given(self.product.get());
        let fixed_in = given(self.version.text.get()).filter(|_| product.as_deref() != Some(ALL));
        let sets_state = fixing
            || self.state.change().is_some()
            || product.is_some()
            || fixed_in.is_some() && self.version.change().is_some();
        let [had, has] = [self.labels.base, self.labels.text].map(|it| names(&it.get()).unwrap_or_default());
        let only_in = |these: &[String], others: &[String]| {
            these.iter().filter(|it| !others.contains(it)).cloned().collect()
        };
        let assignee = Some(self.assignee.base.get()).filter(|name| !name.is_empty());
        ChangeBugs {
            bugs: vec![id],
            state: BugState::parse(&self.state.text.get()).filter(|_| sets_state),
            fixed_in: fixed_in.filter(|_| sets_state),
            product: product.filter(|product| product != ALL),
            reopen: false,
            assignee: self.assignee.change(),
            add_labels: only_in(&has, &had),
            remove_labels: only_in(&had, &has),
            seen: Vec::from_iter(BugState::parse(&self.state.base.get()).map(|state| SeenBug {
                id,
                state,
                assignee,
                fixed_in: Some(self.fixes.base.get().lines().map(String::from).collect()),
            })),
        }
    }
}

fn form(Bug { id, detail, lifecycle, .. }: Bug, bug: &BugRow, fixing: bool, open: RwSignal<bool>) -> AnyView {
    let mutation = Mutation::new();
    let following = |value: fn(&BugRow) -> String| {
        Draft::of(&value(bug)).following(mutation, move || Some(value(&detail.get()?.bug)))
    };
    let fixes = move || Some(fixed_versions(lifecycle)?.join("\n"));
    let (several_products, product) = (bug.product_count > 1, RwSignal::<String>::default());
    // A version that the bug has come back after is no fix to go on from.
    let version = move || {
        let (lifecycle, chosen) = (lifecycle.get()?, product.get());
        let fix = lifecycle
            .fixes
            .iter()
            .find(|fix| fix.regressed_on.is_none() && (!several_products || fix.product == chosen));
        Some(fix.and_then(|fix| fix.version.clone()).unwrap_or_default())
    };
    let fields = Fields {
        fixes: Draft::of(&fixes().unwrap_or_default()).following(mutation, fixes),
        state: following(|bug| bug.state.as_str().into()),
        assignee: following(|bug| bug.assignee.clone().unwrap_or_default()),
        labels: Draft::of(&bug.labels.join(", ")),
        product,
        version: Draft::of(&version().unwrap_or_default()).following(mutation, version),
    };
    if fixing {
        fields.state.text.set(BugState::Fixed.as_str().into());
    }
    let apply = move || {
        let change = fields.change(id, fixing);
        if several_products && change.state.is_some() && fields.is_fix() && fields.product.get().is_empty() {
            return mutation.fail("Choose the product that has the fix.");
        }
        mutation.run(change, move |reply| {
            open.set(false);
            if reply.changed > 0 {
                announce(&format!("Bug {id} changed"), &reply.events);
            }
        });
    };
    let choices = load(move || GetTriageChoices { bug: Some(id) });
    let users = move || {
        let (assignee, choices) = (fields.assignee.base.get(), choices.get());
        let mut all = options(&[("", "Nobody")]);
        all.extend(choices.iter().flat_map(|it| plain_options(&it.users)));
        if !all.iter().any(|(name, _)| *name == assignee) {
            let note = if choices.is_some() { " (no longer has access)" } else { "" };
            all.push((assignee.clone(), format!("{assignee}{note}")));
        }
        all
    };
    let products: Vec<_> =
        detail.get().iter().flat_map(|it| &it.products).map(|it| it.value.clone()).collect();
    let fix = live(move || {
        when(fields.is_fix(), || {
            vec![fix_fields(fields, &products), so_far(lifecycle, fields, several_products)]
        })
    });
    let states = BugState::ALL.into_iter().filter(|&state| may_set(bug.whole, bug.state, state));
    let states = plain_options(&states.map(|it| it.as_str().to_owned()).collect::<Vec<_>>());
    view! {
        <Form mutation on_submit=apply submit="Apply">
            <SelectField label="State" name="state" value=fields.state.text options=move || states.clone() />
            {fix}
            <SelectField label="Assignee" name="assignee" value=fields.assignee.text options=users />
            <TextField label="Labels" name="add_labels" value=fields.labels.text placeholder="With commas between them" />
        </Form>
    }
    .into_any()
}

fn fix_fields(Fields { product, version, .. }: Fields, products: &[String]) -> AnyView {
    let choices =
        [options(&[("", "Choose…")]), plain_options(products), options(&[(ALL, "All of them")])].concat();
    view! {
        {when(products.len() > 1, || view! {
            <SelectField label="Product" name="product" value=product options=move || choices.clone() hint="A fix is of one product. The bug stays open in the others." />
        })}
        // Products do not share their versions.
        {live(move || when(product.get() != ALL, || view! {
            <TextField label="Fixed in" name="fixed_in" value=version.text hint="The first version, tag or commit that has the fix. A crash on it or later reopens the bug." />
        }))}
    }
    .into_any()
}

/// The fixes that the field does not show: those that have not held, and those of other products.
fn so_far(lifecycle: Loaded<Lifecycle>, fields: Fields, several_products: bool) -> AnyView {
    let line = move |Fix { product, version, regressed_on, .. }: &Fix| {
        let place: Vec<&str> =
            several_products.then_some(product).into_iter().chain(version).map(String::as_str).collect();
        let place = if place.is_empty() { String::new() } else { format!(" in {}", place.join(" ")) };
        match regressed_on {
            Some(build) => styled("hint", &format!("It was marked fixed{place}, but crashed on {build}.")),
            None if version.as_ref().is_none_or(|it| *it == fields.version.base.get()) => nothing(),
            None => styled("hint", &format!("So far: fixed{place}.")),
        }
    };
    live(move || each(lifecycle.get(), |it| each(&it.fixes, line)))
}
