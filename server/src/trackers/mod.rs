//! Outside bug trackers behind one interface. Nothing here knows the database.

mod bugzilla;
mod client;
mod github;
mod gitlab;
mod jira;
pub mod options;
pub mod template;

use std::collections::BTreeMap;

use crashyard_shared::api::Timestamp;
use crashyard_shared::api::trackers::TrackerKind;
use crashyard_shared::lifecycle::markup::Markup;
use serde_json::Value;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request never got there.
    #[error("{0}")]
    Unreachable(String),
    /// It was not carried out, and would not be if sent again.
    #[error("the tracker answered {status}: {message}")]
    Refused { status: u16, message: String },
    #[error("the tracker's rate limit is reached for the next {seconds} s")]
    RateLimited { seconds: i64 },
    /// It may have been carried out, or may be still.
    #[error("{message}")]
    Unsure { message: String, may_be_running: bool },
}

impl Error {
    fn is_missing(&self) -> bool {
        matches!(self, Self::Refused { status: 404 | 410, .. })
    }

    fn unreadable(what: &str) -> Self {
        Self::Unsure { message: format!("the tracker's answer has no {what}"), may_be_running: false }
    }
}

/// Has no `Debug`, so that the token cannot end up in a log.
#[derive(Clone)]
pub struct Config {
    pub kind: TrackerKind,
    pub url: String,
    pub project: String,
    pub token: String,
    pub options: BTreeMap<String, String>,
}

/// What a kind of tracker takes, in UTF-8 bytes.
#[derive(Clone, Copy)]
pub struct Format {
    pub markup: Markup,
    pub title_bytes: usize,
    pub body_bytes: usize,
}

pub struct Draft<'a> {
    pub title: &'a str,
    pub body: &'a str,
    /// Is in the body. [`Tracker::find`] finds the issue by it.
    pub marker: &'a str,
    pub private: bool,
}

pub struct Attachment {
    /// Of letters, digits, dots and dashes.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Issue {
    /// What to ask the tracker for. Unlike `key`, it survives a move.
    pub id: String,
    pub key: String,
    pub url: String,
    pub status: String,
    pub resolution: Option<String>,
    pub outcome: Outcome,
    pub assignee: Option<String>,
    /// The milestone or fix version.
    pub fixed_in: Option<String>,
    pub closed_at: Option<Timestamp>,
    /// Hidden from those who can see the project.
    pub restricted: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Open,
    Fixed,
    /// Closed with no intent to fix it.
    Declined,
    Duplicate(Original),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Original {
    /// The id of an issue that the same tracker can fetch.
    Here(String),
    /// An address.
    Elsewhere(String),
    Unknown,
}

pub trait Tracker {
    /// Checks the address, the token and the project.
    fn check(&self) -> Result<()>;

    /// Why an issue cannot be filed as private, if it cannot.
    fn public_because(&self) -> Result<Option<String>>;

    /// Whether only trusted people can read the issue.
    fn is_private(&self, issue: &Issue) -> Result<bool> {
        Ok(issue.restricted)
    }

    fn create(&self, draft: &Draft) -> Result<Issue>;

    /// Looks for the issue that a `create` at `since` may have made.
    fn find(&self, marker: &str, since: Timestamp, now: Timestamp) -> Result<Option<Issue>>;

    /// How long a new issue may take to show in `find`.
    fn search_lag(&self) -> i64 {
        0
    }

    /// Leaves out those that do not exist or are hidden.
    fn fetch(&self, ids: &[String]) -> Result<Vec<Issue>>;

    /// Those of `ids` that changed, where asking so is cheaper than `fetch`.
    fn changed_since(&self, _ids: &[String], _since: Timestamp) -> Result<Option<Vec<Issue>>> {
        Ok(None)
    }

    fn comment(&self, id: &str, text: &str) -> Result<()>;

    fn has_comment(&self, id: &str, marker: &str, since: Timestamp) -> Result<bool>;

    /// Why a file of this size cannot be attached, if it cannot.
    fn cannot_attach(&self, size: usize, private: bool) -> Result<Option<String>>;

    fn attach(&self, id: &str, file: &Attachment) -> Result<()>;

    fn reopen(&self, id: &str) -> Result<()>;
}

impl Config {
    pub fn connect(&self) -> Box<dyn Tracker> {
        match self.kind {
            TrackerKind::Bugzilla => Box::new(bugzilla::Bugzilla::new(self)),
            TrackerKind::Github => Box::new(github::GitHub::new(self)),
            TrackerKind::Gitlab => Box::new(gitlab::GitLab::new(self)),
            TrackerKind::Jira => Box::new(jira::Jira::new(self)),
        }
    }

    pub fn format(&self) -> Format {
        let (markup, title_bytes, body_bytes) = match self.kind {
            TrackerKind::Bugzilla => (Markup::Plain, 255, 65_535),
            TrackerKind::Github => (Markup::Markdown, 256, 65_536),
            TrackerKind::Gitlab => (Markup::Markdown, 255, 1_000_000),
            TrackerKind::Jira => (Markup::JiraWiki, 254, 32_767),
        };
        Format { markup, title_bytes, body_bytes }
    }

    /// The address at which people read an issue, told without asking the tracker.
    pub fn issue_url(&self, key: &str) -> String {
        let (site, project) = (self.site(), &self.project);
        match self.kind {
            TrackerKind::Bugzilla => format!("{site}/show_bug.cgi?id={key}"),
            TrackerKind::Github if site == github::API => format!("{}/{project}/issues/{key}", github::SITE),
            TrackerKind::Github => format!("{site}/{project}/issues/{key}"),
            TrackerKind::Gitlab => format!("{site}/{project}/-/issues/{key}"),
            TrackerKind::Jira => format!("{site}/browse/{key}"),
        }
    }

    /// The key in `12`, `#12`, `PROJ-12` or the address of one of this tracker's issues.
    pub fn parse_key(&self, typed: &str) -> Option<String> {
        let typed = typed.trim();
        let key = if typed.contains("://") {
            let address = typed.split('#').next()?.trim_end_matches('/');
            let key = address.rsplit(['/', '=']).next()?;
            let plain =
                |url: &str| url.to_lowercase().replace("/-/", "/").replace("/work_items/", "/issues/");
            (plain(&self.issue_url(key)) == plain(address)).then_some(key)?
        } else {
            typed.trim_start_matches('#')
        };
        let number = |text: &str| text.parse::<u32>().ok().filter(|number| *number > 0);
        match (self.kind, key.rsplit_once('-')) {
            (TrackerKind::Jira, None) => Some(format!("{}-{}", self.project, number(key)?)),
            (TrackerKind::Jira, Some((project, digits))) if is_jira_project(project) => {
                Some(format!("{}-{}", project.to_ascii_uppercase(), number(digits)?))
            }
            _ => Some(number(key)?.to_string()),
        }
    }

    /// Names the field at fault, and why.
    pub fn validate(&self) -> std::result::Result<(), (&'static str, String)> {
        let url = url::Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(("url", "the address must start with https:// or http://".to_owned()))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().or(url.fragment()).is_some()
        {
            return Err(("url", "the address must have no user, password or query".to_owned()));
        }
        let is_name = |part: &str| {
            part.contains(|c| c != '.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts = self.project.split('/');
        let (valid, shape) = match self.kind {
            TrackerKind::Bugzilla => (!self.project.is_empty(), "the name of a product"),
            TrackerKind::Github => (parts.clone().count() == 2 && parts.clone().all(is_name), "owner/repo"),
            TrackerKind::Gitlab => (parts.clone().all(is_name), "group/project or a project's id"),
            TrackerKind::Jira => (is_jira_project(&self.project), "a key such as PROJ"),
        };
        if !valid {
            return Err(("project", format!("the project must be {shape}")));
        }
        if self.token.is_empty() || !self.token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(("token", "the token must be one word of ASCII".to_owned()));
        }
        options::validate(self.kind, &self.options).map_err(|reason| ("options", reason))
    }

    /// `url` without the API's own path, which people may or may not have typed.
    fn site(&self) -> &str {
        let url = self.url.trim_end_matches('/');
        let api_paths =
            ["/rest", "/rest.cgi", "/api/v3", "/api/v4", "/rest/api/2", "/rest/api/3", "/rest/api/latest"];
        api_paths.iter().find_map(|path| url.strip_suffix(path)).unwrap_or(url)
    }
}

fn is_jira_project(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A string that is not empty, or a number.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn contains(value: &Value, marker: &str) -> bool {
    value.as_str().is_some_and(|text| text.contains(marker))
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse::<jiff::Timestamp>().ok().map(|time| time.as_second())
}

/// ISO 8601 for a little before `time`, since the tracker's clock may differ from ours.
fn shortly_before(time: Timestamp) -> String {
    jiff::Timestamp::from_second(time - 600).unwrap_or_default().to_string()
}

/// What a resolution means. Sites name their own, so an unknown one counts as a fix: the bug can then regress.
fn outcome_of(resolution: &str) -> Outcome {
    let letters: String = resolution.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let declined =
        ["wontfix", "wontdo", "invalid", "notplanned", "notabug", "declined", "rejected", "asdesigned"];
    if letters.contains("duplicate") || letters == "moved" {
        Outcome::Duplicate(Original::Unknown)
    } else if declined.iter().any(|word| letters.contains(word)) {
        Outcome::Declined
    } else {
        Outcome::Fixed
    }
}
