/// What a route that is declared to answer with a `File` returns.
pub struct Download {
    /// May hold anything; the HTTP layer makes it safe.
    pub name: String,
    pub content_type: &'static str,
    pub content: Vec<u8>,
}

impl Download {
    pub fn bytes(name: impl Into<String>, content: Vec<u8>) -> Self {
        Self { name: name.into(), content_type: "application/octet-stream", content }
    }
}
