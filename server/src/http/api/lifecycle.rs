use crate::http::routes::Routes;
use crate::http::threads::Lane;
use crate::services::bugs::{export, overview, triage};
use crate::services::fixes::{evidence, lifecycle};
use crate::services::notifications::{inbox, mail_server, webhooks};
use crate::services::tickets::{comments, filing, links, manage, sync};

pub fn add(routes: &mut Routes) {
    routes.json(triage::change).heeds_scope();
    routes.json(triage::comment).heeds_scope();
    routes.json(triage::choices).heeds_scope();
    routes.json(lifecycle::get).heeds_scope();
    routes.json(evidence::get).lane(Lane::Costly).heeds_scope();
    routes.json(overview::get).heeds_scope();
    routes.download(export::bugs).lane(Lane::Heavy).heeds_scope();
    routes.download(export::crashes).lane(Lane::Heavy).heeds_scope();

    routes.json(manage::list).heeds_scope();
    routes.json(manage::list_options);
    routes.json(manage::add);
    routes.json(manage::edit);
    routes.json(manage::remove);
    routes.json(sync::sync_now);
    routes.json(filing::preview).heeds_scope();
    routes.json(filing::file).heeds_scope();
    routes.json(links::link);
    routes.json(links::unlink);
    routes.json(comments::send_testcase).heeds_scope();

    routes.json(inbox::list).heeds_scope();
    routes.json(inbox::mark_read).heeds_scope();
    routes.json(inbox::watches).heeds_scope();
    routes.json(inbox::set_watch).heeds_scope();
    routes.json(inbox::set_email).heeds_scope();
    routes.json(webhooks::list);
    routes.json(webhooks::add);
    routes.json(webhooks::remove);
    routes.json(webhooks::test);
    routes.json(mail_server::get);
    routes.json(mail_server::set);
    routes.json(mail_server::remove);
    routes.json(mail_server::test);
}
