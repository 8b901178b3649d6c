//! What the words of a function's name say about its job.
//!
//! Programs share no names, but they share a few words: those for failing, and for making and freeing objects.

use super::names;

const CHECKING: &[&str] = &[
    "abort", "assert", "check", "die", "ensure", "error", "expect", "fail", "fatal", "panic", "require",
    "throw",
];
const CHECKED: &[&str] = &["argument", "state", "if", "that", "true", "eq", "not", "null", "impl", "at"];
const SCALARS: &[&str] = &["byte", "bytes", "short", "int", "long", "word", "le", "be", "endian"];
const MAKING: &[&str] = &["new", "create", "make", "dup", "grow", "resize", "reserve"];
const RELEASING: &[&str] =
    &["free", "delete", "destroy", "dispose", "release", "clear", "close", "drop", "put"];
const ROUTINES: &[&str] = &["memcpy", "memmove", "memset", "memcmp", "strlen", "strcmp", "strcpy"];
const COLLECTING: &[&str] = &["gc", "sweep", "garbage"];

/// The words of a name, without its scope.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let mut spaced = String::new();
        let mut after_small = false;
        for c in names::scope_and_leaf(name).1.chars() {
            if c == '~' {
                spaced.push_str("destroy ");
            } else if !c.is_alphabetic() || c.is_uppercase() && after_small {
                spaced.push(' ');
            }
            spaced.extend(c.to_lowercase().filter(|c| c.is_alphabetic()));
            after_small = c.is_lowercase();
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    /// It fails when it is told to, as `require` and `png_error` do. `check_header` has a mind of its own.
    pub fn only_checks(&self) -> bool {
        let last = self.0.iter().rfind(|word| !CHECKED.contains(&word.as_str()));
        last.is_some_and(|word| CHECKING.contains(&word.strip_suffix("ed").unwrap_or(word)))
    }

    /// It stands in for the allocator, as `xrealloc` and `pool_allocate` do.
    pub fn wraps_allocator(&self) -> bool {
        let is_allocator = |word: &String| word.ends_with("alloc") || word.ends_with("allocate");
        self.0.iter().take(3).any(is_allocator)
    }

    /// It stands in for `free` and names no object, as `xfree` and `mem_free` do.
    pub fn only_frees(&self) -> bool {
        let first = self.0.iter().find(|word| *word != "mem");
        first.is_some_and(|word| word.ends_with("free")) && first == self.0.last()
    }

    /// It stands in for a routine of the C library, as `zmemcpy` and `safe_str_len` do.
    pub fn wraps_routine(&self) -> bool {
        let name = self.0.concat();
        ROUTINES.iter().any(|routine| name.ends_with(routine))
    }

    pub fn allocates(&self) -> bool {
        self.wraps_allocator() || self.has_one_of(MAKING) || self.ends_one_in("dup")
    }

    pub fn releases(&self) -> bool {
        self.wraps_allocator()
            || self.has_one_of(RELEASING)
            || self.ends_one_in("free")
            || self.ends_one_in("ref")
            || self.0.iter().any(|word| word == "del")
    }

    /// It is part of a garbage collector, which frees what others forgot to hold.
    pub fn collects(&self) -> bool {
        self.has_one_of(COLLECTING)
    }

    fn ends_one_in(&self, ending: &str) -> bool {
        self.0.iter().any(|word| word.ends_with(ending))
    }

    /// C runs words together, as in `freeobject`.
    fn has_one_of(&self, list: &[&str]) -> bool {
        self.0.iter().any(|word| list.iter().any(|listed| word.starts_with(listed)))
    }
}

/// Whether the function moves a fixed number of bytes, and leaves the bounds to its callers.
pub fn is_accessor(name: &str) -> bool {
    names::states_width(name) || Words::of(name).0.last().is_some_and(|word| SCALARS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_names_are_told_from_those_with_a_subject() {
        for name in ["require", "png_error", "Preconditions.checkArgument", "check_failed", "fatal_if"] {
            assert!(Words::of(name).only_checks(), "{name}");
        }
        for name in ["check_header", "verifySignature", "main", ""] {
            assert!(!Words::of(name).only_checks(), "{name}");
        }
        for name in ["next_short", "io::Cursor::ReadBytes", "sqlite3Get4byte", "main.word", "load_le"] {
            assert!(is_accessor(name), "{name}");
        }
        for name in ["read_header", "get", "byte_rate"] {
            assert!(!is_accessor(name), "{name}");
        }
        for name in ["doc::Node::~Node", "xfree", "freeobject", "list_del", "Node::deref", "json_decref"] {
            assert!(Words::of(name).releases(), "{name}");
        }
        for name in ["write_output", "remove_delimiter"] {
            assert!(!Words::of(name).releases(), "{name}");
        }
    }
}
