//! The extension's allocator. Rust users keep their own.
//!
//! mimalloc keeps freed memory, and huge pages spare large blocks most of their page faults and
//! address translations. Small blocks get none: that would hold 6 MB for every thread.
//!
//! It is version 2: version 3 crashes once the thread that first loaded it has ended.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// Asks for huge pages where they fit inside the block, and returns it.
#[inline(always)]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        if size >= 2 * HUGE_PAGE && !block.is_null() {
            let skipped = block.align_offset(HUGE_PAGE);
            let len = (size - skipped) / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: the range lies inside the block, and this advice changes none of its bytes.
            unsafe { libc::madvise(block.add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }
    block
}

// SAFETY: every call goes to mimalloc unchanged.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that mimalloc needs.
        advised(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
