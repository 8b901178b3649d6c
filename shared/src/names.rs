//! Enums that are stored and shown by their names.

/// For one that derives strum's `IntoStaticStr` and `VariantArray`.
macro_rules! named {
    ($kind:ty) => {
        impl $kind {
            pub const ALL: [Self; <Self as strum::VariantArray>::VARIANTS.len()] =
                *<Self as strum::VariantArray>::VARIANTS.first_chunk().unwrap();

            pub fn as_str(self) -> &'static str {
                self.into()
            }

            pub fn parse(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|it| it.as_str() == name)
            }
        }
    };
}
pub(crate) use named;
