//! Whether any input still enters a function, judged on the fuzzing build itself: a copy of it stops dead there.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use crashyard_shared::report::{Frame, Report};
use object::{Architecture, Object};
use walkdir::WalkDir;

use super::functions::{self, Sought};
use super::handle::{Harness, Run};
use super::{java, node};
use crate::collector::builds::{Build, Kind};
use crate::collector::corpus::{inputs_in, read_input};

const PYTHON_TRAP: &str = "import os, sys
name, file = os.environ['CRASHYARD_TRAP'].split('/')
def trap(frame, event, _):
    if event == 'call' and frame.f_code.co_name == name and frame.f_code.co_filename.endswith(file):
        os._exit(70)
sys.setprofile(trap)
";

impl Harness {
    /// The innermost frame of the report whose code is in this build, and not in a library of the system.
    pub fn own_frame<'a>(&self, report: &'a Report) -> Option<&'a Frame> {
        report
            .cleaned_frames()
            .find(|frame| frame.function.is_some() && self.has_function(frame) != Some(false))
    }

    /// As [`Self::own_frame`], unless the fault is further in, in nameless code that is not the system's. That a caller
    /// still runs says nothing of such code.
    pub fn faulting_frame<'a>(&self, report: &'a Report) -> Option<&'a Frame> {
        let binaries = Vec::from_iter([self.program()].into_iter().chain(self.libraries()));
        let is_of_build =
            |module: &str| binaries.iter().any(|it| it.file_name() == Path::new(module).file_name());
        let is_nameless = |frame: &Frame| {
            frame.is_unknown_code()
                || frame.function.is_none() && frame.module.as_deref().is_some_and(is_of_build)
        };
        let own = self.own_frame(report)?;
        (!report.own_frames().take_while(|frame| *frame != own).any(is_nameless)).then_some(own)
    }

    /// `None` for a script, whose code cannot be searched.
    pub fn has_function(&self, frame: &Frame) -> Option<bool> {
        let is_native = matches!(self.target.kind, Kind::Harness | Kind::Program);
        is_native.then(|| {
            Sought::of(frame)
                .is_some_and(|sought| self.with_traps(&sought).is_ok_and(|files| !files.is_empty()))
        })
    }

    /// Fails where that cannot be told.
    pub fn enters(&self, frame: &Frame, corpora: &[&Path]) -> anyhow::Result<bool> {
        if let Some(method) = java::method(frame).filter(|_| self.target.kind == Kind::Script) {
            let own = self.options.variables.get(java::OPTIONS).cloned().unwrap_or_default();
            let options = |logs: &Path| format!("{own} {}", java::options_to_watch(&method, logs));
            let names_it =
                |log: &Path| fs::read_to_string(log).is_ok_and(|it| it.contains(&format!(" {method} (")));
            return self.ask_runtime(corpora, (java::OPTIONS, &options), &names_it);
        }
        if let Some(function) = node::Function::of(frame, &self.build.folder) {
            let folder = |logs: &Path| logs.display().to_string();
            return self.ask_runtime(corpora, (node::COUNTS, &folder), &|log| function.ran_by(log));
        }
        let (sought, copy) = (Sought::of(frame).context("the function has no name")?, self.sandbox.room()?);
        self.link_into(copy.path())?;
        let build = Arc::new(Build {
            folder: copy.path().into(),
            version: String::new(),
            stored: None,
            targets: Vec::new(),
        });
        let mut trapped = Harness::new(&build, &self.target, &self.sandbox)?;
        match self.target.kind {
            Kind::Script => {
                bail!("crashyard cannot watch the functions of this target, which is behind a script")
            }
            Kind::Python => {
                let hook = copy.path().join("crashyard-trap");
                fs::create_dir(&hook).and_then(|()| fs::write(hook.join("sitecustomize.py"), PYTHON_TRAP))?;
                let place = format!("{}/{}", sought.name, sought.file.unwrap_or_default());
                trapped.options.variables.extend([
                    ("PYTHONPATH".into(), hook.display().to_string()),
                    ("CRASHYARD_TRAP".into(), place),
                ]);
            }
            Kind::Harness | Kind::Program => {
                let patched = self.with_traps(&sought)?;
                if patched.is_empty() {
                    return Ok(false);
                }
                for (original, content) in patched {
                    let path = copy.path().join(original.strip_prefix(&self.build.folder)?);
                    fs::remove_file(&path).and_then(|()| fs::write(&path, content))?;
                    fs::set_permissions(path, original.metadata()?.permissions())?;
                }
            }
        }
        for corpus in corpora {
            let is_trapped = |path: &Path| {
                let is_clean = matches!(self.replay(&read_input(path)?.unwrap_or_default())?, Run::Clean);
                Ok(if is_clean { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            };
            if trapped.run_all(corpus, inputs_in(corpus), None, is_trapped)?.is_break() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The variable makes the target's runtime write what ran into a folder.
    fn ask_runtime(
        &self,
        corpora: &[&Path],
        (variable, value): (&str, &dyn Fn(&Path) -> String),
        names_it: &dyn Fn(&Path) -> bool,
    ) -> anyhow::Result<bool> {
        let (logs, mut watched) = (self.sandbox.room()?, self.clone());
        watched.options.variables.insert(variable.into(), value(logs.path()));
        for corpus in corpora {
            _ = watched
                .run_all(corpus, inputs_in(corpus), Some(logs.path()), |_| Ok(ControlFlow::Continue(())))?;
            if inputs_in(logs.path()).iter().any(|log| names_it(log)) {
                return Ok(true);
            }
        }
        anyhow::ensure!(!inputs_in(logs.path()).is_empty(), "its runtime did not say which functions ran");
        Ok(false)
    }

    fn link_into(&self, copy: &Path) -> anyhow::Result<()> {
        for entry in WalkDir::new(&self.build.folder).min_depth(1) {
            let entry = entry?;
            let path = copy.join(entry.path().strip_prefix(&self.build.folder)?);
            match entry.file_type().is_dir() {
                true => fs::create_dir(path)?,
                false => {
                    fs::hard_link(entry.path(), &path).or_else(|_| fs::copy(entry.path(), &path).map(drop))?
                }
            }
        }
        Ok(())
    }

    /// The binaries that have the function, each with a breakpoint wherever it begins.
    fn with_traps(&self, sought: &Sought) -> anyhow::Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut patched = Vec::new();
        for path in [self.program()].into_iter().chain(self.libraries()) {
            let mut content = fs::read(&path)?;
            let Ok(file) = object::File::parse(&content[..]) else { continue };
            let (entries, breakpoint): (_, &[u8]) = match file.architecture() {
                Architecture::X86_64 | Architecture::I386 => (functions::entries(&file, sought), &[0xcc]),
                Architecture::Aarch64 => (functions::entries(&file, sought), &[0x00, 0x00, 0x20, 0xd4]),
                other => bail!("crashyard knows no breakpoint for {other:?}"),
            };
            for &at in &entries {
                content
                    .get_mut(at as usize..at as usize + breakpoint.len())
                    .context("the binary is cut off")?
                    .copy_from_slice(breakpoint);
            }
            patched.extend((!entries.is_empty()).then_some((path, content)));
        }
        Ok(patched)
    }
}
