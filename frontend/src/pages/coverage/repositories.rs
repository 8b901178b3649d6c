//! The git repositories from which source is read, and the products that are tied to them.

use crashyard_shared::api::coverage::{
    AddRepository, EditRepository, FetchRepository, RemoveRepository, Repository,
};

use super::frame::{self, COLLECTIONS};
use crate::pages::account::tokens::names;
use crate::prelude::*;

const LOCATION: &str = "A path on the server, or an HTTPS or SSH address, which the server mirrors.";
const SECRET: &str = "For HTTPS a token, or user:token. For SSH the text of a private key.";

pub fn page() -> AnyView {
    let (open, edited) = (RwSignal::new(false), RwSignal::new(None::<RepositoryId>));
    let edit = move |id| {
        edited.set(id);
        open.set(true);
    };
    let all = frame::repositories().poll(5);
    let list = all.view(move |all| match all.is_empty() {
        true => view! { <Empty title="No repositories yet"><p>"Add the one that holds the source of what you fuzz."</p></Empty> }.into_any(),
        false => each(all, |repository| panel(repository, edit)),
    });
    let form = move || match all.get().unwrap_or_default().iter().find(|it| Some(it.id) == edited.get()) {
        Some(repository) => edit_form(repository, &all.get().unwrap_or_default(), open),
        None => add_form(open),
    };
    view! {
        <PageHeader title="Repositories" about="Coverage and stack frames are shown on the source in these git repositories.">
            {when(can(Permission::Admin), || view! { <Button class="primary" on_click=move || edit(None)>"Add repository"</Button> })}
        </PageHeader>
        {list}
        <Dialog open title="Repository">{form()}</Dialog>
    }
    .into_any()
}

fn panel(repository: &Repository, edit: impl Fn(Option<RepositoryId>) + Send + Sync + 'static) -> AnyView {
    let (id, name, fetching) = (repository.id, &repository.name, Mutation::new());
    let collections = plural(repository.collections, "collection");
    let question =
        format!("“{name}” goes, with its report configurations and {collections}. Its own source stays.");
    let remove = move || send(RemoveRepository { id }, |_| toast("Repository removed"));
    let fetch = move || fetching.run(FetchRepository { id }, |_| ());
    let actions = when(can(Permission::Admin), || {
        view! {
            {when(repository.remote, || view! { <Button class="small" busy=fetching on_click=fetch>"Fetch now"</Button> })}
            <Button class="small" on_click=move || edit(Some(id))>"Edit"</Button>
            <ConfirmButton label="Remove" class="small" question on_confirm=remove />
        }
    });
    let products = match repository.products.is_empty() {
        true => styled("muted", "None. Tie a product to see source lines in its crashes."),
        false => styled("", &repository.products.join(", ")),
    };
    let fetched = || repository.fetched.map_or_else(|| styled("muted", "Mirroring…"), ago);
    let facts = vec![
        each(&repository.location, |location| fact("Location", styled("mono", location))),
        fact("Products", products),
        fact("Coverage", link(&format!("{COLLECTIONS}?repository={}", percent_encode(name)), &collections)),
        when(repository.remote, || fact("Last fetch", fetched())),
    ];
    let error = each(&repository.fetch_error, |error| notice(Tone::Bad, error));
    view! { <Panel title=name.clone() actions><dl class="facts">{facts}</dl>{error}{mutation_error(fetching)}</Panel> }.into_any()
}

fn given(field: RwSignal<String>) -> Option<String> {
    Some(field.get()).filter(|text| !text.trim().is_empty())
}

fn add_form(open: RwSignal<bool>) -> AnyView {
    let [name, location, secret] = [(); 3].map(|()| RwSignal::new(String::new()));
    let mutation = Mutation::new();
    let add = move || {
        let request = AddRepository { name: name.get(), location: location.get(), secret: given(secret) };
        mutation.run(request, move |_| open.set(false));
    };
    view! {
        <Form mutation on_submit=add submit="Add">
            <TextField label="Name" name="name" value=name required=true hint="Clients name it when they send coverage." />
            <TextField label="Location" name="location" value=location required=true hint=LOCATION />
            <TextArea label="Secret" name="secret" value=secret code=true rows=2 hint=SECRET placeholder="None" />
        </Form>
    }
    .into_any()
}

/// Asks about those of `products` that would leave another repository.
fn question_of_moving(id: RepositoryId, products: &[String], all: &[Repository]) -> Option<String> {
    let mut moved = Vec::new();
    for other in all.iter().filter(|other| other.id != id) {
        let leaving = other.products.iter().filter(|product| products.contains(product));
        moved.extend(leaving.map(|product| format!("“{product}” is tied to “{}”.", other.name)));
    }
    let effect =
        "A product has one repository. Its crashes, fixes and coverage will be read from this one instead.";
    (!moved.is_empty()).then(|| format!("{} {effect}", moved.join(" ")))
}

fn edit_form(repository: &Repository, all: &[Repository], open: RwSignal<bool>) -> AnyView {
    let (id, old_location, has_secret) = (repository.id, repository.location.clone(), repository.has_secret);
    let [products, location, secret] =
        [repository.products.join(", "), old_location.clone().unwrap_or_default(), String::new()]
            .map(RwSignal::new);
    let old_products = repository.products.clone();
    let (forget, mutation) = (RwSignal::new(false), Mutation::new());
    let save = move || {
        let request = EditRepository {
            id,
            location: given(location).filter(|new| Some(new) != old_location.as_ref()),
            secret: given(secret).or(forget.get().then(String::new)),
            products: changed(names(&products.get()).unwrap_or_default(), &old_products),
        };
        mutation.run(request, move |_| open.set(false));
    };
    let (asking, question, all, confirmed) =
        (RwSignal::new(false), RwSignal::new(String::new()), all.to_vec(), save.clone());
    let submit = move || match question_of_moving(id, &names(&products.get()).unwrap_or_default(), &all) {
        Some(text) => {
            question.set(text);
            asking.set(true);
        }
        None => save(),
    };
    let ask = move || confirmation(asking, &question.get(), "Move", confirmed.clone().into());
    view! {
        <Dialog open=asking title="Move to this repository">{ask()}</Dialog>
        <Form mutation on_submit=submit submit="Save">
            <TextField label="Products" name="products" value=products hint="Their crashes are shown on this source. Names with commas between them." />
            <TextField label="Location" name="location" value=location required=true hint=LOCATION />
            <TextArea label="Secret" name="secret" value=secret code=true rows=2 hint=SECRET placeholder=if has_secret { "Unchanged" } else { "None" } />
            {when(has_secret, || view! { <CheckField label="Remove the stored secret" name="forget" value=forget /> })}
        </Form>
    }
    .into_any()
}
