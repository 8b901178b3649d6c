//! One spelling for a function, whichever compiler, optimisation level or tool printed it.

use std::borrow::Cow;

use crate::report::vocabulary::{Words, scope_and_leaf};

/// `name` without template arguments, compiler suffixes and closures, which count as the function that
/// holds them. Empty for a closure that does not name its holder.
pub fn canonical(name: &str) -> Cow<'_, str> {
    if is_canonical(name) { name.into() } else { respelled(name).into() }
}

/// Most names are plain paths, and every frame of every crash comes this way.
fn is_canonical(name: &str) -> bool {
    let is_plain = |segment: &[u8]| {
        let is_word = segment.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word && !segment.is_empty() && str::from_utf8(segment).is_ok_and(|word| !is_anonymous(word))
    };
    let bytes = name.as_bytes();
    if !bytes.contains(&b':') {
        return bytes.split(|&byte| byte == b'.').all(is_plain) && !name.contains("operator.");
    }
    // Between the two colons of a separator lies an empty piece.
    let pieces = bytes.split(|&byte| byte == b':').enumerate();
    let fits = |(at, piece): (usize, &[u8])| if at % 2 == 0 { is_plain(piece) } else { piece.is_empty() };
    pieces.into_iter().all(fits) && !name.ends_with(':') && !name.contains("operator:")
}

fn respelled(name: &str) -> String {
    let name = without_trait(name).replace("(anonymous namespace)::", "");
    let (scope, operator) = name.split_at(operator_start(&name).unwrap_or(name.len()));
    if operator == "operator()" && scope.is_empty() || name.starts_with('<') && name.ends_with('>') {
        return if name == "<module>" { name } else { String::new() };
    }
    let plain = without_brackets(scope).replace("lambda$", "");
    let separator = if plain.contains("::") { "::" } else { "." };
    let mut kept = Vec::new();
    for segment in plain.split("::").flat_map(|part| part.split('.')).filter(|segment| !segment.is_empty()) {
        if is_anonymous(segment) && (!kept.is_empty() || segment.starts_with('{')) {
            return kept.join(separator);
        }
        kept.push(without_counter(segment));
    }
    if !operator.is_empty() {
        kept.push(operator);
    }
    kept.join(separator)
}

/// Whether the function moves a fixed number of bytes, and leaves the bounds to its callers.
pub fn is_accessor(name: &str) -> bool {
    states_width(name) || Words::of(name).ends_in_scalar()
}

/// Whether the name ends in a number of bits, as `read_u32` and `get16be` do.
fn states_width(name: &str) -> bool {
    let leaf = scope_and_leaf(name).1.to_ascii_lowercase();
    let leaf = leaf.trim_end_matches(|c: char| !c.is_ascii_digit() && "_belsuat".contains(c));
    let stem = leaf.trim_end_matches(|c: char| c.is_ascii_digit());
    let encoding = ["utf", "utf_", "base"].iter().any(|word| stem.ends_with(word));
    matches!(&leaf[stem.len()..], "8" | "16" | "24" | "32" | "64" | "128") && !encoding
}

/// Rust's `<Type as Trait>::method` and `<Type>::method` as `Type::method`.
fn without_trait(name: &str) -> String {
    let Some((owner, method)) = name.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::")) else {
        return name.to_owned();
    };
    let owner = owner.split_once(" as ").map_or(owner, |(owner, _)| owner);
    format!("{}::{method}", without_brackets(owner.trim_start_matches(['<', '&'])))
}

/// Where a C++ operator's name starts. Its brackets are not those of arguments.
fn operator_start(name: &str) -> Option<usize> {
    let at = name.rfind("operator")?;
    let symbol = name[at + "operator".len()..].starts_with(|c: char| !c.is_alphanumeric() && c != '_');
    (symbol && (at == 0 || name[..at].ends_with("::"))).then_some(at)
}

fn without_brackets(name: &str) -> String {
    // Go writes a method's receiver in parentheses.
    let name =
        if name.contains(".(*") { name.replacen(".(*", ".", 1).replacen(')', "", 1) } else { name.into() };
    let mut depth = 0usize;
    let outside = |&c: &char| {
        let before = depth;
        match c {
            '<' | '[' | '(' => depth += 1,
            '>' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0
    };
    // Java's constructors are `<init>`.
    name.replace(".<init>", ".new").chars().filter(outside).collect()
}

/// A closure, or a piece or copy of a function that the optimiser made.
fn is_anonymous(segment: &str) -> bool {
    let numbered = |prefix: &str| {
        segment.strip_prefix(prefix).is_some_and(|n| !n.is_empty() && n.bytes().all(|b| b.is_ascii_digit()))
    };
    segment.starts_with(['{', '\'']) && !segment.contains("impl")
        || ["", "func", "$_"].into_iter().any(numbered)
        || matches!(segment, "lambda" | "constprop" | "isra" | "part" | "cold" | "lto_priv" | "llvm")
}

/// Java numbers its lambdas and anonymous classes in the order of the source.
fn without_counter(segment: &str) -> &str {
    let stem = segment.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.strip_suffix('$').unwrap_or(segment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accessor_is_named_for_what_it_moves() {
        for name in ["next_short", "io::Cursor::ReadBytes", "sqlite3Get4byte", "main.word", "load_le"] {
            assert!(is_accessor(name), "{name}");
        }
        for name in ["read_header", "get", "byte_rate"] {
            assert!(!is_accessor(name), "{name}");
        }
    }

    #[test]
    fn spellings_of_one_function_agree() {
        for (printed, expected) in [
            ("sheet::Column<std::pair<int, int> >::cell", "sheet::Column::cell"),
            ("(anonymous namespace)::Reader::name[abi:cxx11]", "Reader::name"),
            ("cfg::Row<int>::operator[]", "cfg::Row::operator[]"),
            ("cfg::Row::operator<<", "cfg::Row::operator<<"),
            ("cfg::Loader::total::'lambda'::operator()", "cfg::Loader::total"),
            ("cfg::Loader::total::$_0::operator()", "cfg::Loader::total"),
            ("operator()", ""),
            ("parse_operator", "parse_operator"),
            ("inflate.constprop.0", "inflate"),
            ("ini[c1f1a4ba060b9bfa]::main::{closure#0}", "ini::main"),
            ("ini::main::{{closure}}", "ini::main"),
            ("<ini::Key<T> as core::fmt::Display>::fmt", "ini::Key::fmt"),
            ("<ini::Key>::get::<u8>", "ini::Key::get"),
            ("main.(*Table).Serve.func1", "main.Table.Serve"),
            ("shop.Billing.lambda$total$3", "shop.Billing.total"),
            ("shop.Billing$Line.<init>", "shop.Billing$Line.new"),
            ("<listcomp>", ""),
            ("<module>", "<module>"),
        ] {
            assert_eq!(canonical(printed), expected, "{printed}");
        }
    }

    #[test]
    fn what_passes_for_canonical_would_not_be_respelled() {
        let pieces = ["a", "b_1", "0", "func1", "cold", "operator", "::", "::", ":", ".", ".", "$", "<", " "];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let name: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(canonical(&name), respelled(&name), "{name}");
        }
    }

    #[test]
    fn widths_are_told_from_other_numbers() {
        for name in ["read_u32", "stbi__get16be", "io::Reader::ReadLE64", "load_uint16_t", "u8_at", "Copy128"]
        {
            assert!(states_width(name), "{name}");
        }
        for name in ["parse_value", "decode_base64", "next_utf8", "sha256", "parse_v2", "utf16_to_text"] {
            assert!(!states_width(name), "{name}");
        }
    }
}
