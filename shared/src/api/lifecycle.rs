//! Routes for lifecycle.
