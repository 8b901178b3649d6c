//! The signature view of a Rust panic. Only the quoted message of Rust before 1.73 is recognised.

use super::View;
use super::names::without_rust_hash;
use crate::signature::lines::lines;

pub fn is_quoted_panic(line: &str) -> bool {
    line.starts_with("thread ") && regex!("^thread .* panicked at '.").is_match(line)
}

pub fn read(log: &str, view: &mut View) -> Option<()> {
    view.address = Some(0);
    let mut rest = lines(log);
    rest.find(|line| is_quoted_panic(line))?;
    let mut in_stack = false;
    for line in rest {
        if let Some(found) = regex!("^ +[0-9]+:(?: +0x[0-9a-f]+ -)? (.+)").captures(line) {
            view.frames.push(without_rust_hash(&found[1]).to_owned());
        } else if !regex!(r"^\s+at (?:[A-Za-z]:)?(?:/[A-Za-z0-9_ .]+)+:[0-9]+$").is_match(line) {
            if in_stack {
                break;
            }
            continue;
        }
        in_stack = true;
    }
    Some(())
}
