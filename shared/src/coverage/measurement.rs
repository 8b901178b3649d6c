//! What a report holds.

use std::collections::HashMap;

use super::{Coverage, PathIndex, Sum, file_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    Lcov,
    LlvmCov,
    Gcov,
    GcovText,
    Clover,
    #[strum(serialize = "coverage.py")]
    CoveragePy,
    Coveralls,
    Cobertura,
    Go,
    Jacoco,
    #[strum(serialize = "fuzzmanager")]
    FuzzManager,
}

crate::names::named!(Format);

#[derive(Debug)]
pub struct Measurement {
    /// Of the first report, in a sum.
    pub format: Format,
    pub coverage: Coverage,
    pub warnings: Vec<String>,
    /// Folders to which the report's relative paths may be relative.
    pub roots: Vec<String>,
    pub revision: Option<String>,
    pub branch: Option<String>,
}

impl Measurement {
    /// Adds up reports, or gives the first error. Tools spell one file differently, so a relative
    /// path in one report joins the only absolute path in another that ends with it.
    pub fn sum<E>(reports: impl IntoIterator<Item = Result<Self, E>>) -> Result<Option<Self>, E> {
        let (mut sum, mut whole) = (Sum::default(), None::<Self>);
        for report in reports {
            let mut report = report?;
            let mut coverage = std::mem::take(&mut report.coverage);
            for part in sum.parts() {
                lengthen(&mut coverage, part);
                lengthen(part, &coverage);
            }
            sum.of_format(report.format.as_str()).merge(coverage);
            match &mut whole {
                None => whole = Some(report),
                Some(whole) => {
                    whole.warnings.append(&mut report.warnings);
                    whole.roots.append(&mut report.roots);
                    whole.revision = whole.revision.take().or(report.revision);
                    whole.branch = whole.branch.take().or(report.branch);
                }
            }
        }
        Ok(whole.map(|whole| Self { coverage: sum.total(), ..whole }))
    }

    /// The fuzz target that ran, named after the file of its entry point, if there is just one.
    pub fn target(&self) -> Option<String> {
        let (mut harnesses, mut programs) = (Vec::new(), Vec::new());
        for (path, file) in self.coverage.iter().filter(|(path, _)| !path.contains("/libfuzzer-sys")) {
            let ran = |is_entry: fn(&str) -> bool| {
                file.functions.iter().any(|it| it.count > 0 && is_entry(&it.name))
            };
            let is_cargo_fuzz = path.rsplit('/').nth(1) == Some("fuzz_targets") && path.ends_with(".rs");
            // libFuzzer's and Atheris's, or Jazzer's with its class and signature.
            if ran(|name| name.contains("TestOneInput")) || is_cargo_fuzz && file.totals().lines.covered > 0 {
                harnesses.push(path);
            } else if ran(|name| name == "main") {
                programs.push(path);
            }
        }
        let [path] = (if harnesses.is_empty() { programs } else { harnesses })[..] else { return None };
        let name = file_name(path);
        Some(name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned())
    }

    /// Renames the files to the repository's paths, and marks those that are not in it.
    pub fn map_onto(&mut self, repository: &PathIndex) {
        if !self.roots.is_empty() {
            self.coverage.rename(|path| repository.under_one_root(&self.roots, path));
        }
        self.coverage.map_onto(repository)
    }
}

fn lengthen(short: &mut Coverage, long: &Coverage) {
    let alone = |path: &&str| !path.starts_with('/') && !long.contains(path);
    if !short.paths().any(|path| alone(&path)) {
        return;
    }
    let absolute =
        long.paths().filter(|path| !short.contains(path)).filter_map(|path| path.strip_prefix('/'));
    let index = PathIndex::new(absolute);
    let longer = |path: &str| Some((path.to_owned(), format!("/{}", index.only_one_ending_with(path)?)));
    let mut names: HashMap<_, _> = short.paths().filter(alone).filter_map(longer).collect();
    short.rename(|path| names.remove(path));
}
