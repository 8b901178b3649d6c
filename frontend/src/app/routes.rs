//! Every page's address.

use crate::logic::address::match_path;
use crate::pages::*;
use crate::prelude::*;

/// Builds a page from the ids that stand for the `{}` of its address.
type Page = fn(&[i64]) -> AnyView;

/// Pages that need a user. Those below `/settings/` get the settings menu beside them.
const ROUTES: &[(&str, Page)] = &[
    ("/", |_| bugs::home()),
    ("/crashmanager/", |_| moved("/crashmanager/crashes/")),
    ("/crashmanager/bugs/", |_| bugs::home()),
    ("/crashmanager/bugs/{}/", |ids| bugs::by_id(ids[0])),
    // Settings
    ("/settings/", |_| moved("/settings/account/")),
    ("/settings/account/", |_| account::profile::page()),
    ("/settings/tokens/", |_| account::tokens::page()),
];

/// Pages that need no user, and have no navigation around them.
pub fn public_page(path: &str) -> Option<AnyView> {
    match path.trim_end_matches('/') {
        "/login" => Some(account::login::page()),
        "/setup" => Some(account::setup::page()),
        _ => None,
    }
}

pub fn page(path: &str) -> AnyView {
    let found = ROUTES.iter().find_map(|(pattern, page)| Some(page(&match_path(pattern, path)?)));
    found.unwrap_or_else(|| {
        set_title("Not found");
        view! {
            <Empty title="There is no such page">
                <a class="button" href="/">"Go to the bugs"</a>
            </Empty>
        }
        .into_any()
    })
}
