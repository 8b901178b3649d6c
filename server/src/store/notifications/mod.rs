//! Notices, who gets them, and the channels that they leave by.

pub mod channels;
pub mod notices;
pub mod watches;
