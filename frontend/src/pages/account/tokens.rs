use crashyard_shared::api::account::{CreateToken, ListTokens, RevokeToken, Scope, Token};
use crashyard_shared::api::crashes::{FilterValues, GetFilterValues};

use crate::prelude::*;

pub const COLUMNS: &[Column] = &[
    column("Label", "grow"),
    column("Access", ""),
    column("Scope", ""),
    column("Created", "wide"),
    column("Last used", "wide"),
    column("Expires", "wide"),
    column("", ""),
];

const LIFETIMES: &[(&str, &str)] =
    &[("", "Never"), ("30", "In 30 days"), ("90", "In 90 days"), ("365", "In a year")];

pub fn page() -> AnyView {
    let open = RwSignal::new(false);
    let secret = RwSignal::new(String::new());
    let fresh = live(move || {
        let secret = secret.get();
        when(
            !secret.is_empty(),
            || view! { <Panel title="Your new token">{token_instructions(&secret)}</Panel> },
        )
    });
    let list = load(|| ListTokens {}).view(|tokens| match tokens.len() {
        0 => view! { <Empty title="No tokens yet"><p>"Create one for each machine or job that sends crashes."</p></Empty> }.into_any(),
        _ => view! { <div class="log grants">{table(COLUMNS, each(tokens, row))}</div> }.into_any(),
    });
    view! {
        <PageHeader title="Tokens" about="Fuzzers, scripts and FuzzManager's clients log in with a token.">
            <Button class="primary" on_click=move || open.set(true)>"New token"</Button>
        </PageHeader>
        {fresh}
        {list}
        <Dialog open title="New token">{form(open, secret)}</Dialog>
    }
    .into_any()
}

fn form(open: RwSignal<bool>, secret: RwSignal<String>) -> AnyView {
    let [label, lifetime, products, tools] = [(); 4].map(|()| RwSignal::new(String::new()));
    let submit_only = RwSignal::new(false);
    let mutation = Mutation::new();
    let create = move || {
        let expires_in_days = lifetime.get().parse().ok();
        let scope = Scope { products: names(&products.get()), tools: names(&tools.get()) };
        let request =
            CreateToken { label: label.get(), submit_only: submit_only.get(), expires_in_days, scope };
        mutation.run(request, move |new| {
            secret.set(new.secret.clone());
            open.set(false);
        });
    };
    view! {
        <Form mutation on_submit=create submit="Create token">
            <TextField label="Label" name="label" value=label placeholder="Where it will be used" />
            <SelectField label="Expires" name="expires_in_days" value=lifetime options=|| options(LIFETIMES) />
            {scope_fields(products, tools)}
            <CheckField label="Submit only" name="submit_only" value=submit_only hint="It can send crashes and coverage, and read nothing." />
        </Form>
    }
    .into_any()
}

/// A name may be meant for crashes that are yet to come, so one that is unknown is only pointed out.
pub fn scope_fields(products: RwSignal<String>, tools: RwSignal<String>) -> AnyView {
    let values = load(|| GetFilterValues { product: None });
    let unknown = move |list: RwSignal<String>, known: fn(&FilterValues) -> &[String]| {
        live(move || {
            let mut unknown = names(&list.get()).unwrap_or_default();
            unknown.retain(|name| values.get().is_some_and(|values| !known(&values).contains(name)));
            when(!unknown.is_empty(), || {
                styled("warn", &format!("No crash has named “{}” yet.", unknown.join("”, “")))
            })
        })
    };
    view! {
        <TextField label="Only these products" name="products" value=products placeholder="All" hint="Names with commas between them." />
        {unknown(products, |it| &it.products)}
        <TextField label="Only these tools" name="tools" value=tools placeholder="All" />
        {unknown(tools, |it| &it.tools)}
    }
    .into_any()
}

/// A list with commas, as a restriction. Only a blank one restricts nothing.
pub fn names(list: &str) -> Option<Vec<String>> {
    let names: Vec<_> =
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    (!list.trim().is_empty()).then_some(names)
}

/// What a user or a token is restricted to, in words.
pub fn scope_text(scope: &Scope) -> String {
    let part = |names: &Option<Vec<String>>, all: &str| {
        names.as_ref().map_or(all.to_owned(), |names| names.join(", "))
    };
    match scope.is_unrestricted() {
        true => "everything".to_owned(),
        _ if scope.is_nothing() => "nothing".to_owned(),
        false => format!("{}; {}", part(&scope.products, "all products"), part(&scope.tools, "all tools")),
    }
}

fn row(token: &Token) -> AnyView {
    let id = token.id;
    let revoke = move || send(RevokeToken { id }, |_| toast("Token revoked"));
    view! { <tr>{cells(token, session::scope(), revoke.into())}</tr> }.into_any()
}

/// A token sees no more than its `owner`.
pub fn cells(token: &Token, owner: Scope, revoke: Handler) -> AnyView {
    let id = token.id;
    let label = if token.label.is_empty() { format!("Token {id}") } else { token.label.clone() };
    let question = format!("Whatever uses “{label}” will be refused from now on.");
    let or_never = |at: Option<Timestamp>| at.map_or_else(|| styled("muted", "never"), ago);
    view! {
        {cell("grow", label)}
        {cell("", badge(Tone::Neutral, if token.submit_only { "submit only" } else { "full" }))}
        {cell("scope", scope_text(&owner.narrowed(&token.scope)))}
        {cell("wide", ago(token.created))}
        {cell("wide", or_never(token.last_used))}
        {cell("wide", or_never(token.expires))}
        <td><ConfirmButton label="Revoke" class="small" question on_confirm=revoke /></td>
    }
    .into_any()
}

/// A secret, and how to put it to use.
pub fn token_instructions(secret: &str) -> AnyView {
    view! {
        {notice(Tone::Warn, "Copy the token now. It is not shown again.")}
        {copyable(secret)}
        <p>"Save this as "<code>"~/.fuzzmanagerconf"</code>" on the fuzzing machine. Both crashyard and FuzzManager's clients read it."</p>
        {copyable(&client_configuration(secret))}
        <p>"Then send a crash:"</p>
        {copyable("crashyard submit --product my-product --testcase crash-input crash.log")}
    }
    .into_any()
}

fn client_configuration(secret: &str) -> String {
    let location = window().location();
    let protocol = location.protocol().unwrap_or_default().replace(':', "");
    let host = location.hostname().unwrap_or_default();
    let port = location.port().ok().filter(|port| !port.is_empty());
    let port = port.as_deref().unwrap_or(if protocol == "https" { "443" } else { "80" });
    format!(
        "[Main]\nserverhost = {host}\nserverport = {port}\nserverproto = {protocol}\nserverauthtoken = {secret}\ntool = my-fuzzer\n"
    )
}
