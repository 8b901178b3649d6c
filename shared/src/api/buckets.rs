//! Routes for buckets.
