//! `bug show`: all that the server knows of one bug.

use crashyard_shared::api::Share;
use crashyard_shared::api::buckets::{Bucket, GetBucket};
use crashyard_shared::api::bugs::GetBug;
use crashyard_shared::api::crashes::{CrashDetail, GetCrash};
use crashyard_shared::api::groups::{GetVariants, Variant, VariantsApart};
use crashyard_shared::api::history::{Event, ListEvents};
use crashyard_shared::api::lifecycle::{Evidence, Fix, GetEvidence, GetLifecycle, PathEvidence};
use crashyard_shared::api::repro::GetBugRepro;
use crashyard_shared::life::{Progress, Step, steps};
use crashyard_shared::lifecycle::markup::{self, Markup};
use crashyard_shared::report::Stack;
use serde::Serialize;

use super::list::Listed;
use crate::clock::iso_time;
use crate::collector::client::Client;
use crate::ids::BugId;

const MAX_LOG_BYTES: usize = 24 << 10;
const SHOWN_VARIANTS: usize = 20;
const SHOWN_FRAMES: usize = 30;

#[derive(Serialize)]
pub struct Dossier {
    #[serde(flatten)]
    listed: Listed,
    /// Up to 50, where `versions` has five.
    all_versions: Vec<Share>,
    variants: Vec<Variant>,
    variant_count: i64,
    apart: Vec<VariantsApart>,
    signatures: Vec<Bucket>,
    /// That of the best testcase, else the newest.
    crash: Option<CrashDetail>,
    command: Option<String>,
    fixes: Vec<Fix>,
    evidence: Evidence,
    /// Oldest first.
    comments: Vec<Event>,
}

impl Dossier {
    pub fn fetch(client: &Client, id: BugId) -> anyhow::Result<Self> {
        let detail = client.call(&GetBug { id })?;
        let (id, mut comments): (_, Vec<Event>) = (detail.bug.id, Vec::new());
        loop {
            let before = comments.last().map(|event| event.id);
            let page = client.call(&ListEvents {
                bug: Some(id),
                kind: Some("triage.comment".into()),
                before,
                limit: None,
            })?;
            if page.is_empty() {
                break;
            }
            comments.extend(page);
        }
        comments.reverse();
        let group = client.call(&GetVariants { id })?;
        Ok(Self {
            all_versions: detail.versions,
            variants: group.variants,
            variant_count: group.variant_count,
            apart: group.apart,
            // A restricted user may not see them all.
            signatures: detail
                .bug
                .buckets
                .iter()
                .filter_map(|&id| client.call(&GetBucket { id }).ok())
                .collect(),
            crash: detail.sample_crash.map(|id| client.call(&GetCrash { id })).transpose()?,
            command: client.call(&GetBugRepro { id })?.command,
            fixes: client.call(&GetLifecycle { id })?.fixes,
            evidence: client.call(&GetEvidence { id })?,
            comments,
            listed: Listed::new(client, detail.bug),
        })
    }

    /// What a program or a person wrote is only ever code or a block, and so stays text.
    pub fn markdown(&self) -> String {
        let bug = &self.listed.bug;
        let crash = self.crash.as_ref();
        let sections = [
            ("Reproduce", self.reproduction()),
            ("Stacks", crash.iter().flat_map(|it| &it.report.stacks).map(stack).collect()),
            ("Paths", self.paths()),
            ("Life", self.life()),
            ("Fix", self.fix()),
            ("Comments", self.comments.iter().map(comment).collect()),
            ("Signatures", self.signatures.iter().map(|it| block(&it.signature)).collect()),
            (
                "Log",
                crash
                    .iter()
                    .flat_map(|it| &it.logs)
                    .map(|log| format!("{}:\n\n{}", log.stream.as_str(), block(&log.text)))
                    .collect(),
            ),
        ];
        let sections = sections
            .iter()
            .filter(|it| !it.1.is_empty())
            .map(|(name, parts)| format!("\n## {name}\n\n{}\n", parts.join("\n\n")));
        format!("# Bug {}: {}\n\n{}{}", bug.id, code(&bug.title), self.facts(), sections.collect::<String>())
    }

    fn facts(&self) -> String {
        let Listed { bug, url } = &self.listed;
        let report =
            self.crash.as_ref().map(|crash| &crash.report).filter(|report| report.severity == bug.severity);
        let seen = bug
            .first_seen
            .zip(bug.last_seen)
            .map(|(first, last)| format!(", from {} to {}", iso_time(first), iso_time(last)));
        let versions: Vec<String> = self.all_versions.iter().map(|share| share.value.clone()).collect();
        let facts = [
            (
                "State",
                bug.state.as_str().to_owned()
                    + if bug.partly_fixed { ", but not in each of its products" } else { "" },
            ),
            (
                "Severity",
                format!("{}. {}", bug.severity.as_str(), report.map_or("", |it| &it.severity_reason))
                    .trim_end()
                    .into(),
            ),
            ("Product", codes(&bug.products, bug.product_count)),
            ("Versions", codes(&versions, bug.version_count)),
            ("Tools", codes(&bug.tools, bug.tool_count)),
            ("Crashes", format!("{}{}", bug.count, seen.unwrap_or_default())),
            ("Assignee", code(bug.assignee.as_deref().unwrap_or_default())),
            ("Labels", codes(&bug.labels, 0)),
            (
                "Issue",
                bug.ticket
                    .as_ref()
                    .map(|it| [&it.key, &it.status, &it.url].map(|it| code(it)).join(" "))
                    .unwrap_or_default(),
            ),
            ("Page", url.clone()),
        ];
        facts
            .iter()
            .filter(|it| !it.1.is_empty())
            .map(|(name, value)| format!("- {name}: {value}\n"))
            .collect()
    }

    fn reproduction(&self) -> Vec<String> {
        let (bug, Some(CrashDetail { crash, args, env, expected, .. })) = (&self.listed.bug, &self.crash)
        else {
            return Vec::new();
        };
        let origin =
            [&crash.product, &crash.version, &crash.target, &crash.os, &crash.platform].map(|it| code(it));
        let origin: Vec<String> = origin.into_iter().filter(|it| !it.is_empty()).collect();
        let testcase = match &bug.best_testcase {
            Some(best) => {
                format!("`crashyard bug testcase {}` writes its testcase of {} bytes.", bug.id, best.size)
            }
            None => "It has no testcase.".into(),
        };
        let environment: Vec<String> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let parts = [
            Some(format!("Crash {} is of {}. {testcase}", crash.id, origin.join(" "))),
            self.command.as_deref().map(block),
            expected.as_ref().map(|text| format!("Expected: {}", code(text))),
            (!args.is_empty()).then(|| format!("Arguments: {}", codes(args, 0))),
            (!env.is_empty()).then(|| format!("Environment: {}", codes(&environment, 0))),
        ];
        parts.into_iter().flatten().collect()
    }

    fn paths(&self) -> Vec<String> {
        let line = |it: &Variant| {
            let (path, place) =
                (code(&it.frames.join(" < ")), it.positions.first().map(|at| format!(" at {}", code(at))));
            let distinction = (!it.distinction.is_empty()).then(|| format!(" ({})", code(&it.distinction)));
            let example = it.crash.map(|crash| format!(", such as crash {crash}")).unwrap_or_default();
            format!(
                "- {} in {path}{}: {} of the crashes{example}",
                code(&it.kind),
                place.into_iter().chain(distinction).collect::<String>(),
                it.count
            )
        };
        let more = self.variant_count - SHOWN_VARIANTS as i64;
        let lines = self
            .variants
            .iter()
            .take(SHOWN_VARIANTS)
            .map(line)
            .chain((more > 0).then(|| format!("- and {more} more")));
        let offer = |apart: &VariantsApart| {
            let named = self.variants.iter().filter(|it| apart.variants.contains(&it.key));
            let paths = Vec::from_iter(named.map(|it| it.frames.join(" < ")));
            format!("Possibly another bug: {}. {}", codes(&paths, 0), code(&apart.reason))
        };
        lines
            .reduce(|all, line| format!("{all}\n{line}"))
            .into_iter()
            .chain(self.apart.iter().map(offer))
            .collect()
    }

    fn life(&self) -> Vec<String> {
        let Some(life) = &self.evidence.life else { return Vec::new() };
        let line = |step: Step| {
            let progress = if step.progress == Progress::Open { " (open)" } else { "" };
            let text = step.commit.map_or_else(
                || code(&step.text),
                |it| format!("{} by {}: {}", code(&it.id), code(&it.author), code(&it.summary)),
            );
            format!("- {}{progress}: {text}", step.name)
        };
        let found = self.listed.bug.first_seen.map(iso_time).unwrap_or_default();
        let check = life.check.as_ref().map(|check| {
            let input =
                check.crash.map(|id| format!(" The input is that of crash {id}.")).unwrap_or_default();
            format!(
                "Checked on {}: {}. {}{input}",
                code(&check.build),
                check.result.in_words(),
                code(&check.text)
            )
        });
        [steps(&self.evidence, &self.fixes, found).map(line).join("\n")].into_iter().chain(check).collect()
    }

    fn fix(&self) -> Vec<String> {
        let claim = |fix: &Fix| {
            let back =
                fix.regressed_on.as_ref().map(|version| format!(" It still crashed on {}.", code(version)));
            let place =
                code(format!("{} {}", fix.product, fix.version.as_deref().unwrap_or_default()).trim());
            format!("Marked fixed in {place} on {}.{}", iso_time(fix.at), back.unwrap_or_default())
        };
        let introduced =
            self.evidence.introduced.as_ref().and_then(|range| Some((range.after.as_ref()?, &range.until)));
        let is_bisected = self.evidence.life.as_ref().is_some_and(|life| life.bisected);
        let introduced = introduced.filter(|_| !is_bisected).map(|(after, until)| {
            format!("It was first seen on {}, and not on {} before it.", code(until), code(after))
        });
        let is_broken = self.fixes.iter().any(|fix| fix.regressed_on.is_some());
        let former =
            self.evidence.fixed.as_ref().filter(|_| is_broken).and_then(|range| range.commit()).map(|it| {
                format!(
                    "It had been fixed by {} of {}: {}",
                    code(&it.id),
                    code(&it.author),
                    code(&it.summary)
                )
            });
        let verdict = (!self.fixes.is_empty()).then(|| markup::one_line(&self.evidence.summary, 500));
        let caveats = self.evidence.caveats.iter().map(|caveat| code(caveat));
        let path = |it: &PathEvidence| format!("- {}: {}", code(&it.name()), code(&it.in_words()));
        let paths = self.evidence.paths.iter().map(path).reduce(|all, line| format!("{all}\n{line}"));
        introduced
            .into_iter()
            .chain(self.fixes.iter().map(claim))
            .chain(former)
            .chain(verdict)
            .chain(caveats)
            .chain(paths)
            .collect()
    }
}

fn stack(stack: &Stack) -> String {
    let frames = stack
        .frames
        .iter()
        .take(SHOWN_FRAMES)
        .enumerate()
        .map(|(at, frame)| format!("#{at} {}\n", frame.in_one_line()));
    format!("{}:\n\n{}", code(&stack.label), block(&frames.collect::<String>()))
}

fn comment(event: &Event) -> String {
    let author = code(event.author.as_deref().unwrap_or("crashyard"));
    format!(
        "{author}, {}:\n\n{}",
        iso_time(event.at),
        markup::fenced(event.detail.as_deref().unwrap_or_default(), usize::MAX)
    )
}

fn code(text: &str) -> String {
    Markup::Markdown.inline(text)
}

/// Says how many more there are, of `total`.
fn codes(values: &[String], total: i64) -> String {
    let more = total - values.len() as i64;
    values
        .iter()
        .map(|value| code(value))
        .chain((more > 0).then(|| format!("and {more} more")))
        .collect::<Vec<_>>()
        .join(", ")
}

fn block(text: &str) -> String {
    markup::fenced(text, MAX_LOG_BYTES)
}
