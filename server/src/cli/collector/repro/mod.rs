mod session;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::process::ExitCode;
use std::time::Duration;

use crashyard_shared::api::repro::{ListReproCases, MAX_RUNS, ReproCase, ReproCases};
use crashyard_shared::lifecycle::targets::same_target;

use super::program::{ProgramArgs, seconds};
use crate::collector::execute::CannotStart;
use crate::collector::origin::{Origin, OriginArgs};
use crate::collector::repro::{Bench, Interrupted};
use crate::collector::{Client, ClientError, DeliveryArgs, interrupt};
use crate::ids::{BucketId, BugId, CrashId};
use session::{CannotTell, Session, Status};

const EXAMPLES: &str = "\
Exits 0 when every bug is gone, 1 when one reproduces or is flaky, and 125 when it cannot tell.

Examples:
  crashyard repro --bucket 12 -- ./parser @@
  crashyard repro --open --product imgtool -- ./parser @@
  crashyard repro --all --product imgtool --product-version 2.0 -- ./parser @@
  crashyard repro --bug 7 --minimize -- ./parser @@
  git bisect run sh -c 'make || exit 125; crashyard repro --bug 7 --no-record -- ./parser @@'";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// How often to run each testcase; one that is known to be flaky is run more often
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_RUNS)))]
    runs: u32,
    /// A run that takes longer is a hang
    #[arg(long, default_value = "10", value_name = "SECONDS", value_parser = seconds)]
    timeout: Duration,
    /// Only print the outcome; a viewer's token is enough then
    #[arg(long, conflicts_with = "minimize")]
    no_record: bool,
    /// Shrink each bug's best testcase that reproduces, and submit it
    #[arg(long)]
    minimize: bool,
    /// How long to shrink each testcase
    #[arg(long, default_value = "300", value_name = "SECONDS", value_parser = seconds)]
    minimize_for: Duration,
    #[command(flatten)]
    origin: OriginArgs,
    #[command(flatten)]
    delivery: DeliveryArgs,
    #[command(flatten)]
    program: ProgramArgs,
}

#[derive(clap::Args, Clone, Copy, Debug)]
#[group(required = true, multiple = false)]
struct Choice {
    /// This crash's testcase
    #[arg(long, value_name = "ID")]
    crash: Option<CrashId>,
    /// The testcases of this bucket
    #[arg(long, value_name = "ID")]
    bucket: Option<BucketId>,
    /// The testcases of each of this bug's paths
    #[arg(long, value_name = "ID")]
    bug: Option<BugId>,
    /// Those of each open bug of this product and target
    #[arg(long)]
    open: bool,
    /// Those of its fixed and verified bugs too: the regression suite for a release
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    interrupt::listen()?;
    let cannot_tell = |error: &anyhow::Error| {
        error.is::<CannotStart>() || error.is::<CannotTell>() || ClientError::is_passing(error)
    };
    match replay_all(&args) {
        Ok(status) => Ok(status.into()),
        // From 128 on, `git bisect run` stops too.
        Err(error) if error.is::<Interrupted>() => {
            Ok((128 + interrupt::received().unwrap_or(0) as u8).into())
        }
        Err(error) if cannot_tell(&error) => {
            eprintln!("crashyard: {error:#}");
            Ok(Status::Undecided.into())
        }
        Err(error) => Err(error),
    }
}

fn replay_all(args: &Args) -> anyhow::Result<Status> {
    let (courier, runner) = (args.delivery.courier()?, args.program.runner(Some(args.timeout)));
    runner.check_program()?;
    let origin = Bench::new(&runner, &args.origin, args.runs).origin()?;
    let listed = list(&courier.client, &args.choice, &origin, runner.serves_any_target())?;
    let (mut benches, mut worst, mut unchecked) = (HashMap::new(), None, listed.without_testcase.clone());
    for cases in listed.cases.chunk_by(|one, other| one.bug == other.bug) {
        let mut by_target: BTreeMap<&str, Vec<ReproCase>> = BTreeMap::new();
        for case in cases {
            by_target
                .entry(if runner.serves_any_target() { &case.target } else { "" })
                .or_default()
                .push(case.clone());
        }
        for (target, cases) in by_target {
            let bench = || Bench::new(&runner.for_finding("", target), &args.origin, args.runs);
            let session = Session {
                courier: &courier,
                bench: benches.entry(target).or_insert_with(bench),
                last_crash: listed.last_crash,
                records: !args.no_record,
                minimize_for: args.minimize.then_some(args.minimize_for),
            };
            let status = session.replay_bug(&cases)?;
            unchecked.extend(cases[0].bug.filter(|_| status == Status::Unchecked));
            worst = worst.max(Some(status));
        }
    }
    for (bugs, why) in [
        (&unchecked, "no testcase is known to reproduce"),
        (&listed.of_other_targets, "only other targets hit"),
    ] {
        if !bugs.is_empty() {
            let ids: Vec<String> = bugs.iter().map(BugId::to_string).collect();
            eprintln!("crashyard: not checked, since {why}: bug {}", ids.join(", "));
        }
    }
    // Someone has vouched for a fixed bug that cannot be replayed, and nobody for an open one.
    match worst.max(unchecked.iter().any(|bug| listed.open.contains(bug)).then_some(Status::Undecided)) {
        None if unchecked.is_empty() => {
            let (Origin { product, target, .. }, kind) =
                (&origin, if args.choice.all { "" } else { " open" });
            eprintln!("crashyard: the target {target} of {product} has no{kind} bug");
            Ok(Status::Gone)
        }
        worst => Ok(worst.unwrap_or(Status::Unchecked)),
    }
}

fn list(client: &Client, choice: &Choice, origin: &Origin, any_target: bool) -> anyhow::Result<ReproCases> {
    let (Choice { crash, bucket, bug, open, all }, Origin { product, target, .. }) = (*choice, origin);
    let may_be_renamed = !origin.target_is_named && !origin.identity.files.is_empty();
    let request = ListReproCases {
        crash,
        bucket,
        bug,
        product: Some(product.clone()),
        target: (!any_target).then(|| target.clone()),
        binary: (!open && !all || may_be_renamed).then(|| origin.binary_id().into()),
        all: Some(all),
    };
    let mut listed = client.call(&request).map_err(|error| match error {
        ClientError::Refused { status: 404, detail, .. } if open || all => {
            let advice = "Give --product and --target";
            CannotTell(format!(
                "nothing was checked for the target {target} of {product}. {detail}. {advice}"
            ))
            .into()
        }
        other => anyhow::Error::from(other),
    })?;
    if !open && !all {
        request.target.iter().for_each(|target| keep_own(&mut listed.cases, target));
        refuse_other_product(&listed, origin)?;
    }
    Ok(listed)
}

/// Unless the target has never hit the bug: another's testcase may still crash it.
fn keep_own(cases: &mut Vec<ReproCase>, target: &str) {
    let is_own = |case: &ReproCase| case.target.is_empty() || same_target(&case.target, target);
    let others: BTreeSet<&str> =
        cases.iter().filter(|case| !is_own(case)).map(|case| case.target.as_str()).collect();
    if !others.is_empty() && cases.iter().any(is_own) {
        eprintln!(
            "crashyard: not checked, since they are another target's: the testcases of {}",
            Vec::from_iter(others).join(", ")
        );
        cases.retain(is_own);
    }
}

fn refuse_other_product(listed: &ReproCases, origin: &Origin) -> Result<(), CannotTell> {
    let products =
        Vec::from_iter(listed.cases.iter().map(|case| case.product.as_str()).collect::<BTreeSet<_>>());
    // A name that was only guessed, and that is no product's, says nothing.
    let of_build =
        if origin.product_is_named { std::slice::from_ref(&origin.product) } else { &listed.products[..] };
    match products[..] {
        [only] if of_build.is_empty() || of_build.iter().any(|name| name == only) => Ok(()),
        [only] => Err(CannotTell(format!(
            "the bug is of the product {only}, and this build is of {}. Give --product {only} if it is that product's",
            of_build.join(", ")
        ))),
        _ => Err(CannotTell(format!(
            "the bug is of several products, {}. Say with --product which this build is of",
            products.join(", ")
        ))),
    }
}
