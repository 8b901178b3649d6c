//! Syntax colouring. It is a lexer and not a parser, since a file is coloured on every view.

use std::collections::HashSet;
use std::sync::LazyLock;

use memchr::{memchr, memmem};

use super::Language;

/// Start and end of a token, in bytes from the start of its line, and its [`Token`] as a number.
pub type Span = [u32; 3];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Comment = 0,
    String = 1,
    Number = 2,
    Keyword = 3,
    Type = 4,
    Function = 5,
    /// A preprocessor directive, an attribute or an annotation.
    Directive = 6,
}

const C_KEYWORDS: &str = "alignas alignof asm auto break case catch class co_await co_return co_yield concept \
    const const_cast consteval constexpr constinit continue decltype default delete do dynamic_cast else enum \
    explicit extern false final for friend goto if inline mutable namespace new noexcept NULL nullptr operator \
    override private protected public register reinterpret_cast requires restrict return sizeof static \
    static_assert static_cast struct switch template this throw true try typedef typename union using virtual \
    volatile while";
const RUST_KEYWORDS: &str = "as async await break const continue crate dyn else enum extern false fn for if \
    impl in let loop match mod move mut pub ref return self static struct super trait true type unsafe use \
    where while";
const GO_KEYWORDS: &str = "break case chan const continue default defer else fallthrough false for func go \
    goto if import interface iota map nil package range return select struct switch true type var";
const PYTHON_KEYWORDS: &str = "and as assert async await break case class continue def del elif else except \
    False finally for from global if import in is lambda match None nonlocal not or pass raise return True try \
    while with yield";
const JAVA_KEYWORDS: &str = "abstract assert break case catch class continue default do else enum extends \
    false final finally for if implements import instanceof interface native new null package private \
    protected public record return static super switch synchronized this throw throws transient true try var \
    volatile while yield";
const TYPES: &str = "bool boolean byte char double f32 f64 float float32 float64 i8 i16 i32 i64 i128 int int8 \
    int16 int32 int64 isize long rune short signed str string u8 u16 u32 u64 u128 uint uint8 uint16 uint32 \
    uint64 uintptr unsigned usize void";

type Words = HashSet<&'static [u8]>;

fn words(list: &'static str) -> Words {
    list.split(' ').map(str::as_bytes).collect()
}

static TYPE_NAMES: LazyLock<Words> = LazyLock::new(|| words(TYPES));

/// The coloured spans of each of `text.lines()`. A file in another language has none.
pub fn highlight(path: &str, text: &str) -> Vec<Vec<Span>> {
    let Some(language) = Language::of_path(path) else {
        return vec![Vec::new(); text.lines().count()];
    };
    let mut tokens = Lexer::new(language, text).peekable();
    let mut start = 0;
    let spans_of_line = |line: &str| {
        let content = line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line));
        let (end, next) = (start + content.len(), start + line.len());
        let mut spans = Vec::new();
        while let Some(&(from, to, token)) = tokens.peek().filter(|token| token.0 < next) {
            let (first, last) = (from.max(start), to.min(end));
            if first < last {
                spans.push([(first - start) as u32, (last - start) as u32, token as u32]);
            }
            if to > next {
                break;
            }
            tokens.next();
        }
        start = next;
        spans
    };
    text.split_inclusive('\n').map(spans_of_line).collect()
}

pub(super) fn without_comments(language: Language, text: &str) -> String {
    let (mut kept, mut at) = (String::new(), 0);
    for (start, end, _) in Lexer::new(language, text).filter(|token| token.2 == Token::Comment) {
        kept.push_str(&text[at..start]);
        at = end;
    }
    kept + &text[at..]
}

/// Yields the start, end and kind of each token that has a colour.
pub(super) struct Lexer<'a> {
    language: Language,
    keywords: Words,
    text: &'a [u8],
    at: usize,
}

impl Iterator for Lexer<'_> {
    type Item = (usize, usize, Token);

    fn next(&mut self) -> Option<Self::Item> {
        while self.at < self.text.len() {
            let start = self.at;
            let (length, token) = self.token(&self.text[start..]);
            self.at += length;
            if let Some(token) = token {
                return Some((start, self.at, token));
            }
        }
        None
    }
}

impl<'a> Lexer<'a> {
    pub(super) fn new(language: Language, text: &'a str) -> Self {
        let keywords = words(match language {
            Language::C | Language::Cpp => C_KEYWORDS,
            Language::Rust => RUST_KEYWORDS,
            Language::Go => GO_KEYWORDS,
            Language::Python => PYTHON_KEYWORDS,
            Language::Java => JAVA_KEYWORDS,
        });
        Self { language, keywords, text: text.as_bytes(), at: 0 }
    }

    /// The length and kind of what `rest` begins with.
    fn token(&self, rest: &[u8]) -> (usize, Option<Token>) {
        use Language::{Go, Java, Python, Rust};
        let (length, token) = match (rest, self.language) {
            ([b'#', ..], Python) => (line_length(rest), Token::Comment),
            ([b'/', ..], Python) => return (1, None),
            ([b'/', b'/', ..], _) => (line_length(rest), Token::Comment),
            ([b'/', b'*', ..], _) => (through(rest, 2, b"*/"), Token::Comment),
            ([b'"', b'"', b'"', ..], Python | Java) | ([b'\'', b'\'', b'\'', ..], Python) => {
                (quoted(rest, 3, true), Token::String)
            }
            ([b'`', ..], Go) => (through(rest, 1, b"`"), Token::String),
            ([b'\'', after @ ..], Rust) if is_lifetime(after) => (1 + word_length(after), Token::Type),
            ([quote @ (b'"' | b'\''), ..], language) => {
                (quoted(rest, 1, language == Rust && *quote == b'"'), Token::String)
            }
            ([b'#', b'[' | b'!', ..], Rust) => {
                (through(&rest[..line_length(rest)], 1, b"]"), Token::Directive)
            }
            ([b'#', after @ ..], language) if language.is_c() => {
                let blanks = after.iter().take_while(|&&byte| byte == b' ').count();
                (1 + blanks + word_length(&after[blanks..]), Token::Directive)
            }
            ([b'@', after @ ..], Python | Java) => (1 + word_length(after), Token::Directive),
            ([b'0'..=b'9', ..], _) => (number_length(rest), Token::Number),
            ([first, ..], _) if is_word(*first) => return self.word(rest),
            _ => return (1, None),
        };
        (length, Some(token))
    }

    fn word(&self, rest: &[u8]) -> (usize, Option<Token>) {
        let (word, after) = rest.split_at(word_length(rest));
        if let Some(length) = self.raw_string(word, after) {
            return (word.len() + length, Some(Token::String));
        }
        let is_camel_case = word[0].is_ascii_uppercase() && word.iter().any(u8::is_ascii_lowercase);
        let token = if self.keywords.contains(word) {
            Some(Token::Keyword)
        } else if TYPE_NAMES.contains(word) || word.ends_with(b"_t") {
            Some(Token::Type)
        } else if matches!(after, [b'(', ..] | [b'!', b'(' | b'[', ..]) {
            Some(Token::Function)
        } else {
            is_camel_case.then_some(Token::Type)
        };
        (word.len(), token)
    }

    /// The length of the raw string that follows a prefix such as Rust's `r` or C++'s `R`.
    fn raw_string(&self, prefix: &[u8], rest: &[u8]) -> Option<usize> {
        let (opening, closing) = match (self.language, prefix) {
            (Language::Rust, b"r" | b"br" | b"cr") => {
                let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
                (rest.get(hashes) == Some(&b'"')).then(|| (hashes + 1, [b"\"", &rest[..hashes]].concat()))?
            }
            (Language::Cpp, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") if rest.starts_with(b"\"") => {
                let parenthesis = rest.iter().take(18).position(|&byte| byte == b'(')?;
                (parenthesis + 1, [b")", &rest[1..parenthesis], b"\""].concat())
            }
            _ => return None,
        };
        Some(through(rest, opening, &closing))
    }
}

/// Bytes outside ASCII count as letters, so that no span ends inside a character.
pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

fn word_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| !is_word(byte)).unwrap_or(text.len())
}

fn line_length(text: &[u8]) -> usize {
    memchr(b'\n', text).unwrap_or(text.len())
}

fn number_length(text: &[u8]) -> usize {
    let mut length = word_length(text);
    while let [b'.', b'0'..=b'9', ..] | [b'\'', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = text[length..]
    {
        length += 1 + word_length(&text[length + 1..]);
    }
    length
}

fn is_lifetime(after_quote: &[u8]) -> bool {
    let length = word_length(after_quote);
    length > 0 && after_quote.get(length) != Some(&b'\'')
}

/// The length up to and including the first `closing` after `from`.
fn through(text: &[u8], from: usize, closing: &[u8]) -> usize {
    memmem::find(&text[from..], closing).map_or(text.len(), |at| from + at + closing.len())
}

/// The length of a string that ends with the same `quotes` bytes that it begins with.
fn quoted(text: &[u8], quotes: usize, spans_lines: bool) -> usize {
    let mut at = quotes;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' => at += 2,
            b'\n' if !spans_lines => return at,
            _ if byte == text[0] && text[at..].starts_with(&text[..quotes]) => return at + quotes,
            _ => at += 1,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each span as the initial of its kind and its text; lines are joined by ` | `.
    fn coloured(path: &str, text: &str) -> String {
        let line = |(line, spans): (&str, Vec<Span>)| {
            let span = |[from, to, kind]: Span| {
                format!("{}:{}", char::from(b"csnktfd"[kind as usize]), &line[from as usize..to as usize])
            };
            spans.into_iter().map(span).collect::<Vec<_>>().join(" ")
        };
        text.lines().zip(highlight(path, text)).map(line).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn each_language_has_its_own_comments_and_strings() {
        for (path, text, expected) in [
            (
                "a.c",
                "#define N 1'000u /* a\r\nb */ f(\"\\\"\");",
                "d:#define n:1'000u c:/* a | c:b */ f:f s:\"\\\"\"",
            ),
            ("a.cc", "size_t s = R\"x(\")\n)x\";", "t:size_t s:R\"x(\") | s:)x\""),
            ("a.rs", "fn f<'a>() { 'é'; r#\"\"\"#; 0..2 }", "k:fn t:'a s:'é' s:r#\"\"\"# n:0 n:2"),
            ("a.go", "var s = `\\`// x", "k:var s:`\\` c:// x"),
            ("a.py", "if a // 2: '''\n\n''' # x", "k:if n:2 s:''' |  | s:''' c:# x"),
            ("A.java", "@Test String s;", "d:@Test t:String"),
            ("README", "if 1\nelse", " | "),
        ] {
            assert_eq!(coloured(path, text), expected, "{path}");
        }
    }

    #[test]
    fn spans_of_any_text_are_in_order_and_on_characters() {
        let pieces =
            ["\"", "'", "\\", "\n", "\r", "é", "/*", "*/", "#", "[", "r", "R", "(", "1", ".", "`", "@", " "];
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let text: String =
                (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for path in ["a.cc", "a.rs", "a.go", "a.py", "A.java"] {
                let spans = highlight(path, &text);
                assert_eq!(spans.len(), text.lines().count(), "{text:?}");
                for (line, spans) in text.lines().zip(spans) {
                    assert!(spans.is_sorted_by(|a, b| a[1] <= b[0]), "{text:?}");
                    assert!(
                        spans.iter().all(|s| line.get(s[0] as usize..s[1] as usize).is_some()),
                        "{text:?}"
                    );
                }
            }
        }
    }
}
