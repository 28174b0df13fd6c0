//! The five functions that every backend has. Its "device" is heap memory: put your driver's calls
//! in place of `aligned_alloc`, `free` and the copies. <tenon/plugin.h> has the contract of each.
use crate::sys::*;
use crate::tenon::{self, guard, text, Error, Result};
use std::ffi::c_void;
use std::ptr;

mod driver {
    use std::ffi::c_void;

    extern "C" {
        pub fn aligned_alloc(alignment: usize, bytes: usize) -> *mut c_void;
        pub fn free(memory: *mut c_void);
    }
}

fn list_devices(_instance: *mut c_void, backend: &mut tn_backend) -> Result {
    let device = tn_device_desc {
        model: text!("@NAME@ device"),
        ..Default::default()
    };
    tenon::add_device(backend, device)
}

fn allocate(_at: &tn_context, request: &tn_allocation, buffer: &mut *mut c_void) -> Result {
    *buffer = unsafe { driver::aligned_alloc(request.alignment, request.bytes) };
    if buffer.is_null() {
        return Err(Error::new(TN_ERR_OUT_OF_MEMORY, "the device is full"));
    }
    Ok(())
}

fn free(_at: &tn_context, buffer: *mut c_void, _bytes: usize) {
    unsafe { driver::free(buffer) }
}

fn upload(
    _at: &tn_context,
    buffer: *mut c_void,
    offset: usize,
    from: *const c_void,
    bytes: usize,
) -> Result {
    unsafe { ptr::copy_nonoverlapping(from.cast(), buffer.cast::<u8>().add(offset), bytes) };
    Ok(())
}

fn download(
    _at: &tn_context,
    buffer: *mut c_void,
    offset: usize,
    to: *mut c_void,
    bytes: usize,
) -> Result {
    unsafe { ptr::copy_nonoverlapping(buffer.cast::<u8>().add(offset), to.cast(), bytes) };
    Ok(())
}

/// A whole backend, on which every op falls back to the host.
pub fn plugin() -> tn_plugin {
    tn_plugin {
        abi: TN_ABI_VERSION,
        description: text!("@NAME@ 0.1.0"),
        list_devices: guard(list_devices),
        allocate: guard(allocate),
        free: guard(free),
        upload: guard(upload),
        download: guard(download),
        ..Default::default()
    }
}
