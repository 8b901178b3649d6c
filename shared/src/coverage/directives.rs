//! Patterns that include and exclude files, as in FuzzManager's report configurations.

use regex::{RegexSet, RegexSetBuilder};

use super::limits::MAX_DIRECTIVES;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DirectiveError {
    #[error("line {0}: a directive starts with +: to include or -: to exclude")]
    Prefix(usize),
    #[error("line {0}: ** must be a whole part of the path, as in src/**/*.c")]
    PartialWildcard(usize),
    #[error("the directives are too many or too long; at most {MAX_DIRECTIVES} are taken")]
    TooLarge,
}

#[derive(Debug)]
pub struct Directives {
    globs: RegexSet,
    /// The number of each one's line, and whether it includes.
    lines: Vec<(usize, bool)>,
}

impl Directives {
    pub fn parse(text: &str) -> Result<Self, DirectiveError> {
        let (mut patterns, mut lines) = (Vec::new(), Vec::new());
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((sign @ ("+" | "-"), glob)) = line.split_once(':') else {
                return Err(DirectiveError::Prefix(number));
            };
            if patterns.len() == MAX_DIRECTIVES {
                return Err(DirectiveError::TooLarge);
            }
            patterns.push(to_regex(glob.trim_start()).ok_or(DirectiveError::PartialWildcard(number))?);
            lines.push((number, sign == "+"));
        }
        let globs = RegexSetBuilder::new(patterns).size_limit(64 << 20).build();
        Ok(Self { globs: globs.map_err(|_| DirectiveError::TooLarge)?, lines })
    }

    /// Whether the last directive that matches includes the file.
    pub fn verdict(&self, path: &str) -> Option<bool> {
        self.globs.matches(path).iter().next_back().map(|last| self.lines[last].1)
    }

    pub fn only_excludes(&self) -> bool {
        self.lines.iter().all(|(_, includes)| !includes)
    }

    /// The number of each directive's line, and how many of `paths` it matches.
    pub fn count_matches(&self, paths: impl Iterator<Item: AsRef<str>>) -> Vec<(usize, usize)> {
        let mut counts: Vec<_> = self.lines.iter().map(|&(number, _)| (number, 0)).collect();
        paths.flat_map(|path| self.globs.matches(path.as_ref())).for_each(|at| counts[at].1 += 1);
        counts
    }
}

/// `**` stands for one name or more, never for none, and a last `*` stays in its folder: FuzzManager
/// reads them so. A last name without wildcards may be a folder's, and then takes all below it.
fn to_regex(glob: &str) -> Option<String> {
    let glob = glob.replace('\\', "/");
    let names: Vec<_> = glob.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    let part = |part: &&str| match *part {
        "**" => Some(".+".to_owned()),
        _ if part.contains("**") => None,
        _ => Some(regex::escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")),
    };
    let below = match names.last() {
        None if glob.is_empty() => "",
        None => ".+",
        Some(_) if glob.ends_with('/') => "/.+",
        Some(name) if name.contains(['*', '?']) => "",
        Some(_) => "(/.+)?",
    };
    Some(format!("^{}{below}$", names.iter().map(part).collect::<Option<Vec<_>>>()?.join("/")))
}
