use crashyard_shared::api::admin::{ListAllTokens, RevokeAnyToken};

use crate::pages::account::tokens::{COLUMNS, cells};
use crate::prelude::*;

pub fn page() -> AnyView {
    let list = load(|| ListAllTokens {}).view(|tokens| {
        let rows = each(tokens, |owned| {
            let id = owned.token.id;
            let revoke = move || send(RevokeAnyToken { id }, |_| toast("Token revoked"));
            view! { <tr>{cell("", owned.user.clone())}{cells(&owned.token, revoke.into())}</tr> }
        });
        match tokens.len() {
            0 => view! { <Empty title="Nobody has a token" /> }.into_any(),
            _ => table_with_lead(view! { <th scope="col">"User"</th> }.into_any(), COLUMNS, rows),
        }
    });
    view! { <PageHeader title="All tokens" />{list} }.into_any()
}
