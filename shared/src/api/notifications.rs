//! Routes for notifications.
