//! One view of the syntax trees of six languages.

mod decision;
mod definitions;
mod held;
mod outline;
mod preprocess;

use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub use decision::{Arm, Decision, Head, If, Loop, Switch};
pub use outline::{Binding, Call, Function, Outline, Transition};
pub use preprocess::keep_compiled_branches;

use super::Language;

/// Fails with the reason if the tree would take more than `room` bytes, or if the text is so far from its language that
/// recovering from errors takes too long.
pub fn parse(language: Language, text: &str, room: usize) -> Result<Tree, &'static str> {
    const UNPARSED: &str = "could not be parsed";
    let most = held::bytes() + room;
    let grammar = match language {
        Language::C => tree_sitter_c::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).map_err(|_| UNPARSED)?;
    // The parser reports once in 100 steps, and real code takes a few steps a byte at most.
    let mut reports_left = text.len() / 8 + 1000;
    let mut on_progress = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        if reports_left == 0 || held::bytes() > most {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut on_progress);
    let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    tree.ok_or(if reports_left == 0 { UNPARSED } else { "too large for the memory that a search may take" })
}

pub fn first_line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn last_line(node: Node) -> u32 {
    let end = node.end_position();
    // Go's statement lists include their last line break.
    (end.row as u32 + u32::from(end.column > 0)).max(first_line(node))
}

pub fn slice(text: &str, bytes: Range<usize>) -> &str {
    text.get(bytes).unwrap_or_default()
}

pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    slice(text, node.byte_range())
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

pub fn is_comment(node: Node) -> bool {
    node.kind().ends_with("comment")
}

pub fn is_block(node: Node) -> bool {
    matches!(node.kind(), "compound_statement" | "block" | "constructor_body" | "statement_list")
}

pub fn is_named_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "function_definition"
            | "function_item"
            | "function_declaration"
            | "method_declaration"
            | "constructor_declaration"
            | "compact_constructor_declaration"
    )
}

pub fn is_closure(node: Node) -> bool {
    matches!(
        node.kind(),
        "lambda_expression" | "lambda" | "closure_expression" | "func_literal" | "async_block"
    )
}

/// The statements of a block, or else the node itself.
pub fn statements(node: Node) -> Vec<Node> {
    if !is_block(node) {
        return vec![node];
    }
    match children(node)[..] {
        [list] if list.kind() == "statement_list" => children(list),
        ref all => all.to_vec(),
    }
}

/// The identifiers in a piece of source.
pub fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// Whether a name is spelled as macros and constants are.
pub fn is_upper_case(name: &str) -> bool {
    name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}
