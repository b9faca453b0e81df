//! Hopper and Blackwell intrinsics for kernels written in Rust. Build them with `tenon-build`.
//!
//! # Safety
//!
//! An `unsafe` function is sound when the contract in its description holds. Memory that other
//! threads write must be reached through raw pointers, never through references.
#![no_std]
#![allow(clippy::missing_safety_doc)]

#[cfg(all(target_arch = "nvptx64", not(tenon_keeps_barriers)))]
compile_error!("build kernels with tenon-build: by default, rustc copies barriers into branches");

#[rustfmt::skip]
pub mod abi;
mod group;
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
pub mod host;
#[cfg(not(target_arch = "nvptx64"))]
#[rustfmt::skip]
pub mod raw;
mod tile;
mod work;

pub use abi::*;
pub use group::{Arrival, Cluster};
pub use tenon_macros::kernel;
pub use tile::{Matrix, Tile};
pub use work::WorkLoop;

/// An address in this block's shared memory.
pub type Shared = u32;

/// An address in the shared memory of any block of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Peer(pub u32);

impl core::ops::Add<u32> for Peer {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: u32) -> Self {
        Self(self.0 + bytes)
    }
}

/// The same 128 bytes as `CUtensorMap`. A kernel takes a pointer to one.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct TensorMap(pub [u64; 16]);
