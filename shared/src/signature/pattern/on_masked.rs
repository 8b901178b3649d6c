//! Deciding a regex for all the lines that a masked line stands for at once.
//!
//! The regex's automaton runs over the line. At a mask it takes every path that the mask allows.

use std::collections::HashMap;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use crate::signature::Verdict;
use crate::signature::masked::meaning;

const MAX_STATES: usize = 128;
const MAX_REMEMBERED: usize = 4096;

pub struct MaskedJudge {
    dfa: DFA,
    cache: Cache,
    /// Thousands of cohorts share a handful of headlines.
    verdicts: HashMap<String, Verdict>,
}

impl MaskedJudge {
    pub fn new(regex: &str) -> Option<Self> {
        // Clearing the cache would void the states in hand, so a full cache must be an error.
        let config = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build(regex).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, verdicts: HashMap::new() })
    }

    pub fn judge(&mut self, masked: &str) -> Verdict {
        if let Some(&verdict) = self.verdicts.get(masked) {
            return verdict;
        }
        let run = Run { dfa: &self.dfa, cache: &mut self.cache, matched: false, missed: false };
        let verdict = run.over(masked).unwrap_or_else(|| {
            self.cache.reset(&self.dfa);
            Verdict::Maybe
        });
        if self.verdicts.len() == MAX_REMEMBERED {
            self.verdicts.clear();
        }
        self.verdicts.insert(masked.to_owned(), verdict);
        verdict
    }
}

struct Run<'a> {
    dfa: &'a DFA,
    cache: &'a mut Cache,
    /// Some path has ended in a match.
    matched: bool,
    /// Some path has ended without one.
    missed: bool,
}

impl Run<'_> {
    /// `None` if the automaton gives up.
    fn over(mut self, masked: &str) -> Option<Verdict> {
        let mut states = vec![self.dfa.start_state(self.cache, &start::Config::new()).ok()?];
        for byte in masked.bytes() {
            let Some(mask) = meaning(byte.into()) else {
                states = self.step(&states, &[byte])?;
                continue;
            };
            for bytes in mask.first {
                states = self.step(&states, bytes)?;
            }
            let mut fresh = states.clone();
            while !fresh.is_empty() {
                fresh = self.step(&fresh, mask.then)?;
                fresh.retain(|state| !states.contains(state));
                states.extend(&fresh);
                if states.len() > MAX_STATES {
                    return None;
                }
            }
        }
        for state in states {
            let matched = self.dfa.next_eoi_state(self.cache, state).ok()?.is_match();
            self.matched |= matched;
            self.missed |= !matched;
        }
        Some(if self.matched && self.missed { Verdict::Maybe } else { self.matched.into() })
    }

    /// The undecided states that one of `bytes` leads to.
    fn step(&mut self, states: &[LazyStateID], bytes: &[u8]) -> Option<Vec<LazyStateID>> {
        let mut reached = Vec::new();
        for &state in states {
            for &byte in bytes {
                let next = self.dfa.next_state(self.cache, state, byte).ok()?;
                if next.is_quit() || reached.len() > MAX_STATES {
                    return None;
                } else if next.is_match() {
                    self.matched = true;
                } else if next.is_dead() {
                    self.missed = true;
                } else if !reached.contains(&next) {
                    reached.push(next);
                }
            }
        }
        Some(reached)
    }
}
