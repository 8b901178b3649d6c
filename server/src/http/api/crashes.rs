use crashyard_shared::api::submit::{MAX_BODY_BYTES, Receipts, SubmitCrashes};

use crate::error::Result;
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::ingest::{self, Submission};
use crate::services::{App, bugs, crashes};

pub fn add(routes: &mut Routes) {
    routes.custom::<SubmitCrashes>(submit).max_body(MAX_BODY_BYTES).flooded().heeds_scope();
    routes.json(crashes::list).heeds_scope();
    routes.json(crashes::get).lane(Lane::Costly).heeds_scope();
    routes.json(crashes::edit).heeds_scope();
    routes.json(crashes::deletion::delete).heeds_scope();
    routes.json(crashes::filter_values).heeds_scope();
    routes.download(crashes::testcase).lane(Lane::Costly).heeds_scope();
    routes.download(crashes::log).lane(Lane::Costly).heeds_scope();
    routes.json(bugs::list).heeds_scope();
    routes.json(bugs::get).heeds_scope();
    routes.json(bugs::mark_seen).heeds_scope();
}

fn submit(app: &App, mut request: Request) -> Result<Reply> {
    let batch = request.decode()?;
    request.body = Vec::new();
    let stored = ingest::submit(app, &request.caller, Submission::from_batch(batch)?)?;
    Ok(Reply::later(async {
        Reply::json(&Receipts { receipts: stored.await?.into_iter().map(|it| it.receipt).collect() })
    }))
}
