//! What a parser reads out of a crash's logs.

use crate::wire;

/// Begins the name of a function in a module without names. The number that follows is all that tells them apart.
pub const WASM_INDEX: &str = "wasm-function[";
/// How far from a check an optimiser may put its abort, having made one call of all those in a function.
pub const FOLDED_ABORT_LINES: u32 = 20;

wire! {
    #[derive(Default)]
    pub struct Report {
        /// What printed the report: `asan`, `gdb`, `python`, … or `none`.
        pub format: String,
        pub crashed: bool,
        /// The tool's own word for the fault, such as `heap-buffer-overflow`.
        pub kind: Option<String>,
        /// What the tool said beyond the kind: a panic's or an exception's text.
        pub message: Option<String>,
        pub access: Option<Access>,
        /// The faulting address.
        pub address: Option<u64>,
        /// The stack or global variable that a sanitizer says was overflowed.
        #[serde(default)]
        pub variable: Option<String>,
        /// Bytes from the end of the heap block that the report describes to the access; negative before its start.
        #[serde(default)]
        pub distance: Option<i64>,
        pub assertion: Option<Assertion>,
        /// Where the log says that the fault is, for reports without a stack.
        pub location: Option<Frame>,
        /// The crashing stack first, if there is one.
        pub stacks: Vec<Stack>,
        pub title: String,
        pub severity: Severity,
        pub severity_reason: String,
        /// What the reader should know, such as that the log was cut off.
        pub notes: Vec<String>,
    }

    pub struct Access {
        pub write: bool,
        pub size: Option<u64>,
    }

    pub struct Assertion {
        pub text: String,
        pub file: Option<String>,
        pub line: Option<u32>,
    }

    pub struct Stack {
        pub role: StackRole,
        /// A heading for people, such as `Freed by thread T0`.
        pub label: String,
        /// Innermost first.
        pub frames: Vec<Frame>,
    }

    #[derive(Copy, Eq, Hash)]
    #[serde(rename_all = "snake_case")]
    pub enum StackRole {
        Crash,
        Free,
        Allocation,
        /// The other access of a data race.
        Conflict,
        /// Where an uninitialised value was made.
        Origin,
        Other,
    }

    #[derive(Default, Eq, Hash)]
    pub struct Frame {
        /// Demangled, without parameter list, return type or hash.
        pub function: Option<String>,
        pub file: Option<String>,
        pub line: Option<u32>,
        #[serde(default)]
        pub column: Option<u32>,
        /// The line of source, where the log prints it.
        #[serde(default)]
        pub code: Option<String>,
        pub module: Option<String>,
        /// Into `module`.
        pub offset: Option<u64>,
        /// Belongs to a sanitizer, libc, a language's runtime or the panic machinery.
        pub runtime: bool,
    }

    #[derive(Copy, Default, Eq, Hash, PartialOrd, Ord)]
    #[derive(strum::IntoStaticStr, strum::VariantArray)]
    #[strum(serialize_all = "snake_case")]
    #[serde(rename_all = "snake_case")]
    pub enum Severity {
        #[default]
        Unknown,
        Low,
        Medium,
        High,
        Critical,
    }
}

impl Frame {
    /// An address in no module: the target of a bad jump, or code that was made at run time.
    pub fn is_unknown_code(&self) -> bool {
        self.function.is_none() && self.file.is_none() && self.module.is_none()
    }

    /// The function, and its place.
    pub fn in_one_line(&self) -> String {
        let place = match (&self.file, self.line, &self.module) {
            (Some(file), Some(line), _) => format!("{file}:{line}"),
            (Some(file), ..) => file.clone(),
            (.., Some(module)) => format!("{module}+{:#x}", self.offset.unwrap_or(0)),
            _ => String::new(),
        };
        format!("{} {place}", self.function.as_deref().unwrap_or("??")).trim_end().into()
    }
}

impl Report {
    pub fn stack(&self, role: StackRole) -> Option<&Stack> {
        self.stacks.iter().find(|stack| stack.role == role)
    }

    /// The cleaned view: the program's own frames of the crashing stack, from the innermost that is in known code.
    pub fn cleaned_frames(&self) -> impl Iterator<Item = &Frame> {
        self.own_frames().skip_while(|frame| frame.is_unknown_code())
    }

    pub fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        self.stack(StackRole::Crash).into_iter().flat_map(Stack::own_frames)
    }
}

impl Stack {
    pub fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter(|frame| !frame.runtime)
    }
}

// Least severe first. A severity is stored as its index in `ALL`.
crate::names::named!(Severity);

/// Where a faulting address lies, coarsely enough to be the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressClass {
    None,
    /// Null, plus or minus a field's offset.
    Null,
    Other,
}

impl Report {
    pub fn is_hang(&self) -> bool {
        self.kind.as_deref() == Some("timeout")
    }

    pub fn address_class(&self) -> AddressClass {
        // Linux and Windows map nothing in the lowest 64 KiB.
        const NULL_PAGES: u64 = 0x1_0000;
        const JUST_BELOW_NULL: u64 = u64::MAX - 0xfff;
        match self.address {
            None => AddressClass::None,
            Some(..NULL_PAGES | JUST_BELOW_NULL..) => AddressClass::Null,
            Some(_) => AddressClass::Other,
        }
    }
}
