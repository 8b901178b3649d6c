//! Routes for repro.
