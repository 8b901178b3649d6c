//! A bare copy of a remote's branches and tags.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use git2::{
    AutotagOption, Cred, CredentialType, ErrorClass, ErrorCode, FetchOptions, FetchPrune, ProxyOptions,
    RemoteCallbacks, RemoteRedirect, Repository,
};

use super::location::is_loopback;
use super::{configure, plain};

const EVERYTHING: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
/// GitHub and GitLab take any name beside a token.
const TOKEN_USER: &str = "x-access-token";
const KEY_FILES: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

pub struct Mirror<'a> {
    pub folder: PathBuf,
    pub address: &'a str,
    pub secret: Option<&'a str>,
}

/// The right to fetch into a mirror, until it is dropped.
pub struct Turn(File);

impl Mirror<'_> {
    /// Waits for a fetch that is running, in any process.
    pub fn wait_for_turn(&self) -> std::io::Result<Turn> {
        fs::create_dir_all(&self.folder)?;
        let file = File::create(self.turn_file())?;
        file.lock()?;
        Ok(Turn(file))
    }

    /// `wanted` is asked for by itself if it is a full commit id that no branch or tag leads to,
    /// as that of a pull request.
    pub fn fetch(&self, turn: &Turn, wanted: Option<&str>) -> anyhow::Result<()> {
        configure();
        let outcome = self.transfer(wanted);
        turn.0.set_modified(SystemTime::now())?;
        outcome.map_err(explain)
    }

    /// No fetch is running, and none has ended within `pause`.
    pub fn has_rested(&self, pause: Duration) -> bool {
        let Ok(turn) = File::open(self.turn_file()) else { return true };
        let age = turn.metadata().and_then(|about| about.modified()).map(|time| time.elapsed());
        turn.try_lock_shared().is_ok() && !matches!(age, Ok(Ok(age)) if age < pause)
    }

    pub fn remove(&self) -> std::io::Result<()> {
        fs::remove_dir_all(&self.folder).or_else(|error| match error.kind() {
            ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })
    }

    fn turn_file(&self) -> PathBuf {
        self.folder.join("crashyard-fetch")
    }

    fn transfer(&self, wanted: Option<&str>) -> Result<(), git2::Error> {
        let repository =
            Repository::open_bare(&self.folder).or_else(|_| Repository::init_bare(&self.folder))?;
        let mut remote = repository.remote_anonymous(self.address)?;
        remote.fetch(&EVERYTHING, Some(self.options().prune(FetchPrune::On)), None)?;
        let default = remote.default_branch().ok().and_then(|name| name.as_str().ok().map(str::to_owned));
        let any = || Some(repository.references_glob("refs/heads/*").ok()?.names().next()?.ok()?.to_owned());
        if let Some(branch) = default.or_else(any) {
            repository.reference_symbolic("HEAD", &branch, true, "follow the remote")?;
        }
        let is_absent =
            |id: &&str| id.len() == 40 && id.parse().is_ok_and(|id| repository.find_commit(id).is_err());
        if let Some(id) = wanted.filter(is_absent) {
            // Many servers refuse this, and the caller finds out by looking for the commit.
            let refspec = format!("+{id}:refs/wanted/{id}");
            let _ =
                repository.remote_anonymous(self.address)?.fetch(&[refspec], Some(&mut self.options()), None);
        }
        Ok(())
    }

    fn options(&self) -> FetchOptions<'_> {
        let tries = Cell::new(0);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.credentials(move |_, user, kinds| {
            if kinds.contains(CredentialType::USERNAME) {
                return Cred::username(user.unwrap_or("git"));
            }
            // libgit2 asks again for as long as it is given something.
            let attempt = tries.replace(tries.get() + 1);
            if kinds.contains(CredentialType::SSH_KEY) {
                self.key(user.unwrap_or("git"), attempt)
            } else {
                self.token(user, attempt)
            }
        });
        let mut options = FetchOptions::new();
        // A redirect to another host would take the token there.
        options.remote_callbacks(callbacks).follow_redirects(RemoteRedirect::None);
        options.download_tags(AutotagOption::None).update_fetchhead(false);
        if !is_loopback(self.address) {
            let mut proxy = ProxyOptions::new();
            proxy.auto();
            options.proxy_options(proxy);
        }
        options
    }

    fn token(&self, user: Option<&str>, attempt: usize) -> Result<Cred, git2::Error> {
        match self.secret {
            None => Err(git2::Error::from_str("the remote asks for a token, and none is set")),
            Some(_) if attempt > 0 => Err(git2::Error::from_str("the remote refuses the token")),
            Some(secret) => {
                let (user, token) = secret.split_once(':').unwrap_or((user.unwrap_or(TOKEN_USER), secret));
                Cred::userpass_plaintext(user, token)
            }
        }
    }

    /// The stored key, or without one those of the account that runs the server.
    fn key(&self, user: &str, attempt: usize) -> Result<Cred, git2::Error> {
        let refused = |which: &str| Err(git2::Error::from_str(&format!("the remote refuses {which}")));
        match self.secret {
            Some(key) if attempt == 0 => Cred::ssh_key_from_memory(user, None, &format!("{key}\n"), None),
            Some(_) => refused("the key, or the key has a passphrase"),
            None => {
                let agent = std::env::var_os("SSH_AUTH_SOCK").filter(|socket| !socket.is_empty());
                let agent = agent.map(|_| Cred::ssh_key_from_agent(user));
                let folder = std::env::home_dir().map(|home| home.join(".ssh"));
                let files = folder.iter().flat_map(|folder| KEY_FILES.map(|name| folder.join(name)));
                let keys =
                    files.filter(|file| file.exists()).map(|file| Cred::ssh_key(user, None, &file, None));
                let next = agent.into_iter().chain(keys).nth(attempt);
                next.unwrap_or_else(|| {
                    refused("the SSH keys of the server's account, and no other key is set")
                })
            }
        }
    }
}

fn explain(error: git2::Error) -> anyhow::Error {
    match (error.code(), error.class()) {
        (ErrorCode::Certificate, ErrorClass::Ssh) => anyhow!(
            "the remote's host key is unknown or has changed; \
             put it in ~/.ssh/known_hosts of the server's account, for example with ssh-keyscan"
        ),
        (ErrorCode::Certificate, _) => {
            anyhow!("{}; for a private authority, set SSL_CERT_FILE on the server", plain(error))
        }
        _ => plain(error),
    }
}
