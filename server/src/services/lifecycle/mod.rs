//! A bug's life: its state, whether its fix held, and a product's overview.

pub mod states;
pub mod triage;
