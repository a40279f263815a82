//! The C library: load a model, describe it, and score rows into buffers that the caller owns.
//!
//! `include/id3rs.h` is generated from these files, so names and comments here are written for C.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod columns;
mod score;
mod status;
mod tree;
mod value;

/// The version of the layouts and signatures in this header.
pub const ID3RS_ABI_VERSION: u32 = 1;

/// Returns the `ID3RS_ABI_VERSION` that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn id3rs_abi_version() -> u32 {
    ID3RS_ABI_VERSION
}
