//! Routes for fleet.
