//! Titles, and the reasons why crashes are together.

use std::collections::BTreeSet;

use super::Group;
use super::bridges::Note;
use super::crash::{Crash, Finding};
use super::fault::{FORTIFIED, Fault};
use super::memory::Sweeper;
use super::partition::{classes, count_distinct};

const TITLE_MESSAGE: usize = 80;
const LISTED: usize = 4;

/// The groups, as yet without members. Each is described by the largest finding in it.
pub fn describe(
    crashes: &[Crash],
    findings: &[Finding],
    notes: &[Note],
    group_of: &[usize],
    count: usize,
) -> Vec<Group> {
    let mut leading: Vec<Option<&Finding>> = vec![None; count];
    let weight = |finding: &Finding| {
        let named =
            crashes[finding.members[0]].site().first().is_some_and(|top| !top.place.function.is_empty());
        (named, finding.members.len())
    };
    let mut parts = vec![0; count];
    for finding in findings {
        parts[group_of[finding.members[0]]] += 1;
        let lead = &mut leading[group_of[finding.members[0]]];
        if lead.is_none_or(|lead| weight(lead) < weight(finding)) {
            *lead = Some(finding);
        }
    }
    let leading: Vec<&Finding> = leading.into_iter().flatten().collect();
    let mut groups: Vec<Group> = leading
        .iter()
        .zip(parts)
        .map(|(finding, parts)| Group {
            members: Vec::new(),
            title: title(crashes, finding),
            reason: if parts > 1 {
                of_some(&reason(crashes, finding))
            } else {
                reason(crashes, finding) + &helper_note(crashes, finding)
            },
        })
        .collect();
    for (number, text) in notes.iter().map(|note| (group_of[note.member], note.text)).collect::<BTreeSet<_>>()
    {
        groups[number].reason += &format!(" {text}");
    }
    let namesakes = classes(0..count, |number| Some(groups[number].title.clone()));
    for number in namesakes.into_iter().filter(|same| same.len() > 1).flatten() {
        let finding = leading[number];
        let own = crashes[finding.members[0]].site().get(finding.depth);
        if let Some(call) = own.filter(|call| call.place.line != 0 && !call.place.function.is_empty()) {
            groups[number].title += &format!(" ({})", call.place.position());
        }
    }
    groups
}

fn title(crashes: &[Crash], finding: &Finding) -> String {
    let crash = &crashes[finding.members[0]];
    let kinds = classes(finding.members.iter().copied(), |index| Some(&crashes[index].evidence.kind));
    let commonest = kinds.iter().max_by_key(|same| same.len()).map_or(crash, |same| &crashes[same[0]]);
    let kind = &commonest.evidence.kind;
    let place = match (crash.fault, crash.site()) {
        (_, []) => String::new(),
        (Fault::Recursion, _) => format!(" in {}", listed(cycle(crashes, finding))),
        (Fault::Hang, site) => format!(" in {}", site[finding.depth].place),
        _ if crash.sweeper() == Some(Sweeper::Unseen) => {
            crash.user().map_or_else(String::new, |user| format!(" in {}", user.place))
        }
        _ if crash.sweeper().is_some() => format!(" of memory from {}", origin(crash)),
        (Fault::Freed, _) => format!(" of memory freed in {}", chain(crash, finding.depth)),
        _ if is_in_unknown_code(crashes, finding) => format!(" below {}", chain(crash, finding.depth)),
        _ => format!(" in {}", chain(crash, finding.depth)),
    };
    let message = match commonest.template {
        FORTIFIED => FORTIFIED,
        _ if crash.fault.is_exact() || place.is_empty() => crash.template,
        _ => "",
    };
    if kind == super::evidence::FAILURE {
        return crash.evidence.message.clone();
    }
    if message.is_empty() || message == kind {
        return format!("{kind}{place}");
    }
    let cut = message.floor_char_boundary(TITLE_MESSAGE);
    format!("{kind}{place}: {}{}", &message[..cut], if cut < message.len() { "…" } else { "" })
}

/// The first known frame is then only some caller: the function that jumped may have left none.
fn is_in_unknown_code(crashes: &[Crash], finding: &Finding) -> bool {
    finding.members.iter().all(|&index| crashes[index].evidence.jumped)
}

/// The top frame, and the bug's own place if that is further out.
fn chain(crash: &Crash, depth: usize) -> String {
    let site = crash.site();
    match depth {
        _ if let Some((_, caller)) = crash.named_caller().filter(|it| it.0 > depth) => {
            format!("{} below {}", site[0].place, caller.place)
        }
        0 => site[0].place.to_string(),
        _ => format!("{} from {}", site[0].place, site[depth].place),
    }
}

/// The function that made the memory, and its caller.
fn origin(crash: &Crash) -> String {
    crash.allocation.iter().take(2).map(|call| call.place.to_string()).collect::<Vec<_>>().join(" in ")
}

/// The functions that most of the cycles share come first.
fn cycle(crashes: &[Crash], finding: &Finding) -> Vec<String> {
    let calls: Vec<_> = finding.members.iter().flat_map(|&index| &crashes[index].stack).collect();
    let mut functions = classes(0..calls.len(), |index| Some(calls[index].function));
    functions.sort_by_key(|same| std::cmp::Reverse(same.len()));
    functions.iter().map(|same| calls[same[0]].place.to_string()).collect()
}

fn reason(crashes: &[Crash], finding: &Finding) -> String {
    let crash = &crashes[finding.members[0]];
    let Some(own) = crash.site().get(finding.depth).map(|call| call.place) else {
        return "The logs have no stack. Their kind and message are the same.".into();
    };
    let mut sentence = match crash.fault {
        Fault::Recursion => {
            return format!("The stack overflows in cycles through {}.", listed(cycle(crashes, finding)));
        }
        Fault::Hang => return format!("The time runs out in {own} or in what it calls."),
        Fault::Freed if crash.sweeper() == Some(Sweeper::Unseen) => {
            return format!(
                "The log does not show who called {own} to free the memory, so its use counts. \
                 A build with -fno-omit-frame-pointer would show it."
            );
        }
        Fault::Freed if crash.sweeper().is_some() => {
            return format!(
                "The memory is freed with all the rest, so what it was counts: it is from {}.",
                origin(crash)
            );
        }
        Fault::Freed => format!("The memory is freed at one place in {own}, wherever it is used afterwards."),
        _ if is_in_unknown_code(crashes, finding) => {
            format!("The fault is in no known code, below one place in {own}.")
        }
        Fault::Bounds
            if finding.members.iter().all(|&it| crashes[it].evidence.kind.contains("use-after-")) =>
        {
            format!("Memory that is gone is used at one place in {own}.")
        }
        Fault::Bounds => format!("The access that goes out of bounds comes from one place in {own}."),
        Fault::Null => format!("A null pointer is used at one place in {own}."),
        Fault::Uninitialised => format!("An uninitialised value is used at one place in {own}."),
        Fault::Race => format!("The race is at one place in {own}."),
        Fault::Exhaustion => format!("Too much memory is asked for at one place in {own}."),
        Fault::Leak => format!("The leaked memory comes from one place in {own}."),
        Fault::Assertion => format!("The same assertion fails in {own}."),
        Fault::Abort => format!("The program gives up at one place in {own}."),
        Fault::Error => format!("The same statement fails in {own}, whatever the values."),
    };
    let line = |&index: &usize| crashes[index].site().get(finding.depth).map(|call| call.place.line);
    if count_distinct(finding.members.iter().filter_map(line).filter(|line| *line != 0)) > 1 {
        sentence += " That the different lines there are one place is assumed, not shown.";
    }
    sentence
}

fn helper_note(crashes: &[Crash], finding: &Finding) -> String {
    let crash = &crashes[finding.members[0]];
    let is_below_helper = finding.depth > 0 && !matches!(crash.fault, Fault::Recursion | Fault::Hang);
    crash.site().first().filter(|_| is_below_helper).map_or_else(String::new, |top| {
        format!(" As {} may only do what it is told, its other callers are kept apart.", top.place)
    })
}

/// A bridge has joined other crashes to those that the sentence is about.
fn of_some(sentence: &str) -> String {
    let (first, rest) = sentence.split_at(1);
    format!("In some of them, {}{rest}", first.to_lowercase())
}

/// `a, b and c`, or `a, b, c, d and 2 more`.
pub fn listed(mut items: Vec<String>) -> String {
    if items.len() > LISTED + 1 {
        let more = items.split_off(LISTED).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}
