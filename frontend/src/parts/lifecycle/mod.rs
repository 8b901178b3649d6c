//! What every bug's page shows of its life: state, issue, replays and the evidence for its fix.

pub mod evidence;
pub mod replays;
pub mod ticket;
pub mod triage;
