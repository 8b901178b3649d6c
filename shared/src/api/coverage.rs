//! Routes for coverage.
