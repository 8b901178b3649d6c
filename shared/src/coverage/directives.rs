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
    includes: Vec<bool>,
}

impl Directives {
    pub fn parse(text: &str) -> Result<Self, DirectiveError> {
        let (mut patterns, mut includes) = (Vec::new(), Vec::new());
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
            includes.push(sign == "+");
        }
        let globs = RegexSetBuilder::new(patterns).size_limit(64 << 20).build();
        Ok(Self { globs: globs.map_err(|_| DirectiveError::TooLarge)?, includes })
    }

    /// The last directive that matches decides. With none, the file is included.
    pub fn includes(&self, path: &str) -> bool {
        self.globs.matches(path).iter().next_back().is_none_or(|last| self.includes[last])
    }
}

/// `**` stands for one name or more, never for none: FuzzManager reads it so.
fn to_regex(glob: &str) -> Option<String> {
    let part = |part: &str| match part {
        "**" => Some(".+".to_owned()),
        _ if part.contains("**") => None,
        _ => Some(regex::escape(part).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")),
    };
    Some(format!("^{}$", glob.split('/').map(part).collect::<Option<Vec<_>>>()?.join("/")))
}
