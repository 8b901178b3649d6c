//! Logging in, and a user's own password and tokens.

use super::{Done, Permission, Timestamp, TokenId, UserId};
use crate::{endpoints, wire};

/// A request that changes something with a session cookie must carry this header, with any
/// value. Another site's page cannot set it.
pub const CSRF_HEADER: &str = "X-Requested-With";
/// A page, not a route of the API: it leads to the provider, and from there to its `next` parameter.
pub const SINGLE_SIGN_ON_PATH: &str = "/oidc/login/";

endpoints! {
    GetSession: Get "/session" Anyone => Session;
    LogIn: Post "/session" Anyone => Session;
    LogOut: Delete "/session" Anyone => Done;
    SetUp: Post "/setup" Anyone => Session;
    ChangePassword: Put "/account/password" View => Done;
    ListTokens: Get "/account/tokens" View => Vec<Token>;
    CreateToken: Post "/account/tokens" View => NewToken;
    RevokeToken: Delete "/account/tokens/{id}" View => Done;
}

wire! {
    /// Tells who is logged in.
    pub struct GetSession {}

    /// Logs in and sets the session cookie.
    pub struct LogIn {
        pub username: String,
        pub password: String,
    }

    /// Ends the session.
    pub struct LogOut {}

    /// Creates the first admin and logs in.
    pub struct SetUp {
        /// From the link `/setup/?key=…` that the server prints while it has no user.
        pub key: String,
        pub username: String,
        pub password: String,
    }

    pub struct Session {
        pub user: Option<User>,
        /// The server has no user yet.
        pub needs_setup: bool,
        /// Users can log in through OpenID Connect.
        pub single_sign_on: bool,
        pub version: String,
    }

    pub struct User {
        pub id: UserId,
        pub name: String,
        pub role: Role,
        pub scope: Scope,
    }

    /// What a user or a token is restricted to. A list that is null restricts nothing.
    #[derive(Default, Eq)]
    #[serde(default, deny_unknown_fields)]
    pub struct Scope {
        pub products: Option<Vec<String>>,
        pub tools: Option<Vec<String>>,
    }

    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum Role {
        Viewer,
        Triager,
        Admin,
    }

    /// Changes the caller's password and ends their other sessions.
    pub struct ChangePassword {
        pub current: String,
        pub new: String,
    }

    /// Lists the caller's tokens.
    pub struct ListTokens {}

    /// Creates a token. Its secret is shown this once.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct CreateToken {
        #[serde(default)]
        pub label: String,
        /// The token can send crashes and coverage, and read nothing.
        #[serde(default)]
        pub submit_only: bool,
        /// Without it the token never expires.
        pub expires_in_days: Option<u16>,
        /// Narrows what the caller may see.
        #[serde(default)]
        pub scope: Scope,
    }

    /// Revokes one of the caller's tokens.
    pub struct RevokeToken {
        pub id: TokenId,
    }

    pub struct Token {
        pub id: TokenId,
        pub label: String,
        pub submit_only: bool,
        pub scope: Scope,
        pub created: Timestamp,
        pub last_used: Option<Timestamp>,
        pub expires: Option<Timestamp>,
    }

    pub struct NewToken {
        pub token: Token,
        pub secret: String,
    }
}

crate::names::named!(Role);

impl Role {
    pub fn permission(self) -> Permission {
        match self {
            Self::Viewer => Permission::View,
            Self::Triager => Permission::Triage,
            Self::Admin => Permission::Admin,
        }
    }
}

impl Scope {
    pub const EVERYTHING: &Self = &Self { products: None, tools: None };

    pub fn is_unrestricted(&self) -> bool {
        self == Self::EVERYTHING
    }

    pub fn is_nothing(&self) -> bool {
        [&self.products, &self.tools].into_iter().flatten().any(Vec::is_empty)
    }

    pub fn allows_product(&self, product: &str) -> bool {
        lists(&self.products, product)
    }

    /// With the crashes of every tool.
    pub fn has_whole(&self, product: &str) -> bool {
        self.allows_product(product) && self.tools.is_none()
    }

    pub fn allows(&self, product: &str, tool: &str) -> bool {
        self.allows_product(product) && lists(&self.tools, tool)
    }

    /// Narrowed to a product and a tool, where they are given.
    pub fn only(self, product: Option<String>, tool: Option<String>) -> Self {
        self.narrowed(&Self { products: product.map(|it| vec![it]), tools: tool.map(|it| vec![it]) })
    }

    /// What both allow.
    pub fn narrowed(self, other: &Self) -> Self {
        let both = |ours: Option<Vec<String>>, theirs: &Option<Vec<String>>| match ours {
            Some(names) => Some(names.into_iter().filter(|name| lists(theirs, name)).collect()),
            None => theirs.clone(),
        };
        Self { products: both(self.products, &other.products), tools: both(self.tools, &other.tools) }
    }
}

fn lists(allowed: &Option<Vec<String>>, name: &str) -> bool {
    allowed.as_ref().is_none_or(|names| names.iter().any(|it| it == name))
}
