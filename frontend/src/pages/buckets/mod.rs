//! One bucket's pages. Their list is in [`super::bugs`].

pub mod delete;
pub mod detail;
pub mod editor;
pub mod optimize;
mod preview;

use crate::parts::marks::bucket_href;
use crate::prelude::crumb;

const LIST: &str = "/crashmanager/signatures/";

fn crumbs(id: i64) -> Vec<(String, String)> {
    vec![crumb("Signatures", LIST), crumb(&format!("Bucket {id}"), &bucket_href(id))]
}
