//! Each rule of grouping on the fewest logs that show it. Scores on real logs are in `tests/groups`.
#![cfg(feature = "engine")]

use crashyard_shared::grouping::{Evidence, Grouping, IgnoreList, group};
use crashyard_shared::logs::Logs;
use crashyard_shared::report;

/// Frames are `function:line` or `function:line:column`, innermost first, all in one file below a harness.
/// Those that begin with `inline_` are in a header.
fn stack(frames: &str) -> String {
    let frame = |(at, frame): (usize, &str)| match frame.split_once(':') {
        Some(("main", line)) => format!("    #{at} 0x55 in main /src/harness.c:{line}\n"),
        Some((name, line)) if name.starts_with("inline_") => {
            format!("    #{at} 0x55 in {name} /src/stream.h:{line}\n")
        }
        Some((name, position)) => format!("    #{at} 0x55 in {name} /src/lib.c:{position}\n"),
        None => format!("    #{at} 0x55 in {frame} (/out/fuzz+0x10)\n"),
    };
    frames.split(' ').enumerate().map(frame).collect::<String>() + "\n"
}

fn asan(kind: &str, access: &str, frames: &str, memory: &str) -> String {
    format!(
        "==1==ERROR: AddressSanitizer: {kind} on address 0x602000000018 at pc 0x55 bp 0x7f sp 0x7e\n\
         {access} of size 1 at 0x602000000018 thread T0\n{}{memory}SUMMARY: AddressSanitizer: {kind}\n",
        stack(frames)
    )
}

fn overflow(access: &str, frames: &str, distance: u32, made: &str) -> String {
    let memory = format!(
        "0x602000000018 is located {distance} bytes after 8-byte region [0x602000000010,0x602000000018)\n\
         allocated by thread T0 here:\n{}",
        stack(&format!("malloc {made}"))
    );
    asan("heap-buffer-overflow", access, frames, &memory)
}

fn stale(frames: &str, freed: &str, made: &str) -> String {
    let memory = format!(
        "0x602000000018 is located 40 bytes inside of 64-byte region [0x601ffffffff0,0x602000000030)\n\
         freed by thread T0 here:\n{}previously allocated by thread T0 here:\n{}",
        stack(freed),
        stack(&format!("malloc {made}"))
    );
    asan("heap-use-after-free", "READ", frames, &memory)
}

fn signal(kind: &str, frames: &str) -> String {
    format!(
        "==1==ERROR: AddressSanitizer: {kind} on unknown address 0x000000000000 (pc 0x55 T0)\n{}",
        stack(frames)
    )
}

fn grouping(logs: &[String]) -> Grouping {
    let read = |log: &String| {
        Evidence::of(&report::parse(Logs::from_stderr(log.as_bytes())), &IgnoreList::default())
    };
    group(&logs.iter().map(|log| read(log).unwrap()).collect::<Vec<_>>())
}

/// For each log, the first log of its group.
fn leaders(logs: &[String]) -> Vec<usize> {
    let groups = grouping(logs).groups;
    (0..logs.len())
        .map(|log| groups.iter().find(|it| it.members.contains(&log)).unwrap().members[0])
        .collect()
}

#[test]
fn wasm_functions_without_names_differ_by_their_index_also_below_an_abort() {
    let log = |(trap, indices): (&str, &[u32])| {
        let frame = |index| format!("    at wasm://wasm/00a41c7e:wasm-function[{index}]:0x4d2a\n");
        format!("RuntimeError: {trap}\n{}\nNode.js v20.1.0\n", String::from_iter(indices.iter().map(frame)))
    };
    let abort = |caller| [29, 10, 25, 23, 21, 20, 35, 61, 63, caller, 5];
    let wild = "memory access out of bounds";
    let stacks = [(wild, &[3, 5][..]), (wild, &[4, 5]), (wild, &[3, 6])];
    assert_eq!(leaders(&stacks.map(log)), [0, 1, 0]);
    assert_eq!(leaders(&[1, 2, 1].map(|caller| log(("unreachable", &abort(caller))))), [0, 1, 0]);
}

#[test]
fn an_allocator_that_gives_up_with_a_message_is_not_the_bug() {
    let log = |caller| {
        let stop = signal("ABRT", &format!("g_logv g_malloc:136 {caller} main:9"));
        format!("(fuzz:7): GLib-ERROR **: 06:06:02.977: failed to allocate 4096 bytes\n{stop}")
    };
    assert_eq!(leaders(&["read_rows:20", "read_names:40", "read_rows:20"].map(log)), [0, 1, 0]);
}

#[test]
fn each_caller_that_breaks_a_precondition_of_glib_has_its_own_bug() {
    let log = |callers| {
        let stop = signal("TRAP", &format!("g_logv g_log g_str_has_prefix {callers} main:9"));
        format!(
            "(fuzz:7): GLib-CRITICAL **: 06:06:02.977: g_str_has_prefix: assertion 'str != NULL' failed\n{stop}"
        )
    };
    assert_eq!(leaders(&["load_icon:20", "load_theme:40", "load_icon:20 reload:60"].map(log)), [0, 1, 0]);
}

#[test]
fn statements_on_one_line_of_minified_code_stay_apart() {
    let log = |column| {
        format!(
            "TypeError: Cannot read properties of undefined (reading 'length')\n    at t (/app/lib.min.js:1:{column})\n    \
             at run (/app/fuzz.js:7:3)\n\nNode.js v20.1.0\n"
        )
    };
    assert_eq!(leaders(&[4100, 4712, 4116].map(log)), [0, 1, 0]);
}

#[test]
fn two_statements_with_one_column_are_followed_from_build_to_build() {
    let log = |(line, caller, shift): (u32, &str, u32)| {
        signal(
            "SEGV",
            &format!("fields:{}:13 {caller}:{} load:{} main:9", line + shift, line + 20 + shift, 90 + shift),
        )
    };
    let one_call = |(line, shift): (u32, u32)| {
        signal("SEGV", &format!("fields:{}:13 record:{} main:9", line + shift, 70 + shift))
    };
    assert_eq!(leaders(&[(46, 0), (48, 0), (46, 3), (48, 3)].map(one_call)), [0, 1, 0, 1]);
    assert_eq!(
        leaders(&[(46, "head", 0), (48, "body", 0), (46, "head", 3), (48, "body", 3)].map(log)),
        [0, 1, 0, 1]
    );
}

#[test]
fn the_reason_says_when_lines_are_only_taken_for_one_place() {
    let reason = |lines: [u32; 2]| {
        grouping(&lines.map(|line| signal("SEGV", &format!("fields:{line} main:9")))).groups.remove(0).reason
    };
    assert!(reason([6, 9]).contains("assumed") && !reason([6, 6]).contains("assumed"));
}

#[test]
fn a_wrapper_of_free_that_leaves_no_frame_makes_no_other_bug() {
    let log =
        |freed| stale("dedupe:14 load:59 main:9", &format!("free {freed} load:59 main:9"), "load:40 main:9");
    assert_eq!(leaders(&["node_free:8 dedupe:13:3", "dedupe:13:3", "dedupe:19:5"].map(log)), [0, 0, 2]);
}

#[test]
fn a_teardown_is_the_same_when_the_harness_moves() {
    let log = |line| {
        stale(
            &format!("print:14 main:{}", line + 1),
            &format!("free doc_free:8 main:{line}"),
            "doc_new:3 main:2",
        )
    };
    assert_eq!(leaders(&[9, 12].map(log)), [0, 0]);
}

#[test]
fn fortify_and_a_sanitizer_see_one_overflow() {
    let stop = signal("ABRT", "abort __chk_fail copy_name:20:3 load:59 main:9");
    let fortified = format!("*** buffer overflow detected ***: terminated\n{stop}");
    assert!(
        grouping(std::slice::from_ref(&fortified)).groups[0].title.ends_with(": buffer overflow detected")
    );
    assert_eq!(
        leaders(&[fortified, overflow("WRITE", "memcpy copy_name:20:3 load:59 main:9", 0, "load:40 main:9")]),
        [0, 0]
    );
}

#[test]
fn own_checks_differ_by_their_words_when_the_optimiser_folds_their_aborts() {
    let log = |line| {
        format!(
            "lib.c:{line}: check failed: tag != {line}\n{}",
            signal("ABRT", "abort chunk:78 load:99 main:9")
        )
    };
    assert_eq!(leaders(&[77, 78, 77].map(log)), [0, 1, 0]);
}

#[test]
fn like_checks_keep_their_order_from_build_to_build_wherever_their_abort_is_put() {
    // gcc gives the one abort the line of some check, and clang gives it none.
    for has_line in [true, false] {
        let log = |(line, shift): (u32, u32)| {
            let frames = format!("abort chunk:{} load:{} main:9", 70 + shift, 99 + shift);
            let stop = signal("ABRT", &frames);
            let stop = if has_line { stop } else { stop.replace(&format!(":{}\n", 70 + shift), "\n") };
            format!("lib.c:{}: need tag != {line}\n{stop}", line + shift)
        };
        assert_eq!(leaders(&[(71, 0), (78, 0), (71, 5), (78, 5)].map(log)), [0, 1, 0, 1], "{has_line}");
    }
}

#[test]
fn a_line_of_progress_is_not_the_reason_for_an_abort_further_in() {
    for said in [13, 14] {
        let log = |check| {
            let stop = signal("ABRT", &format!("abort {check} run:14 main:9"));
            format!("lib.c:{said}: checking the file\n{stop}")
        };
        let logs = ["check_crc:6", "check_len:7"].map(log);
        assert_eq!(leaders(&logs), [0, 1]);
        assert!(!grouping(&logs).groups[0].title.contains("the file"));
    }
}

#[test]
fn a_reason_says_when_it_holds_for_only_some_of_the_crashes() {
    let log = |used| overflow("WRITE", used, 0, "make:5 load:40 main:9");
    let groups = grouping(&["fill:20 load:41 main:9", "pad:70 load:42 main:9"].map(log)).groups;
    assert!(groups[0].reason.starts_with("In some of them, the access"), "{}", groups[0].reason);
}

#[test]
fn one_use_of_one_object_joins_the_callers_of_its_destructor_but_not_of_a_bare_wrapper() {
    let freed_by = |routines| {
        let log = |caller| {
            stale("print:49 main:7", &format!("free {routines} {caller} main:6"), "doc_new:17 main:5")
        };
        leaders(&["retitle:23", "restart:24"].map(log))
    };
    assert_eq!(freed_by("xfree:5"), [0, 1]);
    assert_eq!(freed_by("xfree:5 value_unref:9"), [0, 0]);
}

#[test]
fn a_bare_wrapper_of_free_is_also_known_by_its_twin_for_malloc() {
    let made_by = |routine| {
        let log = |caller| {
            let (free, allocation) =
                (format!("free my_free:5 {caller} main:6"), format!("{routine} doc_new:17 main:5"));
            stale("print:49 main:7", &free, &allocation)
        };
        leaders(&["retitle:23", "restart:24"].map(log))
    };
    assert_eq!(made_by("my_calloc:3"), [0, 1]);
    assert_eq!(made_by("my_new:3"), [0, 0]);
}

#[test]
fn a_free_whose_callers_are_lost_joins_nothing() {
    let logs = ["show:14 main:4", "count:30 main:5", "show:19 main:4"]
        .map(|used| stale(used, "free xfree:8", "xmalloc:3"));
    assert_eq!(leaders(&logs), [0, 1, 0]);
    assert_eq!(grouping(&logs[..1]).groups[0].title, "heap-use-after-free in show");
    let own = stale("close_row:9 main:4", "free close_row:8", "xmalloc:3");
    assert_eq!(grouping(&[own]).groups[0].title, "heap-use-after-free of memory freed in close_row");
}

#[test]
fn two_frees_by_the_harness_are_two_bugs() {
    let log = |(used, line)| stale(used, &format!("free node_free:8 main:{line}"), "node_new:3 main:2");
    assert_eq!(leaders(&[("show:14 main:10", 9), ("count:30 main:13", 12)].map(log)), [0, 1]);
}

#[test]
fn a_panic_without_a_stack_is_one_expression_whatever_it_says() {
    let log = |(place, words)| format!("thread 'main' panicked at src/lib.rs:{place}:\n{words}\n");
    let panics = [
        ("32:9", "range end index 99 out of range for slice of length 10"),
        ("32:9", "slice index starts at 12 but ends at 1"),
        ("40:5", "unknown keyword left"),
        ("40:5", "unknown keyword right"),
        ("40:21", "attempt to add with overflow"),
    ];
    assert_eq!(leaders(&panics.map(log)), [0, 0, 2, 2, 4]);
}

#[test]
fn writes_past_a_variable_are_one_bug_in_any_build() {
    let log = |(write, shift): (u32, u32)| {
        let memory = format!(
            "Address 0x7f is located in stack of thread T0 at offset 40 in frame\n{}  [32, 40) 'name' <== Memory access at offset 40 overflows this variable\n",
            stack(&format!("load:{}", 300 + shift))
        );
        asan(
            "stack-buffer-overflow",
            "WRITE",
            &format!("scan:{}:{write} load:{} main:9", write + shift, 320 + shift),
            &memory,
        )
    };
    assert_eq!(leaders(&[(10, 0), (90, 0), (50, 7), (130, 7)].map(log)), [0; 4]);
}

#[test]
fn a_wasm_panic_without_the_program_s_frames_is_unread() {
    let log = "RuntimeError: unreachable\n    at m.wasm.rust_panic (wasm://wasm/m.wasm-00645daa:wasm-function[84]:0x307c)\n\nNode.js v20.1.0\n";
    let report = report::parse(Logs::from_stderr(log.as_bytes()));
    assert!(report.crashed && report.notes[0].contains("--stack-trace-limit"));
    assert_eq!(Evidence::of(&report, &IgnoreList::default()), None);
}

#[test]
fn aborts_of_a_static_program_without_symbols_differ_below_libc() {
    let log = |caller: u32| {
        let offsets = [0x14cb, 0x9162, 0x11f9, 0xd8af, caller, 0x196e].into_iter().enumerate();
        let frames = offsets.map(|(at, offset)| format!("    #{at} 0x55  (/out/fuzz+{offset:#x})\n"));
        format!(
            "==1==ERROR: AddressSanitizer: ABRT on unknown address 0x1 (pc 0x55 T0)\n{}",
            String::from_iter(frames)
        )
    };
    assert_eq!(leaders(&[0x1c31, 0x1d02, 0x1c31].map(log)), [0, 1, 0]);
}

#[test]
fn crashes_are_not_one_bug_for_having_the_same_nearest_export() {
    let log = |offset: u32| {
        format!(
            "(1a2c.9f0): Access violation - code c0000005 (first chance)\n\
             *** ERROR: Symbol file could not be found.  Defaulted to export symbols for type.dll -\n \
             # Child-SP RetAddr Call Site\n\
             00 00aff910 2e511a30 type!OpenFace+{offset:#x}\n\
             01 00aff960 2e5120b4 viewer!Show+0x64\n"
        )
    };
    assert_eq!(leaders(&[0x2c5e1, 0x91f30, 0x2c5e1, 0x20, 0x48].map(log)), [0, 1, 0, 3, 3]);
}

#[test]
fn errors_are_not_one_bug_for_passing_through_one_handler() {
    let node = |handler: &str, wrapper: &str, top: &str| {
        format!(
            "/src/a.js:7\n{handler}\n^\n\n{wrapper}TypeError: no length\n    at {top}\n    at run (/src/a.js:6:7)\n\nNode.js v20.1.0\n"
        )
    };
    let wrapper = "Error: failed\n    at run (/src/a.js:7:11) {\n  [cause]: ";
    for (handler, wrapper) in [("throw e", ""), ("throw new Error('failed', {cause})", wrapper)] {
        let logs = ["header (/src/a.js:2:18)", "body (/src/a.js:4:9)"].map(|top| node(handler, wrapper, top));
        assert_eq!(leaders(&logs), [0, 1], "{handler}");
    }
    let lua = |line: u32| {
        format!(
            "lua: a.lua:{line}: attempt to index a nil value (local 'x')\nstack traceback:\n\
             \t[C]: in global 'error'\n\ta.lua:5: in local 'drive'\n\ta.lua:7: in main chunk\n"
        )
    };
    assert_eq!(leaders(&[1, 2, 1].map(lua)), [0, 1, 0]);
}

#[test]
fn writes_past_a_block_are_one_bug_if_it_is_sized_in_one_place() {
    let logs = [
        overflow("WRITE", "fill:10 load:50 main:3", 0, "xmalloc:5 prepare:40 load:49 main:3"),
        overflow("WRITE", "finish:20 load:51 main:3", 0, "xmalloc:5 prepare:40 load:49 main:3"),
        overflow("WRITE", "name:30 load:53 main:3", 0, "xmalloc:5 prepare:41 load:49 main:3"),
        overflow("READ", "sum:35 load:54 main:3", 0, "xmalloc:5 prepare:40 load:49 main:3"),
    ];
    assert_eq!(leaders(&logs), [0, 0, 2, 3]);
}

#[test]
fn a_wild_access_is_one_bug_wherever_it_lands_and_takes_no_other_along() {
    let (access, made) = ("paint:10:5 load:50 main:3", "prepare:40 load:49 main:3");
    let logs = [
        overflow("WRITE", access, 700, made),
        overflow("WRITE", access, 0, made),
        stale(access, "free skip:60 main:2", made),
        signal("SEGV", access),
        overflow("WRITE", "fill:20 load:51 main:3", 0, made),
        stale("show:30 main:4", "free skip:60 main:2", made),
    ];
    assert_eq!(leaders(&logs), [0, 0, 0, 0, 4, 5]);
}

#[test]
fn an_index_past_a_vector_is_one_bug_also_when_that_is_empty() {
    let access = "corner:10:5 load:50 main:3";
    let logs = |made| {
        [
            overflow("READ", access, 0, made).replace("vector", "std::vector<float>::resize"),
            signal("SEGV", "corner:10:5 load:58 main:3"),
            stale(access, "free skip:60 main:2", "start:8 main:2"),
            signal("SEGV", "corner:90:9 load:50 main:3"),
        ]
    };
    assert_eq!(leaders(&logs("vector prepare:40 main:2")), [0, 0, 0, 3]);
    assert_eq!(leaders(&logs("prepare:40 main:2"))[..3], [0, 1, 2]);
}

#[test]
fn a_string_that_is_gone_is_one_bug_on_the_stack_and_on_the_heap() {
    let short = |frames| asan("stack-use-after-scope", "READ", frames, "");
    let long = stale("show:20 load:52 main:3", "free load:51 main:3", "load:50 main:3");
    assert_eq!(leaders(&[long, short("show:20 load:52 main:3"), short("sort:30 load:70 main:3")]), [0, 0, 2]);
}

#[test]
fn what_stands_in_for_memcpy_is_a_helper_however_many_call_it() {
    let logs = |copier| {
        ["strip:20", "entry:40", "runs:60"]
            .map(|caller| overflow("READ", &format!("memcpy {copier}:5 {caller} main:3"), 0, "main:2"))
    };
    assert_eq!(leaders(&logs("_IMGmemcpy")), [0, 1, 2]);
    assert_eq!(leaders(&logs("fetch")), [0, 0, 0]);
}

#[test]
fn a_caller_that_brings_several_blocks_does_not_make_a_helper() {
    let read =
        |caller, made| overflow("READ", &format!("scan:10:5 {caller} main:3"), 0, &format!("{made} main:2"));
    let mut logs = vec![read("compile:50", "copy:70"), read("add:60", "quote:80")];
    assert_eq!(leaders(&logs), [0, 1]);
    logs.push(read("add:60", "escape:90"));
    assert_eq!(leaders(&logs), [0, 0, 0]);
}

#[test]
fn a_stale_pointer_belongs_to_the_function_that_moved_the_block() {
    let logs = [
        stale("number:30 main:3", "realloc xrealloc:5 put_text:12 number:29 main:3", "start:8 main:2"),
        stale("quote:40 main:3", "realloc xrealloc:5 put_text:12 quote:39 main:3", "start:8 main:2"),
        stale("quote:41 main:3", "realloc xrealloc:5 widen:20 quote:38 main:3", "start:8 main:2"),
    ];
    assert_eq!(leaders(&logs), [0, 0, 2]);
}

#[test]
fn where_everything_is_freed_the_object_counts() {
    for freed in ["free free_cell:5 sweep:9 step:70 main:3", "free free_cell:5 doc_destroy:9 main:3"] {
        let logs = [
            stale("call:20 main:4", freed, "new_cell:2 new_closure:12 compile:30 main:2"),
            stale("show:25 main:4", freed, "new_cell:2 new_closure:12 compile:30 main:2"),
            stale("show:25 main:4", freed, "new_cell:2 new_text:15 concat:40 main:2"),
        ];
        assert_eq!(leaders(&logs), [0, 0, 2], "{freed}");
    }
}

#[test]
fn what_outlives_a_document_is_one_bug_whichever_of_its_objects_it_uses() {
    let uses = [
        ("put_text:20 save:50 main:4", "new_text:15 parse:40 main:2"),
        ("put_name:25 save:51 main:4", "new_name:12 parse:30 main:2"),
        ("match_name:60 search:70 main:5", "new_key:17 index:80 main:2"),
    ];
    let freed_by = |freed| leaders(&uses.map(|(used, made)| stale(used, freed, made)));
    assert_eq!(freed_by("free free_cell:5 doc_destroy:9 main:3"), [0, 0, 2]);
    assert_eq!(freed_by("free free_cell:5 sweep:9 step:70 main:3"), [0, 1, 2]);
}

#[test]
fn an_old_pointer_with_a_new_index_is_stale_and_no_wild_access() {
    let (moved, made) = ("realloc add_slot:12 open:29 main:3", "start:8 main:2");
    let past = |used, bytes: u32| {
        let place = format!("{bytes} bytes after");
        stale(used, moved, made)
            .replace("use-after-free", "buffer-overflow")
            .replace("40 bytes inside of", &place)
    };
    let logs = [
        stale("finish:40 main:4", moved, made),
        past("set_slot:20 open:30 main:3", 8),
        past("set_slot:20 open:30 main:3", 64),
        past("paint:50 draw:60 main:5", 8),
        past("paint:50 draw:60 main:5", 64),
    ];
    assert_eq!(leaders(&logs), [0, 0, 0, 3, 3]);
}

#[test]
fn two_blocks_of_one_function_are_two_blocks() {
    let write = |line, made| overflow("WRITE", &format!("add:{line}:5 load:90 main:3"), 0, made);
    let (one, other) = ("grow:10 add:20 load:90 main:3", "grow:13 add:20 load:90 main:3");
    assert_eq!(leaders(&[write(30, one), write(45, other)]), [0, 1]);
}

#[test]
fn reads_before_one_block_in_one_function_are_one_bug() {
    let reads = ["scan:10:5", "scan:70:9"]
        .map(|at| overflow("READ", &format!("{at} load:90 main:3"), 1, "make:5 main:2"));
    assert_eq!(leaders(&reads), [0, 1]);
    assert_eq!(leaders(&reads.map(|log| log.replace("bytes after", "bytes before"))), [0, 0]);
}

#[test]
fn a_destructor_has_the_bug_if_its_callers_share_the_object_and_its_use() {
    let logs = [
        stale("show:20 main:4", "free delete_row:5 cut:30 main:3", "new_row:2 load:10 main:2"),
        stale("show:20 main:4", "free delete_row:5 trim:40 main:3", "new_row:2 load:10 main:2"),
        stale("sort:25 main:4", "free delete_row:5 hide:50 main:3", "new_row:2 load:10 main:2"),
    ];
    assert_eq!(leaders(&logs), [0, 0, 2]);
}

#[test]
fn two_statements_are_two_bugs_unless_the_line_may_have_moved() {
    let at = |frames: &str| signal("SEGV", frames);
    assert_eq!(leaders(&[at("entity:40:9 text:10 main:3"), at("entity:80:9 text:10 main:3")]), [0, 0]);
    assert_eq!(leaders(&[at("entity:40:9 text:10 main:3"), at("entity:80:17 title:20 main:4")]), [0, 1]);
    assert_eq!(
        leaders(
            &[at("entity:40:9 main:3"), at("entity:42:17 main:4")].map(|it| it.replace("harness.c", "lib.c"))
        ),
        [0, 1]
    );
    let pinned = [at("entity:40:9 text:10 value:99 main:3"), at("entity:80:9 text:10 value:99 main:3")];
    assert_eq!(leaders(&pinned), [0, 1]);
}

#[test]
fn cycles_that_only_meet_in_a_dispatcher_are_possibly_the_same() {
    let cycle = |turn: &str| asan("stack-overflow", "READ", &[turn; 6].join(" "), "");
    let mut logs = vec![cycle("list:10 value:50"), cycle("map:20 value:51")];
    assert_eq!((leaders(&logs), grouping(&logs).similar.len()), (vec![0, 1], 1));
    logs.push(cycle("list:10 value:50 map:20 value:51"));
    assert_eq!(leaders(&logs), [0, 0, 0]);
}

#[test]
fn different_faults_below_the_same_callers_are_possibly_the_same() {
    let logs = [
        signal("ABRT", "abort give_up:5 step:20 run:30 load:40 main:3"),
        stale("peek:10 step:22 run:30 load:40 main:3", "free shrink:60 main:2", "start:8 main:1"),
        signal("SEGV", "banner:70 main:4"),
    ];
    let found = grouping(&logs);
    let pairs: Vec<_> =
        found.similar.iter().map(|it| [it.a, it.b].map(|at| found.groups[at].members[0])).collect();
    assert!(pairs == [[0, 1]] || pairs == [[1, 0]], "{pairs:?}");
}

#[test]
fn faults_whose_place_says_little_are_possibly_the_same_wherever_they_are() {
    let places = ["print:10 show:20 main:3", "drop:30 close:40 main:4"];
    let null = places.map(|at| signal("SEGV", at));
    let wild = null.clone().map(|log| log.replace("0x000000000000", "0x414141414141"));
    let deep = ["print:10", "drop:30"].map(|turn| asan("stack-overflow", "READ", &[turn; 6].join(" "), ""));
    let found = [null, wild, deep].map(|logs| grouping(&logs)).map(|it| (it.groups.len(), it.similar.len()));
    assert_eq!(found, [(2, 0), (2, 1), (2, 1)]);
}

#[test]
fn two_conditions_that_fail_at_one_line_are_two_bugs() {
    let failed = |condition: &str| {
        format!("fuzz: /src/lib.c:9: load: Assertion `{condition}' failed.\n")
            + &signal("ABRT", "abort load:9:3 main:3")
    };
    assert_eq!(leaders(&[failed("start <= end"), failed("depth < 9")]), [0, 1]);
}

#[test]
fn an_uninitialised_value_is_one_bug_wherever_it_is_used() {
    let used = |frames: &str, made: &str| {
        format!(
            "==1==WARNING: MemorySanitizer: use-of-uninitialized-value\n{}  \
             Uninitialized value was created by a heap allocation\n{}SUMMARY: MemorySanitizer\n",
            stack(frames),
            stack(made)
        )
    };
    let (row, key) = ("malloc new_row:2 main:2", "malloc new_key:6 main:2");
    let logs = [used("show:20 main:3", row), used("sort:30 main:4", row), used("find:40 main:5", key)];
    assert_eq!(leaders(&logs), [0, 0, 2]);
}

#[test]
fn races_with_one_access_in_common_are_one_bug() {
    let race = |one: &str, other: &str| {
        format!(
            "WARNING: ThreadSanitizer: data race (pid=1)\n  Read of size 4 at 0x7b04 by thread T1:\n{}  \
             Previous write of size 4 at 0x7b04 by thread T2:\n{}SUMMARY: ThreadSanitizer\n",
            stack(one),
            stack(other)
        )
    };
    let logs = [race("show:20", "count:5"), race("sort:30", "count:5"), race("find:40", "mark:8")];
    assert_eq!(leaders(&logs), [0, 0, 2]);
}

#[test]
fn only_accesses_near_a_block_share_a_check_with_the_next_line() {
    let frames = ["store:10:5 load:50 main:3", "store:11:9 load:50 main:3"];
    assert_eq!(leaders(&frames.map(|at| overflow("READ", at, 0, "prepare:40 main:2"))), [0, 0]);
    assert_eq!(leaders(&frames.map(|at| overflow("READ", at, 700, "prepare:40 main:2"))), [0, 1]);
    assert_eq!(leaders(&frames.map(|at| signal("SEGV", at))), [0, 1]);
}

#[test]
fn writes_of_one_function_past_one_variable_are_one_bug() {
    let past = |variable: &str, frames: &str| {
        let memory = format!(
            "0x602000000018 is located 0 bytes after global variable '{variable}' defined in 'lib.c:2' of size 8\n"
        );
        asan("global-buffer-overflow", "WRITE", frames, &memory)
    };
    let logs = [
        past("words", "scan:10:5 load:500 main:3"),
        past("words", "scan:200:7 load:500 main:3"),
        past("marks", "scan:300:9 load:500 main:3"),
        past("words", "fill:400:5 load:501 main:3"),
    ];
    assert_eq!(leaders(&logs), [0, 0, 2, 3]);
}

#[test]
fn what_counts_references_is_not_where_memory_is_lost() {
    let lost = |user: &str, caller: &str| {
        stale(&format!("{user} main:4"), &format!("free at_zero:7 {caller} main:3"), "new_row:2 main:2")
            .replace("at_zero /src/lib.c", "at_zero /src/ref_counted.h")
    };
    let logs = [lost("show:20", "cut:30"), lost("sort:25", "cut:30"), lost("find:28", "trim:40")];
    assert_eq!(leaders(&logs), [0, 0, 2]);
}

#[test]
fn a_cast_fails_once_for_each_type_that_the_object_had() {
    let cast = |actual: &str| {
        format!(
            "/src/lib.c:9:3: runtime error: downcast of address 0x6020 which does not point to an object of type \
             'Leaf'\n0x6020: note: object is of type '{actual}'\n{}",
            stack("as_leaf:9:3 walk:30 main:3")
        )
    };
    assert_eq!(leaders(&[cast("Branch"), cast("Root"), cast("Branch")]), [0, 1, 0]);
}

#[test]
fn a_failed_check_is_not_any_breakpoint_at_its_place() {
    let stop = signal("breakpoint", "load:9:3 main:3");
    let check = format!("[0101/120000.001:FATAL:lib.c(9)] Check failed: at < size\n{stop}");
    assert_eq!(leaders(&[stop, check]), [0, 1]);
}

#[test]
fn a_block_that_the_harness_lends_is_not_sized_wrongly() {
    let frames = ["literals:10:5 unpack:50 main:3", "matches:20:7 unpack:51 main:3"];
    assert_eq!(leaders(&frames.map(|at| overflow("WRITE", at, 0, "main:2"))), [0, 1]);
}

#[test]
fn a_call_through_a_null_pointer_is_no_access_that_was_inlined() {
    let jump = signal("SEGV", "lost load:22:9 main:3")
        .replace("0x55 in lost (/out/fuzz+0x10)", "0x0  (<unknown module>)");
    let logs = [signal("SEGV", "name:9:3 load:22:9 main:3"), signal("SEGV", "load:22:9 main:3"), jump];
    assert_eq!(leaders(&[logs[0].clone(), logs[1].clone()]), [0, 0]);
    assert_eq!(leaders(&[logs[0].clone(), logs[2].clone()]), [0, 1]);
    assert_eq!(grouping(&logs[2..]).groups[0].title, "SEGV below load");
}

#[test]
fn bad_jumps_below_two_lines_are_two_bugs() {
    for address in ["0x000000000000", "0x414141414141"] {
        let jump = |line: u32| {
            signal("SEGV", &format!("lost load:{line}:9 main:3"))
                .replace("0x55 in lost (/out/fuzz+0x10)", "0x0  (<unknown module>)")
                .replace("0x000000000000", address)
        };
        assert_eq!(leaders(&[jump(27), jump(28), jump(27)]), [0, 1, 0], "{address}");
    }
}

#[test]
fn faults_in_a_stripped_library_are_named_and_suggested_by_their_caller() {
    let at = |offset: &str| {
        signal("SEGV", "lost encode:22:9 main:3")
            .replace("in lost (/out/fuzz+0x10)", &format!(" (libz.so+{offset})"))
    };
    let found = grouping(&[at("0x118e"), at("0x11ae")]);
    assert_eq!(found.groups[0].title, "SEGV in libz.so+0x118e below encode");
    assert!(found.similar[0].reason.contains("without symbols below encode"), "{:?}", found.similar);
}

#[test]
fn nameless_functions_of_one_script_are_not_one_function() {
    let error = |line: u32| {
        format!(
            "lua: a.lua:{line}: no key\nstack traceback:\n\ta.lua:{line}: in field '?'\n\ta.lua:90: in main chunk\n"
        )
    };
    assert_eq!(leaders(&[error(5), error(40), error(5)]), [0, 1, 0]);
}

#[test]
fn a_reader_in_a_header_leaves_the_bounds_to_its_callers() {
    let logs = |reader| {
        ["comment:20", "string:60"]
            .map(|caller| overflow("READ", &format!("{reader}:7 {caller} main:3"), 0, "main:2"))
    };
    assert_eq!(leaders(&logs("inline_peek")), [0, 1]);
    assert_eq!(leaders(&logs("scan")), [0, 0]);
}

#[test]
fn a_jvms_console_goes_with_its_file_unless_two_bugs_fit() {
    let console = |frame: &str| {
        format!(
            "# A fatal error has been detected by the Java Runtime Environment:\n#\n\
             #  SIGSEGV (0xb) at pc=0x00007f38b42d27f4, pid=4, tid=5\n#\n# Problematic frame:\n# {frame}\n#\n"
        )
    };
    let file = |frame, caller| {
        format!(
            "{}\nNative frames:\n{frame}\nj  shop.Arena.{caller}()V+7\nj  shop.Main.main()V+2\n\n\
             siginfo: si_signo: 11 (SIGSEGV), si_code: 1 (SEGV_MAPERR), si_addr: 0x0000000000000003\n",
            console(frame)
        )
    };
    let (jvm, own) =
        ("V  [libjvm.so+0xed27f4]  Unsafe_PutInt+0x124", "C  [libcodec.so+0x1139]  inflate+0x10");
    assert_eq!(leaders(&[console(jvm), file(jvm, "store"), console(own), file(own, "read")]), [0, 0, 2, 2]);
    assert_eq!(leaders(&[console(jvm), file(jvm, "store"), file(jvm, "clear")]), [0, 1, 2]);
}

#[test]
fn nodes_heap_is_full_once_whichever_collector_says_so() {
    let causes = ["Reached heap limit", "Ineffective mark-compacts near heap limit", "invalid table size"];
    let logs = causes
        .map(|cause| format!("FATAL ERROR: {cause} Allocation failed - JavaScript heap out of memory\n"));
    assert_eq!(leaders(&logs), [0, 0, 2]);
}
