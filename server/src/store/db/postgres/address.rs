//! Which of an address's hosts to connect to, and how.

use std::time::Duration;

use anyhow::{Context, ensure};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificates::{self, Check};
use super::connection::PostgresConnection;
use super::options::Options;
use super::session::{SHORT_WAIT, Session};
use crate::error::{Error, Result};

/// So that a database that vanished without a word is noticed.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);
const USUAL_PORT: u16 = 5432;
const USUAL_HOSTS: &[&str] = if cfg!(unix) { &["/var/run/postgresql", "/tmp"] } else { &["localhost"] };

#[derive(Clone)]
pub struct Postgres {
    hosts: Vec<Host>,
    is_shuffled: bool,
    wanted: Wanted,
    timeout: Duration,
    tls: MakeRustlsConnect,
}

/// The ways to try it, in order.
type Host = Vec<Config>;

#[derive(Clone, Copy)]
struct Wanted {
    read_only: bool,
    /// No other kind of host will do.
    strictly: bool,
}

impl Postgres {
    pub fn new(address: &str) -> Result<Self> {
        Options::read(address)
            .and_then(|it| Self::of(&it))
            .map_err(|why| Error::field("--database", format!("{why:#}")))
    }

    fn of(options: &Options) -> anyhow::Result<Self> {
        use SslMode::{Disable, Prefer, Require};
        let (modes, check) = options.choice::<(&[SslMode], _)>(
            "sslmode",
            &[
                ("prefer", (&[Prefer, Disable], Check::AuthorityIfKnown)),
                ("disable", (&[Disable], Check::Nothing)),
                ("allow", (&[Disable, Require], Check::AuthorityIfKnown)),
                ("require", (&[Require], Check::AuthorityIfKnown)),
                ("verify-ca", (&[Require], Check::Authority)),
                ("verify-full", (&[Require], Check::Name)),
            ],
        )?;
        // As in libpq, whoever asks for the system's authorities means to verify.
        let is_public = options.get("sslrootcert") == Some("system") && check != Check::Nothing;
        let (modes, check) = if is_public { (&[Require][..], Check::Name) } else { (modes, check) };
        let wanted = |read_only, strictly| Wanted { read_only, strictly };
        let kinds = [
            // A server needs to write, so of several hosts it takes the primary unasked.
            ("any", wanted(false, false)),
            ("primary", wanted(false, true)),
            ("read-write", wanted(false, true)),
            ("prefer-standby", wanted(true, false)),
            ("standby", wanted(true, true)),
            ("read-only", wanted(true, true)),
        ];
        let timeout = options.number("connect_timeout")?.filter(|seconds| *seconds > 0);
        Ok(Self {
            hosts: hosts(options, modes)?,
            is_shuffled: options.choice("load_balance_hosts", &[("disable", false), ("random", true)])?,
            wanted: options.choice("target_session_attrs", &kinds)?,
            timeout: timeout.map_or(SHORT_WAIT, Duration::from_secs),
            tls: MakeRustlsConnect::new(certificates::client(options, check)?),
        })
    }

    pub(super) fn connection(&self) -> Result<PostgresConnection> {
        let mut hosts: Vec<&Host> = self.hosts.iter().collect();
        if self.is_shuffled {
            fastrand::shuffle(&mut hosts);
        }
        let (mut other_kind, mut first_error) = (None, None);
        for host in hosts {
            match self.connect_to(host) {
                Ok(found) if found.is_read_only() == self.wanted.read_only => return Ok(found),
                Ok(found) => other_kind = other_kind.or(Some(found)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match other_kind {
            Some(found) if !self.wanted.strictly => Ok(found),
            Some(_) if self.wanted.read_only => Err(Error::Unavailable("The database has no standby".into())),
            Some(_) => Err(Error::Unavailable("The database is read-only".into())),
            None => Err(first_error.expect("an address has a host")),
        }
    }

    fn connect_to(&self, ways: &Host) -> Result<PostgresConnection> {
        let (start, mut causes) = (std::time::Instant::now(), Vec::new());
        for way in ways.iter().take_while(|_| start.elapsed() < self.timeout) {
            match Session::connect(way, self.tls.clone(), self.timeout) {
                Ok(session) => return PostgresConnection::new(session),
                Err(error) => causes.push(error.to_string()),
            }
        }
        causes.dedup();
        Err(Error::Unavailable(causes.join("; ")))
    }
}

fn hosts(options: &Options, modes: &[SslMode]) -> anyhow::Result<Vec<Host>> {
    let (names, addresses, ports) = (options.list("host"), options.list("hostaddr"), options.list("port"));
    let (common, count) = (common(options)?, names.len().max(addresses.len()).max(1));
    ensure!(ports.len() <= 1 || ports.len() == count, "give one port, or one for each host");
    let usual = USUAL_HOSTS.iter().find(|it| std::path::Path::new(it).exists()).unwrap_or(&USUAL_HOSTS[0]);
    let host = |at: usize| {
        let item =
            |list: &[&str], at: usize| list.get(at).filter(|it| !it.is_empty()).map(|it| it.to_string());
        let port = item(&ports, if ports.len() == 1 { 0 } else { at });
        let port =
            port.map_or(Ok(USUAL_PORT), |port| port.parse()).ok().context("the port is not a number")?;
        let name = item(&names, at).or(item(&addresses, at)).unwrap_or(usual.to_string());
        let mut config = common.clone();
        config.host(&name).port(port);
        if let Some(address) = item(&addresses, at) {
            config.hostaddr(address.parse().ok().context("hostaddr is not an IP address")?);
        }
        if let Some(password) = options.password(&name, port) {
            config.password(password);
        }
        let modes = if name.starts_with('/') { &[SslMode::Disable] } else { modes };
        Ok(modes.iter().map(|mode| config.clone().ssl_mode(*mode).clone()).collect())
    };
    (0..count).map(host).collect()
}

fn common(options: &Options) -> anyhow::Result<Config> {
    let needs_gssapi =
        options.choice("gssencmode", &[("prefer", false), ("disable", false), ("require", true)])?;
    ensure!(!needs_gssapi, "gssencmode=require is not supported; encrypt with sslmode");
    let mut config = Config::new();
    options.get("user").map(|user| config.user(user));
    options.get("dbname").map(|name| config.dbname(name));
    options.get("options").map(|settings| config.options(settings));
    options.number("keepalives_count")?.map(|count| config.keepalives_retries(count));
    options.number("keepalives_interval")?.map(|it| config.keepalives_interval(Duration::from_secs(it)));
    let name = options.get("application_name").or(options.get("fallback_application_name"));
    let bindings = [
        ("prefer", ChannelBinding::Prefer),
        ("disable", ChannelBinding::Disable),
        ("require", ChannelBinding::Require),
    ];
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    let silence = |key, unit: fn(u64) -> Duration| {
        anyhow::Ok(options.number(key)?.filter(|it| *it > 0).map_or(SILENCE_TIMEOUT, unit))
    };
    config
        .application_name(name.unwrap_or("crashyard"))
        .channel_binding(options.choice("channel_binding", &bindings)?)
        .ssl_negotiation(options.choice("sslnegotiation", &negotiations)?)
        .keepalives(options.number::<i32>("keepalives")? != Some(0))
        .keepalives_idle(silence("keepalives_idle", Duration::from_secs)?)
        .tcp_user_timeout(silence("tcp_user_timeout", Duration::from_millis)?);
    Ok(config)
}
