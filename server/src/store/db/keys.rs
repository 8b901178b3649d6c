//! Short keys for names that together are too long for an index of PostgreSQL, which takes 2,704 bytes a row.

/// It is stored, so it must never change.
pub fn of_names(names: &[&str]) -> Vec<u8> {
    let mut hasher = blake3::Hasher::new();
    for name in names {
        hasher.update(&(name.len() as u64).to_le_bytes()).update(name.as_bytes());
    }
    hasher.finalize().as_bytes()[..16].to_vec()
}
