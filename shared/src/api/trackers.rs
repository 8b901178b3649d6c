//! Routes for trackers.
