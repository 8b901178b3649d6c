//! Telling the program's frames from those of tools and runtimes, by the table in `runtime_frames.txt`.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Anchored, Input, StartKind};
use foldhash::HashSet;

use super::scan::{after, base_name, before, contains_any, starts_with_any};
use crate::report::Frame;

/// Debuggers show this in place of the frame from which the kernel called a signal's handler.
pub const SIGNAL_FRAME: &str = "<signal handler called>";
/// A handler, its helpers and the unwinder take no more.
const MAX_HANDLER_FRAMES: usize = 10;

struct Table {
    prefixes: AhoCorasick,
    endings: AhoCorasick,
    ending_names: HashSet<&'static str>,
    names: HashSet<&'static str>,
    trampolines: HashSet<&'static str>,
    beside_trampolines: HashSet<&'static str>,
    libc_leaves: HashSet<&'static str>,
    libc_others: HashSet<&'static str>,
    paths: AhoCorasick,
    modules: AhoCorasick,
    go_packages: HashSet<&'static str>,
    go_parsers: Vec<&'static str>,
    java_prefixes: Vec<&'static str>,
    python_packages: Vec<&'static str>,
    node_paths: Vec<&'static str>,
    dotnet_prefixes: Vec<&'static str>,
    ruby_classes: HashSet<&'static str>,
    ruby_paths: Vec<&'static str>,
    php_paths: Vec<&'static str>,
    zig_paths: Vec<&'static str>,
    kernel_reporting: Names,
    kernel_timers: Names,
    kernel_helpers: Names,
}

/// Whole names of the kernel's functions, and prefixes, which end in `*`. Leading underscores do not count.
struct Names {
    whole: HashSet<&'static str>,
    prefixes: Vec<&'static str>,
}

impl Names {
    fn of(heading: &'static str) -> Self {
        let prefixes = section(heading).filter_map(|entry| entry.strip_suffix('*')).collect();
        Self { whole: section(heading).collect(), prefixes }
    }

    fn has(&self, frame: &Frame) -> bool {
        let name = before(name(frame).trim_start_matches('_'), ".").trim_end_matches("_noprof");
        self.whole.contains(name) || starts_with_any(name, &self.prefixes)
    }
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
        ending_names: section("[ending names]").collect(),
        trampolines: section("[trampolines]").collect(),
        beside_trampolines: section("[beside trampolines]").collect(),
        names: section("[native names]").collect(),
        libc_leaves: section("[libc leaves]").collect(),
        libc_others: section("[libc others]").collect(),
        paths: matcher("[native paths]", StartKind::Unanchored, false),
        modules: matcher("[native modules]", StartKind::Anchored, true),
        go_packages: section("[go packages]").collect(),
        go_parsers: section("[go parsers]").collect(),
        java_prefixes: section("[java prefixes]").collect(),
        python_packages: section("[python packages]").collect(),
        node_paths: section("[node paths]").collect(),
        dotnet_prefixes: section("[dotnet prefixes]").collect(),
        ruby_classes: section("[ruby classes]").collect(),
        ruby_paths: section("[ruby paths]").collect(),
        php_paths: section("[php paths]").collect(),
        zig_paths: section("[zig paths]").collect(),
        kernel_reporting: Names::of("[kernel reporting]"),
        kernel_timers: Names::of("[kernel timers]"),
        kernel_helpers: Names::of("[kernel helpers]"),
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
    // The outermost frame is no call into libc: old Android roots each thread in `pthread_create`.
    let outermost = frames.len().saturating_sub(1);
    for called in frames[..outermost].split_mut(is_signal_frame) {
        if let Some(entry) = called.iter().rposition(|frame| frame.runtime && is_leaf(name(frame))) {
            called[..entry].iter_mut().for_each(|frame| frame.runtime |= !has_absolute_path(frame));
        }
    }
    if let Some(ending) = frames.iter().rposition(|frame| is_ending(name(frame))) {
        frames[..=ending].iter_mut().for_each(|frame| frame.runtime = true);
    }
    // A handler that only reports the signal and aborts is not where the fault is.
    if let Some(signal) = frames.iter().position(is_signal_frame).or_else(|| nameless_signal_frame(frames))
        && !frames[..signal].iter().any(|frame| libc_name(name(frame)).starts_with("assert_"))
        && frames[..signal].iter().any(|frame| matches!(libc_name(name(frame)), "abort" | "raise"))
    {
        frames[..signal].iter_mut().for_each(|frame| frame.runtime = true);
    }
    mark_interrupted_stub(frames);
    // What starts a fuzz target or a Rust program has a `main` of its own.
    let drivers =
        ["fuzzer::FuzzerDriver", "std::rt::lang_start", "ExecuteFilesOnyByOne", "LLVMFuzzerRunDriver"];
    if let Some(driver) = frames.iter().rposition(|frame| starts_with_any(name(frame), &drivers)) {
        frames[driver..].iter_mut().for_each(|frame| frame.runtime = true);
    }
}

/// An alarm may come between two functions, or in a stub. That has no name even in a program with all its symbols.
fn mark_interrupted_stub(frames: &mut [Frame]) {
    let Some(alarm) = frames.iter().position(|frame| name(frame) == "fuzzer::Fuzzer::AlarmCallback") else {
        return;
    };
    if let [_, signal, stub, caller, ..] = &mut frames[alarm..] {
        let is_library = stub.module.as_deref().is_some_and(|module| base_name(module).contains(".so"));
        stub.runtime |= signal.runtime && stub.function.is_none() && !is_library && caller.line.is_some();
    }
}

fn is_signal_frame(frame: &Frame) -> bool {
    name(frame) == SIGNAL_FRAME || TABLE.trampolines.contains(name(frame))
}

/// Sanitizers and Valgrind do not name that frame. But any other callback of libc's has libc's entry below it.
fn nameless_signal_frame(frames: &[Frame]) -> Option<usize> {
    let is_nameless_in_libc = |frame: &Frame| {
        let module = base_name(frame.module.as_deref().unwrap_or(""));
        frame.function.is_none() && starts_with_any(module, &["libc.so", "libc-", "libpthread"])
    };
    let handler = frames.iter().take(MAX_HANDLER_FRAMES).position(|frame| !frame.runtime)?;
    let signal =
        (handler..frames.len().min(MAX_HANDLER_FRAMES)).find(|at| is_nameless_in_libc(&frames[*at]))?;
    let interrupted = frames[signal..].iter().find(|frame| !is_nameless_in_libc(frame))?;
    (!interrupted.runtime && interrupted.function.is_some() || is_leaf(name(interrupted))).then_some(signal)
}

fn is_ending(function: &str) -> bool {
    // Abseil's releases each have a namespace of their own.
    let unversioned = function.strip_prefix("absl::lts_").and_then(|rest| after(rest, "::"));
    let function = unversioned.map_or(Cow::Borrowed(function), |rest| format!("absl::{rest}").into());
    has_prefix(&TABLE.endings, &function)
        || ["::StackDumpSignalHandler", "::FailureSignalHandler"].iter().any(|end| function.ends_with(end))
        || TABLE.ending_names.contains(&*function)
}

/// In a stack that a signal's handler took, marks the handler: all above the frame from which the kernel called it.
pub fn mark_handler(frames: &mut [Frame]) {
    // That frame is in libc, which exports no name for it. Nor does it for what calls `main`.
    let is_trampoline = |frame: &Frame| {
        is_signal_frame(frame)
            || TABLE.beside_trampolines.contains(name(frame))
            || frame.runtime && frame.function.is_none()
    };
    let mut above_main = frames.iter().take(MAX_HANDLER_FRAMES).take_while(|frame| name(frame) != "main");
    if let Some(trampoline) = above_main.position(is_trampoline)
        && frames[trampoline + 1..].iter().any(|frame| !frame.runtime)
    {
        frames[..=trampoline].iter_mut().for_each(|frame| frame.runtime = true);
    }
}

/// How many frames at the top of a stack of the kernel only print the report.
pub fn kernel_reporting_frames(frames: &[Frame]) -> usize {
    frames.iter().rposition(|frame| TABLE.kernel_reporting.has(frame)).map_or(0, |last| last + 1)
}

/// A hang is noticed in a timer's interrupt, on top of the code that hangs.
pub fn mark_kernel(frames: &mut [Frame], is_hang: bool) {
    let timer = frames.iter().position(|frame| is_hang && TABLE.kernel_timers.has(frame));
    let top = kernel_reporting_frames(frames).max(timer.map_or(0, |timer| timer + 1));
    for (index, frame) in frames.iter_mut().enumerate() {
        frame.runtime = index < top || TABLE.kernel_helpers.has(frame) || TABLE.kernel_timers.has(frame);
    }
}

fn libc_name(function: &str) -> &str {
    let function =
        function.strip_prefix("__GI_").or_else(|| function.strip_prefix("wrap_")).unwrap_or(function);
    let function = function.trim_start_matches('_');
    let function =
        ["libc_", "interceptor_"].iter().find_map(|p| function.strip_prefix(p)).unwrap_or(function);
    ["_chk", "_l_internal"].iter().find_map(|ending| function.strip_suffix(ending)).unwrap_or(function)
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
        || file.is_some_and(|file| is_runtime_path(file) || file.ends_with(".zig") && is_zig_runtime(file))
        || is_libc_function(function, file)
}

/// Programs have namespaces and crates called `core` or `fuzzer` too.
fn is_in_shared_namespace(function: &str, file: Option<&str>) -> bool {
    match function.split_once("::") {
        Some(("fuzzer", rest)) => {
            // Without debug information, a symbolizer gives the last of Rust's code units as the file.
            rest.starts_with(char::is_uppercase)
                && file.is_none_or(|file| file.contains("Fuzzer") || file.contains("-cgu."))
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
    // libc names its files after their functions, and is built with relative paths. Its header inlines `atoi`.
    known
        && file.is_none_or(|file| {
            let stem = before(base_name(file), ".");
            base_name(file) == "stdlib.h"
                || !file.starts_with('/')
                    && (stem.contains(plain)
                        || matches!(stem, "malloc" | "msort")
                        || function.starts_with("__"))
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
    // The stub of a call into C is all that names the function that faults.
    if let Some(called) = after(function, "._Cfunc_") {
        return is_leaf(called) || starts_with_any(called, &["Go", "CString", "CBytes", "_CMalloc"]);
    }
    let root = before(function, "/");
    // `go.uber.org/zap` is not in the package `go`.
    let package = if root.len() < function.len() { root } else { before(root, ".") };
    let generated = matches!(base_name(file), "_testmain.go" | "_cgo_gotypes.go" | "<autogenerated>");
    TABLE.go_packages.contains(package)
        || generated
        || contains_any(function, &["go-fuzz-dep", "go-118-fuzz-build"])
}

pub fn is_go_parser(function: &str) -> bool {
    starts_with_any(function, &TABLE.go_parsers)
}

pub fn is_java_runtime(function: &str) -> bool {
    starts_with_any(function, &TABLE.java_prefixes)
}

pub fn is_node_runtime(file: &str) -> bool {
    starts_with_any(file, &["node:", "internal/"])
        || file.starts_with("<anonymous")
        || contains_any(&file.replace('\\', "/"), &TABLE.node_paths)
}

pub fn is_dotnet_runtime(method: &str) -> bool {
    starts_with_any(method, &TABLE.dotnet_prefixes)
}

/// A built-in method is shown at the place of its caller, so only its class tells.
pub fn is_ruby_runtime(class: &str, file: &str) -> bool {
    TABLE.ruby_classes.contains(class) || contains_any(file, &TABLE.ruby_paths)
}

pub fn is_php_runtime(file: &str) -> bool {
    contains_any(&file.replace('\\', "/"), &TABLE.php_paths)
}

pub fn is_zig_runtime(file: &str) -> bool {
    // The path may be relative, and may follow a prefix of its line.
    contains_any(&format!("/{}", file.replace(['\\', ' '], "/")), &TABLE.zig_paths)
}
