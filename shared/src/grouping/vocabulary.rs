//! What the words of a function's name say about its job.
//!
//! Programs share no names, but they share words. A name made only of general words (`next_short`,
//! `tlv_require`) knows nothing of the program's subject, and so leaves the decisions to its callers.

use super::names;

const CHECKING: &str = "abort assert bail bug check checked crash demand die ensure err error expect fail failed \
    failure fatal insist invariant must need panic precondition raise require stop throw unreachable verify";
const CHECKED: &str = "and arg argument at bounds bytes cond condition eq equal if impl in index internal len \
    length msg non not null ok or range report size state that true unless with";
const MOVING: &str =
    "append at copy fetch from get load next peek put raw read store take to unchecked write";
const SCALARS: &str = "be big byte bytes double dword endian float half i int le little long n qword short \
    slice span take u uint ushort word";
const ALLOCATING: &str = "add alloc allocate append calloc clone copy create dup duplicate grow init make malloc \
    new push realloc reserve resize strdup strndup xcalloc xmalloc xrealloc xstrdup zalloc zmalloc";
const RELEASING: &str = "clear close dealloc deallocate decref del delete destroy discard dispose drop free put \
    release unref xfree zfree";
const WORKING: &str = "apply checksum compare compile compute convert count crc decode decompress encode escape \
    eval evaluate exec expand find format handle hash inflate lex lookup match measure normalize parse process \
    render resolve scan search skip sort split sum tokenize trim unescape unquote visit walk";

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
        self.has(CHECKING) && self.consists_of(&[CHECKING, CHECKED])
    }

    /// It moves a number of bytes that it does not choose, as `next_short` and `load_le` do.
    pub fn only_moves(&self) -> bool {
        self.has(SCALARS) && self.consists_of(&[MOVING, SCALARS])
    }

    pub fn allocates(&self) -> bool {
        self.has(ALLOCATING)
    }

    pub fn releases(&self) -> bool {
        self.has(RELEASING)
    }

    /// It works something out, and so can be wrong by itself.
    pub fn works(&self) -> bool {
        self.has(WORKING)
    }

    fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_in(word, list))
    }

    /// The first word may be a project's prefix.
    fn consists_of(&self, lists: &[&str]) -> bool {
        !self.works() && self.0.iter().skip(1).all(|word| lists.iter().any(|list| is_in(word, list)))
    }
}

fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether the function moves a fixed number of bytes, and leaves the bounds to its callers.
pub fn is_accessor(name: &str) -> bool {
    names::states_width(name) || Words::of(name).only_moves()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_names_are_told_from_those_with_a_subject() {
        for name in ["require", "png_error", "Preconditions.checkArgument", "check_failed", "fatal_if"] {
            assert!(Words::of(name).only_checks(), "{name}");
        }
        for name in ["check_header", "verifySignature", "parse_error", "main", ""] {
            assert!(!Words::of(name).only_checks(), "{name}");
        }
        for name in ["next_short", "io::Cursor::ReadBytes", "sqlite3Get4byte", "main.word", "load_le"] {
            assert!(is_accessor(name), "{name}");
        }
        for name in ["parse_int", "read_header", "get", "byte_rate"] {
            assert!(!is_accessor(name), "{name}");
        }
        assert!(Words::of("doc::Node::~Node").releases());
    }
}
