//! Git over SSH, through the machine's `ssh` program, as git itself does it.

use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use anyhow::{Context, ensure};
use bytes::{Buf, Bytes};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};
use percent_encoding::percent_decode_str;
use tempfile::TempDir;
use url::Url;

use super::terms::{Access, CONNECT_TIMEOUT, SILENCE_TIMEOUT, for_git};

const KEY_FILES: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];
const KEY_FOLDER: &str = "crashyard-keys";
const SETTINGS: [&str; 5] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
    "PreferredAuthentications=publickey",
    "LogLevel=ERROR",
];
const CHUNK_BYTES: usize = 64 << 10;
const MAX_COMPLAINT_BYTES: u64 = 2000;

pub struct Ssh(pub Access);

impl SmartSubtransport for Ssh {
    fn action(&self, url: &str, _: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(Session::start(url, &self.0).map_err(for_git)?))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
struct Address {
    user: String,
    host: String,
    port: Option<u16>,
    path: String,
}

impl Address {
    fn parse(text: &str) -> anyhow::Result<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (authority, path) = match text.strip_prefix("ssh://") {
            Some(rest) => rest.find('/').map(|at| (&rest[..at], decoded(&rest[at..]))),
            None => {
                let after_brackets = text.find("]:").unwrap_or(0);
                let colon = text[after_brackets..].find(':').map(|at| at + after_brackets);
                colon.map(|at| (&text[..at], text[at + 1..].to_owned()))
            }
        }
        .context("the address has no path")?;
        // `[user@host:port]:path` is how the short form names a port.
        let bracketed = authority.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        let url = Url::parse(&format!("ssh://{authority}"))
            .or_else(|why| Url::parse(&format!("ssh://{}", bracketed.ok_or(why)?)))
            .context("the address has no valid host")?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        ensure!(!host.starts_with('-') && !path.starts_with('-'), "a host or a path cannot start with -");
        Ok(Self {
            user: Some(decoded(url.username())).filter(|it| !it.is_empty()).unwrap_or_else(|| "git".into()),
            host,
            port: url.port(),
            path: path.strip_prefix("/~").map_or(path.clone(), |rest| format!("~{rest}")),
        })
    }
}

struct Session {
    ssh: Child,
    input: ChildStdin,
    output: Receiver<Bytes>,
    unread: Bytes,
    complaints: fs::File,
    has_stored_key: bool,
    _keys: TempDir,
}

impl Session {
    fn start(address: &str, access: &Access) -> anyhow::Result<Self> {
        let Address { user, host, port, path } = Address::parse(address)?;
        let account = std::env::home_dir().unwrap_or_default().join(".ssh");
        let mut command = Command::new("ssh");
        command.args(["-F", "none", "-T", "-l", &user, "-p", &port.unwrap_or(22).to_string()]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-o", setting]));
        command.args(["-o", &format!("ConnectTimeout={}", CONNECT_TIMEOUT.as_secs())]);
        let known_hosts = account.join("known_hosts").display().to_string().replace('%', "%%");
        command.args(["-o", &format!("UserKnownHostsFile=\"{known_hosts}\"")]);
        let keys = offer_keys(&mut command, access, &account)?;
        let quoted = path.replace('\'', r"'\''");
        command.args(["--", &host, &format!("git-upload-pack '{quoted}'")]);

        let complaints = tempfile::tempfile_in(&access.folder)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut ssh = command.spawn().context("an SSH address needs the program ssh on the server")?;
        let (input, mut stdout) = ssh.stdin.take().zip(ssh.stdout.take()).expect("both are piped");
        // A pipe cannot be read with a time limit, and a channel can.
        let (chunks, output) = mpsc::sync_channel(4);
        std::thread::spawn(move || {
            let mut chunk = vec![0; CHUNK_BYTES];
            while let Ok(size @ 1..) = stdout.read(&mut chunk)
                && chunks.send(Bytes::copy_from_slice(&chunk[..size])).is_ok()
            {}
        });
        let has_stored_key = access.secret.is_some();
        Ok(Self { ssh, input, output, unread: Bytes::new(), complaints, has_stored_key, _keys: keys })
    }

    fn why_it_ended(&mut self) -> io::Result<io::Error> {
        self.ssh.wait()?;
        self.complaints.rewind()?;
        let mut said = Vec::new();
        (&self.complaints).take(MAX_COMPLAINT_BYTES).read_to_end(&mut said)?;
        let said = String::from_utf8_lossy(&said).split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(io::Error::other(match said.as_str() {
            _ if said.contains("Host key verification failed") => {
                "the remote's host key is unknown or has changed; \
                 put it in ~/.ssh/known_hosts of the server's account, for example with ssh-keyscan"
            }
            _ if said.contains("Permission denied (") && self.has_stored_key => {
                "the remote refuses the key, or the key has a passphrase"
            }
            _ if said.contains("Permission denied (") => {
                "the remote refuses the SSH keys of the server's account, and no other key is set"
            }
            "" => "the remote hung up",
            said => said,
        }))
    }
}

/// The stored key, or without one the agent's and the account's. These are copied too, since `ssh` refuses a key that
/// others may read, as a mounted secret often is.
fn offer_keys(command: &mut Command, access: &Access, account: &Path) -> io::Result<TempDir> {
    let keys = match &access.secret {
        Some(key) => {
            command.args(["-o", "IdentityAgent=none"]);
            vec![format!("{key}\n").into_bytes()]
        }
        None => KEY_FILES.iter().filter_map(|name| fs::read(account.join(name)).ok()).collect(),
    };
    // Fetches of a mirror take turns, so one that is there was left by a kill.
    let _ = fs::remove_dir_all(access.folder.join(KEY_FOLDER));
    let folder = tempfile::Builder::new().prefix(KEY_FOLDER).rand_bytes(0).tempdir_in(&access.folder)?;
    command.current_dir(folder.path()).args(["-o", "IdentityFile=none"]);
    for key in keys {
        // Only its owner can read a temporary file.
        let (mut file, path) = tempfile::NamedTempFile::new_in(&folder)?.keep()?;
        file.write_all(&key)?;
        command.arg("-i").arg(path.file_name().unwrap_or_default());
    }
    Ok(folder)
}

impl Read for Session {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = match self.output.recv_timeout(SILENCE_TIMEOUT) {
                Ok(chunk) => chunk,
                Err(RecvTimeoutError::Timeout) => return Err(io::Error::other("the remote fell silent")),
                // libgit2 knows where a reply ends, and reads no further.
                Err(RecvTimeoutError::Disconnected) => return Err(self.why_it_ended()?),
            };
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Write for Session {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input.flush()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = (self.ssh.kill(), self.ssh.wait());
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn both_forms_of_an_address_are_read_as_git_reads_them() {
        for (text, user, host, port, path) in [
            ("git@example.org:team/a.git", "git", "example.org", None, "team/a.git"),
            ("example.org:/srv/a%20b", "git", "example.org", None, "/srv/a%20b"),
            ("[me@example.org:2222]:a", "me", "example.org", Some(2222), "a"),
            ("me@[::1]:a", "me", "::1", None, "a"),
            ("ssh://me@example.org:2222/srv/a%20b", "me", "example.org", Some(2222), "/srv/a b"),
            ("ssh://[::1]/~me/a", "git", "::1", None, "~me/a"),
        ] {
            let wanted = Address { user: user.into(), host: host.into(), port, path: path.into() };
            assert_eq!(Address::parse(text).unwrap(), wanted);
        }
    }

    #[test]
    fn no_part_of_an_address_becomes_an_option() {
        for text in ["-oProxyCommand=x:a", "ssh://-oProxyCommand=x/a", "example.org:--upload-pack=x"] {
            assert!(Address::parse(text).unwrap_err().to_string().contains("cannot start with -"), "{text}");
        }
    }
}
