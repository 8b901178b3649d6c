//! How function names are normalised.

/// Drops the parameter list and the position of lambdas. Templates and return types stay.
pub fn normalise(name: &str) -> String {
    let name = without_parameters(name.strip_suffix(" const").unwrap_or(name));
    if name.contains("<lambda at ") {
        regex!(r"<lambda at .+?:[0-9]+:[0-9]+>").replace_all(name, "").into_owned()
    } else {
        name.to_owned()
    }
}

fn without_parameters(name: &str) -> &str {
    match name {
        ")" => return "",
        _ if !name.ends_with(')') => return name,
        _ => {}
    }
    let mut depth = 0;
    for (at, byte) in name.bytes().enumerate().skip(1).rev() {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        if depth == 0 {
            return &name[..at];
        }
    }
    name
}

pub fn without_rust_hash(name: &str) -> &str {
    let is_hash = |tail: &str| {
        tail.strip_prefix("::h")
            .is_some_and(|hash| hash.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')))
    };
    match name.len().checked_sub(19).and_then(|at| name.split_at_checked(at)) {
        Some((head, tail)) if is_hash(tail) => head,
        _ => name,
    }
}
