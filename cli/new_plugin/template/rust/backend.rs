//! The Tenon backend @NAME@. <tenon/kernel.h> says what each kernel is given. Any function may
//! panic, since a table takes it only through `guard`.
mod memory;
#[rustfmt::skip]
mod sys;
mod tenon;

use sys::*;
use tenon::{guard, Result};

/// A sample kernel. It sets no flags, so the core hands it dense operands of one length.
fn add_f32(call: &tn_call) -> Result {
    let a: &[f32] = unsafe { call.input(0).elements() };
    let b: &[f32] = unsafe { call.input(1).elements() };
    let sum: &mut [f32] = unsafe { call.output(0).elements_mut() };
    for ((sum, a), b) in sum.iter_mut().zip(a).zip(b) {
        *sum = a + b;
    }
    Ok(())
}

/// An op that has no kernel here is composed from those that do, or runs on the host backend.
fn list_kernels(_at: &tn_context, device: &mut tn_device) -> Result {
    let add = tn_kernel {
        op: TN_OP_ADD,
        dtypes: TN_DTYPE_BIT(TN_F32),
        function: guard(add_f32),
        ..Default::default()
    };
    tenon::add_kernel(device, add)
}

fn plugin() -> tn_plugin {
    tn_plugin {
        list_kernels: guard(list_kernels),
        ..memory::plugin()
    }
}
