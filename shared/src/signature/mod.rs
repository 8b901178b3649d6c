//! The signature engine.
