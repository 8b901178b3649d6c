//! A bug's issue in a tracker: filing, linking, and what the tracker says.

use crashyard_shared::api::trackers::{
    Attempt, FileTicket, Filed, LinkTicket, ListTrackers, Preview, PreviewTicket, SendTestcase, Ticket,
    Tracker, UnlinkTicket,
};
use crashyard_shared::words;

use super::Bug;
use crate::prelude::*;

pub fn panel(bug @ Bug { id, lifecycle, .. }: Bug) -> AnyView {
    let may_change = bug.is_in_reach();
    let attempt = lifecycle.part(|it| it.attempt.clone(), |attempt| each(attempt, unfinished));
    let body = lifecycle.part(
        |it| it.ticket.clone(),
        move |ticket| match ticket {
            Some(ticket) => linked(id, ticket, may_change),
            None if may_change => unlinked(id),
            None => styled("muted", "Not filed."),
        },
    );
    view! { <Panel title="Issue">{attempt}{body}</Panel> }.into_any()
}

fn linked(id: BugId, ticket: &Ticket, may_change: bool) -> AnyView {
    let optional = |label, value: &Option<String>| each(value.clone(), |value| fact(label, value));
    let unlink = move || send(UnlinkTicket { id }, |_| toast("Unlinked"));
    let sending = RwSignal::new(false);
    view! {
        <dl class="facts">
            {fact(if ticket.tracker.is_empty() { "Issue" } else { &ticket.tracker }, external_link(&ticket.url, &words::issue(ticket.project.as_deref(), &ticket.key)))}
            {when(!ticket.status.is_empty(), || fact("Status", ticket.status.clone()))}
            {optional("Resolution", &ticket.resolution)}
            {optional("Assignee", &ticket.assignee)}
            {optional("Original of", &ticket.replaces)}
            {each(&ticket.duplicate_of, |url| fact("Duplicate of", external_link(url, url)))}
            {each(ticket.synced, |at| fact(if ticket.error.is_some() { "Last read" } else { "Synced" }, ago(at)))}
        </dl>
        {each(&ticket.error, |error| notice(Tone::Warn, error))}
        {when(may_change, || view! {
            <div class="row">
                {when(ticket.better_testcase.is_some(), || view! { <Button class="small" on_click=move || sending.set(true)>"Send the best testcase"</Button> })}
                {when(sees_all(), || view! { <ConfirmButton label="Unlink" class="small quiet" question="The issue stays in its tracker." on_confirm=unlink /> })}
            </div>
            <Dialog open=sending title="Send the best testcase">{testcase_form(id, sending)}</Dialog>
        })}
    }
    .into_any()
}

fn testcase_form(id: BugId, open: RwSignal<bool>) -> AnyView {
    let (allow_public, mutation) = (RwSignal::new(false), Mutation::new());
    let submit = move || {
        mutation.run(SendTestcase { id, crash: None, allow_public: allow_public.get() }, move |filed| {
            announce(filed, open)
        })
    };
    view! {
        <Form mutation on_submit=submit submit="Comment">
            <p>"The issue gets a comment with the testcase and how to run it."</p>
            <CheckField label="Also if the issue is public" name="allow_public" value=allow_public hint="Needed for a bug that looks security-relevant." />
        </Form>
    }
    .into_any()
}

fn announce(filed: &Filed, open: RwSignal<bool>) {
    toast(&format!(
        "Sent to {}. {}",
        words::issue(filed.ticket.project.as_deref(), &filed.ticket.key),
        filed.warnings.join(" ")
    ));
    open.set(false);
}

fn unfinished(Attempt { tracker, error, .. }: &Attempt) -> AnyView {
    let error = error.as_deref().unwrap_or_default();
    notice(
        Tone::Warn,
        &format!("A filing in {tracker} may have gone through, and is being looked for. {error}"),
    )
}

fn unlinked(id: BugId) -> AnyView {
    // Only the names, so that a dialog stays open when a sync ends.
    let names =
        |trackers: &Vec<Tracker>| -> Vec<String> { trackers.iter().map(|it| it.name.clone()).collect() };
    let trackers = load(|| ListTrackers {});
    let buttons = trackers.part(names, move |names| {
        let Some(first) = names.first() else {
            let advice = when(can(Permission::Admin), || view! { {link("/settings/trackers/", "Add a tracker")}" to file bugs from here." });
            return view! { <p class="muted">"Not filed. "{advice}</p> }.into_any();
        };
        let (tracker, names, [filing, linking]) = (RwSignal::new(first.clone()), StoredValue::new(names.clone()), [false; 2].map(RwSignal::new));
        let choice = move || view! { <SelectField label="Tracker" name="tracker" value=tracker options=move || plain_options(&names.get_value()) /> }.into_any();
        view! {
            <div class="row">
                <Button class="small" on_click=move || filing.set(true)>"File a bug"</Button>
                {when(sees_all(), || view! { <Button class="small quiet" on_click=move || linking.set(true)>"Link an issue"</Button> })}
            </div>
            <Dialog open=filing title="File a bug" wide=true>
                {choice()}
                {load(move || PreviewTicket { id, tracker: tracker.get() }).costly().view(move |preview| file_form(id, tracker, preview, filing))}
            </Dialog>
            <Dialog open=linking title="Link an issue">{choice()}{link_form(id, tracker, linking)}</Dialog>
        }
        .into_any()
    });
    vec![trackers.status(), buttons].into_any()
}

fn file_form(id: BugId, tracker: RwSignal<String>, preview: &Preview, open: RwSignal<bool>) -> AnyView {
    let [title, body] = [&preview.title, &preview.body].map(|text| RwSignal::new(text.clone()));
    let ([private, allow_public], mutation) = ([false; 2].map(RwSignal::new), Mutation::new());
    let file = move || {
        let (title, body) = (Some(title.get()), Some(body.get()));
        let request = FileTicket {
            id,
            tracker: tracker.get(),
            title,
            body,
            private: private.get(),
            allow_public: allow_public.get(),
        };
        mutation.run(request, move |filed| announce(filed, open));
    };
    let privacy = match (&preview.sensitive, &preview.public_because) {
        (Some(why), None) => notice(Tone::Good, &format!("It will be filed as private. {why}")),
        (Some(why), Some(public)) => view! {
            {notice(Tone::Warn, &format!("{why} The issue would be public: {public}"))}
            <CheckField label="File it in public" name="allow_public" value=allow_public />
        }
        .into_any(),
        (None, None) => {
            view! { <CheckField label="File it as private" name="private" value=private /> }.into_any()
        }
        (None, Some(_)) => nothing(),
    };
    let testcase = styled("muted", &preview.testcase);
    view! {
        <Form mutation on_submit=file submit="File">
            <TextField label="Title" name="title" value=title />
            <TextArea label="Text" name="body" value=body rows=14 code=true />
            {testcase}
            {privacy}
        </Form>
    }
    .into_any()
}

fn link_form(id: BugId, tracker: RwSignal<String>, open: RwSignal<bool>) -> AnyView {
    let (key, mutation) = (RwSignal::new(String::new()), Mutation::new());
    let link = move || {
        mutation.run(LinkTicket { id, tracker: tracker.get(), key: key.get() }, move |_| open.set(false))
    };
    view! { <Form mutation on_submit=link submit="Link"><TextField label="Number, key or address" name="key" value=key required=true /></Form> }.into_any()
}
