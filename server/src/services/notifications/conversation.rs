//! Tells people of what other people have said and assigned.

use std::collections::BTreeMap;

use crashyard_shared::api::notifications::{Notice, NoticeKind};
use crashyard_shared::lifecycle::markup::one_line;

use crate::error::Result;
use crate::ids::{NoticeId, UserId};
use crate::store::Db;
use crate::store::bugs::{self, bug_rows};
use crate::store::events::{Audience, Logged, What};
use crate::store::notifications::notices;
use crate::store::people::accounts;

const MAX_QUOTED_BYTES: usize = 400;

/// Tells those whom the event names as its audiences, as far as they may see the bugs. A bulk change has a thousand.
pub(super) fn tell(db: &Db, logged: &Logged) -> Result {
    let (event, audiences) = (&logged.event, &logged.audiences);
    let ids = Vec::from_iter(audiences.iter().map(|it| it.bug));
    let (named, now_in) = (bugs::themselves(db, &ids)?, bugs::get_each(db, &ids)?);
    let mut by_reader: BTreeMap<UserId, Vec<usize>> = BTreeMap::new();
    for (at, audience) in audiences.iter().enumerate() {
        audience.readers.iter().for_each(|&id| by_reader.entry(id).or_default().push(at));
    }
    // An inbox shows a notice by its product and tool, so each reader gets ones that they see the bug in.
    let mut readers = BTreeMap::<_, Vec<UserId>>::new();
    for (id, places) in by_reader {
        let user =
            accounts::by_id(db, id)?.filter(|it| !it.disabled && event.author.as_ref() != Some(&it.name));
        let Some(user) = user else { continue };
        let seen =
            bug_rows::main_sources(db, &user.scope, &Vec::from_iter(places.iter().map(|&at| now_in[at].id)))?;
        for at in places {
            if let Some(source) = seen.get(&now_in[at].id) {
                readers
                    .entry((at, audiences[at].named.contains(&user.name), source.clone()))
                    .or_default()
                    .push(id);
            }
        }
    }
    let mut all = Vec::new();
    for ((at, is_named, [product, tool]), readers) in &readers {
        let (bug, ([if_named, otherwise], detail)) = (&named[*at], words(logged, &audiences[*at]));
        let notice = Notice {
            id: NoticeId(0),
            at: event.at,
            kind: if *is_named { if_named } else { otherwise },
            product: product.clone().unwrap_or_default(),
            bug: Some(bug.id),
            title: bug.title.clone(),
            detail,
            url: bug.id.page(),
        };
        all.push((notice, tool.as_deref(), &readers[..]));
    }
    notices::add_each(db, &all)
}

/// The kinds for those who are named and for the others, and the text. The event's own summary may be of hidden products.
fn words(Logged { event, what, .. }: &Logged, audience: &Audience) -> ([NoticeKind; 2], String) {
    let author = event.author.as_deref().unwrap_or("crashyard");
    let assignee = audience.assignee.as_deref().unwrap_or("nobody");
    let consequence = |deed| format!("{author} {deed}, and it is assigned to {assignee} now.");
    let text = match what {
        What::Commented => {
            let quote = one_line(event.detail.as_deref().unwrap_or_default(), MAX_QUOTED_BYTES);
            return ([NoticeKind::Mention, NoticeKind::Comment], format!("{author}: {quote}"));
        }
        What::Assigned | What::BulkChanged => format!("{author} assigned it to {assignee}."),
        What::Undone => consequence("undid a change"),
        What::Split => consequence("split a bug"),
        _ => consequence("merged bugs"),
    };
    ([NoticeKind::Assignment; 2], text)
}
