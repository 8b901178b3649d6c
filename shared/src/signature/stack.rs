//! The `functionNames` of a `stackFrames` symptom.

use super::pattern::Pattern;

#[derive(Clone)]
pub enum Entry {
    Name(Pattern),
    /// `?`: no frame or one.
    Optional,
    /// `???`: any number of frames.
    Any,
}

impl Entry {
    pub fn name(&self) -> Option<&Pattern> {
        match self {
            Self::Name(pattern) => Some(pattern),
            _ => None,
        }
    }
}

/// Whether the entries match the top of the stack, in O(entries × frames).
pub fn matches(entries: &[Entry], frames: &[String]) -> bool {
    // Most signatures fail on their first names, which needs no bookkeeping.
    let mut fixed = 0;
    while let Some(Entry::Name(name)) = entries.get(fixed) {
        if !frames.get(fixed).is_some_and(|frame| name.matches(frame)) {
            return false;
        }
        fixed += 1;
    }
    // How many frames the entries so far may have used up, ascending.
    let mut depths = vec![fixed];
    for entry in &entries[fixed..] {
        match entry {
            Entry::Name(name) => depths.retain_mut(|depth| {
                *depth += 1;
                frames.get(*depth - 1).is_some_and(|frame| name.matches(frame))
            }),
            Entry::Optional => {
                let mut widened = Vec::with_capacity(depths.len() * 2);
                widened.extend(depths.iter().flat_map(|&depth| [depth, frames.len().min(depth + 1)]));
                widened.dedup();
                depths = widened;
            }
            Entry::Any => depths = (depths[0]..=frames.len()).collect(),
        }
        if depths.is_empty() {
            return false;
        }
    }
    true
}
