use crate::http::routes::Routes;
use crate::services::lifecycle::triage;

pub fn add(routes: &mut Routes) {
    routes.json(triage::change).heeds_scope();
    routes.json(triage::comment).heeds_scope();
    routes.json(triage::choices).heeds_scope();
}
