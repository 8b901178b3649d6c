//! `coverage submit`.

use std::io::{Seek, Write};

use anyhow::Context;
use crashyard_shared::api::coverage::{UploadCollection, browse_page};
use crashyard_shared::coverage::write_lcov;

use super::reports::{self, Reports};
use crate::collector::settings::ServerArgs;

const EXAMPLES: &str = "\
Examples:
  crashyard coverage submit --repository zlib --tool libfuzzer lcov.info
  llvm-cov export ./fuzzer -instr-profile=run.profdata | crashyard coverage submit --repository zlib --revision v1.3 -";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A repository that the server knows: see `crashyard repo add`
    #[arg(long, value_name = "NAME")]
    repository: String,
    /// The commit or tag that was measured [default: the report's own, else the repository's HEAD]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The fuzzer; collections of one tool make a trend
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { repository, mut revision, mut branch, tool, description, server, reports } = args;
    let client = server.client()?;
    let mut body = match reports.files.as_slice() {
        [only] => reports::open(only)?,
        _ => {
            let sum = reports.read()?;
            (revision, branch) = (revision.or(sum.revision), branch.or(sum.branch));
            let mut lcov = std::io::BufWriter::new(tempfile::tempfile()?);
            sum.coverage.iter().try_for_each(|(path, file)| write_lcov(&mut lcov, path, &file))?;
            lcov.flush()?;
            lcov.rewind()?;
            Box::new(lcov.into_inner()?)
        }
    };
    let request = UploadCollection { repository, revision, branch, tools: tool, client: None, description };
    let names: Vec<String> = reports.files.iter().map(|path| path.display().to_string()).collect();
    let stored =
        client.upload(&request, &mut body).with_context(|| format!("cannot send {}", names.join(", ")))?;
    stored.warnings.iter().for_each(|warning| eprintln!("crashyard: warning: {warning}"));
    if let Some(example) = stored.unmapped.first() {
        eprintln!(
            "crashyard: warning: {} of the files are not in the repository, such as {example}",
            stored.unmapped_total
        );
    }
    let (id, lines) = (stored.collection.id, stored.collection.totals.lines);
    let page = browse_page(id, "", None);
    println!(
        "collection {id}, {} of {} lines covered, {}{}",
        lines.covered,
        lines.total,
        client.server(),
        page.trim_end_matches("?path=")
    );
    Ok(())
}
