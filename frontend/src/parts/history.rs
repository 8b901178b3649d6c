//! What happened to a bug, with undo.

use crashyard_shared::api::history::{Event, ListEvents, UndoEvent};

use crate::prelude::*;

const PAGE: u32 = 50;

/// One bug's events, or with `None` everything's.
pub fn history(bug: Option<i64>) -> AnyView {
    let before = RwSignal::new(None);
    load(move || ListEvents { bug, before: before.get(), limit: Some(PAGE) }).view(move |events| {
        let oldest = events.last().map(|event| event.id).filter(|_| events.len() == PAGE as usize);
        view! {
            {when(events.is_empty(), || styled("muted", "Nothing has happened yet."))}
            <ol class="history">{each(events, |it| event(it, bug.is_none()))}</ol>
            <div class="row">
                {when(before.get_untracked().is_some(), || view! {
                    <Button class="small" on_click=move || before.set(None)>"Newest"</Button>
                })}
                {when(oldest.is_some(), || view! { <Button class="small" on_click=move || before.set(oldest)>"Older"</Button> })}
            </div>
        }
    })
}

fn event(event: &Event, link_to_bug: bool) -> AnyView {
    let id = event.id;
    let undo = move || send(UndoEvent { id }, |_| toast("Undone"));
    let offer_undo = event.undoable && !event.undone && can(Permission::Triage);
    view! {
        <li class=if event.undone { "undone" } else { "" }>
            <div class="row spread">
                <p>
                    <strong>{event.author.clone().unwrap_or_else(|| "crashyard".into())}</strong>
                    " "{styled("summary", &event.summary)}" "
                    <span class="muted">{ago(event.at)}</span>
                    {each(event.bug.filter(|_| link_to_bug), |bug| view! { " "{link(&format!("/crashmanager/bugs/{bug}/"), "View")} })}
                </p>
                {when(event.undone, || badge(Tone::Neutral, "undone"))}
                {when(offer_undo, || view! { <Button class="small" on_click=undo>"Undo"</Button> })}
            </div>
            {each(&event.detail, |text| detail(&event.kind, text))}
        </li>
    }
    .into_any()
}

fn detail(kind: &str, text: &str) -> AnyView {
    if !kind.starts_with("bucket.") {
        return view! { <p class="comment">{text.to_owned()}</p> }.into_any();
    }
    let lines = each(text.lines(), |line| match line.as_bytes().first() {
        Some(b'+') => styled("added", line),
        Some(b'-') => styled("removed", line),
        _ => styled("", line),
    });
    view! { <details><summary>"Signature"</summary><pre class="diff" tabindex="0">{lines}</pre></details> }
        .into_any()
}
