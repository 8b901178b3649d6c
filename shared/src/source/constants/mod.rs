//! The constants that a condition compares with. It works on tokens and not on syntax trees,
//! since the bodies of C's macros and the arguments of Rust's have no tree.

mod compared;
mod evaluate;
mod tokens;
mod value;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

pub use compared::{Usage, compared_constants};

use super::Language;

#[derive(Clone)]
pub struct Definition {
    pub name: String,
    /// The class or enumeration.
    pub owner: Option<String>,
    /// Of a macro that takes arguments.
    pub parameters: Option<Vec<String>>,
    pub value: String,
}

/// The definitions of all files that were read.
#[derive(Default)]
pub struct Definitions<'a> {
    by_name: HashMap<String, Vec<(&'a str, Definition)>>,
    /// Names that were asked for in vain, and that another file may define.
    missing: RefCell<BTreeSet<String>>,
}

/// Where a piece of source stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub path: &'a str,
    pub language: Language,
    pub locals: &'a [Definition],
    pub definitions: &'a Definitions<'a>,
}

impl<'a> Definitions<'a> {
    pub fn add(&mut self, path: &'a str, definitions: Vec<Definition>) {
        for definition in definitions {
            self.by_name.entry(definition.name.clone()).or_default().push((path, definition));
        }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Definition> {
        self.by_name.get(name).into_iter().flatten().map(|(_, definition)| definition)
    }

    pub fn take_missing(&self) -> BTreeSet<String> {
        self.missing.take()
    }
}

impl<'a> Place<'a> {
    /// The nearest definition of a name, and the place in which its value is read.
    fn look_up(self, name: &str, qualifier: Option<&str>) -> Option<(&'a Definition, Self)> {
        if let Some(local) = self.locals.iter().find(|local| local.name == name && qualifier.is_none()) {
            return Some((local, self));
        }
        // A name in lower case is most often a variable's, which a distant constant must not stand for.
        let is_exported = name.contains(char::is_uppercase);
        let is_go = self.language == Language::Go;
        let is_visible = |path: &str| {
            Language::of_path(path).is_some_and(|other| other.links_with(self.language))
                && (is_exported || path == self.path || (is_go && folder(path) == folder(self.path)))
        };
        let closeness = |(path, definition): &&(&str, Definition)| {
            let is_named = qualifier.is_some_and(|it| names_place(it, definition.owner.as_deref(), path));
            (is_named, shared_prefix(path, self.path))
        };
        let all = self.definitions.by_name.get(name).into_iter().flatten();
        let Some((path, definition)) = all.filter(|(path, _)| is_visible(path)).rev().max_by_key(closeness)
        else {
            if name.len() > 2 && (is_exported || is_go) {
                self.definitions.missing.borrow_mut().insert(name.to_owned());
            }
            return None;
        };
        Some((definition, Self { path, locals: &[], ..self }))
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn shared_prefix(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

/// Whether the `a` of `a.b` or `a::b` is the class, the module or the package of a definition.
pub fn names_place(qualifier: &str, owner: Option<&str>, path: &str) -> bool {
    match owner {
        Some(owner) if owner.eq_ignore_ascii_case(qualifier) => true,
        _ => path.rsplit('/').take(2).any(|name| name.split('.').next() == Some(qualifier)),
    }
}
