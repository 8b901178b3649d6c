//! The parts of a Python regex that begin with a parenthesis.

use super::translate::{Flags, Group, Parsed, Parser, Piece};

const MAX_DEPTH: usize = 20;

impl Parser {
    /// Reads flags such as `(?i)`, which Python takes only at the very start.
    pub fn global_flags(&mut self) -> Parsed<()> {
        loop {
            let start = self.at;
            let letters = if self.eat("(?") { self.take_while(usize::MAX, is_flag) } else { String::new() };
            if letters.is_empty() || !self.eat(")") {
                self.at = start;
                return Ok(());
            }
            self.flags = self.flags_with(&letters, "", start)?;
        }
    }

    fn flags_with(&self, on: &str, off: &str, start: usize) -> Parsed<Flags> {
        let contradictory = on.contains('a') && on.contains('u') || off.contains(|c| on.contains(c));
        if contradictory || on.contains('L') || off.contains(['a', 'u', 'L']) {
            return self.fail(start, "these flags cannot be used together");
        }
        let set = |before: bool, letter: char| on.contains(letter) || before && !off.contains(letter);
        Ok(Flags {
            ignore_case: set(self.flags.ignore_case, 'i'),
            ascii: set(self.flags.ascii, 'a') && !on.contains('u'),
            verbose: set(self.flags.verbose, 'x'),
        })
    }

    /// Reads on after the `(` at `start`.
    pub fn group(&mut self, start: usize) -> Parsed<Piece> {
        if self.depth == MAX_DEPTH {
            return self.fail(start, format!("groups are nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let piece = if !self.eat("?") {
            self.capture(None, start)
        } else if self.eat("P<") {
            let name = self.name('>')?;
            if self.group_named(&name).is_some() || name.starts_with(char::is_numeric) {
                return self
                    .fail(start, format!("the group name \"{name}\" is taken or starts with a digit"));
            }
            self.capture(Some(name), start)
        } else if self.eat("P=") {
            let name = self.name(')')?;
            self.backreference(self.group_named(&name).unwrap_or(0), start)
        } else if let Some(kind) = ["=", "!", "<=", "<!"].into_iter().find(|kind| self.eat(kind)) {
            self.lookaround(kind, start)
        } else if self.eat(">") {
            self.backtracks = true;
            self.body(if self.loosens { "(?:" } else { "(?>" }, start)
        } else if self.eat("(") {
            self.conditional(start)
        } else {
            self.flagged(start)
        };
        self.depth -= 1;
        piece
    }

    fn body(&mut self, opening: &str, start: usize) -> Parsed<Piece> {
        let inner = self.alternatives()?;
        if !self.eat(")") {
            return self.fail(start, "this parenthesis is never closed");
        }
        Ok(Piece { regex: format!("{opening}{})", inner.regex), ..inner })
    }

    fn capture(&mut self, name: Option<String>, start: usize) -> Parsed<Piece> {
        let index = self.groups.len();
        self.groups.push(Group { name, closed: false, width: None });
        let piece = self.body("(", start)?;
        self.groups[index].closed = true;
        self.groups[index].width = piece.width;
        Ok(piece)
    }

    fn lookaround(&mut self, kind: &str, start: usize) -> Parsed<Piece> {
        self.backtracks = true;
        let inner = self.body(&format!("(?{kind}"), start)?;
        if kind.starts_with('<') && inner.width.is_none() {
            return self.fail(start, "a lookbehind must have a fixed width");
        }
        let regex = if self.loosens { "(?:)".into() } else { inner.regex };
        Ok(Piece { assertion: true, ..Piece::of_width(regex, 0) })
    }

    fn conditional(&mut self, start: usize) -> Parsed<Piece> {
        self.backtracks = true;
        let name = self.name(')')?;
        let number =
            self.group_named(&name).or(name.parse().ok()).filter(|n| (1..=self.groups.len()).contains(n));
        let Some(number) = number else {
            return self.fail(start, format!("there is no group \"{name}\" before this condition"));
        };
        let yes = self.sequence()?;
        let no = if self.eat("|") { self.sequence()? } else { Piece::of_width("", 0) };
        if !self.eat(")") {
            return self.fail(start, "a condition takes at most two branches and a closing parenthesis");
        }
        Ok(Piece {
            regex: format!("(?({number})(?:{})|(?:{}))", yes.regex, no.regex),
            width: yes.width.filter(|_| yes.width == no.width),
            ..Piece::default()
        })
    }

    /// `(?:…)` and `(?i-x:…)`.
    fn flagged(&mut self, start: usize) -> Parsed<Piece> {
        let on = self.take_while(usize::MAX, is_flag);
        let off = self.eat("-").then(|| self.take_while(usize::MAX, is_flag));
        if !on.is_empty() && off.is_none() && self.peek() == Some(')') {
            return self.fail(start, "flags for the whole regex must come first");
        }
        if off.as_deref() == Some("") || !self.eat(":") {
            return self.fail(start, "Python has no such kind of group");
        }
        let outer = self.flags;
        self.flags = self.flags_with(&on, &off.unwrap_or_default(), start)?;
        let opening = match (outer.ignore_case, self.flags.ignore_case) {
            (false, true) => "(?i:",
            (true, false) => "(?-i:",
            _ => "(?:",
        };
        let piece = self.body(opening, start)?;
        self.flags = outer;
        Ok(Piece { assertion: piece.width == Some(0), ..piece })
    }

    pub fn backreference(&mut self, number: usize, start: usize) -> Parsed<Piece> {
        let Some(group) = self.groups.get(number.wrapping_sub(1)).filter(|group| group.closed) else {
            return self.fail(start, "this refers to no group that ends before it");
        };
        self.backtracks = true;
        let regex = if self.loosens { "(?s:.*)".into() } else { format!(r"(?:\{number})") };
        Ok(Piece { regex, width: group.width, ..Piece::default() })
    }

    fn name(&mut self, terminator: char) -> Parsed<String> {
        let start = self.at;
        let name = self.take_while(usize::MAX, |c| c.is_alphanumeric() || c == '_');
        if name.is_empty() || self.take() != Some(terminator) {
            return self.fail(start, "bad group name");
        }
        Ok(name)
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        Some(self.groups.iter().position(|group| group.name.as_deref() == Some(name))? + 1)
    }
}

fn is_flag(c: char) -> bool {
    "aiLmsux".contains(c)
}
