//! Tells code that only gives up from code that does something.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::source::syntax::{Decision, children, identifiers, is_block, is_upper_case, statements, text_of};

const FAILURE_WORDS: &str = "err error errors errorf errno errx fail failed failure fatal fatalf fatalln panic \
    abort die invalid illegal bad corrupt corrupted exception stderr cerr perror eprintln eprint oom nomem \
    overflow unsupported unexpected truncated malformed reject rejected warn warning warnf usage bail throw";
const CHORE_WORDS: &str = "free kfree close fclose munmap release destroy delete cleanup clear drop unlock unref \
    decref xdecref dispose reset log logger logging syslog print printf println fprint fprintf fprintln snprintf \
    sprintf puts fputs fputc flush fflush trace traceback debug dump report diagnostic diagnostics memset format";
const ABORTING_WORDS: &str = "abort exit errexit panic unreachable unimplemented todo trap longjmp siglongjmp fatal fatalf fatalln die bail throw";
const CLEANUP_LABELS: &str = "out done end exit leave ret return finish finally";
/// Bounds the look at long code, which is never mere error handling.
const MAX_STATEMENTS: u32 = 80;

/// How a statement leaves its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    /// Throws, panics or ends the process.
    Abort,
    Break,
    Continue,
    Goto,
}

/// What a run of statements does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    statements: u32,
    /// Statements other than leaving, logging and tidying up. A decision counts as several.
    pub work: u32,
    ends: bool,
    /// It leaves with an error, or speaks of one.
    pub fails: bool,
}

/// What a condition says about the code behind it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gate {
    /// Passing takes one certain value, which is no mishap.
    pub specific: bool,
    /// Passing means that an operation failed, or that logging is on.
    pub mishap: bool,
    /// The way that executions do take is a failure.
    pub other_way_fails: bool,
}

/// The words of identifiers in snake or camel case, in lower case.
fn words(text: &str) -> impl Iterator<Item = String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("valid"));
    WORD.find_iter(text).take(100).map(|word| word.as_str().to_ascii_lowercase())
}

fn mentions(text: &str, list: &str) -> bool {
    words(text).any(|word| list.split(' ').any(|known| known == word))
}

pub fn is_chore_name(name: &str) -> bool {
    mentions(name, FAILURE_WORDS) || mentions(name, CHORE_WORDS)
}

pub fn is_cleanup_label(name: &str) -> bool {
    is_chore_name(name) || mentions(name, CLEANUP_LABELS)
}

/// What a statement calls first, such as `log.Printf`.
fn callee(statement: &str) -> Option<&str> {
    statement.split_once('(').and_then(|(before, _)| before.rsplit('=').next())
}

pub fn exit_of(statement: Node, text: &str) -> Option<Exit> {
    let mut last = statement;
    while is_block(last) || last.kind() == "labeled_statement" {
        last = children(last).pop()?;
    }
    let source = text_of(last, text);
    let keyword = source.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    match keyword {
        "return" | "co_return" => Some(Exit::Return),
        "throw" | "raise" => Some(Exit::Abort),
        "break" => Some(Exit::Break),
        "continue" => Some(Exit::Continue),
        "goto" => Some(Exit::Goto),
        _ if !matches!(last.kind(), "expression_statement" | "macro_invocation" | "call_expression") => None,
        _ => {
            let called = source.split_once('(')?.0;
            let name = identifiers(called).next_back().filter(|_| !called.contains([' ', '=']))?;
            let is_last_word = words(name).last().is_some_and(|word| mentions(&word, ABORTING_WORDS));
            let is_macro = is_upper_case(name) && name.starts_with("RETURN") && !name.contains("_IF");
            (is_last_word && !mentions(name, "on at or if") || is_macro).then_some(Exit::Abort)
        }
    }
}

pub fn exit_of_all(body: &[Node], text: &str) -> Option<Exit> {
    exit_of(*body.last()?, text)
}

impl Shape {
    pub fn of(body: &[Node], text: &str) -> Self {
        let mut shape = Self::default();
        body.iter().for_each(|statement| shape.add(*statement, text));
        if let Some(&last) = body.last() {
            let (source, exit) = (text_of(last, text), exit_of(last, text));
            // Rust's value of a block.
            let is_failed_value = source.starts_with("Err(") || source == "None";
            let value = source.strip_prefix("return").unwrap_or_default().trim_matches([' ', '(', ')', ';']);
            shape.ends = exit.is_some() || is_failed_value;
            shape.fails |= is_failed_value
                || exit == Some(Exit::Abort)
                || (exit == Some(Exit::Goto) && is_cleanup_label(source))
                || value.starts_with('-')
                || matches!(
                    value,
                    "NULL" | "nullptr" | "null" | "nil" | "None" | "false" | "False" | "FALSE"
                );
        }
        shape
    }

    /// This code and then `next`.
    pub fn then(self, next: Self) -> Self {
        Self { statements: self.statements + next.statements, work: self.work + next.work, ..next }
    }

    fn add(&mut self, statement: Node, text: &str) {
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            self.work = MAX_STATEMENTS;
            return;
        }
        let wrapped = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
        let inner: Vec<Node> = match Decision::of(wrapped.unwrap_or(statement), text) {
            Some(Decision::If(it)) => [it.then, it.otherwise.unwrap_or_default()].concat(),
            Some(Decision::Switch(it)) => it.arms.into_iter().flat_map(|arm| arm.body).collect(),
            Some(Decision::Loop(it)) => it.body,
            None if is_block(statement) => {
                return statements(statement).iter().for_each(|it| self.add(*it, text));
            }
            None if statement.kind() == "labeled_statement" => {
                return children(statement).iter().skip(1).for_each(|it| self.add(*it, text));
            }
            None => return self.add_simple(statement, text),
        };
        let before = *self;
        inner.iter().for_each(|it| self.add(*it, text));
        if self.work > before.work || inner.iter().any(|it| exit_of(*it, text).is_some()) {
            self.work += 3;
        }
        self.fails = before.fails;
    }

    fn add_simple(&mut self, statement: Node, text: &str) {
        static CLEARS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(delete|del|pass|None)\b|[^=!<>]= *(NULL|nullptr|null|nil|None);?$").expect("valid")
        });
        let source = text_of(statement, text);
        let exit = exit_of(statement, text);
        let called = callee(source.strip_prefix("return").unwrap_or(source));
        let is_chore = match called {
            _ if exit.is_some_and(|exit| exit != Exit::Return) => true,
            _ if children(statement).into_iter().any(is_block) => false,
            Some(name) => {
                is_chore_name(name) || (exit.is_some() && matches!(name.trim(), "" | "Ok" | "Some"))
            }
            None => exit.is_some() || mentions(source, FAILURE_WORDS) || CLEARS.is_match(source),
        } || source.contains("cerr");
        self.work += u32::from(!is_chore);
        self.fails |= is_chore && mentions(source, FAILURE_WORDS);
    }

    pub fn is_error_handling(self, gate: Gate) -> bool {
        match (self.ends, self.fails) {
            (true, true) if gate.mishap => self.work <= 12,
            (true, true) if gate.specific => self.work == 0,
            (true, true) => self.work <= 2 || self.work * 3 <= self.statements,
            (true, false) => self.work == 0 && !gate.specific && !gate.other_way_fails,
            (false, fails) => self.work == 0 && (fails || gate.mishap) && !gate.specific,
        }
    }
}

impl Gate {
    /// For the code that runs when `test` comes out as `outcome`.
    pub fn of(test: &str, outcome: bool) -> Self {
        const NOTHING: &str = r"(NULL|nullptr|null|nil|None|EOF|-1)\b";
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                format!(r"(?i:err\w*) != nil|(==|\bis) *{NOTHING}|< *0\b|is_err\(|\bErr\(|(?i:debug|verbose)"),
                r"(?i)==|!\w*cmp\(|equal|starts_?with|ends_?with|has(pre|suf)fix|\bin\b|matches!".to_owned(),
                r"(?i)!=|cmp\(|(!|not )[\w.:]*(equal|starts_?with|ends_?with|has(pre|suf)fix|matches)|not in\b".to_owned(),
                format!(r"(^|[^)] *)[=!]= *(0\b|{NOTHING})"),
            ]
            .map(|pattern| Regex::new(&pattern).expect("valid"))
        });
        let [mishap, equal, unequal, with_nothing] =
            PATTERNS.each_ref().map(|pattern| pattern.is_match(test));
        let is_negated = unequal && !test.contains("==") && !test.contains("cmp(");
        let wants_equal = if outcome { equal && !is_negated } else { unequal };
        let specific = wants_equal && (!with_nothing || test.contains("cmp("));
        Self { specific, mishap: mishap && outcome && !specific, other_way_fails: false }
    }
}
