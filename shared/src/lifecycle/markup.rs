//! Text that a crashing program wrote, made inert for trackers, chats and spreadsheets.

use std::sync::LazyLock;

use regex::Regex;

/// Invisible, and ends a mention or a reference for whatever looks for one.
const JOINER: char = '\u{2060}';
const MAX_INLINE_BYTES: usize = 500;

/// With the punctuation around it.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\(?)(.+?)(\)?[.,:;]?)$").expect("a valid pattern"));
static PLAIN_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([\pL\pN]+('\pL+)?|[0-9]+([.,][0-9]+)+)$").expect("a valid pattern"));
static NOFORMAT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\{(noformat)").expect("a valid pattern"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Plain,
    Markdown,
    JiraWiki,
}

impl Markup {
    /// A value within a sentence.
    pub fn inline(self, text: &str) -> String {
        let text = one_line(text, MAX_INLINE_BYTES);
        match self {
            _ if text.is_empty() => text,
            Self::Plain => text,
            Self::Markdown => format!("`{}`", text.replace('`', "'")),
            Self::JiraWiki => text.chars().fold(String::new(), |mut escaped, character| {
                match character {
                    // Two backslashes would be a line break.
                    '\\' => escaped.push_str("&#92;"),
                    '&' => escaped.push_str("&amp;"),
                    _ if "[]{}!*_-+^~?|#(".contains(character) => escaped.extend(['\\', character]),
                    _ => escaped.push(character),
                }
                escaped
            }),
        }
    }

    /// A sentence with values in it. Plain words and numbers stand as they are, and any other word is a value.
    pub fn prose(self, text: &str) -> String {
        if self != Self::Markdown {
            return self.inline(text);
        }
        let show = |word: &str| match WORD.captures(word) {
            Some(parts) if !PLAIN_WORD.is_match(&parts[2]) => {
                format!("{}{}{}", &parts[1], self.inline(&parts[2]), &parts[3])
            }
            _ => word.to_owned(),
        };
        Vec::from_iter(one_line(text, MAX_INLINE_BYTES).split_whitespace().map(show)).join(" ")
    }

    /// Lines shown as they are, of which at most `budget` bytes are kept.
    pub fn block(self, text: &str, budget: usize) -> String {
        let text = abridge(printable(text).trim_matches('\n'), budget);
        // Indented, no line can close a fence or be one of GitLab's quick actions.
        let indented = || text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n");
        match self {
            Self::Plain => indented(),
            Self::Markdown => fence(&indented()),
            Self::JiraWiki => format!("{{noformat}}\n{}\n{{noformat}}", NOFORMAT.replace_all(&text, "{ $1")),
        }
    }

    pub fn heading(self, text: &str) -> String {
        match self {
            Self::Plain => format!("{text}:"),
            Self::Markdown => format!("### {text}"),
            Self::JiraWiki => format!("h3. {text}"),
        }
    }
}

/// A block of Markdown that is not for a tracker, and so need not be indented.
pub fn fenced(text: &str, budget: usize) -> String {
    fence(&abridge(printable(text).trim_matches('\n'), budget))
}

fn fence(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}\n{text}\n{fence}")
}

/// An issue's title: one line that mentions nobody and refers to no other issue.
pub fn title(text: &str, max_bytes: usize) -> String {
    let mut inert = String::with_capacity(text.len());
    let text = printable(text);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        inert.push(if character == '`' { '\'' } else { character });
        let refers = match character {
            '@' => characters.peek().is_some_and(|next| next.is_alphanumeric() || *next == '_'),
            '#' | '!' => characters.peek().is_some_and(char::is_ascii_digit),
            '[' => characters.peek() == Some(&'~'),
            _ => false,
        };
        if refers {
            inert.push(JOINER);
        }
    }
    one_line(&inert, max_bytes)
}

/// A value for Slack, Mattermost and Discord. Their emphasis has no escape, so it goes in a code span.
pub fn chat(text: &str, max_bytes: usize) -> String {
    let text = title(text, max_bytes);
    format!("`{}`", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

/// A cell that a spreadsheet will not run as a formula.
pub fn spreadsheet_cell(text: &str) -> String {
    let runs = text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if runs { format!("'{text}") } else { text.to_owned() }
}

/// Without colour codes, control characters and direction overrides; every line ends in LF.
pub fn printable(text: &str) -> String {
    let text = crate::report::without_colours(text).replace("\r\n", "\n");
    let shown = |character: char| match character {
        '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\n' | '\t' => Some(character),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        _ => (!character.is_control()).then_some(character),
    };
    text.chars().filter_map(shown).collect()
}

pub fn one_line(text: &str, max_bytes: usize) -> String {
    let mut line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() > max_bytes {
        line.truncate(line.floor_char_boundary(max_bytes.saturating_sub('…'.len_utf8())));
        line.push('…');
    }
    line
}

/// Keeps the head and the tail, in whole lines where there are any.
fn abridge(text: &str, budget: usize) -> String {
    if text.len() <= budget {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(budget / 3 * 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - budget / 3)..];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
    format!("{head}\n[… {} bytes left out …]\n{tail}", text.len() - head.len() - tail.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hostile(rng: &mut fastrand::Rng) -> String {
        let pieces = [
            "`",
            "```",
            "\n",
            "\r",
            "\r\n",
            "/close",
            "@admin",
            "#12",
            "{noformat}",
            "{NoFormat:x}",
            "{no",
            "format}",
            "\x1b[31m",
            "\0",
            "é",
            " ",
            "[~bob]",
            "\\",
            "<!channel>",
            "\u{2028}",
        ];
        (0..rng.usize(1..40)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    }

    #[test]
    fn no_text_gets_out_of_its_block_or_span() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (text, budget) = (hostile(&mut rng), rng.usize(..200));

            let markdown = Markup::Markdown.block(&text, budget);
            let (fence, rest) = markdown.split_once('\n').unwrap();
            let inside = rest.strip_suffix(fence).unwrap();
            assert!(!inside.contains(fence) && !inside.contains(['\r', '\0', '\x1b']), "{markdown:?}");
            assert!(inside.lines().all(|line| line.is_empty() || line.starts_with("    ")), "{markdown:?}");

            assert_eq!(Markup::JiraWiki.block(&text, budget).to_lowercase().matches("{noformat").count(), 2);
            assert!([0, 2].contains(&Markup::Markdown.inline(&text).matches('`').count()));
            assert!(!Markup::JiraWiki.inline(&text).contains("[~"));

            let prose = Markup::Markdown.prose(&text);
            let outside: String = prose.split('`').step_by(2).collect();
            assert!(outside.chars().all(|it| it.is_alphanumeric() || " ().,:;'".contains(it)), "{prose:?}");

            let title = title(&text, 40);
            assert!(title.len() <= 40 && !title.contains('\n'), "{title:?}");
            assert!(!title.contains("@admin") && !title.contains("#12"), "{title:?}");
            assert!(!chat(&text, 100).contains(['<', '>']));
        }
    }

    #[test]
    fn a_sentence_keeps_its_plain_words() {
        assert_eq!(
            Markup::Markdown.prose("by f6305fd of Zoë: Bob's 1,200 rows (see #12), in ini_hex, for @all."),
            "by f6305fd of Zoë: Bob's 1,200 rows (see `#12`), in `ini_hex`, for `@all`."
        );
    }

    #[test]
    fn a_colour_code_does_not_hide_a_mention() {
        assert_eq!(title("@\x1b[0madmin", 50), "@\u{2060}admin");
    }

    #[test]
    fn a_long_log_keeps_whole_lines_of_its_head_and_tail() {
        let log: Vec<_> = (0..100).map(|number| format!("line {number}")).collect();
        assert_eq!(abridge(&log.join("\n"), 30), "line 0\nline 1\n[… 769 bytes left out …]\nline 99");
    }

    #[test]
    fn formulas_become_text() {
        assert_eq!(spreadsheet_cell("=1+1"), "'=1+1");
        assert_eq!(spreadsheet_cell(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(spreadsheet_cell("a=1"), "a=1");
    }
}
