//! State machines: the arm for a state is behind the wall that alone leads to that state.

use std::collections::{BTreeMap, HashMap};

use super::program::Program;
use super::rank::Finding;
use crate::api::blockers::BlockerKind;
use crate::source::syntax::identifiers;

/// Bounds the work on generated parsers.
const MAX_ARMS_IN_A_FILE: usize = 300;

pub fn follow_states(program: &Program, findings: &mut [Finding]) {
    let mut walls_by_file: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate().filter(|(_, it)| it.kind == BlockerKind::Wall) {
        walls_by_file.entry(program.suspects[finding.suspect].file).or_default().push(index);
    }
    for (file, walls) in walls_by_file {
        let mut setters: HashMap<(&str, &str), Vec<usize>> = HashMap::new();
        for it in &program.files[file].transitions {
            setters.entry((&it.variable, &it.state)).or_default().push(it.byte);
        }
        // The regions of each arm that never ran, and the places that set its state.
        let arm = |&wall: &usize| {
            let suspect = &program.suspects[findings[wall].suspect];
            let state = (suspect.subject.as_deref()?, identifiers(&suspect.test).next_back()?);
            Some((*findings[wall].regions.first()?, setters.get(&state)?))
        };
        let arms: Vec<_> = walls.iter().filter_map(arm).take(MAX_ARMS_IN_A_FILE).collect();
        for wall in walls {
            // An arm is not a cause of its own, and would outrank the one that is.
            if program.suspects[findings[wall].suspect].subject.is_some()
                && arms.iter().any(|(region, _)| findings[wall].regions.contains(region))
            {
                continue;
            }
            let regions = &mut findings[wall].regions;
            let is_behind = |regions: &[usize], byte: &usize| {
                let mut here = regions.iter().filter(|it| program.files[file].regions.contains(it));
                here.any(|&it| program.regions[it].bytes.contains(byte))
            };
            while let Some((region, _)) = arms.iter().find(|(region, setters)| {
                !regions.contains(region) && setters.iter().all(|byte| is_behind(regions, byte))
            }) {
                regions.push(*region);
            }
        }
    }
}
