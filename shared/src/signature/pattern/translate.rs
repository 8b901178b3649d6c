//! Rewrites a Python regex for the `regex` and `fancy-regex` crates.
//!
//! What Python 3.11 refuses is refused here: one such signature would stop every client's search.

#[derive(Debug)]
pub struct RegexError {
    pub message: String,
    /// In characters, from 0.
    pub position: usize,
}

pub struct Translation {
    pub regex: String,
    /// Uses lookaround, backreferences or atomic groups.
    pub backtracks: bool,
    /// Texts that every match contains.
    pub literals: Vec<String>,
}

pub(super) type Parsed<T> = Result<T, RegexError>;

/// A translated part of a regex.
#[derive(Default)]
pub(super) struct Piece {
    pub regex: String,
    /// In characters, if every match has the same.
    pub width: Option<usize>,
    /// Set if the piece matches just this character.
    pub character: Option<char>,
    pub literals: Vec<String>,
    /// An anchor, which cannot be repeated.
    pub anchor: bool,
    /// Matches no text at all, like a lookahead.
    pub assertion: bool,
}

impl Piece {
    pub fn of_width(regex: impl Into<String>, width: usize) -> Self {
        Self { regex: regex.into(), width: Some(width), ..Self::default() }
    }

    pub fn anchor(regex: &str) -> Self {
        Self { anchor: true, ..Self::of_width(regex, 0) }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub ascii: bool,
    pub verbose: bool,
}

#[derive(Default)]
pub(super) struct Parser {
    chars: Vec<char>,
    pub at: usize,
    pub flags: Flags,
    pub backtracks: bool,
    /// See [`loosened`].
    pub loosens: bool,
    pub groups: Vec<Group>,
    pub depth: usize,
}

pub(super) struct Group {
    pub name: Option<String>,
    pub closed: bool,
    pub width: Option<usize>,
}

pub fn translate(source: &str) -> Parsed<Translation> {
    parse(source, false)
}

/// A regex that needs no backtracking, and matches every line that `source` does, and some more.
pub fn loosened(source: &str) -> Parsed<String> {
    parse(source, true).map(|translation| translation.regex)
}

fn parse(source: &str, loosens: bool) -> Parsed<Translation> {
    let mut parser = Parser { chars: source.chars().collect(), loosens, ..Parser::default() };
    parser.global_flags()?;
    let piece = parser.alternatives()?;
    if parser.peek().is_some() {
        return parser.fail(parser.at, "unbalanced parenthesis");
    }
    let regex = if parser.flags.ignore_case { format!("(?i){}", piece.regex) } else { piece.regex };
    Ok(Translation { regex, backtracks: parser.backtracks, literals: piece.literals })
}

impl Parser {
    pub fn fail<T>(&self, position: usize, message: impl Into<String>) -> Parsed<T> {
        Err(RegexError { message: message.into(), position })
    }

    pub fn peek(&self) -> Option<char> {
        self.chars.get(self.at).copied()
    }

    pub fn take(&mut self) -> Option<char> {
        self.peek().inspect(|_| self.at += 1)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = text.chars().zip(self.at..).all(|(c, at)| self.chars.get(at) == Some(&c));
        self.at += if found { text.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, most: usize, wanted: impl Fn(char) -> bool) -> String {
        let text: String = self.chars[self.at..].iter().take(most).take_while(|&&c| wanted(c)).collect();
        self.at += text.chars().count();
        text
    }

    pub fn alternatives(&mut self) -> Parsed<Piece> {
        let mut whole = self.sequence()?;
        while self.eat("|") {
            let next = self.sequence()?;
            whole.regex = format!("{}|{}", whole.regex, next.regex);
            whole.width = whole.width.filter(|_| whole.width == next.width);
            whole.literals.clear();
        }
        Ok(whole)
    }

    pub fn sequence(&mut self) -> Parsed<Piece> {
        let mut whole = Piece::of_width("", 0);
        let mut run = String::new();
        self.skip_comments()?;
        while self.peek().is_some_and(|c| c != '|' && c != ')') {
            let atom = self.atom()?;
            let piece = self.repeated(atom)?;
            whole.regex += &piece.regex;
            whole.width = whole.width.zip(piece.width).map(|(a, b)| a.saturating_add(b));
            whole.literals.extend(piece.literals);
            match piece.character {
                Some(c) => run.push(c),
                None => whole.literals.push(std::mem::take(&mut run)),
            }
        }
        whole.literals.push(run);
        whole.literals.retain(|literal| !literal.is_empty());
        Ok(whole)
    }

    fn skip_comments(&mut self) -> Parsed<()> {
        loop {
            let start = self.at;
            if self.eat("(?#") {
                while !self.eat(")") {
                    self.eat("\\");
                    if self.take().is_none() {
                        return self.fail(start, "unterminated comment");
                    }
                }
            } else if self.flags.verbose && self.eat("#") {
                self.take_while(usize::MAX, |c| c != '\n');
            } else if self.flags.verbose {
                self.take_while(usize::MAX, |c| matches!(c, ' ' | '\t'..='\r'));
            }
            if self.at == start {
                return Ok(());
            }
        }
    }

    fn atom(&mut self) -> Parsed<Piece> {
        let start = self.at;
        if self.quantifier()?.is_some() {
            return self.fail(start, "nothing to repeat");
        }
        match self.take().unwrap_or_default() {
            '(' => self.group(start),
            '[' => self.class(start),
            '\\' => self.escape(start),
            '.' => Ok(Piece::of_width(".", 1)),
            '^' => Ok(Piece::anchor("^")),
            '$' => Ok(Piece::anchor("$")),
            c => Ok(self.literal(c)),
        }
    }

    /// The least and the most repeats. A brace that starts no quantifier is a literal.
    fn quantifier(&mut self) -> Parsed<Option<(u32, Option<u32>)>> {
        let start = self.at;
        let bounds = match self.take() {
            Some('*') => Some((0, None)),
            Some('+') => Some((1, None)),
            Some('?') => Some((0, Some(1))),
            Some('{') if self.peek() != Some('}') => {
                let low = self.take_while(usize::MAX, |c| c.is_ascii_digit());
                let high = if self.eat(",") {
                    self.take_while(usize::MAX, |c| c.is_ascii_digit())
                } else {
                    low.clone()
                };
                let count = |digits: &str| (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX));
                self.eat("}").then(|| (count(&low).unwrap_or(0), count(&high)))
            }
            _ => None,
        };
        match bounds {
            Some((low, high)) if high.unwrap_or(low).max(low) > u16::MAX.into() => {
                return self.fail(start, format!("a repeat count is above {}", u16::MAX));
            }
            Some((low, Some(high))) if low > high => {
                return self.fail(start, "the least repeat count is above the most");
            }
            Some(_) => {}
            None => self.at = start,
        }
        Ok(bounds)
    }

    fn repeated(&mut self, atom: Piece) -> Parsed<Piece> {
        self.skip_comments()?;
        let start = self.at;
        let Some((low, high)) = self.quantifier()? else { return Ok(atom) };
        if atom.anchor {
            return self.fail(start, "nothing to repeat");
        }
        let mut regex =
            format!("{}{{{low},{}}}", atom.regex, high.map(|high| high.to_string()).unwrap_or_default());
        if self.eat("?") {
            regex.push('?');
        } else if self.eat("+") && !self.loosens {
            self.backtracks = true;
            regex = format!("(?>{regex})");
        }
        self.skip_comments()?;
        let second = self.at;
        if self.quantifier()?.is_some() {
            return self.fail(second, "multiple repeat");
        }
        if atom.assertion {
            regex = if low == 0 { format!("(?:{}|)", atom.regex) } else { atom.regex };
        }
        let fixed = atom.width.filter(|&width| width == 0 || high == Some(low));
        Ok(Piece {
            regex,
            width: fixed.map(|width| width.saturating_mul(low as usize)),
            literals: if low > 0 { atom.literals } else { Vec::new() },
            ..Piece::default()
        })
    }
}
