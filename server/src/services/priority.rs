//! Threads that work for fuzzers give way to those that answer people.

/// As the system's nice values.
#[derive(Clone, Copy)]
pub enum Priority {
    Writer = 5,
    /// Reading crashes, and regrouping.
    Bulk = 10,
}

/// For the rest of this thread's life. Only on Linux: elsewhere it would lower the whole process.
pub fn give_way(_priority: Priority) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(_priority as i32);
}
