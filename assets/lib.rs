//! The files that are embedded in crashyard. `web/` is taken by the server's build script.

pub const PYTHON_HOOK: &str = include_str!("python/crashyard.py");
pub const ISSUE_TEMPLATE: &str = include_str!("templates/issue.jinja");
pub const TESTCASE_TEMPLATE: &str = include_str!("templates/testcase.jinja");
pub const DEMO_CRASHES: &str = include_str!("demo/crashes.txt");
pub const DEMO_SOURCES: &str = include_str!("demo/sources.txt");
