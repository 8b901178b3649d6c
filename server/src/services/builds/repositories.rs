//! Registering git repositories, and tying products to them.

use crashyard_shared::api::coverage::*;
use crashyard_shared::api::{Done, Permission};

use super::mirrors;
use crate::error::{Error, Result};
use crate::git::Location;
use crate::services::{App, Caller, input};
use crate::store::Db;
use crate::store::builds::repositories::{self, RepositoryRow};
use crate::store::coverage::{collections, node_rows};
use crate::store::events::What;

const MAX_NAME_CHARS: usize = 255;
const MAX_SECRET_BYTES: usize = 32 << 10;
const MAX_PRODUCTS: usize = 1000;

pub fn list(app: &App, caller: &Caller, _: ListRepositories) -> Result<Vec<Repository>> {
    app.store.read(|db| {
        repositories::visible(db, &caller.scope)?.into_iter().map(|row| describe(db, caller, row)).collect()
    })
}

fn describe(db: &Db, caller: &Caller, row: RepositoryRow) -> Result<Repository> {
    let admin = caller.permission == Permission::Admin;
    let mut products = repositories::products(db, row.id)?;
    products.retain(|product| caller.scope.allows_product(product));
    Ok(Repository {
        products,
        collections: collections::count(db, &caller.scope, Some(&row.name))?,
        id: row.id,
        name: row.name,
        location: admin.then_some(row.location),
        remote: row.remote,
        has_secret: row.secret.is_some(),
        fetched: row.fetched,
        // The cause may name the remote.
        fetch_error: row.fetch_error.map(|cause| if admin { cause } else { "The last fetch failed".into() }),
    })
}

pub fn add(app: &App, caller: &Caller, request: AddRepository) -> Result<Repository> {
    let name = request.name.trim();
    input::name("name", name, MAX_NAME_CHARS)?;
    let location = parse_location(&request.location)?;
    let secret =
        checked_secret(&location, request.secret.filter(|it| !it.is_empty()).or(location.secret.clone()))?;
    app.store.write(|db| {
        if repositories::find(db, name)?.is_some() {
            return Err(Error::field("name", format!("there is already a repository {name:?}")));
        }
        let id = repositories::add(db, name, &location.text, location.remote, secret.as_deref())?;
        if location.remote {
            mirrors::FETCH.request(app, db, name, 0)?;
        }
        caller.event(app, What::RepositoryAdded, format!("added the repository {name}")).record(db)?;
        describe(db, caller, repositories::get(db, id)?)
    })
}

/// For collections from another server, which does not say where its repositories are. Their paths
/// are mapped once an admin gives the location.
pub fn add_without_location(app: &App, name: &str) -> Result {
    input::name("name", name, MAX_NAME_CHARS)?;
    app.store.write(|db| match repositories::find(db, name)? {
        Some(_) => Ok(()),
        None => repositories::add(db, name, "", false, None).map(drop),
    })
}

fn parse_location(text: &str) -> Result<Location> {
    Location::parse(text).map_err(|error| Error::field("location", error))
}

fn checked_secret(location: &Location, secret: Option<String>) -> Result<Option<String>> {
    let secret = secret.map(|text| text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n"));
    let Some(secret) = secret.filter(|secret| !secret.is_empty()) else { return Ok(None) };
    input::size("secret", secret.len(), MAX_SECRET_BYTES)?;
    location.check_secret(&secret).map_err(|error| Error::field("secret", error))?;
    Ok(Some(secret))
}

pub fn edit(app: &App, caller: &Caller, request: EditRepository) -> Result<Repository> {
    let moved = request.location.as_deref().map(parse_location).transpose()?;
    let products = request.products.map(checked_products).transpose()?;
    let (before, after) = app.store.write(|db| {
        let row = repositories::get(db, request.id)?;
        let kept = || Location { text: row.location.clone(), remote: row.remote, secret: None };
        let location = moved.unwrap_or_else(kept);
        // A secret does not follow the repository to another host, where it could be read.
        let old_secret = row.secret.clone().filter(|_| location.shares_host_with(&row.location));
        let secret = checked_secret(&location, request.secret.or(location.secret.clone()).or(old_secret))?;
        if (&location.text, &secret) != (&row.location, &row.secret) {
            repositories::set_location(db, row.id, &location.text, location.remote, secret.as_deref())?;
            let job = if location.remote { &mirrors::FETCH } else { &mirrors::MAP_WAITING };
            job.request(app, db, &row.name, 0)?;
        }
        products.map_or(Ok(()), |products| repositories::set_products(db, row.id, &products))?;
        caller
            .event(app, What::RepositoryEdited, format!("changed the repository {}", row.name))
            .record(db)?;
        let after = describe(db, caller, repositories::get(db, row.id)?)?;
        Ok(((location.text != row.location).then_some(row), after))
    })?;
    before.inspect(|row| mirrors::discard(app, row));
    Ok(after)
}

fn checked_products(products: Vec<String>) -> Result<Vec<String>> {
    if products.len() > MAX_PRODUCTS {
        return Err(Error::field("products", format!("must be at most {MAX_PRODUCTS}")));
    }
    let checked =
        |product: &str| input::name("products", product, MAX_NAME_CHARS).map(|()| product.to_owned());
    products.iter().map(|product| checked(product.trim())).collect()
}

/// A failed fetch is answered too, with its cause in `fetch_error`.
pub fn fetch(app: &App, caller: &Caller, FetchRepository { id }: FetchRepository) -> Result<Repository> {
    mirrors::fetch(app, &app.store.read(|db| repositories::get(db, id))?, None)?;
    app.store.read(|db| describe(db, caller, repositories::get(db, id)?))
}

pub fn remove(app: &App, caller: &Caller, RemoveRepository { id }: RemoveRepository) -> Result<Done> {
    // One at a time first, so that crashes are stored in between.
    for collection in app.store.read(|db| collections::ids_of(db, id))? {
        app.store.write(|db| collections::hide(db, collection))?;
        while app.store.write(|db| node_rows::delete_some(db, collection))? {}
        app.store.write(|db| collections::delete(db, collection))?;
    }
    let row = app.store.write(|db| {
        let row = repositories::get(db, id)?;
        collections::ids_of(db, id)?.into_iter().try_for_each(|late| collections::delete(db, late))?;
        repositories::remove(db, id)?;
        caller
            .event(app, What::RepositoryRemoved, format!("removed the repository {}", row.name))
            .record(db)?;
        Ok(row)
    })?;
    mirrors::discard(app, &row);
    Ok(Done {})
}
