//! The three logs of a crash, as the bytes that were sent.

#[derive(Clone, Copy, Debug, Default)]
pub struct Logs<'a> {
    pub stdout: &'a [u8],
    pub stderr: &'a [u8],
    /// A report that the harness captured apart from the output, such as a debugger's.
    pub crashdata: &'a [u8],
}

impl<'a> Logs<'a> {
    /// A lone log file counts as stderr.
    pub fn from_stderr(stderr: &'a [u8]) -> Self {
        Self { stderr, ..Self::default() }
    }
}

/// Whether FuzzManager's clients take a testcase for binary, which hides it from signatures.
pub fn is_binary(testcase: &[u8]) -> bool {
    testcase.iter().any(|&byte| byte < 0x20 && !matches!(byte, 7..=10 | 12 | 13 | 27))
}

/// As `String::from_utf8_lossy`, which is several times slower on valid text.
pub fn lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}
