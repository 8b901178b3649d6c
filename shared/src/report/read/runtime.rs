//! Telling the program's frames from those of tools and runtimes, by the table in `runtime_frames.txt`.

use std::collections::HashSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Anchored, Input, StartKind};

use super::scan::{after, base_name, before, contains_any, starts_with_any};
use crate::report::Frame;

/// Debuggers show this in place of the frame from which the kernel called a signal's handler.
pub const SIGNAL_FRAME: &str = "<signal handler called>";

struct Table {
    prefixes: AhoCorasick,
    endings: AhoCorasick,
    names: HashSet<&'static str>,
    libc_leaves: HashSet<&'static str>,
    libc_others: HashSet<&'static str>,
    paths: AhoCorasick,
    modules: AhoCorasick,
    go_packages: HashSet<&'static str>,
    java_prefixes: Vec<&'static str>,
    python_packages: Vec<&'static str>,
    node_paths: Vec<&'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let matcher = |name, start, ignore_case| {
        let mut builder = AhoCorasick::builder();
        builder.start_kind(start).ascii_case_insensitive(ignore_case);
        builder.build(section(name)).expect("the table is small")
    };
    Table {
        prefixes: matcher("[native prefixes]", StartKind::Anchored, false),
        endings: matcher("[endings]", StartKind::Anchored, false),
        names: section("[native names]").collect(),
        libc_leaves: section("[libc leaves]").collect(),
        libc_others: section("[libc others]").collect(),
        paths: matcher("[native paths]", StartKind::Unanchored, false),
        modules: matcher("[native modules]", StartKind::Anchored, true),
        go_packages: section("[go packages]").collect(),
        java_prefixes: section("[java prefixes]").collect(),
        python_packages: section("[python packages]").collect(),
        node_paths: section("[node paths]").collect(),
    }
});

fn section(heading: &'static str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("runtime_frames.txt").lines().skip_while(move |line| *line != heading).skip(1);
    let entries = lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with('#'));
    entries.flat_map(str::split_whitespace)
}

fn has_prefix(prefixes: &AhoCorasick, text: &str) -> bool {
    prefixes.is_match(Input::new(text).anchored(Anchored::Yes))
}

fn name(frame: &Frame) -> &str {
    frame.function.as_deref().unwrap_or("")
}

fn has_absolute_path(frame: &Frame) -> bool {
    frame.file.as_deref().is_some_and(|file| file.starts_with('/') || file.get(1..2) == Some(":"))
}

/// Marks a stack of C, C++ or Rust, innermost first.
pub fn mark_native(frames: &mut [Frame]) {
    for frame in frames.iter_mut() {
        frame.runtime = is_native_runtime(frame);
    }
    // libc's inner functions are too many to list, and a static build hides where they are from.
    if let Some(entry) = frames.iter().rposition(|frame| frame.runtime && is_leaf(name(frame))) {
        for frame in &mut frames[..entry] {
            frame.runtime |= !has_absolute_path(frame);
        }
    }
    if let Some(ending) = frames.iter().rposition(|frame| has_prefix(&TABLE.endings, name(frame))) {
        frames[..=ending].iter_mut().for_each(|frame| frame.runtime = true);
    }
    // A handler that only reports the signal and aborts is not where the fault is.
    if let Some(signal) = frames.iter().position(|frame| matches!(name(frame), SIGNAL_FRAME | "_sigtramp"))
        && frames[..signal].iter().any(|frame| matches!(libc_name(name(frame)), "abort" | "raise"))
    {
        frames[..signal].iter_mut().for_each(|frame| frame.runtime = true);
    }
    // What starts a fuzz target or a Rust program has a `main` of its own.
    let drivers = ["fuzzer::Fuzzer", "std::rt::lang_start", "ExecuteFilesOnyByOne", "LLVMFuzzerRunDriver"];
    if let Some(driver) = frames.iter().rposition(|frame| starts_with_any(name(frame), &drivers))
        && !name(&frames[driver]).ends_with("Callback")
    {
        frames[driver..].iter_mut().for_each(|frame| frame.runtime = true);
    }
}

fn libc_name(function: &str) -> &str {
    let function =
        function.strip_prefix("__GI_").or_else(|| function.strip_prefix("wrap_")).unwrap_or(function);
    let function = function.trim_start_matches('_');
    let function =
        ["libc_", "interceptor_"].iter().find_map(|p| function.strip_prefix(p)).unwrap_or(function);
    function.strip_suffix("_chk").unwrap_or(function)
}

fn is_leaf(function: &str) -> bool {
    TABLE.libc_leaves.contains(libc_name(function))
}

fn is_native_runtime(frame: &Frame) -> bool {
    let table = &*TABLE;
    let function = name(frame);
    let file = frame.file.as_deref();
    has_prefix(&table.prefixes, function)
        || table.names.contains(function) && !has_absolute_path(frame)
        || is_in_shared_namespace(function, file)
        || matches!(function, SIGNAL_FRAME | "(below main)")
        || starts_with_any(function, &["operator new", "operator delete"])
        || is_rust_library_impl(function)
        || frame.module.as_deref().is_some_and(|module| has_prefix(&table.modules, base_name(module)))
        || file.is_some_and(is_runtime_path)
        || is_libc_function(function, file)
}

/// Programs have namespaces and crates called `core` or `fuzzer` too.
fn is_in_shared_namespace(function: &str, file: Option<&str>) -> bool {
    match function.split_once("::") {
        Some(("fuzzer", rest)) => {
            rest.starts_with(char::is_uppercase) && file.is_none_or(|file| file.contains("Fuzzer"))
        }
        Some(("core" | "alloc" | "backtrace", rest)) => {
            let in_module = rest.starts_with(char::is_lowercase) && rest.contains("::");
            in_module && file.is_none_or(|file| file.ends_with(".rs"))
        }
        _ => false,
    }
}

pub fn is_runtime_path(file: &str) -> bool {
    if file.contains('\\') {
        TABLE.paths.is_match(&file.replace('\\', "/"))
    } else {
        TABLE.paths.is_match(file)
    }
}

fn is_libc_function(function: &str, file: Option<&str>) -> bool {
    let plain = libc_name(function);
    let known = TABLE.libc_leaves.contains(plain) || TABLE.libc_others.contains(plain);
    // libc names its files after their functions, and is built with relative paths.
    known
        && file.is_none_or(|file| {
            let stem = before(base_name(file), ".");
            !file.starts_with('/') && (stem.contains(plain) || stem == "malloc" || function.starts_with("__"))
        })
}

/// `<alloc::vec::Vec<T> as core::ops::Index<I>>::index`, but not the program's own `Index`.
fn is_rust_library_impl(function: &str) -> bool {
    let Some(inner) = function.strip_prefix('<') else { return false };
    let in_library = |path| starts_with_any(path, &["core::", "alloc::", "std::"]);
    let (owner, implemented) = inner.split_once(" as ").unwrap_or((before(inner, ">"), "core::"));
    let owner = owner.trim_start_matches(['<', '&']).trim_start_matches("mut ").trim_start_matches("dyn ");
    (in_library(owner) || !owner.contains("::")) && in_library(implemented)
}

pub fn is_python_runtime(file: &str) -> bool {
    let file = file.replace('\\', "/");
    match after(&file, "/site-packages/").or_else(|| after(&file, "/dist-packages/")) {
        Some(inside) => TABLE.python_packages.contains(&before(inside, "/")),
        None => {
            let library = ["/lib/python2", "/lib/python3", "/lib64/python3", "/lib/pypy", "/Lib/"];
            file.starts_with("<frozen ") || contains_any(&file, &library)
        }
    }
}

pub fn is_go_runtime(function: &str, file: &str) -> bool {
    let root = before(function, "/");
    // `go.uber.org/zap` is not in the package `go`.
    let package = if root.len() < function.len() { root } else { before(root, ".") };
    let generated = matches!(base_name(file), "_testmain.go" | "_cgo_gotypes.go" | "<autogenerated>");
    TABLE.go_packages.contains(package)
        || generated
        || contains_any(function, &["go-fuzz-dep", "go-118-fuzz-build"])
}

pub fn is_java_runtime(function: &str) -> bool {
    starts_with_any(function, &TABLE.java_prefixes)
}

pub fn is_node_runtime(file: &str) -> bool {
    starts_with_any(file, &["node:", "internal/"])
        || file.starts_with("<anonymous")
        || contains_any(&file.replace('\\', "/"), &TABLE.node_paths)
}
