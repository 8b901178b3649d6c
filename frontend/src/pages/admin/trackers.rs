use crashyard_shared::api::trackers::{
    AddTracker, AutoFile, EditTracker, ListTrackerOptions, ListTrackers, RemoveTracker, SyncTracker,
    Templates, Tracker, TrackerKind, TrackerOption,
};
use crashyard_shared::report::Severity;

use super::{dialog_button, last_try};
use crate::logic::fields::label_of;
use crate::prelude::*;

const LIST: &str = "/settings/trackers/";
const COLUMNS: &[Column] =
    &[column("Name", ""), column("Project", "wide"), column("State", "grow"), column("", "")];
const KINDS: &[(&str, &str)] =
    &[("github", "GitHub"), ("gitlab", "GitLab"), ("bugzilla", "Bugzilla"), ("jira", "Jira")];

pub fn page() -> AnyView {
    let list = load(|| ListTrackers {}).view(|trackers| match trackers.len() {
        0 => view! { <Empty title="No trackers"><p>"With one, bugs are filed from their page, and their status comes back by itself."</p></Empty> }.into_any(),
        _ => view! { <div class="log">{table(COLUMNS, each(trackers, row))}</div> }.into_any(),
    });
    view! { <PageHeader title="Trackers">{when(can(Permission::Admin), || dialog_button("primary", "New tracker", "New tracker", |_| add_form()))}</PageHeader>{list} }.into_any()
}

fn row(tracker: &Tracker) -> AnyView {
    let (id, syncing) = (tracker.id, Mutation::new());
    let sync = move || {
        syncing.run(SyncTracker { id }, |it| toast(&format!("{} linked, {} changed", it.issues, it.changed)))
    };
    view! {
        <tr>
            {cell("", if can(Permission::Admin) { row_link(&format!("{LIST}{id}/"), &tracker.name) } else { styled("", &tracker.name) })}
            {cell("wide", format!("{} {}", tracker.kind.as_str(), tracker.project))}
            {cell("grow", last_try(tracker.error.as_deref(), "Synced ", tracker.synced))}
            <td>{trial_button("Sync now", "Syncing…", syncing, sync)}</td>
        </tr>
    }
    .into_any()
}

fn connection_fields([url, project, token]: [RwSignal<String>; 3], token_hint: &'static str) -> AnyView {
    view! {
        <TextField label="Address of its API" name="url" value=url required=true placeholder="https://api.github.com" />
        <TextField label="Project" name="project" value=project required=true hint="owner/repo, group/project, a Bugzilla product or a Jira key." />
        <TextField label="Token" name="token" value=token kind="password" autocomplete="new-password" hint=token_hint />
    }
    .into_any()
}

fn add_form() -> AnyView {
    let ([name, kind, url, project, token], mutation) =
        (["", "github", "", "", ""].map(|it| RwSignal::new(it.to_owned())), Mutation::new());
    let add = move || {
        let kind = TrackerKind::parse(&kind.get()).unwrap_or(TrackerKind::Github);
        let request = AddTracker {
            name: name.get(),
            kind,
            url: url.get(),
            project: project.get(),
            token: token.get(),
            options: Default::default(),
        };
        mutation.run(request, |added| navigate(&format!("{LIST}{}/", added.id)));
    };
    view! {
        <Form mutation on_submit=add submit="Add">
            <TextField label="Name" name="name" value=name required=true />
            <SelectField label="Kind" name="kind" value=kind options=|| options(KINDS) />
            {connection_fields([url, project, token], "It is never shown again.")}
        </Form>
    }
    .into_any()
}

pub fn detail(id: TrackerId) -> AnyView {
    let (trackers, known) = (load(|| ListTrackers {}), load(|| ListTrackerOptions {}));
    let find = move |trackers: &[Tracker]| trackers.iter().find(|tracker| tracker.id == id).cloned();
    let head =
        trackers.view(move |trackers| find(trackers).map_or_else(|| moved(LIST), |tracker| header(&tracker)));
    // The form must keep what is typed when a sync ends.
    let settings = |trackers: &Vec<Tracker>| -> Vec<Tracker> {
        trackers.iter().map(|it| Tracker { links: 0, synced: None, error: None, ..it.clone() }).collect()
    };
    let form = trackers.part(settings, move |trackers| {
        each(find(trackers), |it| known.view(move |known| editor(&it, known)))
    });
    vec![head, form].into_any()
}

fn header(tracker: &Tracker) -> AnyView {
    let id = tracker.id;
    let remove = move || send(RemoveTracker { id }, |_| navigate(LIST));
    let question = format!(
        "Its settings are deleted, with its links to {}. The issues stay.",
        plural(tracker.links, "bug")
    );
    view! {
        <PageHeader title=tracker.name.clone() crumbs=vec![crumb("Trackers", LIST)]>
            <ConfirmButton label="Remove" question on_confirm=remove />
        </PageHeader>
        {each(&tracker.error, |error| notice(Tone::Bad, error))}
    }
    .into_any()
}

fn editor(tracker: &Tracker, known: &[TrackerOption]) -> AnyView {
    let (id, mutation, text) = (tracker.id, Mutation::new(), |text: &str| RwSignal::new(text.to_owned()));
    let [url, project, token] = [&*tracker.url, &tracker.project, ""].map(text);
    let [title, body, testcase] =
        [&*tracker.templates.title, &tracker.templates.body, &tracker.templates.testcase].map(text);
    let rule = &tracker.auto_file;
    let [cap, product, severity] =
        [&*rule.daily_cap.to_string(), &rule.product, rule.severity.as_str()].map(text);
    let own = known.iter().filter(|option| option.kind == tracker.kind);
    let values: Vec<_> =
        own.map(|it| (it.clone(), text(tracker.options.get(&it.name).unwrap_or(&it.default)))).collect();
    let option_fields = each(&values, |(option, value)| option_field(option, *value));
    let (shown, values) = (StoredValue::new(tracker.clone()), StoredValue::new(values));
    let save_over = move |now: &Tracker, shown: &Tracker| {
        let Ok(daily_cap) = cap.get().parse() else {
            return mutation.fail("The number of bugs a day is a whole number.");
        };
        let severity = Severity::ALL.into_iter().find(|it| it.as_str() == severity.get()).unwrap_or_default();
        let mut options = now.options.clone();
        for (option, value) in values.get_value() {
            let before = shown.options.get(&option.name).unwrap_or(&option.default);
            options.extend(changed(value.get(), before).map(|value| (option.name.clone(), value)));
        }
        let templates = Templates {
            title: changed_or(title.get(), &shown.templates.title, &now.templates.title),
            body: changed_or(body.get(), &shown.templates.body, &now.templates.body),
            testcase: changed_or(testcase.get(), &shown.templates.testcase, &now.templates.testcase),
        };
        let auto_file = AutoFile {
            daily_cap: changed_or(daily_cap, &shown.auto_file.daily_cap, &now.auto_file.daily_cap),
            product: changed_or(product.get(), &shown.auto_file.product, &now.auto_file.product),
            severity: changed_or(severity, &shown.auto_file.severity, &now.auto_file.severity),
        };
        let request = EditTracker {
            id,
            url: changed(url.get(), &shown.url),
            project: changed(project.get(), &shown.project),
            token: Some(token.get()).filter(|token| !token.is_empty()),
            options: changed(options, &now.options),
            templates: changed(templates, &now.templates),
            auto_file: changed(auto_file, &now.auto_file),
        };
        mutation.run(request, |saved| match &saved.error {
            Some(error) => toast_error(&format!("Saved, but {error}")),
            None => toast("Saved"),
        });
    };
    let save = move || {
        mutation.run(ListTrackers {}, move |trackers| {
            let shown = shown.get_value();
            save_over(trackers.iter().find(|it| it.id == id).unwrap_or(&shown), &shown)
        })
    };
    view! {
        <Form mutation on_submit=save submit="Save">
            <Panel title="Connection">{connection_fields([url, project, token], "If empty, it stays. A new address needs it again.")}{option_fields}</Panel>
            <Panel title="File new reproducible bugs automatically">
                <TextField label="At most this many a day" name="daily_cap" value=cap hint="0 turns this off. A security-relevant bug is never filed in public." />
                <TextField label="Only this product" name="product" value=product placeholder="All" />
                <SelectField label="Least severity" name="severity" value=severity options=|| plain_options(&Severity::ALL.map(|it| it.as_str().to_owned())) />
            </Panel>
            <Panel title="Templates">
                <TextField label="Title" name="title" value=title />
                <TextArea label="Text" name="templates" value=body rows=12 code=true hint="In Jinja's syntax. Empty a template to get the built-in one back." />
                <TextArea label="Comment with a better testcase" name="testcase" value=testcase rows=6 code=true />
            </Panel>
        </Form>
    }
    .into_any()
}

fn option_field(option: &TrackerOption, value: RwSignal<String>) -> AnyView {
    // The kit's fields take static text. There are a dozen options, so what leaks is little.
    let [name, label, hint] =
        [&option.name, &label_of(&option.name), &option.help].map(|text| &*text.clone().leak());
    let choices = plain_options(&option.choices);
    match choices.len() {
        0 => view! { <TextField label name value hint /> }.into_any(),
        _ => view! { <SelectField label name value hint options=move || choices.clone() /> }.into_any(),
    }
}
