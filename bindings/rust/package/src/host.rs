//! Launching, on a GPU or in the simulator. `tenon/host.h` describes each call and field.

extern crate std;

use core::ffi::{CStr, c_char, c_void};
use core::marker::PhantomData;
use core::ptr::{from_ref, null_mut};
use std::ffi::CString;
use std::io::{Error, Result};
use std::vec::Vec;

use crate::TensorMap;

type Handle = *mut c_void;

#[cfg_attr(feature = "simulator", link(name = "tenon_sim"))]
#[cfg_attr(not(feature = "simulator"), link(name = "tenon_host"))]
unsafe extern "C" {
    fn tenon_last_error() -> *const c_char;
    fn tenon_device_open(ordinal: i32, device: &mut Handle) -> i32;
    #[cfg(feature = "simulator")]
    fn tenon_sim_open(options: *const c_void, device: &mut Handle) -> i32;
    #[cfg(feature = "simulator")]
    fn tenon_sim_set_seed(device: Handle, seed: u64) -> i32;
    fn tenon_device_close(device: Handle);
    fn tenon_device_synchronize(device: Handle) -> i32;
    fn tenon_memory_allocate(device: Handle, bytes: usize, pointer: &mut Handle) -> i32;
    fn tenon_memory_free(device: Handle, pointer: Handle) -> i32;
    fn tenon_memory_copy(device: Handle, to: Handle, from: Handle, bytes: usize, _: Handle) -> i32;
    fn tenon_tensor_map_encode(device: Handle, desc: &TensorMapDesc, map: &mut TensorMap) -> i32;
    fn tenon_module_load(device: Handle, image: *const u8, bytes: usize, _: &mut Handle) -> i32;
    fn tenon_module_unload(module: Handle);
    fn tenon_module_get_kernel(module: Handle, name: *const c_char, kernel: &mut Handle) -> i32;
    fn tenon_launch(kernel: Handle, config: &LaunchConfig, args: *const Arg, count: u32) -> i32;
    fn tenon_clc_get_state(device: Handle, stream: Handle, state: &mut Handle) -> i32;
    fn tenon_work_set_grid(kernel: Handle, pieces: u32, config: &mut LaunchConfig) -> i32;
}

fn check(status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::other(unsafe { CStr::from_ptr(tenon_last_error()) }.to_string_lossy())),
    }
}

fn create(call: impl FnOnce(&mut Handle) -> i32) -> Result<Handle> {
    let mut handle = null_mut();
    check(call(&mut handle)).map(|()| handle)
}

/// `tenon_launch_config`. A zero y or z means 1, and a cluster of zeros means none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub shared_bytes: u32,
    pub stream: *mut c_void,
    pub flags: u32,
}

/// `tenon_element`.
#[derive(Clone, Copy, Default)]
#[repr(u32)]
#[rustfmt::skip]
pub enum Element {
    #[default]
    Unset,
    U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16, F32Ftz, Tf32, Tf32Ftz, U4, U4Padded, U6Padded,
}

/// `tenon_tensor_map_desc`. Dimension 0 is the contiguous one.
#[derive(Clone, Copy, Default)]
#[repr(C)]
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

#[repr(C)]
struct Arg {
    value: *const c_void,
    size: u32,
    kind: u32,
    alignment: u32,
}

/// A value that a kernel can take. Implement it for a `repr(C)` struct of your own.
pub trait Argument {
    /// `tenon_arg_kind`: an integer or a pointer, a float, or a struct.
    fn kind(&self) -> u32 {
        2
    }
}

macro_rules! arguments {
    ($kind:literal: $($type:ty $(where $generic:ident)?),*) => {$(
        impl$(<$generic>)? Argument for $type {
            fn kind(&self) -> u32 {
                $kind
            }
        }
    )*};
}
arguments!(0: i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, *const T where T, *mut T where T);
arguments!(1: f32, f64);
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
        let device = Self(create(|device| unsafe { tenon_sim_open(core::ptr::null(), device) })?);
        check(unsafe { tenon_sim_set_seed(device.0, seed) }).map(|()| device)
    }

    pub fn synchronize(&self) -> Result<()> {
        check(unsafe { tenon_device_synchronize(self.0) })
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Result<Buffer<'_, T>> {
        let bytes = size_of_val(values);
        let pointer = create(|pointer| unsafe { tenon_memory_allocate(self.0, bytes, pointer) })?;
        let buffer = Buffer { device: self, pointer: pointer.cast(), len: values.len() };
        let from = values.as_ptr().cast_mut().cast();
        check(unsafe { tenon_memory_copy(self.0, pointer, from, bytes, null_mut()) })?;
        Ok(buffer)
    }

    pub fn tensor_map(&self, desc: &TensorMapDesc) -> Result<TensorMap> {
        let mut map = TensorMap([0; 16]);
        check(unsafe { tenon_tensor_map_encode(self.0, desc, &mut map) }).map(|()| map)
    }

    /// PTX, or for a GPU a cubin.
    pub unsafe fn load(&self, image: &[u8]) -> Result<Module<'_>> {
        create(|module| unsafe { tenon_module_load(self.0, image.as_ptr(), image.len(), module) })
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
        let describe = |&value: &&dyn Argument| Arg {
            value: from_ref(value).cast(),
            size: size_of_val(value) as u32,
            kind: value.kind(),
            alignment: align_of_val(value) as u32,
        };
        let args: Vec<Arg> = arguments.iter().map(describe).collect();
        check(unsafe { tenon_launch(self.0, config, args.as_ptr(), args.len() as u32) })
    }
}
