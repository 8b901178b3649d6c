//! What a report holds besides its kind and frames, and how several logs become one report.

use crashyard_shared::logs::Logs;
use crashyard_shared::report::{self, Access, AddressClass, Report, Severity, StackRole, normalize_message};

use crate::parse;
use crate::samples::named;

fn first_function(report: &Report, role: StackRole) -> Option<&str> {
    report.stack(role)?.own_frames().next()?.function.as_deref()
}

#[test]
fn other_stacks_have_their_roles() {
    let freed = named("valgrind-invalid-free.txt");
    assert_eq!(first_function(&freed, StackRole::Free), Some("drop_pixels"));
    assert_eq!(first_function(&freed, StackRole::Allocation), Some("image_new"));
    assert_eq!(first_function(&named("asan-gcc-double-free.txt"), StackRole::Free), Some("drop_pixels"));
    assert_eq!(first_function(&named("tsan-data-race.txt"), StackRole::Conflict), Some("count_tile"));
    assert_eq!(first_function(&named("go-data-race.txt"), StackRole::Conflict), Some("main.(*Cache).get"));
}

#[test]
fn the_kernel_android_and_miri_say_who_freed() {
    let kernel = named("kernel-use-after-free.txt");
    assert_eq!(first_function(&kernel, StackRole::Free), Some("weir_release"));
    assert_eq!(first_function(&kernel, StackRole::Allocation), Some("weir_open"));
    assert_eq!(first_function(&named("android-tagged-memory.txt"), StackRole::Free), Some("kiln_cool"));
    let miri = named("miri-use-after-free.txt");
    assert_eq!(miri.stack(StackRole::Free).unwrap().frames[0].line, Some(2));
}

#[test]
fn each_layout_gives_the_place_of_a_frame() {
    for (name, file, line) in [
        ("chromium-check.txt", "../../gallery/frame_hanger.cc", 88),
        ("chromium-check-windows.txt", r"C:\b\src\harvest\barn.cc", 164),
        ("signal-handler-at-frames.txt", "/src/cellar/Rack.cpp", 72),
        ("ruby-bug.txt", "/src/pickle/ext/pickle/jar.c", 58),
        ("php-uncaught.txt", "/src/bunting/src/helpers.php", 64),
        ("dotnet-inner.txt", "/app/Ledger/Coins.cs", 28),
        ("honggfuzz-report.txt", "/src/compost/heap.c", 77),
        ("kernel-use-after-free.txt", "drivers/weir/flow.c", 40),
        ("miri.txt", "src/wick.rs", 88),
    ] {
        let report = named(name);
        let top = report.cleaned_frames().next().unwrap();
        assert_eq!((top.file.as_deref(), top.line), (Some(file), Some(line)), "{name}");
    }
}

#[test]
fn accesses_and_addresses_are_read() {
    let overflow = named("valgrind-invalid-write.txt");
    assert_eq!(overflow.access, Some(Access { write: true, size: Some(1) }));
    assert_eq!(overflow.address, Some(0x4a400e0));
    for null in ["asan-clang-segv-null.txt", "lldb-segv.txt", "go-nil-pointer.txt"] {
        assert_eq!(named(null).address_class(), AddressClass::Null, "{null}");
    }
    // The "address" of an abort is the sender's process id.
    assert_eq!(named("asan-gcc-abort.txt").address_class(), AddressClass::None);
}

#[test]
fn the_overflowed_variable_is_the_nearest() {
    assert_eq!(named("asan-clang-colour.txt").variable.as_deref(), Some("gamma_table"));
    assert_eq!(named("asan-clang-stack-buffer-overflow.txt").variable.as_deref(), Some("bins"));
}

#[test]
fn frames_keep_their_place_and_source() {
    let top = |name| named(name).cleaned_frames().next().unwrap().clone();
    let script = top("node-type-error.txt");
    assert_eq!(
        (script.file.as_deref(), script.line, script.column),
        (Some("/src/render.js"), Some(2), Some(48))
    );
    assert_eq!(script.code.as_deref(), Some("function authorName(post) { return post.author.name; }"));
    assert!(top("python-zero-division.txt").code.unwrap().contains('/'));
    let windows = top("asan-windows-paths.txt");
    assert_eq!(
        (windows.file.as_deref(), windows.line),
        (Some(r"C:\My Projects\tiff (x64)\strip.cc"), Some(41))
    );
    assert_eq!(top("gdb-wrapped-lines.txt").file.as_deref(), Some("q.c"));
    assert_eq!(top("asan-call-through-null.txt").line, Some(6));
    assert_eq!(top("asan-library-without-symbols.txt").module.as_deref(), Some("libsum.so"));
}

#[test]
fn a_cut_off_report_says_so() {
    assert_eq!(named("asan-cut-off-in-a-name.txt").notes, ["The report is cut off."]);
}

#[test]
fn the_three_logs_add_up() {
    let report = report::parse(Logs {
        stdout: b"crashyard: process killed by signal SIGABRT\n",
        stderr: b"app: io.c:9: load: Assertion `size > 0' failed.\n",
        crashdata: b"Program received signal SIGABRT, Aborted.\n#0  0x1 in load () at io.c:9\n#1  0x2 in main () at io.c:20\n",
    });
    assert_eq!(
        (report.format.as_str(), report.title.as_str()),
        ("gdb", "Assertion `size > 0` failed in load")
    );
    assert_eq!(report.cleaned_frames().count(), 2);
}

#[test]
fn empty_logs_hold_no_crash() {
    let report = parse("");
    assert_eq!(
        (report.crashed, report.title.as_str(), report.severity),
        (false, "No crash detected", Severity::Unknown)
    );
}

#[test]
fn a_failure_keeps_its_title() {
    let report = report::failure("Output differs between -O0 and -O2\nline 7");
    assert_eq!((report.crashed, report.title.as_str()), (true, "Output differs between -O0 and -O2"));
}

#[test]
fn messages_lose_their_values() {
    for (message, masked) in [
        ("index out of range [-1] with length 3", "index out of range [N] with length N"),
        ("For input string: \"12x\"", "For input string: \"…\""),
        ("can't map 0x7f00ab at  1.5e+10", "can't map N at N"),
        ("alloc731 has been freed", "N has been freed"),
        ("called `Option::unwrap()` on utf8", "called `Option::unwrap()` on utf8"),
    ] {
        assert_eq!(normalize_message(message), masked);
    }
}

#[test]
fn the_words_of_a_hardened_library_are_kept() {
    assert_eq!(named("assertion-libcxx.txt").message.as_deref(), Some("back() called on an empty vector"));
}

#[test]
fn a_handler_s_complaint_does_not_replace_the_panic_that_it_caught() {
    let line = |later: &str| {
        let log = format!(
            "thread 'main' panicked at a.rs:1:5:\nfirst\n\nthread 'main' panicked at a.rs:9:5:\n{later}\n"
        );
        parse(log).location.unwrap().line.unwrap()
    };
    assert_eq!(line("called `Result::unwrap()` on an `Err` value: Any { .. }"), 1);
    assert_eq!(line("the target failed"), 1);
    assert_eq!(line("called `Option::unwrap()` on a `None` value"), 1);
}

#[test]
fn an_uninitialised_value_leads_if_the_program_dies_in_the_function_that_uses_it() {
    let log = crate::samples::all()
        .into_iter()
        .find(|it| it.name == "valgrind-survived-complaint.txt")
        .unwrap()
        .log;
    assert_eq!(parse(&log).kind.unwrap(), "Invalid write");
    assert!(parse(log.replace("init (v.c:3)", "body (v.c:4)")).kind.unwrap().starts_with("Conditional jump"));
}
