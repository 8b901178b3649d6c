//! Where a crash comes from. The fields are declared once, for all that carry them.

use super::submit::Binary;

/// Declares a struct that has the fields of a [`Source`] beside its own.
///
/// `serde(flatten)` would not do: its errors name no field.
macro_rules! with_source {
    ($(#[$about:meta])* pub struct $name:ident { $($own:tt)* }) => {
        with_source! {
            product: String,
            version: String,
            binary: Option<Binary>,
            platform: String,
            os: String,
            tool: String,
            target: String;
            $(#[$about])* $name { $($own)* }
        }
    };
    ($($field:ident: $type:ty),*; $(#[$about:meta])* $name:ident { $($own:tt)* }) => {
        $crate::wire! {
            $(#[$about])*
            pub struct $name {
                $(pub $field: $type,)*
                $($own)*
            }
        }

        impl $name {
            pub fn source(&self) -> Source {
                Source { $($field: self.$field.clone(),)* }
            }

            pub fn with_source(mut self, source: Source) -> Self {
                $(self.$field = source.$field;)*
                self
            }
        }
    };
}
pub(super) use with_source;

with_source! {
    /// A product's binary, a platform, an OS, a tool and a target.
    #[derive(Default, Eq, Hash)]
    pub struct Source {}
}
