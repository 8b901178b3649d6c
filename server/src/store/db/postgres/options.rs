//! A database's address as libpq reads it: a URL or `key=value` pairs, then a service file, then `PG…` variables.
//!
//! No error repeats a value that was not understood, since it may be a piece of the password.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;

/// Each with its variable, if it has one.
const KNOWN: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];
/// They concern what is never used here, so leaving them out weakens nothing.
const WITHOUT_EFFECT: &[&str] =
    &["client_encoding", "gssdelegation", "gsslib", "krbsrvname", "sslcompression", "sslpassword"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    pub fn read(address: &str) -> Result<Self> {
        let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut options = Self::given(address)?;
        if let Some(service) = options.get("service").map(String::from).or_else(|| variable("PGSERVICE")) {
            let file =
                variable("PGSERVICEFILE").map(PathBuf::from).unwrap_or_else(|| in_home(".pg_service.conf"));
            let ini = ini::Ini::load_from_file_noescape(&file).with_context(|| file.display().to_string())?;
            let section = ini.section(Some(&service));
            let section = section.with_context(|| format!("{} has no service {service}", file.display()))?;
            section.iter().for_each(|(key, value)| options.default_to(key, value));
        }
        for (key, name) in KNOWN.iter().filter(|(_, name)| !name.is_empty()) {
            variable(name).iter().for_each(|value| options.default_to(key, value));
        }
        options.0.retain(|key, _| !WITHOUT_EFFECT.contains(&key.as_str()));
        match options.0.keys().find(|key| !KNOWN.iter().any(|(known, _)| known == key)) {
            Some(key) => bail!("the option {key} is not supported"),
            None => Ok(options),
        }
    }

    fn given(address: &str) -> Result<Self> {
        let url = ["postgres://", "postgresql://"].iter().find_map(|scheme| address.strip_prefix(scheme));
        let pairs = url.map_or_else(|| of_pairs(address), of_url)?;
        Ok(Self(pairs.into_iter().filter(|(_, value)| !value.is_empty()).collect()))
    }

    fn default_to(&mut self, key: &str, value: &str) {
        self.0.entry(key.into()).or_insert_with(|| value.into());
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Of `host`, `hostaddr` and `port`.
    pub fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).map(|all| all.split(',').collect()).unwrap_or_default()
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.get(key)
            .map(|text| text.trim().parse().map_err(|_| anyhow!("{key} is not a number")))
            .transpose()
    }

    /// What `choices` has for the option's value. The first is the default.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let given = self.get(key).unwrap_or(choices[0].0);
        let found = choices.iter().find(|(name, _)| *name == given).map(|(_, value)| *value);
        let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        found.with_context(|| format!("{key} must be one of {}", names()))
    }

    /// The file that the option names, else libpq's usual one if it exists.
    pub fn file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| Some(in_home(usual)).filter(|file| file.exists()))
    }

    /// The option, else the first line of the password file that fits.
    pub fn password(&self, host: &str, port: u16) -> Option<String> {
        self.get("password").map(String::from).or_else(|| {
            let lines = std::fs::read_to_string(self.file("passfile", ".pgpass")?).ok()?;
            let user = self.get("user").map(String::from).or_else(|| std::env::var("USER").ok())?;
            let host = if host.starts_with('/') { "localhost" } else { host };
            password_in(&lines, [host, &port.to_string(), self.get("dbname").unwrap_or(&user), &user])
        })
    }
}

fn in_home(name: &str) -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(name)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn unescaped(text: &str) -> String {
    pattern(r"\\(.)").replace_all(text, "$1").into()
}

/// Not for the `url` crate: it may have several hosts, or none.
fn of_url(url: &str) -> Result<Vec<(String, String)>> {
    let parts = pattern(r"(?s)^(?:([^:@/]*)(?::([^@/]*))?@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?$");
    let parts = parts.captures(url).expect("any text matches");
    let part = |at| parts.get(at).map_or("", |it| it.as_str());
    let (hosts, ports): (Vec<&str>, Vec<&str>) = part(3)
        .split(',')
        .map(|host| host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((host, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs = vec![
        ("user", part(1)),
        ("password", part(2)),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", part(4)),
    ];
    for pair in part(5).split('&').filter(|pair| !pair.is_empty()) {
        let pair = pair.split_once('=').context("an option after the ? has no =")?;
        pairs.push(if pair == ("ssl", "true") { ("sslmode", "require") } else { pair });
    }
    let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(pairs.into_iter().map(|(key, value)| (decoded(key), decoded(value))).collect())
}

fn of_pairs(text: &str) -> Result<Vec<(String, String)>> {
    let pair = pattern(r"(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s\\]|\\.)*))");
    let is_only_pairs = pair.is_match(text) && pair.replace_all(text, "").trim().is_empty();
    ensure!(is_only_pairs, "give postgres://USER:PASSWORD@HOST:PORT/DATABASE");
    Ok(pair
        .captures_iter(text)
        .map(|it| it.extract().1)
        .map(|[key, value]| (key.into(), unescaped(value)))
        .collect())
}

/// `wanted` is a host, a port, a database and a user.
fn password_in(lines: &str, wanted: [&str; 4]) -> Option<String> {
    let line = pattern(&format!("^{}", [r"((?:[^:\\]|\\.)*)"; 5].join(":")));
    lines.lines().filter_map(|text| line.captures(text)).find_map(|found| {
        let [fields @ .., password] = found.extract::<5>().1;
        let fits =
            fields.iter().zip(wanted).all(|(field, wanted)| *field == "*" || unescaped(field) == wanted);
        fits.then(|| unescaped(password))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_and_pairs_say_the_same() {
        for (url, pairs) in [
            (
                "postgres://me:a%20b?'@one:5,[::1]/db?sslmode=allow",
                r"user=me password='a b?\'' host=one,::1 port=5, dbname = db sslmode=allow",
            ),
            ("postgresql:///db?host=%2Frun&ssl=true", "dbname=db host=/run sslmode=require"),
            ("postgres://one?host=two&options=-c%20a=b+c", r"host=two options=-c\ a=b+c"),
        ] {
            assert_eq!(Options::given(url).unwrap(), Options::given(pairs).unwrap());
        }
        assert!(Options::given("mysql://host/db?a=b").is_err());
    }

    #[test]
    fn the_first_fitting_line_has_the_password() {
        let lines = "# a:*:*:*:no\nother:*:*:*:no\n\\:\\:1:5432:*:me:a\\:b\r\n*:*:*:*:last";
        assert_eq!(password_in(lines, ["::1", "5432", "db", "me"]).unwrap(), "a:b");
        assert_eq!(password_in(lines, ["::1", "5432", "db", "you"]).unwrap(), "last");
    }
}
