//! One spelling for the paths in reports.

/// Writes `/` for `\`, and resolves `.` and `..`. A `..` that would leave the top is dropped, and
/// a path from a drive or a share starts with `/`.
pub fn normalize_path(path: &str) -> String {
    let path = printable(path);
    let path = path.strip_prefix("file://").or_else(|| path.strip_prefix(r"\\?\")).unwrap_or(&path);
    let on_drive =
        matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    let root = if on_drive || path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", names.join("/"))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Control characters would end a record in an exported file, and databases refuse NUL.
pub(super) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// `path` as seen from the folder `base`.
pub(super) fn resolve(base: &str, path: &str) -> String {
    let normal = normalize_path(path);
    if normal.starts_with('/') || base.is_empty() {
        normal
    } else {
        normalize_path(&format!("{base}/{path}"))
    }
}
