//! `worker`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::names::Settings;
use crate::cli::collector::program::seconds;
use crate::collector::builds::BuildCache;
use crate::collector::origin::Origin;
use crate::collector::sandbox::{SandboxArgs, hide_token_argument};
use crate::collector::worker::{Desk, Log, Source, work};
use crate::collector::{Client, interrupt};

/// With `fuzz --local`, someone is waiting.
const BRIEFLY: Duration = Duration::from_secs(30);

const ATTACK_INPUTS: i64 = 100_000;

const EXAMPLES: &str = "\
Examples:
  crashyard worker --product imgtool
  crashyard worker --product imgtool --source https://git.example.org/imgtool.git --build ./fuzz/build.sh";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    tasks: Tasks,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(clap::Args, Debug, Default)]
struct Tasks {
    /// Exit when no task is left
    #[arg(long)]
    until_idle: bool,
    /// How long a fix is fuzzed before it counts as proven
    #[arg(long, default_value = "300", value_name = "SECONDS", value_parser = seconds)]
    attack_for: Duration,
    /// The fewest new inputs that such fuzzing must try. It goes on for up to four times as long to reach them
    #[arg(long, default_value_t = ATTACK_INPUTS, value_name = "COUNT", value_parser = clap::value_parser!(i64).range(1..))]
    attack_inputs: i64,
    /// The longest that one testcase is minimised
    #[arg(long, default_value = "120", value_name = "SECONDS", value_parser = seconds)]
    minimize_for: Duration,
    #[command(flatten)]
    recipe: Recipe,
    /// Another product to serve, without its source; may be repeated
    #[arg(long, value_name = "PRODUCT")]
    also: Vec<String>,
}

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Recipe {
    /// The product's git repository, to bisect down to the commit
    #[arg(long, value_name = "REPO", requires = "build")]
    source: Option<PathBuf>,
    /// A shell command that builds the checkout into $OUT, for $SANITIZER and $FUZZING_ENGINE
    #[arg(long, value_name = "CMD", requires = "source")]
    build: Option<String>,
}

pub fn run(Args { tasks, settings, sandbox }: Args) -> anyhow::Result<()> {
    hide_token_argument()?;
    let (client, machine) = (settings.delivery.courier()?.client, settings.named()?);
    ensure!(
        machine.product_is_named,
        "name the product whose builds this worker may run: give --product, or set CRASHYARD_PRODUCT"
    );
    interrupt::listen()?;
    serve(&client, &machine, &tasks, &settings, &sandbox)
}

pub fn beside_fuzzers(
    client: &Client,
    machine: &Origin,
    recipe: &Recipe,
    settings: &Settings,
    sandbox: &SandboxArgs,
) -> anyhow::Result<()> {
    serve(
        client,
        machine,
        &Tasks {
            attack_for: BRIEFLY,
            attack_inputs: ATTACK_INPUTS,
            minimize_for: BRIEFLY,
            recipe: recipe.clone(),
            ..Tasks::default()
        },
        settings,
        sandbox,
    )
}

fn serve(
    client: &Client,
    machine: &Origin,
    tasks: &Tasks,
    settings: &Settings,
    sandbox: &SandboxArgs,
) -> anyhow::Result<()> {
    let seat = settings.work.seat(client.server(), "worker", &machine.product)?;
    let (sandbox, builds) =
        (Arc::new(sandbox.open(seat.scratch())?), BuildCache::new(client, seat.folder.join("builds")));
    let open = |(repository, command): (&PathBuf, &String)| {
        Source::open(repository, command, &seat.folder.join("source"))
            .with_context(|| format!("cannot read the source {}", repository.display()))
    };
    let mut source = tasks.recipe.source.as_ref().zip(tasks.recipe.build.as_ref()).map(open).transpose()?;
    let desk = |product: &String| Desk {
        client: client.clone(),
        machine: Origin { product: product.clone(), ..machine.clone() },
        sandbox: sandbox.clone(),
        seat: &seat,
        builds: &builds,
        source: source.take(),
        attack_for: tasks.attack_for,
        attack_inputs: tasks.attack_inputs,
        minimize_for: tasks.minimize_for,
        log: Log::default(),
    };
    let desks = Vec::from_iter([&machine.product].into_iter().chain(&tasks.also).map(desk));
    work(&desks, &seat.identity()?, tasks.until_idle)
}
