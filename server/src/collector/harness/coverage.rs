//! Measuring what a corpus covers, on a build with LLVM's source-based coverage.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;

use super::handle::Harness;
use crate::collector::corpus::inputs_in;
use crate::collector::execute::{Ending, Execution};
use crate::collector::identity::inspect;
use crate::collector::sandbox::Confined;

const EXPORT: &str = r#"llvm-profdata merge -sparse "$0"/*.profraw -o all.profdata && llvm-cov export -instr-profile=all.profdata "$@" >report.json"#;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(3600);

impl Harness {
    /// Returns llvm-cov's JSON. Inputs that crash are left out.
    pub fn measure(&self, corpus: &Path) -> anyhow::Result<File> {
        let (profiles, room) = (self.sandbox.room()?, self.sandbox.room()?);
        _ = self
            .run_all(corpus, inputs_in(corpus), Some(profiles.path()), |_| Ok(ControlFlow::Continue(())))?;
        ensure!(
            !inputs_in(profiles.path()).is_empty(),
            "it wrote no profile; build it with -fprofile-instr-generate -fcoverage-mapping"
        );
        let mut command = self.tool("sh".into(), room.path());
        command.args(["-c", EXPORT]).arg(profiles.path()).arg(self.program());
        for library in self
            .libraries()
            .into_iter()
            .filter(|path| inspect(path).is_some_and(|it| it.mentions("__llvm_covmap")))
        {
            command.arg("-object").arg(library);
        }
        let finished = self.sandbox.run(
            command,
            Confined::new(room.path(), &[&self.build.folder, profiles.path()], EXPORT_TIMEOUT),
        )?;
        let execution = Execution::of_tool(finished);
        ensure!(
            execution.ending == Ending::Exited(0),
            "it takes the llvm-profdata and llvm-cov of the build's compiler: {}",
            execution.describe_end()
        );
        Ok(fs::File::open(room.path().join("report.json"))?)
    }

    /// The shared libraries in the build's folder.
    pub(super) fn libraries(&self) -> Vec<std::path::PathBuf> {
        let files = walkdir::WalkDir::new(&self.build.folder)
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file());
        files
            .filter(|it| it.file_name().to_string_lossy().split('.').skip(1).any(|part| part == "so"))
            .map(|it| it.into_path())
            .collect()
    }
}
