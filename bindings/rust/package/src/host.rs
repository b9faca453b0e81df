//! Launching, on a GPU or in the simulator. `tenon/host.h` describes each call and field.
#![allow(clippy::needless_update)] // a field that C gains starts as zero

extern crate std;

use core::ffi::{CStr, c_void};
use core::marker::PhantomData;
use core::ptr::{from_ref, null_mut};
use std::ffi::CString;
use std::io::{Error, Result};
use std::vec::Vec;

use crate::TensorMap;
use crate::raw::*;
pub use crate::raw::{Element, tenon_launch_config as LaunchConfig};

type Handle = *mut c_void;

#[cfg_attr(feature = "simulator", link(name = "tenon_sim"))]
#[cfg_attr(not(feature = "simulator"), link(name = "tenon_host"))]
unsafe extern "C" {}

fn check(status: tenon_status) -> Result<()> {
    match status {
        TENON_OK => Ok(()),
        _ => Err(Error::other(unsafe { CStr::from_ptr(tenon_last_error()) }.to_string_lossy())),
    }
}

fn create(call: impl FnOnce(&mut Handle) -> tenon_status) -> Result<Handle> {
    let mut handle = null_mut();
    check(call(&mut handle)).map(|()| handle)
}

/// `tenon_tensor_map_desc`. Dimension 0 is the contiguous one.
#[derive(Clone, Copy, Default)]
pub struct TensorMapDesc {
    pub element: Element,
    pub rank: u32,
    pub base: *const c_void,
    pub sizes: [u64; 5],
    pub pitches: [u64; 4],
    pub box_sizes: [u32; 5],
    pub swizzle_bytes: u32,
    pub load_only: u32,
    pub l2_promotion_bytes: u32,
    pub nan_fill: u32,
    pub element_strides: [u32; 5],
    pub interleave_bytes: u32,
    pub swizzle_atom_bytes: u32,
    pub im2col_channels: u32,
    pub im2col_pixels: u32,
    pub im2col_lower_corner: [i32; 3],
    pub im2col_upper_corner: [i32; 3],
}

impl From<&TensorMapDesc> for tenon_tensor_map_desc {
    fn from(desc: &TensorMapDesc) -> Self {
        Self {
            element: desc.element as tenon_element,
            rank: desc.rank,
            base: desc.base,
            sizes: desc.sizes,
            pitches: desc.pitches,
            r#box: desc.box_sizes,
            swizzle_bytes: desc.swizzle_bytes,
            load_only: desc.load_only,
            l2_promotion_bytes: desc.l2_promotion_bytes,
            nan_fill: desc.nan_fill,
            element_strides: desc.element_strides,
            interleave_bytes: desc.interleave_bytes,
            swizzle_atom_bytes: desc.swizzle_atom_bytes,
            im2col: tenon_im2col {
                channels: desc.im2col_channels,
                pixels: desc.im2col_pixels,
                lower_corner: desc.im2col_lower_corner,
                upper_corner: desc.im2col_upper_corner,
                ..Default::default()
            },
            ..Default::default()
        }
    }
}

/// A value that a kernel can take. Implement it for a `repr(C)` struct of your own.
pub trait Argument {
    /// An integer or a pointer, a float, or a struct.
    fn kind(&self) -> tenon_arg_kind {
        TENON_ARG_STRUCT
    }
}

macro_rules! arguments {
    ($kind:ident: $($type:ty $(where $generic:ident)?),*) => {$(
        impl$(<$generic>)? Argument for $type {
            fn kind(&self) -> tenon_arg_kind {
                $kind
            }
        }
    )*};
}
arguments!(TENON_ARG_INTEGER: i8, u8, i16, u16, i32, u32, i64, u64, isize, usize);
arguments!(TENON_ARG_INTEGER: *const T where T, *mut T where T);
arguments!(TENON_ARG_FLOAT: f32, f64);
impl Argument for TensorMap {}

pub struct Device(Handle);

impl Device {
    /// Opens a GPU's primary context.
    pub fn open(ordinal: i32) -> Result<Self> {
        create(|device| unsafe { tenon_device_open(ordinal, device) }).map(Self)
    }

    /// Opens a simulated sm_90a. The seed chooses the order of threads.
    #[cfg(feature = "simulator")]
    pub fn simulator(seed: u64) -> Result<Self> {
        let options = tenon_sim_options { seed, ..Default::default() };
        create(|device| unsafe { tenon_sim_open(&options, device) }).map(Self)
    }

    /// For the functions of [`crate::raw`].
    pub fn handle(&self) -> *mut c_void {
        self.0
    }

    pub fn synchronize(&self) -> Result<()> {
        check(unsafe { tenon_device_synchronize(self.0) })
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Result<Buffer<'_, T>> {
        let bytes = size_of_val(values);
        let pointer = create(|pointer| unsafe { tenon_memory_allocate(self.0, bytes, pointer) })?;
        let buffer = Buffer { device: self, pointer: pointer.cast(), len: values.len() };
        let from = values.as_ptr().cast();
        check(unsafe { tenon_memory_copy(self.0, pointer, from, bytes, null_mut()) })?;
        Ok(buffer)
    }

    pub fn tensor_map(&self, desc: &TensorMapDesc) -> Result<TensorMap> {
        let mut map = TensorMap([0; 16]);
        check(unsafe { tenon_tensor_map_encode(self.0, &desc.into(), (&raw mut map).cast()) })?;
        Ok(map)
    }

    /// PTX, or for a GPU a cubin.
    pub unsafe fn load(&self, image: &[u8]) -> Result<Module<'_>> {
        let start = image.as_ptr().cast();
        create(|module| unsafe { tenon_module_load(self.0, start, image.len(), module) })
            .map(|handle| Module(handle, PhantomData))
    }

    /// The `state` argument of a work loop. Ask again before each launch with this configuration.
    pub unsafe fn clc_state(&self, config: &LaunchConfig) -> Result<*mut u64> {
        create(|state| unsafe { tenon_clc_get_state(self.0, config.stream, state) })
            .map(Handle::cast)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { tenon_device_close(self.0) }
    }
}

/// An array in device memory.
pub struct Buffer<'a, T> {
    device: &'a Device,
    pointer: *mut T,
    len: usize,
}

impl<T: Copy> Buffer<'_, T> {
    pub fn pointer(&self) -> *mut T {
        self.pointer
    }

    /// Waits for the default stream's earlier work.
    pub fn download(&self) -> Result<Vec<T>> {
        let mut values = Vec::<T>::with_capacity(self.len);
        let (to, bytes) = (values.as_mut_ptr().cast(), self.len * size_of::<T>());
        unsafe {
            check(tenon_memory_copy(self.device.0, to, self.pointer.cast(), bytes, null_mut()))?;
            values.set_len(self.len);
        }
        Ok(values)
    }
}

impl<T> Drop for Buffer<'_, T> {
    fn drop(&mut self) {
        unsafe { tenon_memory_free(self.device.0, self.pointer.cast()) };
    }
}

pub struct Module<'a>(Handle, PhantomData<&'a Device>);

impl Module<'_> {
    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let name = CString::new(name)?;
        create(|kernel| unsafe { tenon_module_get_kernel(self.0, name.as_ptr(), kernel) })
            .map(|handle| Kernel(handle, PhantomData))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        unsafe { tenon_module_unload(self.0) }
    }
}

pub struct Kernel<'a>(Handle, PhantomData<&'a Module<'a>>);

impl Kernel<'_> {
    /// Sets the grid for a work loop over `pieces`. Set the other fields first.
    pub fn set_work_grid(&self, pieces: u32, config: &mut LaunchConfig) -> Result<()> {
        check(unsafe { tenon_work_set_grid(self.0, pieces, config) })
    }

    /// Queues the kernel. The memory that it uses must outlive its run.
    pub unsafe fn launch(&self, config: &LaunchConfig, arguments: &[&dyn Argument]) -> Result<()> {
        let describe = |&value: &&dyn Argument| tenon_arg {
            value: from_ref(value).cast(),
            size: size_of_val(value) as u32,
            kind: value.kind(),
            alignment: align_of_val(value) as u32,
            ..Default::default()
        };
        let args: Vec<_> = arguments.iter().map(describe).collect();
        check(unsafe { tenon_launch(self.0, config, args.as_ptr(), args.len() as u32) })
    }
}
