//! Routes for groups.
