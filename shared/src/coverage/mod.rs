//! The coverage engine.
