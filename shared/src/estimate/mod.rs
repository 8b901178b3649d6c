//! The estimate engine.
