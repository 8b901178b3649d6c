//! `fuzz`.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Context;

use super::local::{LocalArgs, LocalServer};
use super::names::{Settings, named_target};
use super::worker::{self, Recipe};
use crate::cli::collector::program::seconds;
use crate::collector::builds::Build;
use crate::collector::courier::Courier;
use crate::collector::fuzz::{Fuzz, Supply};
use crate::collector::interrupt;
use crate::collector::origin::Origin;
use crate::collector::sandbox::{SandboxArgs, hide_token_argument};

const EXAMPLES: &str = "\
Exits 0 when the time is up or it is stopped, whatever it found.

Examples:
  crashyard fuzz --local out/
  crashyard fuzz --local --source . --build ./build.sh out/
  crashyard fuzz --product imgtool --jobs 8";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES, mut_arg("source", |source| source.requires("local")))]
pub struct Args {
    /// A folder of fuzz targets, which is read again when it changes [default: the newest stored build]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Stop after this long
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// How many fuzzers run at once [default: one for each core; with --local one less]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    jobs: Option<u16>,
    /// Also run a server and a worker on this machine
    #[arg(long, requires = "folder")]
    local: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    server: LocalArgs,
    #[command(flatten, next_help_heading = "With --local")]
    recipe: Recipe,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    hide_token_argument()?;
    let build = args.folder.as_deref().map(Build::read).transpose()?;
    let folders_name = build
        .as_ref()
        .filter(|_| args.local)
        .and_then(|it| Some(it.folder.file_name()?.display().to_string()));
    let of_build = build.map(|build| args.settings.of_build(&build, folders_name)).transpose()?;
    interrupt::listen()?;
    if !args.local {
        let courier = args.settings.delivery.courier()?;
        let machine = of_build.map_or_else(|| args.settings.of_server(&courier.client), Ok)?;
        return fuzz(&args, &courier, &machine, &|| {});
    }
    let (machine, server) = (of_build.context("--local takes a folder")?, LocalServer::start(&args.server)?);
    let courier = args.settings.delivery.courier_to(server.client.clone());
    let fuzzed = thread::scope(|scope| {
        let (ready, built) = std::sync::mpsc::channel();
        let (args, client, machine) = (&args, &courier.client, &machine);
        let worker = scope.spawn(move || match built.recv() {
            Ok(()) => worker::beside_fuzzers(client, machine, &args.recipe, &args.settings, &args.sandbox)
                .inspect_err(|_| interrupt::raise()),
            Err(_) => Ok(()),
        });
        let fuzzed = fuzz(args, &courier, machine, &|| {
            server.greet();
            _ = ready.send(());
        });
        drop(ready);
        interrupt::raise();
        fuzzed.and(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    server.stop();
    fuzzed
}

fn fuzz(args: &Args, courier: &Courier, machine: &Origin, on_start: &dyn Fn()) -> anyhow::Result<()> {
    let seat = args.settings.work.seat(courier.client.server(), "fuzz", &machine.product)?;
    let sandbox = Arc::new(args.sandbox.open(seat.scratch())?);
    let mut supply = Supply::stored(&courier.client, &machine.product, &machine.version, &seat);
    if let Some(folder) = &args.folder {
        supply = supply.with_folder(folder.clone(), args.local);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let jobs = args.jobs.map_or((cores - usize::from(args.local)).max(1), usize::from);
    Fuzz {
        courier,
        machine,
        sandbox: &sandbox,
        seat: &seat,
        jobs,
        time: args.time,
        only_target: named_target(machine),
    }
    .run(supply, on_start)
}
