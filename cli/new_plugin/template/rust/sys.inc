//! Tenon's plugin headers as Rust declarations, made from those headers when Tenon was built. The
//! comments there are the reference. `Default` gives a struct of zeros whose `size` is set.
#![allow(dead_code, non_camel_case_types, non_snake_case, unused_parens, clippy::type_complexity)]

use std::ffi::c_void;
use std::os::raw::c_char;

macro_rules! sized {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                Self { size: std::mem::size_of::<Self>() as u32, ..unsafe { std::mem::zeroed() } }
            }
        }
    };
}

pub const fn TN_DTYPE_BIT(dtype: tn_dtype) -> tn_dtype_set { 1 << dtype.0 }
pub const fn TN_ABI_MAKE(major: u32, minor: u32) -> u32 { major << 16 | minor }
#include "declarations"
