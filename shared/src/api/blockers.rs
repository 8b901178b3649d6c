//! Routes for blockers.
