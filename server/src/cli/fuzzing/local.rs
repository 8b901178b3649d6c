//! The server of `fuzz --local`: a process of its own, so that it outlasts Ctrl-C until the last crash is sent.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail};
use crashyard_shared::api::account::{CreateToken, Role};

use crate::cli::data::DataArgs;
use crate::collector::{Client, secrets as masks};
use crate::services::people::accounts;
use crate::services::{Caller, secrets};

const USER: &str = "local";
const USUAL_ADDRESS: &str = "127.0.0.1:8000";
/// In the data directory: the password and a token, a line each.
const LOGIN_FILE: &str = "local-login";

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "With --local")]
pub struct LocalArgs {
    /// The server's data directory
    #[arg(long, env = "CRASHYARD_DATA", default_value = "crashyard-data", value_name = "DIR")]
    data: PathBuf,
    /// Its address [default: 127.0.0.1:8000, else a free port]
    #[arg(long, env = "CRASHYARD_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
}

pub struct LocalServer {
    pub client: Client,
    process: Child,
    password: String,
    data: PathBuf,
}

impl LocalServer {
    pub fn start(args: &LocalArgs) -> anyhow::Result<Self> {
        let (password, token) =
            login(&DataArgs { directory: args.data.clone(), database: None, blobs: None })?;
        masks::remember(&token);
        let free = if TcpListener::bind(USUAL_ADDRESS).is_ok() { USUAL_ADDRESS } else { "127.0.0.1:0" };
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["serve", "--listen", args.listen.as_deref().unwrap_or(free), "--data"]).arg(&args.data);
        command
            .env_remove("CRASHYARD_DATABASE")
            .env_remove("CRASHYARD_BLOBS")
            .stdin(Stdio::null())
            .stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(target_os = "linux")]
        // SAFETY: one system call, which neither allocates nor locks.
        unsafe {
            use rustix::process::{Signal, set_parent_process_death_signal};
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
            });
        }
        let mut process = command.spawn().context("cannot start the server")?;
        let (mut lines, mut said) = (
            BufReader::new(process.stderr.take().context("the server has no output")?)
                .lines()
                .map_while(Result::ok),
            String::new(),
        );
        let Some(url) = lines
            .by_ref()
            .inspect(|line| said.clone_from(line))
            .find_map(|line| Some(line.split_once(" is serving at ")?.1.to_owned()))
        else {
            _ = process.wait();
            bail!("{}", said.trim_start_matches("crashyard: "));
        };
        std::thread::spawn(move || lines.for_each(|line| eprintln!("{line}")));
        Ok(Self { client: Client::new(&url, &token)?, process, password, data: args.data.clone() })
    }

    pub fn greet(&self) {
        eprintln!(
            "\nThe bugs are at {}/\nLog in as {USER}, with the password {}\n",
            self.client.server(),
            self.password
        );
    }

    pub fn stop(mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.process),
            rustix::process::Signal::TERM,
        );
        #[cfg(not(unix))]
        let _ = self.process.kill();
        _ = self.process.wait();
        eprintln!("crashyard: all is kept; `crashyard serve --data {}` shows it", self.data.display());
    }
}

fn login(data: &DataArgs) -> anyhow::Result<(String, String)> {
    let (app, file) = (data.open()?, data.directory.join(LOGIN_FILE));
    if let Some((password, token)) = fs::read_to_string(&file).unwrap_or_default().split_once('\n') {
        return Ok((password.into(), token.trim().into()));
    }
    let password = secrets::generate()[..16].to_owned();
    accounts::add_user(&app, &Caller::command_line(), USER, &password, Role::Admin)
        .context("cannot add the user of --local; give another --data")?;
    let request = CreateToken { label: "fuzz --local".into(), ..CreateToken::default() };
    let token = accounts::create_token(&app, &accounts::act_as(&app, USER)?, request)?.secret;
    let mut private = tempfile::NamedTempFile::new_in(&data.directory)?;
    std::io::Write::write_all(&mut private, format!("{password}\n{token}\n").as_bytes())?;
    private.persist(file)?;
    Ok((password, token))
}
