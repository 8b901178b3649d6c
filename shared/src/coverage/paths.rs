//! The paths in reports: one spelling for each, and which are not the project's.

const FOREIGN_PREFIXES: [&str; 7] = [
    "/usr/include/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/local/include/",
    "/usr/local/go/",
    "/rustc/",
    "/Library/Developer/",
];
/// A toolchain may be installed anywhere.
const FOREIGN_FOLDERS: [&str; 10] = [
    "/.cargo/registry/",
    "/cargo/registry/",
    "/.cargo/git/",
    "/.rustup/",
    "/go/pkg/mod/",
    ".sdk/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/sysroot/usr/include/",
];

/// Whether a normalised path is of the system, a toolchain or a fetched dependency, whatever the file's name.
pub fn is_foreign(path: &str) -> bool {
    FOREIGN_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || path.starts_with('/') && FOREIGN_FOLDERS.iter().any(|folder| path.contains(folder))
}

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
