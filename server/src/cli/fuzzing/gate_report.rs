//! What `gate` tells. Text and Markdown may be public, and so only count the bugs that the base has too.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use crashyard_shared::lifecycle::markup::{Markup, one_line};
use crashyard_shared::words::plural;
use serde::Serialize;

use crate::collector::gate::{Introduced, Known, Ledger};
use crate::collector::testcase::Testcase;
use crate::ids::BugId;

/// So many take a noticeable part of the time for fuzzing.
const MANY_CRASHES: i64 = 20;

#[derive(Serialize)]
pub struct Report {
    introduced: Vec<NewBug>,
    known: Vec<OldBug>,
    fixed: Vec<OldBug>,
    /// Why it could not judge.
    unjudged: Vec<String>,
    executions: i64,
    testcases: usize,
    /// How often the fuzzer had to start again.
    crashes: i64,
}

#[derive(Serialize)]
struct NewBug {
    title: String,
    target: String,
    /// A file; for an open bug's testcase, that bug's page.
    testcase: String,
    /// Of several, the testcase is a zip.
    inputs: usize,
    log: Option<PathBuf>,
    /// The stored bug that it brings back.
    bug: Option<BugId>,
}

#[derive(Serialize)]
struct OldBug {
    title: String,
    bug: Option<BugId>,
}

impl NewBug {
    fn write(
        Introduced { target, execution, inputs, bug }: Introduced,
        folder: &Path,
        server: &str,
    ) -> anyhow::Result<Self> {
        // The change's code has read the testcase, and could put it into whatever it prints.
        if let Some((bug, true)) = bug {
            let (title, testcase) =
                (format!("a crash on a testcase of bug {bug}"), format!("{server}{}", bug.page()));
            return Ok(Self { title, target, testcase, inputs: inputs.len(), log: None, bug: Some(bug) });
        }
        let input = match &inputs[..] {
            [input] => Testcase::new(input.bytes.clone(), ""),
            sequence => Testcase::pack(sequence)?,
        };
        let name = format!("crash-{}", &blake3::hash(&input.bytes).to_hex()[..16]);
        let testcase = folder.join(name).with_extension(&input.extension);
        let log = testcase.with_extension("log");
        fs::create_dir_all(folder)?;
        fs::write(&testcase, &input.bytes)?;
        fs::write(&log, &execution.stderr)?;
        let (title, testcase) = (one_line(&execution.report.title, 300), testcase.display().to_string());
        Ok(Self { title, target, testcase, inputs: inputs.len(), log: Some(log), bug: bug.map(|it| it.0) })
    }

    fn how_to_run(&self) -> String {
        match self.inputs {
            1 => String::new(),
            count => format!(" ({count} inputs, to run in one process in the order of their names)"),
        }
    }
}

impl Report {
    pub fn new(ledger: Ledger, artifacts: &Path, server: &str) -> anyhow::Result<Self> {
        let old = |all: Vec<Known>| {
            all.into_iter().map(|it| OldBug { title: it.report.title, bug: it.bug }).collect()
        };
        let folder = std::path::absolute(artifacts)?;
        let introduced = ledger
            .introduced
            .into_iter()
            .map(|it| NewBug::write(it, &folder, server))
            .collect::<Result<_, _>>();
        Ok(Self {
            introduced: introduced.with_context(|| format!("cannot write to {}", artifacts.display()))?,
            known: old(ledger.known),
            fixed: old(ledger.fixed),
            unjudged: ledger.doubts.iter().map(|doubt| one_line(doubt, 400)).collect(),
            executions: ledger.executions,
            testcases: ledger.testcases,
            crashes: ledger.crashes,
        })
    }

    pub fn status(&self) -> u8 {
        if self.introduced.is_empty() { 2 * u8::from(!self.unjudged.is_empty()) } else { 1 }
    }

    pub fn doubts(&self) -> &[String] {
        &self.unjudged
    }

    pub fn logs(&self) -> Vec<PathBuf> {
        self.introduced.iter().filter_map(|it| it.log.clone()).collect()
    }

    fn headline(&self) -> String {
        match self.status() {
            0 => "No new bug was found".into(),
            1 => format!("The change brings {}", plural(self.introduced.len() as i64, "bug")),
            _ => "The change could not be judged".into(),
        }
    }

    fn facts(&self) -> Vec<String> {
        let fixed = Vec::from_iter(self.fixed.iter().filter_map(|it| it.bug).map(|bug| format!("bug {bug}")));
        let facts = [
            Some(format!("{} also in the base.", plural(self.known.len() as i64, "known bug")))
                .filter(|_| !self.known.is_empty()),
            Some(format!(
                "It may fix {}: the testcases crash the base, and not the change.",
                fixed.join(", ")
            ))
            .filter(|_| !fixed.is_empty()),
            Some(format!("The fuzzer crashed {}, which held it back.", plural(self.crashes, "time")))
                .filter(|_| self.status() == 0 && self.crashes >= MANY_CRASHES),
            Some(format!(
                "Ran {} and {}.",
                plural(self.testcases as i64, "stored testcase"),
                plural(self.executions, "execution")
            )),
        ];
        facts.into_iter().flatten().collect()
    }

    pub fn text(&self) -> String {
        let new = self.introduced.iter().map(|it| {
            format!("  {}: {}\n    {}{}\n", one_line(&it.target, 255), it.title, it.testcase, it.how_to_run())
        });
        format!("{}.\n{}{}\n", self.headline(), new.collect::<String>(), self.facts().join("\n"))
    }

    pub fn markdown(&self) -> String {
        let code = |text: &str| Markup::Markdown.inline(text);
        let name = |it: &NewBug| {
            if it.log.is_some() {
                it.testcase.rsplit('/').next().unwrap_or_default().to_owned()
            } else {
                it.testcase.clone()
            }
        };
        let new = self.introduced.iter().map(|it| {
            format!(
                "- {} in {}, with {}{}\n",
                code(&it.title),
                code(&it.target),
                code(&name(it)),
                it.how_to_run()
            )
        });
        let list: String =
            new.chain(self.unjudged.iter().map(|doubt| format!("- {}\n", code(doubt)))).collect();
        format!("### crashyard: {}\n\n{list}\n{}\n", self.headline(), self.facts().join(" "))
    }
}
