use crashyard_shared::api::account::{Role, Scope};
use crashyard_shared::api::admin::{CreateUser, EditUser, ListUsers, ManagedUser};

use super::dialog_button;
use crate::pages::account::PASSWORD_HINT;
use crate::pages::account::tokens::{names, scope_fields, scope_text};
use crate::prelude::*;

const COLUMNS: &[Column] = &[
    column("Name", "grow"),
    column("Role", ""),
    column("Sees", ""),
    column("Added", "wide"),
    column("", ""),
];
const ROLES: &[(&str, &str)] = &[
    ("viewer", "Viewer: looks and submits"),
    ("triager", "Triager: also changes bugs"),
    ("admin", "Admin: also manages the server"),
];

pub fn page() -> AnyView {
    view! {
        <PageHeader title="Users">{dialog_button("primary", "New user", "New user", |open| form(None, open))}</PageHeader>
        {load(|| ListUsers {}).view(|users| view! { <div class="log grants">{table(COLUMNS, each(users, row))}</div> }.into_any())}
    }
    .into_any()
}

fn row(user: &ManagedUser) -> AnyView {
    let edited = user.clone();
    view! {
        <tr>
            {cell("grow", view! {
                {user.name.clone()}" "
                {when(user.single_sign_on, || badge(Tone::Neutral, "single sign-on"))}" "
                {when(user.pushes_builds && user.role != Role::Admin, || badge(Tone::Neutral, "pushes builds"))}" "
                {when(user.disabled, || badge(Tone::Warn, "disabled"))}
            })}
            {cell("", user.role.as_str())}
            {cell("scope", scope_text(&user.scope))}
            {cell("wide", ago(user.created))}
            {cell("", dialog_button("small", "Edit", &user.name, move |open| form(Some(&edited), open)))}
        </tr>
    }
    .into_any()
}

fn form(user: Option<&ManagedUser>, open: RwSignal<bool>) -> AnyView {
    let listed = |list: fn(&Scope) -> &Option<Vec<String>>| {
        user.and_then(|user| list(&user.scope).clone()).unwrap_or_default().join(", ")
    };
    let role = user.map_or(Role::Triager, |user| user.role).as_str().to_owned();
    let [name, password, role, products, tools] =
        [String::new(), String::new(), role, listed(|it| &it.products), listed(|it| &it.tools)]
            .map(RwSignal::new);
    let (id, disabled, mutation) =
        (user.map(|user| user.id), RwSignal::new(user.is_some_and(|user| user.disabled)), Mutation::new());
    let shown = StoredValue::new(user.cloned());
    let pushes = RwSignal::new(user.is_some_and(|user| user.pushes_builds));
    let save = move || {
        let role = Role::ALL.into_iter().find(|it| it.as_str() == role.get()).unwrap_or(Role::Viewer);
        let scope = Scope { products: names(&products.get()), tools: names(&tools.get()) };
        let (password, close) = (password.get(), move |_: &ManagedUser| open.set(false));
        match shown.get_value() {
            None => mutation.run(
                CreateUser { username: name.get(), password, role, scope, pushes_builds: pushes.get() },
                close,
            ),
            Some(shown) => mutation.run(ListUsers {}, move |users| {
                let now = &users.iter().find(|it| it.id == shown.id).unwrap_or(&shown).scope;
                let scope = Scope {
                    products: changed_or(scope.products, &shown.scope.products, &now.products),
                    tools: changed_or(scope.tools, &shown.scope.tools, &now.tools),
                };
                let request = EditUser {
                    id: shown.id,
                    role: changed(role, &shown.role),
                    scope: changed(scope, now),
                    disabled: changed(disabled.get(), &shown.disabled),
                    pushes_builds: changed(pushes.get(), &shown.pushes_builds),
                    password: Some(password).filter(|password| !password.is_empty()),
                };
                mutation.run(request, close);
            }),
        }
    };
    let has_password = user.is_none_or(|user| !user.single_sign_on);
    view! {
        <Form mutation on_submit=save submit="Save">
            {when(id.is_none(), || view! { <TextField label="User name" name="username" value=name required=true /> })}
            {when(has_password, || view! {
                <TextField label="Password" name="password" value=password hint=PASSWORD_HINT kind="password" autocomplete="new-password" placeholder=if id.is_some() { "Unchanged" } else { "" } />
            })}
            <SelectField label="Role" name="role" value=role options=|| options(ROLES) />
            {scope_fields(products, tools)}
            <CheckField label="May push builds" name="pushes_builds" value=pushes hint="Whoever pushes a build runs code on the workers and fuzzing machines. An admin always may." />
            {when(id.is_some(), || view! { <CheckField label="Disabled" name="disabled" value=disabled hint="Neither logins nor tokens work." /> })}
        </Form>
    }
    .into_any()
}
