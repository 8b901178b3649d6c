use crashyard_shared::api::notifications::{
    AddWebhook, ListWebhooks, NoticeKind, RemoveWebhook, TestWebhook, Webhook, WebhookFormat,
};

use super::dialog_button;
use crate::prelude::*;

const COLUMNS: &[Column] =
    &[column("Address", ""), column("Sends", "wide"), column("Last message", "grow"), column("", "")];
const FORMATS: &[(&str, &str)] =
    &[("", "As the address suggests"), ("json", "Signed JSON"), ("slack", "Slack, Mattermost or Discord")];

pub fn page() -> AnyView {
    let secret = RwSignal::new(String::new());
    let fresh = live(move || {
        when(!secret.get().is_empty(), || {
            view! { <Panel title="Its signing key">{notice(Tone::Warn, "Copy it now. It is not shown again.")}{copyable(&secret.get())}</Panel> }
        })
    });
    let list = load(|| ListWebhooks {}).view(|hooks| match hooks.len() {
        0 => view! { <Empty title="No webhooks"><p>"Send new bugs and regressions to a chat or to your own service."</p></Empty> }.into_any(),
        _ => table(COLUMNS, each(hooks, row)),
    });
    view! {
        <PageHeader title="Webhooks">{dialog_button("primary", "New webhook", "New webhook", move |open| form(open, secret))}</PageHeader>
        {fresh}
        {list}
    }
    .into_any()
}

fn form(open: RwSignal<bool>, secret: RwSignal<String>) -> AnyView {
    let ([url, format, product], mutation) =
        ([(); 3].map(|()| RwSignal::new(String::new())), Mutation::new());
    let kinds = NoticeKind::ALL.map(|kind| (kind, RwSignal::new(true)));
    let add = move || {
        let format = match &*format.get() {
            "json" => Some(WebhookFormat::Json),
            "slack" => Some(WebhookFormat::Slack),
            _ => None,
        };
        let kinds = kinds.iter().filter(|(_, wanted)| wanted.get()).map(|(kind, _)| *kind).collect();
        mutation.run(
            AddWebhook { url: url.get(), format, product: product.get(), kinds, secret: None },
            move |new| {
                secret.set(if new.webhook.format == WebhookFormat::Json {
                    new.secret.clone()
                } else {
                    String::new()
                });
                open.set(false);
            },
        );
    };
    view! {
        <Form mutation on_submit=add submit="Add">
            <TextField label="Address" name="url" value=url required=true placeholder="https://" />
            <SelectField label="Format" name="format" value=format options=|| options(FORMATS) />
            <TextField label="Only this product" name="product" value=product placeholder="All" />
            <div class="flags">{each(kinds, |(kind, value)| view! { <CheckField label=kind.label() name=kind.as_str() value /> })}</div>
        </Form>
    }
    .into_any()
}

fn row(hook: &Webhook) -> AnyView {
    let id = hook.id;
    let labels: Vec<_> = hook.kinds.iter().map(|kind| kind.label()).collect();
    let what = if labels.len().is_multiple_of(NoticeKind::ALL.len()) {
        "Everything".to_owned()
    } else {
        labels.join(", ")
    };
    let of = if hook.product.is_empty() { String::new() } else { format!(" of {}", hook.product) };
    view! {
        <tr>
            {cell("", hook.origin.clone())}
            {cell("wide", what + &of)}
            {cell("grow", hook.error.as_ref().map_or_else(|| ago_or_dash(hook.delivered), |error| styled("bad", error)))}
            <td>
                <Button class="small" on_click=move || send(TestWebhook { id }, |_| toast("It answered"))>"Test"</Button>" "
                <ConfirmButton label="Remove" class="small" question="Messages that wait for it are dropped." on_confirm=move || send(RemoveWebhook { id }, |_| {}) />
            </td>
        </tr>
    }
    .into_any()
}
