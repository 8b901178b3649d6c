/// A language that can be coloured and parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    Rust,
    Go,
    Python,
    Java,
}

impl Language {
    pub fn of_path(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "c" => Self::C,
            // A header may be either, and the C++ grammar reads nearly all C.
            "h" | "cc" | "cpp" | "cxx" | "c++" | "C" | "hh" | "hpp" | "hxx" | "h++" | "H" | "inc" | "inl"
            | "ipp" | "tcc" | "tpp" => Self::Cpp,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "py" | "pyw" => Self::Python,
            "java" => Self::Java,
            _ => return None,
        })
    }

    /// Whether a name defined in one language can be used in the other.
    pub(super) fn links_with(self, other: Self) -> bool {
        self == other || (self.is_c() && other.is_c())
    }

    pub(super) fn is_c(self) -> bool {
        matches!(self, Self::C | Self::Cpp)
    }
}
