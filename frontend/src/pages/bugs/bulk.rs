//! Selecting bugs, and changing many at once.

use crashyard_shared::api::bugs::{BugPage, BugRow, BugState};
use crashyard_shared::api::groups::MergeGroups;
use crashyard_shared::api::lifecycle::{ChangeBugs, TriageChoices};
use wasm_bindgen::JsCast;

use crate::pages::account::tokens::names;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Selection {
    page: Loaded<BugPage>,
    ticked: RwSignal<Vec<i64>>,
}

impl Selection {
    pub fn of(page: Loaded<BugPage>) -> Self {
        Self { page, ticked: RwSignal::default() }
    }

    /// Something of each selected bug. A bug that has left the list is no longer selected.
    fn pick(self, part: fn(&BugRow) -> Option<i64>) -> Vec<i64> {
        let (Some(page), ticked) = (self.page.get(), self.ticked.get()) else { return Vec::new() };
        page.bugs.iter().filter(|bug| ticked.contains(&bug.id)).filter_map(part).collect()
    }

    fn ids(self) -> Vec<i64> {
        self.pick(|bug| Some(bug.id))
    }

    fn clear(self) {
        self.ticked.set(Vec::new());
    }

    /// One bug, or with `None` all that are listed.
    fn covered_by(self, bug: Option<i64>) -> Vec<i64> {
        match bug {
            Some(id) => vec![id],
            None => self.page.get().iter().flat_map(|page| &page.bugs).map(|bug| bug.id).collect(),
        }
    }

    fn has(self, bug: Option<i64>) -> bool {
        let ticked = self.ticked.get();
        self.covered_by(bug).iter().all(|id| ticked.contains(id))
    }

    fn toggle(self, bug: Option<i64>) {
        let (covered, had) = (self.covered_by(bug), self.has(bug));
        let mut ticked = self.ticked.get();
        ticked.retain(|id| !covered.contains(id));
        ticked.extend(covered.iter().filter(|_| !had));
        self.ticked.set(ticked);
    }

    pub fn checkbox(self, bug: Option<i64>) -> AnyView {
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

    fn change(self, mutation: Mutation, change: ChangeBugs) {
        mutation.run(ChangeBugs { bugs: self.ids(), ..change }, move |reply| {
            toast(&format!("{} changed", plural(reply.changed, "bug")));
            self.clear();
        });
    }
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
                selection.change(mutation, ChangeBugs { state: Some(state), ..Default::default() });
            }
        }
    };
    let edit = move || editing.set(selection.or_focused_row());
    let mergeable = move || {
        let groups = selection.pick(|bug| bug.group).len();
        groups > 1 && groups == selection.ids().len()
    };
    let merge = move || {
        mutation.run(MergeGroups { groups: selection.pick(|bug| bug.group) }, move |_| {
            toast("Merged. The history can undo it.");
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
    let bar = live(move || {
        when(selected.get() > 0, || {
            view! {
                <div class="bulk row" role="toolbar" aria-label="Selected bugs">
                    <strong>{format!("{} selected", count(selected.get_untracked()))}</strong>
                    <Button busy=mutation on_click=set_state(BugState::Confirmed)>"Confirm"</Button>
                    <Button busy=mutation on_click=set_state(BugState::Ignored)>"Mute"</Button>
                    <Button busy=mutation on_click=merge disabled=move || !mergeable()>"Merge groups"</Button>
                    <Button on_click=edit>"Change…"</Button>
                    {icon_button("close", "Select nothing", move || selection.clear())}
                    {mutation_error(mutation)}
                </div>
            }
        })
    });
    Effect::new(move || {
        if selected.get() == 0 {
            editing.set(false);
        }
    });
    view! { {bar}<Dialog open=editing title="Change the selected bugs">{change_form(selection, choices)}</Dialog> }.into_any()
}

fn change_form(selection: Selection, choices: Loaded<TriageChoices>) -> AnyView {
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
    let is_fix = move || matches!(&*state.get(), "fixed" | "verified");
    let mutation = Mutation::new();
    let apply = move || {
        let change = ChangeBugs {
            bugs: Vec::new(),
            state: BugState::parse(&state.get()),
            fixed_in: Some(fixed_in.get().trim().to_owned())
                .filter(|version| is_fix() && !version.is_empty()),
            assignee: assignee.get().strip_prefix('@').map(str::to_owned),
            add_labels: names(&add.get()).unwrap_or_default(),
            remove_labels: names(&remove.get()).unwrap_or_default(),
        };
        selection.change(mutation, change);
    };
    view! {
        <Form mutation on_submit=apply submit="Apply">
            <SelectField label="State" name="state" value=state options=|| options(STATES) />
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
