//! What the words of a function's name say about its job.
//!
//! Programs share no names, but they share a few words: those for failing, and for making and freeing objects.

const FAILING: &[&str] = &["abort", "die", "fail", "fatal", "panic"];
const CHECKING: &[&str] = &["assert", "check", "ensure", "error", "expect", "require", "throw"];
const CHECKED: &[&str] = &["argument", "state", "if", "that", "true", "eq", "not", "null", "impl", "at"];
const SCALARS: &[&str] = &["byte", "bytes", "short", "int", "long", "word", "le", "be", "endian"];
const MAKING: &[&str] = &["new", "create", "make", "dup", "grow", "resize", "reserve"];
const RELEASING: &[&str] =
    &["free", "delete", "destroy", "dispose", "release", "clear", "close", "drop", "put"];
const ROUTINES: &[&str] = &["memcpy", "memmove", "memset", "memcmp", "strlen", "strcmp", "strcpy"];
const COLLECTING: &[&str] = &["gc", "sweep", "garbage"];

/// The innermost scope, which may be empty, and the last part of a canonical name.
pub fn scope_and_leaf(name: &str) -> (&str, &str) {
    let mut parts = name.rsplit([':', '.']).filter(|part| !part.is_empty());
    let leaf = parts.next().unwrap_or(name);
    (parts.next().unwrap_or_default(), leaf)
}

/// The words of a name, without its scope.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let mut spaced = String::new();
        let mut after_small = false;
        for c in scope_and_leaf(name).1.chars() {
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
        let stem = last.map(|word| word.strip_suffix("ed").unwrap_or(word));
        stem.is_some_and(|stem| FAILING.contains(&stem) || CHECKING.contains(&stem))
    }

    /// Where it aborts, it does so for its caller, as `require` and `die_with_usage` do.
    pub fn aborts_for_caller(&self) -> bool {
        self.only_checks() || self.has_one_of(FAILING) || FAILING.iter().any(|word| self.ends_one_in(word))
    }

    /// It moves a number of one size, as `next_short` does.
    pub fn ends_in_scalar(&self) -> bool {
        self.0.last().is_some_and(|word| SCALARS.contains(&word.as_str()))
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

    /// It is to `other` what `free` is to `malloc`, as `png_free` is to `png_calloc`.
    pub fn frees_for(&self, other: &Self) -> bool {
        let (own, other) = (self.0.concat(), other.0.concat());
        let routine = own.strip_suffix("free").and_then(|prefix| other.strip_prefix(prefix));
        matches!(routine, Some("malloc" | "calloc" | "realloc"))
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
        for name in ["require", "die_with_usage", "xdie", "fatalf", "report_failure"] {
            assert!(Words::of(name).aborts_for_caller(), "{name}");
        }
        for name in ["count_bodies", "read_gradient", "check_header"] {
            assert!(!Words::of(name).aborts_for_caller(), "{name}");
        }
        for name in ["doc::Node::~Node", "xfree", "freeobject", "list_del", "Node::deref", "json_decref"] {
            assert!(Words::of(name).releases(), "{name}");
        }
        for name in ["write_output", "remove_delimiter"] {
            assert!(!Words::of(name).releases(), "{name}");
        }
    }
}
