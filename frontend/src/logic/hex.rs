//! Showing a testcase's bytes.

use std::fmt::Write;

const ROW: usize = 16;

/// Offset, bytes and printable characters, as `hexdump -C` lays them out.
pub fn dump(bytes: &[u8]) -> String {
    let mut text = String::new();
    for (index, row) in bytes.chunks(ROW).enumerate() {
        let _ = write!(text, "{:08x} ", index * ROW);
        for column in 0..ROW {
            text.push_str(if column % 8 == 0 { "  " } else { " " });
            match row.get(column) {
                Some(byte) => _ = write!(text, "{byte:02x}"),
                None => text.push_str("  "),
            }
        }
        text.push_str("   ");
        text.extend(row.iter().map(|&byte| if (32..127).contains(&byte) { char::from(byte) } else { '.' }));
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_row_keeps_the_columns() {
        let dumped = super::dump(b"0123456789abcdef\0\xff ");
        let lines: Vec<_> = dumped.lines().collect();
        assert_eq!(
            lines[0],
            "00000000   30 31 32 33 34 35 36 37  38 39 61 62 63 64 65 66   0123456789abcdef"
        );
        assert!(lines[1].starts_with("00000010   00 ff 20 "));
        assert_eq!(lines[1].find(".. "), lines[0].find("0123456789"));
    }
}
