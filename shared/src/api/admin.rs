//! What admins manage: users, everyone's tokens, products and the audit log.

use super::account::{Role, Scope, Token};
use super::history::Event;
use super::{Done, EventId, Timestamp, TokenId, UserId};
use crate::{endpoints, wire};

endpoints! {
    ListUsers: Get "/admin/users" Admin => Vec<ManagedUser>;
    CreateUser: Post "/admin/users" Admin => ManagedUser;
    EditUser: Patch "/admin/users/{id}" Admin => ManagedUser;
    ListAllTokens: Get "/admin/tokens" Admin => Vec<OwnedToken>;
    RevokeAnyToken: Delete "/admin/tokens/{id}" Admin => Done;
    ListProductTotals: Get "/admin/products" Admin => Vec<ProductTotals>;
    ListAuditEvents: Get "/admin/audit" Admin => Vec<Event>;
    GetAddress: Get "/admin/address" Admin => Address;
}

wire! {
    /// Reads the server's address, which links in issues and messages name.
    pub struct GetAddress {}

    pub struct Address {
        pub url: String,
        /// It is where an admin has logged in, and not what the server was started with.
        pub learned: bool,
    }

    /// Lists users by name.
    pub struct ListUsers {}

    pub struct ManagedUser {
        pub id: UserId,
        pub name: String,
        pub role: Role,
        pub scope: Scope,
        pub disabled: bool,
        /// The user may push builds, as every admin may. That runs their code on fuzzing machines and workers.
        pub pushes_builds: bool,
        /// The user logs in through OpenID Connect, and has no password.
        pub single_sign_on: bool,
        pub created: Timestamp,
    }

    /// Adds a user who logs in with a password.
    #[serde(deny_unknown_fields)]
    pub struct CreateUser {
        pub username: String,
        pub password: String,
        pub role: Role,
        /// An admin cannot be restricted.
        #[serde(default)]
        pub scope: Scope,
        #[serde(default)]
        pub pushes_builds: bool,
    }

    /// Changes the fields that are given. Answers 409 if no admin would be left.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct EditUser {
        pub id: UserId,
        pub role: Option<Role>,
        pub scope: Option<Scope>,
        /// A disabled user can neither log in nor use a token.
        pub disabled: Option<bool>,
        pub pushes_builds: Option<bool>,
        /// Ends the user's sessions.
        pub password: Option<String>,
    }

    /// Lists the tokens of all users, newest first.
    pub struct ListAllTokens {}

    pub struct OwnedToken {
        pub user: String,
        pub token: Token,
    }

    /// Revokes any user's token.
    pub struct RevokeAnyToken {
        pub id: TokenId,
    }

    /// Lists products by name. A product exists from its first crash.
    pub struct ListProductTotals {}

    pub struct ProductTotals {
        pub name: String,
        pub crashes: i64,
        pub bugs: i64,
        pub versions: i64,
        pub tools: i64,
        pub first_seen: Timestamp,
        pub last_seen: Timestamp,
    }

    /// Lists changes of accounts and of the server's set-up, newest first.
    #[derive(Default)]
    pub struct ListAuditEvents {
        /// Only events with a lower id.
        pub before: Option<EventId>,
        /// 50 unless given, at most 500.
        pub limit: Option<u32>,
    }
}
