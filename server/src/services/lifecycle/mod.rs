//! A bug's life: its state, whether its fix held, and a product's overview.

pub mod evidence;
pub mod export;
pub mod overview;
pub mod regression;
pub mod states;
pub mod triage;
mod versions;
