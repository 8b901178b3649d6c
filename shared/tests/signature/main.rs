//! The signature engine, through its public API.
#![cfg(feature = "engine")]

mod broadening;
mod corpus;
mod language;

use crashyard_shared::logs::Logs;
use crashyard_shared::report;
use crashyard_shared::signature::{Origin, Signature, Subject};
use serde_json::{Value, json};

fn subject(log: &str) -> Subject<'_> {
    let logs = Logs::from_stderr(log.as_bytes());
    Subject::read(logs, None, &Origin { product: "P", platform: "x86-64", os: "linux" }, &report::parse(logs))
}

fn signature(symptoms: Value) -> Signature {
    Signature::parse(&json!({"symptoms": symptoms}).to_string()).unwrap()
}

/// An AddressSanitizer report with these frames, then `main` and libc's.
fn asan(kind: &str, access: &str, frames: &str) -> String {
    let mut log = format!(
        "==4711==ERROR: AddressSanitizer: {kind} on address 0x6020000000f1 at pc 0x55a4 bp 0x7ffc sp 0x7ff0\n\
         {access} at 0x6020000000f1 thread T0\n"
    );
    for (number, name) in frames.split(' ').chain(["main", "__libc_start_main", "_start"]).enumerate() {
        let file = if name.starts_with('_') { "(/lib/libc.so.6+0x27249)" } else { "/src/app.c:10:3" };
        log += &format!("    #{number} 0x55a4f73c7549 in {name} {file}\n");
    }
    log + "\n"
}
