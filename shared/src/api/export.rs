//! Lists as files. A list and its export have the same filters, which are declared once.

use crate::wire;

pub const MAX_EXPORT_ROWS: usize = 100_000;

wire! {
    #[derive(Copy, Default, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum ExportFormat {
        #[default]
        Csv,
        Json,
    }
}

/// Declares the request for a page of a list, and that for a file of all its rows.
///
/// `serde(flatten)` would not do: it reads no number from a query string, and its errors name no field.
macro_rules! list_with_export {
    (
        $(#[$about_list:meta])* pub struct $list:ident;
        $(#[$about_export:meta])* pub struct $export:ident;
        filters { $($(#[$about:meta])* pub $filter:ident: $type:ty,)* }
    ) => {
        $crate::wire! {
            $(#[$about_list])*
            #[derive(Default)]
            pub struct $list {
                $($(#[$about])* pub $filter: $type,)*
                /// The `next` of the page before.
                pub after: Option<String>,
                /// 50 unless given, at most 500.
                pub limit: Option<u32>,
            }

            $(#[$about_export])*
            #[derive(Default)]
            pub struct $export {
                pub format: Option<$crate::api::export::ExportFormat>,
                $(pub $filter: $type,)*
            }
        }

        impl $list {
            pub fn export(self) -> $export {
                $export { format: None, $($filter: self.$filter,)* }
            }
        }

        impl $export {
            pub fn page(&self, after: Option<String>, limit: u32) -> $list {
                $list { after, limit: Some(limit), $($filter: self.$filter.clone(),)* }
            }
        }
    };
}
pub(super) use list_with_export;
