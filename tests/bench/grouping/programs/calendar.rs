// Reads the fields of a calendar entry.
// build: rustc --edition=2021 -C debug-assertions -C opt-level=0
// build: rustc --edition=2021 -C debug-assertions -C opt-level=0
// build: rustc --edition=2021 -C debug-assertions -C opt-level=1
// bug 1 month-index: {|alarm:}{start|end}:{13..99}
// bug 2 short-zone: {|alarm:|alarm:alarm:}zone:{a*0..2}
// bug 3 short-colour: {|alarm:}colour:{a*0..5}
// bug 4 negative-span: {|alarm:}span:{1..9}
// bug 5 bad-count: {|alarm:}rule:{x|y|many},1
// bug 6 bad-interval: {|alarm:}rule:1,{x|y|often}
// bug 7 empty-title: {|alarm:|alarm:alarm:}title:
// bug 8 long-place: {|alarm:}place:{p*11..30}
// bug 9 unknown-field: {|alarm:}{foo|bar|x-apple}:1
fn repaired(bug: u32) -> bool {
    std::env::args().nth(1) == Some(bug.to_string())
}

fn ensure(holds: bool, complaint: &str) {
    if !holds {
        panic!("invalid entry: {complaint}");
    }
}

fn leading(text: &str, count: usize) -> &[u8] {
    &text.as_bytes()[..count]
}

fn days_in(month: usize) -> u32 {
    let days = vec![31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    if repaired(1) { 0 } else { days[month - 1] }
}

fn start(value: &str) -> u32 {
    days_in(value.parse().unwrap_or(1)) + 1
}

fn end(value: &str) -> u32 {
    days_in(value.parse().unwrap_or(1)) + 2
}

fn zone(value: &str) -> u32 {
    if repaired(2) { 0 } else { leading(value, 3)[0].into() }
}

fn colour(value: &str) -> u32 {
    if repaired(3) { 0 } else { leading(value, 6)[1].into() }
}

fn span(value: &str) -> u32 {
    if repaired(4) { 0 } else { value.parse().unwrap_or(10u32) - 10 }
}

fn rule(value: &str) -> u32 {
    let (count, interval) = value.split_once(',').unwrap_or(("1", "1"));
    let count: u32 = if repaired(5) { 1 } else { count.parse().unwrap() };
    let interval: u32 = if repaired(6) { 1 } else { interval.parse().unwrap() };
    count * interval
}

fn title(value: &str) -> u32 {
    ensure(repaired(7) || !value.is_empty(), "the title is empty");
    1
}

fn place(value: &str) -> u32 {
    ensure(repaired(8) || value.len() <= 10, "the place is too long");
    2
}

fn field(line: &str) -> u32 {
    match line.split_once(':').unwrap_or(("", "")) {
        ("alarm", rest) => field(rest) + 1,
        ("start", value) => start(value),
        ("end", value) => end(value),
        ("zone", value) => zone(value),
        ("colour", value) => colour(value),
        ("span", value) => span(value),
        ("rule", value) => rule(value),
        ("title", value) => title(value),
        ("place", value) => place(value),
        _ if repaired(9) => 0,
        (name, _) => unreachable!("no such field as {name}"),
    }
}

fn main() {
    println!("{}", field(&std::env::args().nth(2).unwrap()));
}
