//! Macros, named constants and the members of enumerations.

use tree_sitter::Node;

use super::{children, field, identifiers, is_upper_case, text_of};
use crate::source::Language;
use crate::source::constants::Definition;

/// A longer value is a table, which nothing is compared with.
const MAX_VALUE_BYTES: usize = 1000;

/// The name inside a C declarator such as `*const names[4]` or `(*f)(int)`.
pub fn declared_name(mut declarator: Node) -> Node {
    while declarator.kind().ends_with("declarator") {
        match field(declarator, "declarator").or_else(|| children(declarator).pop()) {
            Some(inner) => declarator = inner,
            None => break,
        }
    }
    declarator
}

/// Adds the constants that `node` itself defines.
pub fn definitions_in(
    node: Node,
    language: Language,
    in_function: bool,
    owner: Option<&str>,
    text: &str,
    found: &mut Vec<Definition>,
) {
    let part = |node: Node, name: &str| field(node, name).map(|part| text_of(part, text));
    let mut define = |name: Option<&str>, value: Option<&str>, parameters: Option<&str>| {
        if let (Some(name), Some(value)) = (name, value.filter(|value| value.len() <= MAX_VALUE_BYTES)) {
            found.push(Definition {
                name: identifiers(name).next_back().unwrap_or(name).to_owned(),
                owner: owner.map(Into::into),
                parameters: parameters.map(|list| identifiers(list).map(Into::into).collect()),
                value: value.to_owned(),
            });
        }
    };
    match node.kind() {
        "preproc_def" | "preproc_function_def" => {
            // The grammar ends the value at what looks like a comment, even within a string.
            let value =
                field(node, "value").map(|value| super::slice(text, value.start_byte()..node.end_byte()));
            define(part(node, "name"), value, part(node, "parameters"));
        }
        "const_item" | "static_item" => define(part(node, "name"), part(node, "value"), None),
        "enumerator_list" | "enum_variant_list" => {
            let (mut base, mut offset) = ("0", 0);
            for member in children(node).into_iter().filter(|member| field(*member, "name").is_some()) {
                if let Some(value) = part(member, "value") {
                    (base, offset) = (value, 0);
                }
                let value = if offset == 0 { base.to_owned() } else { format!("({base}) + {offset}") };
                define(part(member, "name"), Some(&value), None);
                offset += 1;
            }
        }
        "enum_constant" => define(part(node, "name"), part(node, "arguments"), None),
        "const_declaration" => {
            let mut values = Vec::new();
            for (iota, line) in children(node).into_iter().enumerate() {
                values = field(line, "value").map_or(values, children);
                for (name, value) in
                    line.children_by_field_name("name", &mut line.walk()).filter(Node::is_named).zip(&values)
                {
                    let value = text_of(*value, text).replace("iota", &iota.to_string());
                    define(Some(text_of(name, text)), Some(&value), None);
                }
            }
        }
        _ if in_function => {}
        "var_spec" => define(part(node, "name"), part(node, "value"), None),
        "assignment" => {
            define(part(node, "left").filter(|name| is_upper_case(name)), part(node, "right"), None)
        }
        "declaration" | "field_declaration" | "constant_declaration" if language != Language::Rust => {
            let before_value = text_of(node, text).split(['=', '{']).next().unwrap_or_default();
            let is_fixed = node.kind() == "constant_declaration"
                || identifiers(before_value).any(|word| matches!(word, "const" | "constexpr" | "final"));
            for declarator in node.children_by_field_name("declarator", &mut node.walk()).filter(|_| is_fixed)
            {
                let name =
                    part(declarator, "name").unwrap_or_else(|| text_of(declared_name(declarator), text));
                define(Some(name), part(declarator, "value").or(part(node, "default_value")), None);
            }
        }
        _ => {}
    }
}
