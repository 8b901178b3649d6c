//! Faults that point to a place: from the top of the stack down to the first frame that is no helper.

use foldhash::HashSet;

use super::crash::{Crash, Finding, FunctionId, function_at};
use super::fault::Fault;
use super::helpers::{Suspect, shared_functions};
use super::partition::classes;
use super::statements;

pub fn find(crashes: &[Crash]) -> Vec<Finding> {
    let shared = shared_functions(crashes);
    let by_top_frame = classes(0..crashes.len(), |index| {
        let crash = &crashes[index];
        let top = function_at(crash.site(), 0);
        let message = if top.is_none() { crash.template } else { "" };
        let object = crash.evidence.variable.as_ref().filter(|_| crash.fault == Fault::Error);
        let in_loop = matches!(crash.fault, Fault::Recursion | Fault::Hang) && top.is_some();
        (!in_loop && crash.sweeper().is_none())
            .then(|| (crash.fault, kind_class(crash), object, top, message))
    });
    let mut findings = Vec::new();
    for members in by_top_frame {
        descend(crashes, &shared, members, 0, &mut findings);
    }
    findings
}

/// Kinds and conditions that are different bugs even in one function. Other kinds depend on the tool or on luck.
fn kind_class<'a>(crash: &Crash<'a>) -> &'a str {
    match crash.evidence.kind.as_str() {
        "FPE" | "SIGFPE" | "EXC_ARITHMETIC" => "division by zero",
        _ if crash.fault == Fault::Assertion => crash.template,
        kind if crash.fault == Fault::Error || crash.site().is_empty() => kind,
        _ => "",
    }
}

fn descend(
    crashes: &[Crash],
    shared: &HashSet<FunctionId>,
    members: Vec<usize>,
    depth: usize,
    findings: &mut Vec<Finding>,
) {
    if crashes[members[0]].site().len() <= depth {
        findings.push(Finding { members, depth: depth.saturating_sub(1) });
        return;
    }
    for members in statements::split(crashes, &members, depth) {
        let suspect =
            Suspect { crashes: members.iter().map(|&index| &crashes[index]).collect(), depth, shared };
        if suspect.is_helper() {
            for same_caller in classes(members, |index| Some(function_at(crashes[index].site(), depth + 1))) {
                descend(crashes, shared, same_caller, depth + 1, findings);
            }
        } else {
            findings.push(Finding { members, depth });
        }
    }
}
