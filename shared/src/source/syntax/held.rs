//! Counts the memory of this thread's syntax trees. It is 15 to 400 times their source's, so only counting can bound it.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Once;

/// Holds a block's size, and keeps the alignment that C expects.
const HEADER: usize = 16;

thread_local!(static HELD: Cell<usize> = const { Cell::new(0) });

/// To call before every use of tree-sitter.
pub fn bytes() -> usize {
    static ONCE: Once = Once::new();
    // SAFETY: tree-sitter has allocated nothing yet, and the four functions go together.
    ONCE.call_once(|| unsafe {
        tree_sitter::set_allocator(Some(tree_sitter::Allocator { malloc, calloc, realloc, free }))
    });
    HELD.get()
}

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size.saturating_add(HEADER), HEADER).expect("no block is that large")
}

unsafe extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: the block has room for the header, and is aligned for it.
    unsafe {
        let block = alloc::alloc(layout(size));
        if block.is_null() {
            alloc::handle_alloc_error(layout(size));
        }
        block.cast::<usize>().write(size);
        HELD.set(HELD.get() + size + HEADER);
        block.add(HEADER).cast()
    }
}

unsafe extern "C" fn calloc(count: usize, each: usize) -> *mut c_void {
    let size = count.saturating_mul(each);
    // SAFETY: `malloc` gives so many bytes.
    unsafe {
        let new = malloc(size);
        new.write_bytes(0, size);
        new
    }
}

unsafe extern "C" fn realloc(old: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: `old` is null or of `malloc`, so its size is before it.
    unsafe {
        let new = malloc(size);
        if !old.is_null() {
            new.copy_from_nonoverlapping(old, size.min(old.sub(HEADER).cast::<usize>().read()));
            free(old);
        }
        new
    }
}

unsafe extern "C" fn free(old: *mut c_void) {
    if old.is_null() {
        return;
    }
    // SAFETY: as in `realloc`.
    unsafe {
        let block = old.sub(HEADER);
        let size = block.cast::<usize>().read();
        HELD.set(HELD.get().saturating_sub(size + HEADER));
        alloc::dealloc(block.cast(), layout(size));
    }
}
