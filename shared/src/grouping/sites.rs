//! Faults that point to a place: from the top of the stack down to the first frame that is no helper.

use super::crash::{Crash, Finding, function_at};
use super::fault::Fault;
use super::helpers::{CallGraph, Suspect};
use super::partition::classes;
use super::statements;

pub fn find(crashes: &[Crash]) -> Vec<Finding> {
    let graph = CallGraph::of(crashes);
    let by_top_frame = classes(0..crashes.len(), |index| {
        let crash = &crashes[index];
        let top = function_at(crash.site(), 0);
        let message = if top.is_none() { crash.template } else { "" };
        let in_loop = matches!(crash.fault, Fault::Recursion | Fault::Hang) && top.is_some();
        (!in_loop).then(|| (crash.fault, kind_class(crash), top, message))
    });
    let mut findings = Vec::new();
    for members in by_top_frame {
        descend(crashes, &graph, members, 0, &mut findings);
    }
    findings
}

/// Kinds that are different bugs even in one function. Other kinds depend on the tool or on luck.
fn kind_class<'a>(crash: &Crash<'a>) -> &'a str {
    match crash.evidence.kind.as_str() {
        "FPE" | "SIGFPE" | "EXC_ARITHMETIC" => "division by zero",
        kind if crash.fault == Fault::Error || crash.site().is_empty() => kind,
        _ => "",
    }
}

fn descend(
    crashes: &[Crash],
    graph: &CallGraph,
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
            Suspect { crashes: members.iter().map(|&index| &crashes[index]).collect(), depth, graph };
        if suspect.is_helper() {
            for same_caller in classes(members, |index| Some(function_at(crashes[index].site(), depth + 1))) {
                descend(crashes, graph, same_caller, depth + 1, findings);
            }
        } else {
            findings.push(Finding { members, depth });
        }
    }
}
