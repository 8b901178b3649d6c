//! A bug's state, assignee, labels and comments.

use crashyard_shared::api::bugs::{BugRow, BugState};
use crashyard_shared::api::lifecycle::{AddComment, ChangeBugs, GetLifecycle, GetTriageChoices};
use crashyard_shared::api::notifications::SetWatch;

use crate::pages::account::tokens::names;
use crate::prelude::*;

pub fn toolbar(bug: &BugRow) -> AnyView {
    let (id, state, editing) = (bug.id, bug.state, RwSignal::new(false));
    let watch = load(move || GetLifecycle { id }).view_quietly(move |lifecycle| {
        let watching = !lifecycle.watching;
        let toggle = move || send(SetWatch { product: None, bug: Some(id), watching }, |_| {});
        view! { <Button class="quiet" on_click=toggle>{icon("bell")}{if watching { "Watch" } else { "Unwatch" }}</Button> }
    });
    let step = move |label: &'static str, to: BugState| {
        let change =
            move || send(ChangeBugs { bugs: vec![id], state: Some(to), ..Default::default() }, |_| {});
        view! { <Button on_click=change>{label}</Button> }.into_any()
    };
    let (chosen, shown) = (RwSignal::new(String::new()), bug.clone());
    let edit = move |state: BugState| {
        chosen.set(state.as_str().into());
        editing.set(true);
    };
    let is_open = BugState::OPEN.contains(&state);
    let controls = when(can(Permission::Triage), || {
        view! {
            {when(state == BugState::New, || step("Confirm", BugState::Confirmed))}
            {if is_open { step("Mute", BugState::Ignored) } else { step("Reopen", BugState::Confirmed) }}
            {when(is_open, || view! { <Button on_click=move || edit(BugState::Fixed)>"Fixed…"</Button> })}
            <Button on_click=move || edit(state)>"Assign, label…"</Button>
            <Dialog open=editing title="Change the bug">{form(&shown, chosen, editing)}</Dialog>
        }
    });
    vec![watch, controls].into_any()
}

fn form(bug: &BugRow, state: RwSignal<String>, open: RwSignal<bool>) -> AnyView {
    let (id, had, mutation) = (bug.id, bug.labels.clone(), Mutation::new());
    let [fixed_in, assignee, labels] =
        [String::new(), bug.assignee.clone().unwrap_or_default(), had.join(", ")].map(RwSignal::new);
    let choices = load(|| GetTriageChoices {});
    let users = move || {
        [options(&[("", "Nobody")]), choices.get().map_or_else(Vec::new, |it| plain_options(&it.users))]
            .concat()
    };
    let is_fix = move || matches!(&*state.get(), "fixed" | "verified");
    let apply = move || {
        let change = ChangeBugs {
            bugs: vec![id],
            state: BugState::parse(&state.get()),
            fixed_in: is_fix().then(|| fixed_in.get()),
            assignee: Some(assignee.get()),
            add_labels: names(&labels.get()).unwrap_or_default(),
            remove_labels: had.clone(),
        };
        mutation.run(change, move |_| open.set(false));
    };
    view! {
        <Form mutation on_submit=apply submit="Apply">
            <SelectField label="State" name="state" value=state options=|| plain_options(&BugState::ALL.map(|it| it.as_str().to_owned())) />
            {live(move || when(is_fix(), || view! {
                <TextField label="Fixed in" name="fixed_in" value=fixed_in hint="The first version, tag or commit that has the fix. A crash on it or later reopens the bug." />
            }))}
            <SelectField label="Assignee" name="assignee" value=assignee options=users />
            <TextField label="Labels" name="add_labels" value=labels placeholder="With commas between them" />
        </Form>
    }
    .into_any()
}

pub fn comment_box(id: i64) -> AnyView {
    let (text, mutation) = (RwSignal::new(String::new()), Mutation::new());
    let add = move || mutation.run(AddComment { id, text: text.get() }, move |_| text.set(String::new()));
    when(can(Permission::Triage), || {
        view! { <Form mutation on_submit=add submit="Comment"><TextArea label="Add a comment" name="text" value=text rows=2 /></Form> }
    })
}
