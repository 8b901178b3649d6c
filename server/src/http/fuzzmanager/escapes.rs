//! A form's `%` and `+`, decoded to bytes: a text testcase need not be UTF-8. A `%` that begins no escape stays.

use std::sync::LazyLock;

const BLOCK_BYTES: usize = if cfg!(test) { 16 } else { 64 << 10 };

pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    // In blocks, so that a large field is not in memory a third time.
    let mut bytes = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let end = if text.len() > BLOCK_BYTES { before_cut_escape(&text[..BLOCK_BYTES]) } else { text.len() };
        unescape_block(&text[..end], &mut bytes);
        text = &text[end..];
    }
    bytes
}

/// How much of a text that goes on can be decoded by itself.
pub fn before_cut_escape(text: &[u8]) -> usize {
    (text.len().saturating_sub(2)..text.len()).find(|&at| text[at] == b'%').unwrap_or(text.len())
}

fn unescape_block(text: &[u8], bytes: &mut Vec<u8>) {
    let spaced: Vec<u8> = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
    // A table, since a branch on letter or digit is mostly mispredicted.
    static DIGITS: LazyLock<[Option<u8>; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| char::from(byte as u8).to_digit(16).map(|it| it as u8)));
    let digit = |at: usize| DIGITS[usize::from(*text.get(at)?)];
    let mut copied = 0;
    for at in memchr::memchr_iter(b'%', text) {
        if let Some((high, low)) = digit(at + 1).zip(digit(at + 2)) {
            bytes.extend_from_slice(&spaced[copied..at]);
            bytes.push(high * 16 + low);
            copied = at + 3;
        }
    }
    bytes.extend_from_slice(&spaced[copied..]);
}

#[cfg(test)]
mod tests {
    #[test]
    fn unescaping_agrees_with_the_standard() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let alphabet = &b"xxxxxxxxxxxxxxxx\xff+%%%2bBf0"[random.usize(..20)..];
            let text: Vec<u8> =
                (0..random.usize(..70)).filter_map(|_| random.choice(alphabet)).copied().collect();
            let spaced: Vec<u8> = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
            assert_eq!(super::unescape(&text), percent_encoding::percent_decode(&spaced).collect::<Vec<_>>());
        }
    }
}
