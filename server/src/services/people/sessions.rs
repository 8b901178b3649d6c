//! Telling who is there: logins, cookies, tokens and the first admin.

use std::time::{Duration, Instant};

use crashyard_shared::api::Permission;
use crashyard_shared::api::account::{GetSession, LogIn, Role, Session, SetUp, User};
use quick_cache::sync::Cache;

use super::throttle;
use crate::clock::DAY;
use crate::error::{Error, Result};
use crate::ids::UserId;
use crate::services::{App, Caller, secrets};
use crate::store::people::accounts;
use crate::store::{Db, settings};

pub const SESSION_SECONDS: i64 = 30 * DAY;
/// A token's last use is only this exact, to spare a write on every request.
const USE_PRECISION_SECONDS: i64 = 600;
const SETUP_KEY: &str = "setup_key";

/// A new session, and the secret for its cookie.
pub struct Login {
    pub session: Session,
    pub secret: String,
}

pub fn current(app: &App, caller: &Caller, _: GetSession) -> Result<Session> {
    app.store.read(|db| describe(app, db, caller.user))
}

fn describe(app: &App, db: &Db, user: UserId) -> Result<Session> {
    let user = accounts::by_id(db, user)?.map(|it| User {
        id: it.id,
        name: it.name,
        role: it.role,
        scope: it.scope,
    });
    Ok(Session {
        user,
        needs_setup: !accounts::any_user(db)?,
        single_sign_on: app.provided::<super::provider::Provider>().is_some(),
        version: env!("CARGO_PKG_VERSION").into(),
    })
}

pub fn log_in(app: &App, request: &LogIn) -> Result<Login> {
    let name = request.username.trim();
    throttle::attempt(app, name)?;
    let account = app.store.read(|db| accounts::by_name(db, name))?;
    let hash = account.as_ref().and_then(|account| account.password_hash.as_deref());
    let matches = secrets::password_matches(&request.password, hash);
    match account.filter(|account| matches && !account.disabled) {
        // Someone has to log in to make room on a full disk.
        Some(account) => app.store.write_from_reserve(|db| {
            throttle::succeeded(db, name)?;
            start(app, db, account.id)
        }),
        None => Err(Error::Unauthenticated("The user name or the password is wrong".into())),
    }
}

pub(super) fn start(app: &App, db: &Db, user: UserId) -> Result<Login> {
    let (now, secret) = (app.now(), secrets::generate());
    accounts::add_session(db, user, &secrets::digest(&secret), now, now + SESSION_SECONDS)?;
    Ok(Login { session: describe(app, db, user)?, secret })
}

pub fn log_out(app: &App, caller: &Caller) -> Result {
    caller.session.iter().try_for_each(|hash| app.store.write(|db| accounts::remove_session(db, hash)))
}

/// The key of the link that sets up the first admin, while there is no user.
pub fn setup_key(app: &App) -> Result<Option<String>> {
    if app.store.read(accounts::any_user)? {
        return Ok(None);
    }
    app.store.write(|db| {
        let key = settings::get(db, SETUP_KEY)?.unwrap_or_else(secrets::generate);
        settings::set(db, SETUP_KEY, &key)?;
        Ok(Some(key))
    })
}

pub fn set_up(app: &App, request: &SetUp) -> Result<Login> {
    let check = |db: &Db| {
        if accounts::any_user(db)? {
            return Err(Error::Forbidden("This server has been set up already; log in".into()));
        }
        match settings::get(db, SETUP_KEY)? {
            Some(key) if secrets::digest(&key) == secrets::digest(&request.key) => Ok(()),
            _ => Err(Error::Forbidden("This is not the link that the server printed when it started".into())),
        }
    };
    app.store.read(check)?;
    let name = request.username.trim();
    let hash = secrets::hash_strong_password("password", name, &request.password)?;
    let newcomer = Caller { name: name.into(), ..Caller::visitor() };
    app.store.write(|db| {
        check(db)?;
        settings::remove(db, SETUP_KEY)?;
        start(app, db, super::accounts::insert_user(app, db, &newcomer, name, Some(&hash), Role::Admin)?)
    })
}

/// A cookie that is no longer good makes a visitor.
pub fn caller_by_cookie(app: &App, secret: &str) -> Result<Caller> {
    let hash = secrets::digest(secret);
    let account = app.store.read(|db| accounts::by_session(db, &hash, app.now()))?.filter(|it| !it.disabled);
    Ok(account.map_or_else(Caller::visitor, |account| Caller { session: Some(hash), ..Caller::of(account) }))
}

pub fn caller_by_token(app: &App, secret: &str) -> Result<Caller> {
    let refuse = |why: &str| Error::Unauthenticated(why.into());
    let found = app.store.read(|db| accounts::by_token(db, &secrets::digest(secret)))?;
    let (account, token) = found.ok_or_else(|| refuse("The server does not know this token"))?;
    let now = app.now();
    if token.expires.is_some_and(|expires| expires <= now) {
        return Err(refuse("This token has expired"));
    }
    if account.disabled {
        return Err(refuse("This token's user is disabled"));
    }
    if token.last_used.is_none_or(|last| now - last >= USE_PRECISION_SECONDS) {
        // Reading must go on when the disk is full.
        drop(app.store.write(|db| accounts::note_token_use(db, token.id, now)));
    }
    let owner = Caller::of(account);
    let permission = if token.submit_only { Permission::Submit } else { owner.permission };
    let (scope, pushes_builds) =
        (owner.scope.clone().narrowed(&token.scope), owner.pushes_builds && !token.submit_only);
    Ok(Caller { permission, scope, pushes_builds, token: Some(token), ..owner })
}

/// In a flood, a token that was good a moment ago is not looked up again.
pub struct RecentTokens(Cache<String, (Instant, Caller)>);

impl Default for RecentTokens {
    fn default() -> Self {
        Self(Cache::new(256))
    }
}

impl RecentTokens {
    /// About as long as a crash then waits between the check and its commit anyway.
    const GOOD_FOR: Duration = Duration::from_millis(50);

    pub fn caller(&self, app: &App, secret: &str) -> Result<Caller> {
        let (hash, now) = (secrets::digest(secret), Instant::now());
        if let Some((_, caller)) = self.0.get(&hash).filter(|(checked, _)| now < *checked + Self::GOOD_FOR) {
            return Ok(caller);
        }
        caller_by_token(app, secret).inspect(|caller| self.0.insert(hash, (now, caller.clone())))
    }
}
