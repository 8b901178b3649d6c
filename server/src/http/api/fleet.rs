use crashyard_shared::api::fleet::ReportFuzzers;
use crashyard_shared::api::{Done, Method, Permission};

use crate::error::Result;
use crate::http::reply::Reply;
use crate::http::request::Request;
use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::crashes::findings;
use crate::services::fixes::{cases, repro};
use crate::services::fleet::{campaigns, list, reports};
use crate::services::{App, ingest};

pub fn add(routes: &mut Routes) {
    routes.json(ingest::offer).flooded().heeds_scope();
    routes.custom::<ReportFuzzers>(report).flooded().heeds_scope();
    routes.json(list::list).lane(Lane::Costly).heeds_scope();
    routes.json(list::get).heeds_scope();
    routes.json(list::forget).heeds_scope();
    routes.json(campaigns::list).lane(Lane::Costly).heeds_scope();
    routes.json(findings::count).heeds_scope();
    routes.json(cases::list).heeds_scope();
    routes.json(repro::record_all).heeds_scope();
    routes.json(repro::record).heeds_scope();
    routes.json(repro::of_bug).heeds_scope();
    routes.plain(Method::Get, "/crashyard.py", Permission::Anyone, |_, _| {
        Ok(Reply::new("text/plain; charset=utf-8", crashyard_assets::PYTHON_HOOK))
    });
}

fn report(app: &App, request: Request) -> Result<Reply> {
    let taken = reports::record(app, &request.caller, request.decode()?)?;
    Ok(Reply::later(async { taken.await.and_then(|()| Reply::json(&Done {})) }))
}
