//! Selecting bugs, and changing many at once.

use crashyard_shared::api::bugs::{BugPage, BugRow, BugState};
use crashyard_shared::api::groups::MergeGroups;
use crashyard_shared::api::lifecycle::{ChangeBugs, Changed, SeenBug, TriageChoices};
use wasm_bindgen::JsCast;

use crate::pages::account::tokens::names;
use crate::pages::bug::triage::may_set;
use crate::parts::history::announce;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Selection {
    page: Loaded<BugPage>,
    ticked: RwSignal<Vec<BugId>>,
}

impl Selection {
    pub fn of(page: Loaded<BugPage>) -> Self {
        Self { page, ticked: RwSignal::default() }
    }

    /// The selected bugs as the list shows them. A bug that has left the list is no longer selected.
    fn seen(self) -> Vec<SeenBug> {
        let (Some(page), ticked) = (self.page.get(), self.ticked.get()) else { return Vec::new() };
        let selected = page.bugs.iter().filter(|bug| ticked.contains(&bug.id));
        selected
            .map(|bug| SeenBug {
                id: bug.id,
                state: bug.state,
                assignee: bug.assignee.clone(),
                fixed_in: None,
            })
            .collect()
    }

    fn all(self, test: impl Fn(&BugRow) -> bool) -> bool {
        let ticked = self.ticked.get();
        self.page.get().is_none_or(|page| page.bugs.iter().filter(|bug| ticked.contains(&bug.id)).all(test))
    }

    fn may_become(self, state: BugState) -> bool {
        self.all(|bug| may_set(bug.whole, bug.state, state))
    }

    fn ids(self) -> Vec<BugId> {
        self.seen().iter().map(|bug| bug.id).collect()
    }

    fn clear(self) {
        self.ticked.set(Vec::new());
    }

    /// One bug, or with `None` all that are listed.
    fn covered_by(self, bug: Option<BugId>) -> Vec<BugId> {
        match bug {
            Some(id) => vec![id],
            None => self.page.get().iter().flat_map(|page| &page.bugs).map(|bug| bug.id).collect(),
        }
    }

    fn has(self, bug: Option<BugId>) -> bool {
        let ticked = self.ticked.get();
        self.covered_by(bug).iter().all(|id| ticked.contains(id))
    }

    fn toggle(self, bug: Option<BugId>) {
        let (covered, had) = (self.covered_by(bug), self.has(bug));
        let mut ticked = self.ticked.get();
        ticked.retain(|id| !covered.contains(id));
        ticked.extend(covered.iter().filter(|_| !had));
        self.ticked.set(ticked);
    }

    pub fn checkbox(self, bug: Option<BugId>) -> AnyView {
        view! {
            <input
                type="checkbox"
                aria-label=bug.map_or("Select all".to_owned(), |id| format!("Select bug {id}"))
                prop:checked=move || self.has(bug)
                on:change=move |_| self.toggle(bug)
            />
        }
        .into_any()
    }

    /// For keys: with nothing selected, they act on the row that has the focus.
    fn or_focused_row(self) -> bool {
        if self.ids().is_empty() {
            tick_focused_row();
        }
        !self.ids().is_empty()
    }

    fn changed(self, reply: &Changed) {
        announce(&format!("{} changed", plural(reply.changed, "bug")), &reply.events);
        self.clear();
    }
}

/// In a list of one product, states are that product's, and so is a fix.
fn change_of(seen: Vec<SeenBug>, state: Option<BugState>) -> ChangeBugs {
    let product = state.and_then(|_| query::get("product"));
    ChangeBugs { bugs: seen.iter().map(|bug| bug.id).collect(), seen, state, product, ..Default::default() }
}

fn tick_focused_row() {
    let checkbox = document()
        .active_element()
        .and_then(|active| active.closest("tr").ok()??.query_selector("input").ok()?);
    if let Some(checkbox) = checkbox {
        checkbox.unchecked_into::<web_sys::HtmlElement>().click();
    }
}

pub fn bulk_bar(selection: Selection, choices: Loaded<TriageChoices>) -> AnyView {
    let (mutation, editing) = (Mutation::new(), RwSignal::new(false));
    let set_state = move |state| {
        move || {
            if selection.or_focused_row() {
                // A refusal is a toast, since the row and the bar may both be gone after it.
                send(change_of(selection.seen(), Some(state)), move |reply| selection.changed(reply));
            }
        }
    };
    let edit = move || editing.set(selection.or_focused_row());
    let merge = move || {
        mutation.run(MergeGroups { bugs: selection.ids(), groups: Vec::new() }, move |merged| {
            announce(&format!("Merged into Bug {}", merged.bug), &[merged.event]);
            selection.clear();
        });
    };
    shortcut("x", "Select the row", tick_focused_row);
    shortcut("a", "Select all rows", move || selection.toggle(None));
    shortcut("Escape", "Select nothing", move || selection.clear());
    shortcut("c", "Confirm the selected bugs", set_state(BugState::Confirmed));
    shortcut("m", "Mute the selected bugs", set_state(BugState::Ignored));
    shortcut("e", "Change their state, assignee or labels", edit);

    let selected = Memo::new(move |_| selection.ids().len() as i64);
    let are_whole = Memo::new(move |_| selection.all(|bug| bug.whole));
    let state_button = move |label: &'static str, state| {
        let offered = Memo::new(move |_| selection.may_become(state));
        live(move || when(offered.get(), || view! { <Button on_click=set_state(state)>{label}</Button> }))
    };
    let bar = live(move || {
        when(selected.get() > 0, || {
            view! {
                <div class="bulk row" role="toolbar" aria-label="Selected bugs">
                    <strong>{format!("{} selected", count(selected.get_untracked()))}</strong>
                    {state_button("Confirm", BugState::Confirmed)}
                    {state_button("Mute", BugState::Ignored)}
                    {live(move || when(are_whole.get(), || view! {
                        <Button busy=mutation on_click=merge disabled=move || selected.get() == 1>"Merge"</Button>
                    }))}
                    <Button on_click=edit>"Change…"</Button>
                    {icon_button("close", "Select nothing", move || selection.clear())}
                    {mutation_error(mutation)}
                </div>
            }
        })
    });
    view! { {bar}<Dialog open=editing title="Change the selected bugs">{change_form(selection, choices, editing)}</Dialog> }.into_any()
}

fn change_form(selection: Selection, choices: Loaded<TriageChoices>, open: RwSignal<bool>) -> AnyView {
    const STATES: &[(&str, &str)] = &[
        ("", "Leave as it is"),
        ("new", "New"),
        ("confirmed", "Confirmed"),
        ("fixed", "Fixed"),
        ("verified", "Verified"),
        ("ignored", "Ignored"),
    ];
    let [state, fixed_in, assignee, add, remove] = [(); 5].map(|()| RwSignal::new(String::new()));
    // `@` and a name, so that nobody (`@`) differs from no change.
    let assignees = move || {
        let mut all = options(&[("", "Leave as it is"), ("@", "Nobody")]);
        all.extend(
            choices
                .get()
                .iter()
                .flat_map(|choices| &choices.users)
                .map(|name| (format!("@{name}"), name.clone())),
        );
        all
    };
    let states = move || {
        let mut all = options(STATES);
        all.retain(|(name, _)| BugState::parse(name).is_none_or(|state| selection.may_become(state)));
        all
    };
    let is_fix = move || matches!(&*state.get(), "fixed" | "verified");
    let (mutation, seen) = (Mutation::new(), StoredValue::new(selection.seen()));
    let apply = move || {
        if mutation.is_conflict() {
            seen.set_value(selection.seen());
        }
        if seen.with_value(Vec::is_empty) {
            return mutation.fail("The selected bugs are no longer in this list.");
        }
        let change = ChangeBugs {
            fixed_in: Some(fixed_in.get().trim().to_owned())
                .filter(|version| is_fix() && !version.is_empty()),
            assignee: assignee.get().strip_prefix('@').map(str::to_owned),
            add_labels: names(&add.get()).unwrap_or_default(),
            remove_labels: names(&remove.get()).unwrap_or_default(),
            ..change_of(seen.get_value(), BugState::parse(&state.get()))
        };
        mutation.run(change, move |reply| {
            open.set(false);
            selection.changed(reply);
        });
    };
    view! {
        <Form mutation on_submit=apply submit="Apply">
            <SelectField label="State" name="state" value=state options=states />
            {live(move || when(is_fix(), || view! {
                <TextField label="Fixed in" name="fixed_in" value=fixed_in hint="The first version, tag or commit that has the fix." />
            }))}
            <SelectField label="Assignee" name="assignee" value=assignee options=assignees />
            <TextField label="Add labels" name="add_labels" value=add placeholder="With commas between them" />
            <TextField label="Remove labels" name="remove_labels" value=remove />
        </Form>
    }
    .into_any()
}
