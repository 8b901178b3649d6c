//! One file or folder a page.

pub mod account;
pub mod bugs;
