//! Forms. Name a field as the request does, and the server's complaint marks it.

use leptos::context::Provider;
use leptos::prelude::*;

use super::{Getter, Handler, Tone, each, live, notice, when};
use crate::api::Mutation;

/// Value and label.
pub type Options = Vec<(String, String)>;

pub fn options(pairs: &[(&str, &str)]) -> Options {
    pairs.iter().map(|&(value, label)| (value.to_owned(), label.to_owned())).collect()
}

/// Options whose labels are their values.
pub fn plain_options(values: &[String]) -> Options {
    values.iter().map(|value| (value.clone(), value.clone())).collect()
}

/// A form sends only what was changed in it, as someone else may have changed the rest since the page was loaded.
pub fn changed<T: PartialEq>(value: T, shown: &T) -> Option<T> {
    (value != *shown).then_some(value)
}

/// For a part of a field that is sent whole: what was typed if that is a change, and else what the server has now.
pub fn changed_or<T: PartialEq + Clone>(value: T, shown: &T, now: &T) -> T {
    changed(value, shown).unwrap_or_else(|| now.clone())
}

pub fn option_list(options: &Options, chosen: &str) -> AnyView {
    each(
        options,
        |(value, label)| view! { <option value=value.clone() selected=value == chosen>{label.clone()}</option> },
    )
}

/// Fields, then the mutation's error, then the submit button.
#[component]
pub fn Form(
    mutation: Mutation,
    #[prop(into)] on_submit: Handler,
    /// The button's label.
    submit: &'static str,
    #[prop(optional)] submit_name: Option<&'static str>,
    #[prop(optional)] danger: bool,
    /// Stands beside the button.
    #[prop(optional)]
    actions: Option<AnyView>,
    children: Children,
) -> impl IntoView {
    let submitted = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        on_submit.call();
    };
    view! {
        <form class="stack" on:submit=submitted>
            <Provider value=mutation>{children()}</Provider>
            {mutation_error(mutation)}
            <div class="row">
                <button
                    type="submit"
                    name=submit_name
                    class=if danger { "button danger" } else { "button primary" }
                    disabled=move || mutation.pending()
                >
                    {submit}
                </button>
                {actions.unwrap_or_else(super::nothing)}
            </div>
        </form>
    }
}

/// Why `mutation` failed. A [`Form`] shows this by itself.
pub fn mutation_error(mutation: Mutation) -> AnyView {
    live(move || each(mutation.error_text(), |text| notice(Tone::Bad, &text)))
}

/// Ties a field to its form: an error calls it by its label, and the result is its `aria-invalid`.
fn enlist(name: &'static str, label: &'static str) -> impl Fn() -> Option<&'static str> + Send + 'static {
    let mutation = use_context::<Mutation>();
    mutation.inspect(|mutation| mutation.note_field(name, label));
    move || (mutation?.error()?.field? == name).then_some("true")
}

/// A label and a hint around any control.
pub fn field(label: &'static str, hint: &'static str, control: AnyView) -> AnyView {
    view! {
        <div class="field">
            <label><span>{label}</span>{control}</label>
            {when(!hint.is_empty(), || view! { <p class="hint">{hint}</p> })}
        </div>
    }
    .into_any()
}

#[component]
pub fn TextField(
    label: &'static str,
    name: &'static str,
    value: RwSignal<String>,
    /// The input's `type`.
    #[prop(default = "text")]
    kind: &'static str,
    #[prop(optional)] hint: &'static str,
    #[prop(optional)] placeholder: &'static str,
    #[prop(default = "off")] autocomplete: &'static str,
    #[prop(optional)] required: bool,
) -> impl IntoView {
    let input = view! {
        <input
            type=kind
            name=name
            placeholder=placeholder
            autocomplete=autocomplete
            required=required
            aria-invalid=enlist(name, label)
            prop:value=move || value.get()
            on:input=move |input| value.set(event_target_value(&input))
        />
    };
    field(label, hint, input.into_any())
}

#[component]
pub fn TextArea(
    label: &'static str,
    name: &'static str,
    value: RwSignal<String>,
    #[prop(default = 4)] rows: u32,
    /// Fixed width, and no spelling check.
    #[prop(optional)]
    code: bool,
    #[prop(optional)] hint: &'static str,
    #[prop(optional)] placeholder: &'static str,
) -> impl IntoView {
    let area = view! {
        <textarea
            name=name
            rows=rows.to_string()
            placeholder=placeholder
            class=if code { "mono" } else { "" }
            spellcheck=if code { "false" } else { "true" }
            aria-invalid=enlist(name, label)
            prop:value=move || value.get()
            on:input=move |input| value.set(event_target_value(&input))
        ></textarea>
    };
    field(label, hint, area.into_any())
}

#[component]
pub fn SelectField(
    label: &'static str,
    name: &'static str,
    value: RwSignal<String>,
    #[prop(into)] options: Getter<Options>,
    #[prop(optional)] hint: &'static str,
) -> impl IntoView {
    let select = view! {
        <select name=name aria-invalid=enlist(name, label) on:change=move |change| value.set(event_target_value(&change))>
            {live(move || option_list(&options.call(), &value.get()))}
        </select>
    };
    field(label, hint, select.into_any())
}

#[component]
pub fn CheckField(
    label: &'static str,
    name: &'static str,
    value: RwSignal<bool>,
    #[prop(optional)] hint: &'static str,
) -> impl IntoView {
    view! {
        <label class="check">
            <input
                type="checkbox"
                name=name
                aria-invalid=enlist(name, label)
                prop:checked=move || value.get()
                on:change=move |change| value.set(event_target_checked(&change))
            />
            <span>{label}<span class="hint">{hint}</span></span>
        </label>
    }
}
