//! A native function's name as people say it, whichever compiler and tool printed it.

use std::borrow::Cow;

use super::scan::{before, non_empty, starts_with_any};
use super::swift_symbol;

/// Longer symbols are cut before any work is spent on them.
const MAX_SYMBOL_BYTES: usize = 8192;
/// Without symbols, Windows names code after the nearest export. This far past one, it is hardly that function's.
pub const EXPORT_REACH: u64 = 0x1000;
const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";
/// What compilers append to the copies and parts of a function that they make.
const CLONE_SUFFIXES: [&str; 9] =
    [".isra", ".part", ".cold", ".constprop", ".llvm", ".lto_priv", ".localalias", ".__uniq", ".specialized"];

/// Demangles, and drops the return type, parameters, qualifiers and hashes. `None` for `??`.
pub fn function_name(symbol: &str) -> Option<String> {
    let symbol = symbol[..symbol.floor_char_boundary(MAX_SYMBOL_BYTES)].trim();
    if matches!(symbol, "??" | "???" | "<null>" | "<unknown>" | "n/a")
        || symbol.starts_with("___lldb_unnamed")
        // An export without a name.
        || symbol.strip_prefix("Ordinal").is_some_and(|number| number.parse::<u16>().is_ok())
    {
        return None;
    }
    if let Some(name) = swift_symbol::name(symbol) {
        return non_empty(&name);
    }
    let symbol = demangle(without_suffixes(symbol));
    if symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        || starts_with_any(&symbol, &["-[", "+[", "(below main)"])
    {
        return non_empty(&symbol);
    }
    non_empty(&plain_rust_path(bare_name(&symbol)))
}

fn without_suffixes(symbol: &str) -> &str {
    let symbol = symbol.split('@').next().unwrap_or(symbol);
    if !symbol.contains('.') {
        return symbol;
    }
    CLONE_SUFFIXES.iter().fold(before(symbol, " [clone "), |symbol, suffix| match symbol.split_once(suffix) {
        Some((name, rest)) if rest.is_empty() || rest.starts_with(['.', ')']) => name,
        _ => symbol,
    })
}

fn demangle(symbol: &str) -> Cow<'_, str> {
    // macOS adds an underscore.
    let mangled = if starts_with_any(symbol, &["__Z", "__R"]) { &symbol[1..] } else { symbol };
    let mut name = Bounded::default();
    let demangled = if !starts_with_any(mangled, &["_Z", "_R"]) {
        false
    } else if let Ok(rust) = rustc_demangle::try_demangle(mangled) {
        std::fmt::write(&mut name, format_args!("{rust:#}")).is_ok()
    } else {
        let options = cpp_demangle::DemangleOptions::new().no_return_type();
        cpp_demangle::Symbol::new(mangled)
            .is_ok_and(|cpp| cpp.structured_demangle(&mut name, &options).is_ok())
    };
    if demangled {
        name.0.into()
    } else if symbol.contains("$LT$") || symbol.contains("$u7b$") {
        unescape_rust(symbol).into()
    } else {
        symbol.into()
    }
}

/// Back-references let a short mangled name stand for an exponentially long one.
#[derive(Default)]
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_SYMBOL_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// What a C++ demangler leaves of a Rust name: `_$LT$a..B$u20$as$u20$c..D$GT$::f`.
fn unescape_rust(symbol: &str) -> String {
    let parts: String = symbol.split("::").map(|part| format!("{}{part}", part.len())).collect();
    rustc_demangle::try_demangle(&format!("_ZN{parts}E"))
        .map_or_else(|_| symbol.into(), |name| format!("{name:#}"))
}

/// One pass over a signature. Template arguments stay; a space outside them ends a return type.
fn bare_name(signature: &str) -> String {
    let mut name = String::with_capacity(signature.len().min(128));
    let mut depth = 0_usize;
    let mut rest = signature;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        match first {
            '(' | '`' if rest[1..].starts_with("anonymous namespace") && rest.is_char_boundary(21) => {
                name.push_str(ANONYMOUS_NAMESPACE);
                length = ANONYMOUS_NAMESPACE.len();
            }
            'o' if depth == 0 && is_operator(&name, rest) => {
                length = operator_length(rest);
                name.push_str(rest[..length].trim_end());
            }
            '(' if depth == 0 => {
                let after = skip_qualifiers(&rest[group_length(rest, b'(', b')')..]);
                // The name goes on after the parameters of a function that holds a lambda or a class.
                if !starts_with_any(after, &["::", "#"]) && !name.ends_with("decltype") && !name.is_empty() {
                    break;
                }
                length = rest.len() - after.len();
            }
            '[' if is_tag(&name, rest) => length = group_length(rest, b'[', b']'),
            ':' if is_turbofish(rest) => length = 2 + group_length(&rest[2..], b'<', b'>'),
            ' ' if depth == 0 => {
                if rest[1..].starts_with('[') {
                    break;
                } else if !rest[1..].starts_with(['(', '<']) || rest[1..].starts_with(ANONYMOUS_NAMESPACE) {
                    name.clear();
                }
            }
            '*' | '&' if name.is_empty() => {}
            _ => {
                if first == '<' {
                    depth += 1;
                } else if first == '>' && !name.ends_with('-') {
                    depth = depth.saturating_sub(1);
                }
                name.push(first);
            }
        }
        rest = &rest[length..];
    }
    name
}

fn is_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_operator(name: &str, rest: &str) -> bool {
    !name.ends_with(is_identifier)
        && rest
            .strip_prefix("operator")
            .is_some_and(|sign| !sign.starts_with(|c| is_identifier(c) || c == ':'))
}

fn operator_length(text: &str) -> usize {
    let sign = &text["operator".len()..];
    let length = if sign.starts_with("()") { 2 } else { sign.find('(').unwrap_or(sign.len()) };
    "operator".len() + length
}

/// `[abi:cxx11]`, or the hash of a Rust crate.
fn is_tag(name: &str, rest: &str) -> bool {
    let digits = rest[1..].bytes().take_while(u8::is_ascii_hexdigit).count();
    rest.starts_with("[abi:")
        || name.ends_with(is_identifier) && digits >= 8 && rest[1 + digits..].starts_with(']')
}

/// Rust's `::<T>`, which only one of its two manglings has.
fn is_turbofish(rest: &str) -> bool {
    rest.starts_with("::<") && !starts_with_any(rest, &["::<impl ", "::<lambda"])
}

fn group_length(text: &str, open: u8, close: u8) -> usize {
    let mut depth = 0_isize;
    let closes = |byte| {
        depth += isize::from(byte == open) - isize::from(byte == close);
        depth == 0
    };
    text.bytes().position(closes).map_or(text.len(), |end| end + 1)
}

fn skip_qualifiers(mut text: &str) -> &str {
    while let Some(rest) =
        [" const", " volatile", " &&", " &"].iter().find_map(|word| text.strip_prefix(word))
    {
        text = rest;
    }
    text
}

/// Spells a Rust path the same for both manglings: no hash, `Type::method` and `{{closure}}`.
fn plain_rust_path(mut name: String) -> String {
    if let Some(at) = name.len().checked_sub(19)
        && let Some(hash) = name.get(at..).and_then(|end| end.strip_prefix("::h"))
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    {
        name.truncate(at);
    }
    if name.starts_with('<') {
        let (owner, method) = name.split_at(group_length(&name, b'<', b'>'));
        if let Some(owner) = owner[1..].strip_suffix('>')
            && owner.contains("::")
            && !owner.contains(" as ")
        {
            name = format!("{owner}{method}");
        }
    }
    if name.contains("{closure#") {
        let plain = |part| if str::starts_with(part, "{closure#") { "{{closure}}" } else { part };
        name = name.split("::").map(plain).collect::<Vec<_>>().join("::");
    }
    name
}
