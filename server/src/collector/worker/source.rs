//! The worker's own checkout, and the builds that it makes of single commits.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use crashyard_shared::api::builds::StoredBuild;
use crashyard_shared::api::lifecycle::RangeCommit;

use crate::collector::builds::Build;
use crate::collector::digest::digest;
use crate::collector::engines::AFL;
use crate::collector::execute::{Ending, Execution};
use crate::collector::interrupt::{self, Interrupted};
use crate::collector::process::{Supervision, supervise};
use crate::collector::workplace::{keep_recent, note_use};

const MAX_COMMITS: usize = 4096;
const REFSPECS: [&str; 3] =
    ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/crashyard/head"];
const KEPT_BUILDS: usize = 24;
const BUILD_TIMEOUT: Duration = Duration::from_secs(4 * 3600);

pub struct Source {
    repository: OsString,
    command: String,
    checkout: PathBuf,
    outputs: PathBuf,
    /// By the folder that the build was for.
    failures: RefCell<HashMap<PathBuf, String>>,
}

#[derive(Clone)]
pub struct Commit {
    pub about: RangeCommit,
    pub parents: Vec<String>,
}

impl Source {
    /// Clones or fetches, so that a wrong address shows at once.
    pub fn open(repository: &Path, command: &str, folder: &Path) -> anyhow::Result<Self> {
        let repository = repository.canonicalize().unwrap_or(repository.into()).into_os_string();
        let (checkout, outputs) = (folder.join("checkout"), folder.join("outputs"));
        let source =
            Self { repository, command: command.into(), checkout, outputs, failures: RefCell::default() };
        fs::create_dir_all(&source.checkout)?;
        // That of a worker that was killed.
        _ = fs::remove_file(source.checkout.join(".git/index.lock"));
        source.git(&["init", "--quiet"])?;
        source.git(&["config", "remote.origin.url", &source.repository.to_string_lossy()])?;
        source.fetch().map(|()| source)
    }

    pub fn recipe(&self) -> String {
        digest(&[self.repository.as_encoded_bytes(), self.command.as_bytes()])
    }

    fn git(&self, words: &[&str]) -> anyhow::Result<String> {
        let mut git = Command::new("git");
        git.args(words).current_dir(&self.checkout).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
        let output =
            git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output().context("cannot start git")?;
        ensure!(interrupt::received().is_none(), Interrupted);
        ensure!(
            output.status.success(),
            "git {} failed: {}",
            words[0],
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn fetch(&self) -> anyhow::Result<()> {
        self.git(
            &[&["fetch", "--quiet", "--update-shallow", "--end-of-options", "origin"][..], &REFSPECS]
                .concat(),
        )
        .map(drop)
    }

    /// The commit that a version names, also as a tag with a `v` before it.
    pub fn resolve(&self, version: &str) -> anyhow::Result<Option<String>> {
        let parse = |name: String| {
            self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
                .ok()
        };
        let find = || [version.to_owned(), format!("v{version}")].into_iter().find_map(parse);
        if version.is_empty() {
            return Ok(None);
        }
        match find() {
            None => self.fetch().map(|()| find()),
            found => Ok(found),
        }
    }

    /// Along first parents, oldest first, without what `after` has.
    pub fn commits(&self, after: Option<&str>, until: &str) -> anyhow::Result<Vec<Commit>> {
        let (hidden, limit) = (after.map(|it| format!("^{it}")), format!("--max-count={MAX_COMMITS}"));
        let words = [
            "log",
            "--first-parent",
            "--no-show-signature",
            &limit,
            "--format=%H%x00%P%x00%at%x00%aN%x00%s",
            until,
        ];
        let read = |line: &str| {
            let [id, parents, at, author, summary] = line.splitn(5, '\0').collect::<Vec<_>>()[..] else {
                return None;
            };
            let about = RangeCommit {
                id: id.into(),
                summary: summary.into(),
                author: author.into(),
                at: at.parse().ok()?,
            };
            Some(Commit { about, parents: parents.split_whitespace().map(Into::into).collect() })
        };
        Ok(self
            .git(&Vec::from_iter(words.into_iter().chain(hidden.as_deref()).chain(["--"])))?
            .lines()
            .rev()
            .filter_map(read)
            .collect())
    }

    /// Whether a commit without parents is really the first.
    pub fn is_whole(&self) -> bool {
        self.git(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|it| it == "false")
    }

    /// `like` says with which sanitizer and engine. The inner error says why the commit does not build.
    pub fn build(&self, commit: &str, like: &StoredBuild) -> anyhow::Result<Result<Arc<Build>, String>> {
        let folder = self
            .outputs
            .join(digest(&[commit, &like.sanitizer, &like.engine, &self.command].map(str::as_bytes)));
        let (out, done) = (folder.join("out"), folder.join("done"));
        if !done.exists() && !self.failures.borrow().contains_key(&folder) {
            keep_recent(&self.outputs, KEPT_BUILDS, |_| false);
            _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&out)?;
            match self.make(commit, like, &out)? {
                Some(failure) => _ = self.failures.borrow_mut().insert(folder.clone(), failure),
                None => fs::write(&done, "")?,
            }
        }
        if let Some(failure) = self.failures.borrow().get(&folder) {
            return Ok(Err(failure.clone()));
        }
        note_use(&folder);
        Ok(Build::read(&out)
            .map(|build| Arc::new(Build { version: commit.into(), ..build }))
            .map_err(|_| "it left no fuzz target in $OUT".into()))
    }

    /// Returns why it failed. The command is the operator's own, and so runs outside the sandbox, though without the token.
    fn make(&self, commit: &str, like: &StoredBuild, out: &Path) -> anyhow::Result<Option<String>> {
        self.git(&["checkout", "--quiet", "--force", "--detach", commit])?;
        self.git(&["clean", "--quiet", "-ffdx"])?;
        if self.checkout.join(".gitmodules").exists()
            && let Err(error) = self.git(&["submodule", "update", "--init", "--recursive", "--force"])
        {
            return Ok(Some(error.to_string()));
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", &self.command]).current_dir(&self.checkout).stdin(Stdio::null());
        shell.env("OUT", out).env("SANITIZER", &like.sanitizer).env("CRASHYARD_PRODUCT_VERSION", commit);
        shell.env("FUZZING_ENGINE", if like.engine == AFL { "afl" } else { &like.engine });
        let finished =
            supervise(shell, Supervision { timeout: Some(BUILD_TIMEOUT), ..Supervision::default() })
                .context("cannot start sh")?;
        ensure!(interrupt::received().is_none(), Interrupted);
        Ok((finished.ending != Ending::Exited(0)).then(|| Execution::of_tool(finished).describe_end()))
    }
}
