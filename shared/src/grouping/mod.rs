//! The grouping engine.
