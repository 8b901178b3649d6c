//! The places where execution can go more than one way.

use std::iter::successors;
use std::ops::Range;

use tree_sitter::Node;

use super::{children, field, first_line, is_comment, last_line, statements};

pub enum Decision<'t> {
    If(If<'t>),
    Switch(Switch<'t>),
    Loop(Loop<'t>),
}

/// A condition or a label.
#[derive(Clone)]
pub struct Head {
    pub line: u32,
    pub last_line: u32,
    /// The bytes of what is tested.
    pub test: Range<usize>,
    /// The bytes that are shown, from the keyword on.
    pub shown: Range<usize>,
}

pub struct If<'t> {
    pub head: Head,
    pub then: Vec<Node<'t>>,
    /// The line of the brace that closes `then`.
    pub then_end: u32,
    pub otherwise: Option<Vec<Node<'t>>>,
    /// `otherwise` begins with an `else if`.
    pub chained: bool,
    /// The arms are parts of one expression, whose line counts say nothing about them.
    pub ternary: bool,
    /// Rust's `let … else`, whose `then` runs when the test fails.
    pub inverted: bool,
}

pub struct Switch<'t> {
    pub head: Head,
    pub arms: Vec<Arm<'t>>,
    /// One of the arms always runs.
    pub exhaustive: bool,
    /// `break` leaves the switch, and not a loop around it.
    pub takes_break: bool,
}

pub struct Arm<'t> {
    pub head: Head,
    pub body: Vec<Node<'t>>,
    pub is_default: bool,
    /// The label's line counts the attempts to match, and not the matches.
    pub label_runs: bool,
}

pub struct Loop<'t> {
    /// Absent when the body always runs.
    pub head: Option<Head>,
    pub body: Vec<Node<'t>>,
}

impl Head {
    pub fn of(node: Node) -> Self {
        Self::between(node, node, node)
    }

    fn between(keyword: Node, first: Node, last: Node) -> Self {
        Self {
            line: first_line(keyword),
            last_line: last_line(last),
            test: first.start_byte()..last.end_byte(),
            shown: keyword.start_byte()..last.end_byte(),
        }
    }

    /// All of `node` that comes before `body`.
    fn before(node: Node, body: Node) -> Option<Self> {
        let mut cursor = node.walk();
        let parts = node.children(&mut cursor).take_while(|part| part.id() != body.id());
        let parts: Vec<_> = parts.filter(|part| !is_comment(*part)).collect();
        Some(Self::between(node, *parts.get(1).or(parts.first())?, *parts.last()?))
    }
}

impl<'t> Decision<'t> {
    pub fn of(node: Node<'t>, text: &str) -> Option<Self> {
        match node.kind() {
            "if_statement" | "if_expression" | "elif_clause" => If::statement(node).map(Self::If),
            "conditional_expression" | "ternary_expression" => If::ternary(node).map(Self::If),
            "let_declaration" => If::let_else(node).map(Self::If),
            "switch_statement"
            | "switch_expression"
            | "expression_switch_statement"
            | "type_switch_statement"
            | "match_expression"
            | "match_statement" => Switch::of(node, text).map(Self::Switch),
            "while_statement"
            | "while_expression"
            | "for_statement"
            | "for_expression"
            | "for_range_loop"
            | "enhanced_for_statement"
            | "do_statement"
            | "loop_expression" => {
                let body = field(node, "body")?;
                let is_endless = |head: &Head| {
                    let test = super::slice(text, head.shown.clone()).replace([' ', '(', ')', ';', ':'], "");
                    matches!(&*test, "do" | "loop" | "for" | "while1" | "whiletrue" | "whileTrue")
                };
                let head = Head::before(node, body).filter(|head| !is_endless(head));
                Some(Self::Loop(Loop { head, body: statements(body) }))
            }
            _ => None,
        }
    }
}

impl<'t> If<'t> {
    fn new(head: Head, then: Node<'t>) -> Self {
        let (then_end, then) = (last_line(then), statements(then));
        Self { head, then, then_end, otherwise: None, chained: false, ternary: false, inverted: false }
    }

    fn statement(node: Node<'t>) -> Option<Self> {
        let then = field(node, "consequence")?;
        let mut this = Self::new(Head::before(node, then)?, then);
        let later = |clause: &Node<'t>| {
            successors(clause.next_named_sibling(), Node::next_named_sibling).find(|next| !is_comment(*next))
        };
        let alternative =
            if node.kind() == "elif_clause" { later(&node) } else { field(node, "alternative") };
        let Some(mut alternative) = alternative else { return Some(this) };
        if alternative.kind() == "else_clause" {
            alternative = children(alternative).pop()?;
        }
        this.chained = matches!(alternative.kind(), "if_statement" | "if_expression" | "elif_clause");
        this.otherwise = Some(match alternative.kind() {
            "elif_clause" => children(alternative.parent()?)
                .into_iter()
                .skip_while(|it| it.id() != alternative.id())
                .collect(),
            _ => statements(alternative),
        });
        Some(this)
    }

    fn ternary(node: Node<'t>) -> Option<Self> {
        let [first, second, otherwise] = children(node)[..] else { return None };
        // Python has no such field, and puts the test in the middle.
        let (test, then) = if field(node, "condition").is_some() { (first, second) } else { (second, first) };
        Some(Self { otherwise: Some(vec![otherwise]), ternary: true, ..Self::new(Head::of(test), then) })
    }

    fn let_else(node: Node<'t>) -> Option<Self> {
        let then = field(node, "alternative")?;
        let head = Head::between(node, field(node, "pattern")?, field(node, "value")?);
        Some(Self { inverted: true, ..Self::new(head, then) })
    }
}

impl<'t> Switch<'t> {
    fn of(node: Node<'t>, text: &str) -> Option<Self> {
        let is_arm = |arm: &Node| {
            arm.kind().ends_with("_case")
                || matches!(
                    arm.kind(),
                    "case_statement"
                        | "switch_block_statement_group"
                        | "switch_rule"
                        | "match_arm"
                        | "case_clause"
                )
        };
        // Go has no node around the arms.
        let body = field(node, "body");
        let head = match body {
            Some(body) => Head::before(node, body)?,
            None => Head::before(node, node.children(&mut node.walk()).find(|part| part.kind() == "{")?)?,
        };
        let mut arms: Vec<Arm> = Vec::new();
        for part in children(body.unwrap_or(node)).into_iter().filter(is_arm) {
            let Some(mut arm) = Arm::of(part, text) else { continue };
            let falls_through = matches!(part.kind(), "case_statement" | "switch_block_statement_group");
            if let Some(stacked) = arms.pop_if(|last| falls_through && last.body.is_empty()) {
                arm.head.line = stacked.head.line;
                arm.head.test.start = stacked.head.test.start;
                arm.head.shown.start = stacked.head.shown.start;
                arm.is_default |= stacked.is_default;
            }
            arms.push(arm);
        }
        let exhaustive = node.kind() == "match_expression" || arms.iter().any(|arm| arm.is_default);
        Some(Self { head, arms, exhaustive, takes_break: !node.kind().starts_with("match") })
    }
}

impl<'t> Arm<'t> {
    fn of(node: Node<'t>, text: &str) -> Option<Self> {
        let parts: Vec<_> = node.children(&mut node.walk()).filter(|part| !is_comment(*part)).collect();
        let separator = parts.iter().rposition(|part| matches!(part.kind(), ":" | "->" | "=>"))?;
        let head = Head::between(node, node, *parts[..separator].last()?);
        let body: Vec<_> = parts[separator..].iter().copied().filter(Node::is_named).collect();
        let label = super::slice(text, head.test.clone());
        Some(Self {
            body: body.into_iter().flat_map(statements).collect(),
            is_default: label.ends_with("default") || matches!(label, "_" | "case _"),
            label_runs: node.kind() == "case_clause" || super::identifiers(label).any(|word| word == "if"),
            head,
        })
    }
}
