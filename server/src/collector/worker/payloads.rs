//! A dictionary of what a bug's testcases carry, so that a fuzzer puts it where other callers read it.

use std::collections::BTreeSet;

/// The smallest testcases have the least besides what harms.
const TESTCASES: usize = 3;
/// So many bytes at either end may be the wrapping that leads to one caller.
const WRAPPING: usize = 4;
const MIN_WORD_BYTES: usize = 4;
/// libFuzzer takes no longer word.
const MAX_WORD_BYTES: usize = 64;

pub fn dictionary(mut testcases: Vec<Vec<u8>>) -> String {
    testcases.sort_by_key(Vec::len);
    let words: BTreeSet<&[u8]> = testcases.iter().take(TESTCASES).flat_map(|it| words(it)).collect();
    let escaped = |word: &[u8]| word.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    words.into_iter().map(|word| format!("\"{}\"\n", escaped(word))).collect()
}

fn words(testcase: &[u8]) -> impl Iterator<Item = &[u8]> {
    let cuts = (0..=WRAPPING).flat_map(|head| (0..=WRAPPING).map(move |tail| (head, tail)));
    cuts.filter_map(|(head, tail)| testcase.get(head..testcase.len().checked_sub(tail)?))
        .flat_map(|inner| [inner.chunks(MAX_WORD_BYTES).next(), inner.rchunks(MAX_WORD_BYTES).next()])
        .flatten()
        .filter(|word| word.len() >= MIN_WORD_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_offered_without_its_wrapping() {
        let lines = dictionary(vec![b"{\"$\0\\z\":1}".to_vec(), Vec::new(), b"ab".to_vec()]);
        assert!(lines.lines().any(|it| it == r#""\x24\x00\x5c\x7a""#), "{lines}");
        assert!(words(&[7; 1000]).all(|word| word.len() == MAX_WORD_BYTES));
        assert_eq!(dictionary(vec![b"ab".to_vec()]), "");
    }
}
