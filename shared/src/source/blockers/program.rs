//! What is kept of each file once its syntax tree is gone.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::counts::{Counts, Entry};
use super::flow::{Candidate, Flow, Region};
use super::handling::{Gate, Shape, is_chore_name};
use super::states::state_variables;
use crate::coverage::FileCoverage;
use crate::source::Language;
use crate::source::constants::{Definition, Definitions};
use crate::source::highlight::without_comments;
use crate::source::syntax::{
    self, Binding, Call, Outline, Transition, field, first_line, identifiers, keep_compiled_branches,
    last_line, slice, statements, text_of,
};

/// Of a condition's source.
const MAX_TEST_BYTES: usize = 4000;
/// For what is kept, and the syntax tree of one file.
const MAX_MEMORY_BYTES: usize = 200 << 20;
/// No file is added beyond this, since ranking needs memory too.
const MAX_KEPT_BYTES: usize = 128 << 20;
/// About what a call, a function or a constant takes with its name.
const BYTES_PER_ITEM: usize = 160;
const MAX_SHOWN_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Program<'a> {
    pub files: Vec<File<'a>>,
    pub functions: Vec<Function>,
    pub regions: Vec<Region>,
    pub suspects: Vec<Suspect>,
    pub definitions: Definitions<'a>,
    /// The named constants that its functions return.
    pub results: HashSet<String>,
    /// An estimate.
    kept_bytes: usize,
}

pub struct File<'a> {
    pub path: &'a str,
    pub language: Language,
    /// Has counts above 1.
    pub exact: bool,
    /// In order. Their callers are indexes into the program's functions.
    pub calls: Vec<Call>,
    pub transitions: Vec<Transition>,
    /// The states of each variable that the program steers.
    pub states: HashMap<String, HashSet<String>>,
    /// Indexes into the program's regions.
    pub regions: Range<usize>,
}

pub struct Function {
    pub file: usize,
    pub line: u32,
    pub name: String,
    pub owner: Option<String>,
    pub file_local: bool,
    pub ran: bool,
    pub missed: u32,
    /// It logs, tidies up or gives up, by its name or by its statements.
    pub is_chore: bool,
    /// Its last statement, in which a predicate has its comparison.
    pub result: String,
}

/// A candidate, with the source that is needed to describe it.
pub struct Suspect {
    pub candidate: Candidate,
    pub file: usize,
    pub function: Option<usize>,
    pub shown: String,
    pub test: String,
    /// For an arm, the last name in what its switch looks at.
    pub subject: Option<String>,
    /// The expressions last assigned to the variables in the test, with their places.
    pub inputs: Vec<(String, Range<usize>)>,
    /// Those variables that are assigned only once.
    pub locals: Vec<Definition>,
}

impl Suspect {
    fn bytes(&self) -> usize {
        let values = self.inputs.iter().map(|it| &it.0).chain(self.locals.iter().map(|it| &it.value));
        size_of::<Self>() + values.chain([&self.shown, &self.test]).map(|it| it.len() + 64).sum::<usize>()
    }
}

impl File<'_> {
    pub fn calls_in(&self, bytes: &Range<usize>) -> &[Call] {
        let rest = &self.calls[self.calls.partition_point(|call| call.byte < bytes.start)..];
        &rest[..rest.partition_point(|call| call.byte < bytes.end)]
    }
}

impl<'a> Program<'a> {
    pub fn is_full(&self) -> bool {
        self.kept_bytes > MAX_KEPT_BYTES
    }

    /// Fails with the reason if the file cannot be parsed. One without coverage adds only its constants.
    pub fn add(
        &mut self,
        path: &'a str,
        language: Language,
        text: &str,
        coverage: &FileCoverage,
    ) -> Result<(), &'static str> {
        let has_code = |first, last| !coverage.lines_between(first, last).is_empty();
        let compiled = language.is_c().then(|| keep_compiled_branches(text, has_code));
        let text = compiled.as_deref().unwrap_or(text);
        let tree = syntax::parse(language, text, MAX_MEMORY_BYTES.saturating_sub(self.kept_bytes))?;
        let mut outline = Outline::of(&tree, language, text);
        self.kept_bytes +=
            outline.definitions.iter().map(|it| 2 * BYTES_PER_ITEM + it.value.len()).sum::<usize>();
        self.definitions.add(path, std::mem::take(&mut outline.definitions));
        if coverage.lines.is_empty() {
            return Ok(());
        }
        let counts = Counts::new(coverage, &outline.code_lines, language);
        let flow = Flow::search(tree.root_node(), language, text, &counts);
        let (file, first_function, first_region) =
            (self.files.len(), self.functions.len(), self.regions.len());
        for mut candidate in flow.candidates {
            candidate.regions.iter_mut().for_each(|region| *region += first_region);
            let suspect = suspect(candidate, file, language, first_function, &outline, text);
            self.kept_bytes += suspect.bytes();
            self.suspects.push(suspect);
        }
        let Outline { calls, transitions, functions, results, .. } = &outline;
        let items =
            flow.regions.len() + calls.len() + transitions.len() + 2 * functions.len() + results.len();
        self.kept_bytes += (items + 2) * BYTES_PER_ITEM;
        self.regions.extend(flow.regions);
        self.results.extend(outline.results);
        self.functions.extend(outline.functions.into_iter().map(|it| function(it, file, &counts, text)));
        let mut calls = outline.calls;
        calls.iter_mut().filter_map(|call| call.caller.as_mut()).for_each(|caller| *caller += first_function);
        let regions = first_region..self.regions.len();
        self.files.push(File {
            path,
            language,
            exact: counts.exact,
            calls,
            states: state_variables(&outline.transitions),
            transitions: outline.transitions,
            regions,
        });
        Ok(())
    }
}

fn function(parsed: syntax::Function, file: usize, counts: &Counts, text: &str) -> Function {
    let syntax::Function { node, name, owner, file_local } = parsed;
    let body = field(node, "body").map(statements).unwrap_or_default();
    // Python's `def` line runs when the module is loaded.
    let ran = match counts.entry(&body, first_line(node), text) {
        Entry::Unknown => counts.ran(node),
        entry => entry != Entry::Never,
    };
    let gives_up = || {
        let shape = Shape::of(&body, text);
        shape.fails && shape.is_error_handling(Gate::default())
    };
    let result =
        body.last().map(|last| text_of(*last, text)).filter(|it| ran && it.len() <= MAX_TEST_BYTES / 10);
    Function {
        file,
        line: first_line(node),
        missed: counts.tally(first_line(node), last_line(node)).1,
        is_chore: !ran && (is_chore_name(&name) || gives_up()),
        result: result.unwrap_or_default().to_owned(),
        name,
        owner,
        file_local,
        ran,
    }
}

fn suspect(
    candidate: Candidate,
    file: usize,
    language: Language,
    first_function: usize,
    outline: &Outline,
    text: &str,
) -> Suspect {
    let bounded = |bytes: &Range<usize>| {
        slice(text, bytes.start..text.floor_char_boundary(bytes.end.min(bytes.start + MAX_TEST_BYTES)))
    };
    let head = &candidate.head;
    let test = bounded(&head.test);
    let function = outline.function_at(head.test.start);
    let bindings =
        function.map_or(&[][..], |at| outline.bindings_in(outline.functions[at].node.byte_range()));
    let (mut inputs, mut locals) = (Vec::new(), Vec::new());
    let mut names: Vec<_> = identifiers(test).take(20).collect();
    names.sort_unstable();
    names.dedup();
    for name in names {
        let own: Vec<&Binding> = bindings.iter().filter(|binding| binding.name == name).collect();
        let latest = own.iter().rfind(|binding| binding.byte < head.test.start);
        let Some(value) = latest.and_then(|binding| binding.value.as_ref()) else { continue };
        inputs.push((bounded(value).to_owned(), value.clone()));
        if own.len() == 1 {
            let (name, value) = (name.to_owned(), bounded(value).to_owned());
            locals.push(Definition { name, owner: None, parameters: None, value });
        }
    }
    let shown = without_comments(language, bounded(&head.shown));
    let words: Vec<_> = shown.split_whitespace().collect();
    let mut shown = words.join(" ").trim_end_matches([':', ';']).to_owned();
    if let Some((cut, _)) = shown.char_indices().nth(MAX_SHOWN_CHARACTERS) {
        shown.replace_range(cut.., "…");
    }
    let function = function.map(|at| at + first_function);
    let subject =
        candidate.subject.as_ref().and_then(|it| identifiers(bounded(it)).next_back()).map(Into::into);
    Suspect { file, function, shown, subject, test: test.to_owned(), inputs, locals, candidate }
}
