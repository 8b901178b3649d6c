//! The inbox, watches, webhooks and e-mail.

use super::{BugId, ChannelId, Done, NoticeId, Timestamp};
use crate::{endpoints, wire};

/// As a watched product, stands for all of them.
pub const ALL_PRODUCTS: &str = "*";

endpoints! {
    GetInbox: Get "/inbox" View => Inbox;
    MarkRead: Post "/inbox/read" View => Done;
    GetWatches: Get "/account/watches" View => Watches;
    SetWatch: Put "/account/watches" View => Done;
    SetEmail: Put "/account/email" View => Done;
    ListWebhooks: Get "/webhooks" Admin => Vec<Webhook>;
    AddWebhook: Post "/webhooks" Admin => NewWebhook;
    RemoveWebhook: Delete "/webhooks/{id}" Admin => Done;
    TestWebhook: Post "/webhooks/{id}/test" Admin => Done;
    GetMailServer: Get "/mail-server" Admin => Option<MailServer>;
    SetMailServer: Put "/mail-server" Admin => Done;
    RemoveMailServer: Delete "/mail-server" Admin => Done;
    TestMailServer: Post "/mail-server/test" Admin => Done;
}

wire! {
    #[derive(Copy, Eq)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum NoticeKind {
        NewBug,
        Regression,
        /// A fixed bug crashed on a build that cannot be told from those before the fix.
        DoubtedFix,
        Spike,
        CoverageFall,
        SilentFuzzer,
        Assignment,
        Comment,
        Mention,
    }

    pub struct Notice {
        pub id: NoticeId,
        pub at: Timestamp,
        pub kind: NoticeKind,
        pub product: String,
        pub bug: Option<BugId>,
        pub title: String,
        pub detail: String,
        /// The page that tells more: a path in the inbox, a full address in a webhook.
        pub url: String,
    }

    /// Lists the caller's notifications, newest first.
    #[derive(Default)]
    pub struct GetInbox {
        /// Only those with a lower id.
        pub before: Option<NoticeId>,
        /// 50 unless given, at most 500.
        pub limit: Option<u32>,
    }

    pub struct Inbox {
        pub items: Vec<InboxItem>,
        pub unread: i64,
        /// The `before` of the next page.
        pub next: Option<NoticeId>,
    }

    pub struct InboxItem {
        pub notice: Notice,
        pub read: bool,
    }

    /// Marks the caller's notifications with ids from `from` to `to` as read.
    pub struct MarkRead {
        #[serde(default)]
        pub from: NoticeId,
        pub to: NoticeId,
    }

    /// Lists what the caller is notified of, besides the bugs assigned to them.
    pub struct GetWatches {}

    pub struct Watches {
        pub products: Vec<String>,
        pub bugs: Vec<WatchedBug>,
        /// Empty when the caller gets no e-mail.
        pub email: String,
        /// Why the mail server last refused that address.
        pub email_error: Option<String>,
        /// An admin has set a mail server.
        pub can_mail: bool,
    }

    pub struct WatchedBug {
        pub id: BugId,
        pub title: String,
    }

    /// Starts or stops watching one product (`*` for all) or one bug.
    pub struct SetWatch {
        pub product: Option<String>,
        pub bug: Option<BugId>,
        pub watching: bool,
    }

    /// Sets where the caller's notifications are mailed. Empty turns e-mail off.
    pub struct SetEmail {
        pub address: String,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum WebhookFormat {
        /// Signed JSON.
        Json,
        /// Also for Mattermost and Discord.
        Slack,
    }

    /// Lists the webhooks.
    pub struct ListWebhooks {}

    pub struct Webhook {
        pub id: ChannelId,
        pub label: String,
        /// Scheme, host and port alone: the rest of the address may be a secret.
        pub origin: String,
        /// The last four characters of that rest.
        pub ending: String,
        pub format: WebhookFormat,
        /// Empty for every product.
        pub product: String,
        /// Empty for every kind.
        pub kinds: Vec<NoticeKind>,
        pub delivered: Option<Timestamp>,
        /// Why the last try failed.
        pub error: Option<String>,
    }

    /// Adds a webhook.
    pub struct AddWebhook {
        pub url: String,
        #[serde(default)]
        pub label: String,
        /// Told from the address unless given.
        pub format: Option<WebhookFormat>,
        #[serde(default)]
        pub product: String,
        /// Empty for all but `assignment`, `comment` and `mention`, which go only to people.
        #[serde(default)]
        pub kinds: Vec<NoticeKind>,
        /// The key that signs each message; random unless given.
        pub secret: Option<String>,
    }

    pub struct NewWebhook {
        pub webhook: Webhook,
        /// Shown this once.
        pub secret: String,
    }

    /// Removes a webhook, with the messages that wait for it.
    pub struct RemoveWebhook {
        pub id: ChannelId,
    }

    /// Sends a message without notifications, and answers with the receiver's error if it fails.
    pub struct TestWebhook {
        pub id: ChannelId,
    }

    /// Reads the SMTP settings, without the password.
    pub struct GetMailServer {}

    pub struct MailServer {
        pub host: String,
        pub port: u16,
        pub security: MailSecurity,
        /// Empty when the server needs no login.
        #[serde(default)]
        pub username: String,
        pub from: String,
        /// Why the last mail failed, unless that was for its receiver's address. Ignored when set.
        pub error: Option<String>,
        /// How many users have given an address. Ignored when set.
        #[serde(default)]
        pub receivers: i64,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum MailSecurity {
        Starttls,
        Tls,
        None,
    }

    /// Sets the SMTP server.
    pub struct SetMailServer {
        pub server: MailServer,
        /// Kept unless given, while host, port and security stay the same. Else it must be given again.
        pub password: Option<String>,
    }

    /// Turns e-mail off.
    pub struct RemoveMailServer {}

    /// Sends a test mail.
    pub struct TestMailServer {
        pub to: String,
    }
}

impl Webhook {
    pub fn name(&self) -> String {
        if self.label.is_empty() { format!("Webhook {}", self.id) } else { self.label.clone() }
    }

    /// As much of it as may be shown.
    pub fn address(&self) -> String {
        if self.ending.is_empty() {
            self.origin.clone()
        } else {
            format!("{}/…{}", self.origin, self.ending)
        }
    }
}

impl MailServer {
    /// Whether its password would go to the same place, in the same way.
    pub fn is_reached_as(&self, other: &Self) -> bool {
        (&self.host, self.port, self.security) == (&other.host, other.port, other.security)
    }
}

crate::names::named!(NoticeKind);

impl NoticeKind {
    /// The others are between people.
    pub const FOR_WEBHOOKS: [Self; 6] = [
        Self::NewBug,
        Self::Regression,
        Self::DoubtedFix,
        Self::Spike,
        Self::CoverageFall,
        Self::SilentFuzzer,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::NewBug => "New bug",
            Self::Regression => "Regression",
            Self::Spike => "Spike",
            Self::CoverageFall => "Coverage fell",
            Self::DoubtedFix => "Doubted fix",
            Self::SilentFuzzer => "Silent fuzzer",
            Self::Assignment => "Assignment",
            Self::Comment => "Comment",
            Self::Mention => "Mention",
        }
    }
}
