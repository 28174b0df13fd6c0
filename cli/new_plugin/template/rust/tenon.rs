//! The plugin's side of Tenon: the entry point, the guard that keeps panics inside, and safe forms
//! of the usual services. `host()` has all the others.
#![allow(dead_code)] // a backend seldom uses all of it

use crate::sys::*;
use std::cell::Cell;
use std::ffi::{c_void, CString};
use std::os::raw::c_char;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once};
use std::{mem, ptr, slice};

#[cfg(panic = "abort")]
compile_error!("a plugin must not abort its program, so it needs panic = \"unwind\"");

/// A string literal as C wants it.
macro_rules! text {
    ($literal:literal) => {
        concat!($literal, "\0").as_ptr().cast()
    };
}
pub(crate) use text;

pub struct Error {
    status: tn_status,
    message: Option<String>, // none if the host has it already
}

pub type Result<T = ()> = std::result::Result<T, Error>;

/// From a kernel or `compile`: "do this some other way".
pub const DECLINED: Error = Error {
    status: TN_DECLINED,
    message: None,
};

impl Error {
    pub fn new(status: tn_status, message: impl Into<String>) -> Self {
        let message = Some(message.into());
        Self { status, message }
    }

    fn report(&self) -> tn_status {
        if let (Some(message), Some(fail)) = (&self.message, host().fail) {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            unsafe { fail(self.status, text!("%s"), message.as_ptr()) };
        }
        self.status
    }
}

/// What a service of the host returned, as a `Result`.
pub fn check(status: tn_status) -> Result {
    let message = None;
    match status {
        TN_OK => Ok(()),
        _ => Err(Error { status, message }),
    }
}

static HOST: AtomicPtr<tn_host> = AtomicPtr::new(ptr::null_mut());

/// The host's services. One that this host is too old to have is `None` or null.
pub fn host() -> &'static tn_host {
    unsafe { &*HOST.load(SeqCst) }
}

pub fn add_device(backend: &mut tn_backend, device: tn_device_desc) -> Result {
    check(unsafe { host().add_device.unwrap()(backend, &device) })
}

pub fn add_kernel(device: &mut tn_device, kernel: tn_kernel) -> Result {
    check(unsafe { host().add_kernel.unwrap()(device, &kernel) })
}

pub fn claim_by_rule(offer: &tn_subgraph, rule: tn_claim_rule) -> Result {
    check(unsafe { (*host().graphs).claim_by_rule.unwrap()(offer, &rule) })
}

/// A buffer that is the call's own until its work on the stream is done.
pub fn scratch(call: &tn_call, bytes: usize) -> Result<*mut c_void> {
    let mut buffer = ptr::null_mut();
    check(unsafe { host().scratch.unwrap()(call, bytes, &mut buffer) })?;
    Ok(buffer)
}

/// Adds a method for an array of pointers. It panics on an index that is out of range, and on an
/// optional input that is absent: test `inputs` itself for those.
macro_rules! element {
    ($owner:ident.$name:ident: $item:ident = $array:ident[$count:ident]) => {
        impl $owner {
            #[track_caller]
            pub fn $name(&self, index: i32) -> &$item {
                assert!(0 <= index && index < self.$count, "no such index");
                unsafe { (*self.$array.offset(index as isize)).as_ref() }.expect("it is absent")
            }
        }
    };
}
element!(tn_call.input: tn_operand = inputs[input_count]);
element!(tn_call.output: tn_operand = outputs[output_count]);
element!(tn_node.input: tn_view = inputs[input_count]);
element!(tn_node.output: tn_view = outputs[output_count]);
element!(tn_subgraph.node: tn_node = nodes[node_count]);
element!(tn_subgraph.value: tn_value = values[value_count]);

impl tn_view {
    pub fn layout(&self) -> &tn_operand {
        unsafe { &*self.layout }
    }
}

impl tn_operand {
    pub fn shape(&self) -> &[i64] {
        &self.dims[..self.rank as usize]
    }

    /// The address of the first element, for a plugin whose buffer handles are addresses.
    pub fn data<T>(&self) -> *mut T {
        if !self.immediate.is_null() {
            return self.immediate as *mut T;
        }
        let start = self.offset as usize * self.bits as usize / 8;
        self.buffer.cast::<u8>().wrapping_add(start).cast()
    }

    /// # Safety
    /// The operand is dense, its elements are `T`, and its buffer handle is an address.
    pub unsafe fn elements<T>(&self) -> &[T] {
        slice::from_raw_parts(self.data(), self.count as usize)
    }

    /// # Safety
    /// As for `elements`. It is an output, too, and has no other slice.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn elements_mut<T>(&self) -> &mut [T] {
        slice::from_raw_parts_mut(self.data(), self.count as usize)
    }
}

thread_local! {
    static PANIC_PLACE: Cell<String> = const { Cell::new(String::new()) };
}

/// Runs `work`, and turns a panic into an error.
fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let place = PANIC_PLACE.try_with(Cell::take).unwrap_or_default();
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        let message = format!("the plugin panicked{place}: {}", text.unwrap_or("no text"));
        if let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
            mem::forget(second);
        }
        Error::new(TN_ERR_PLUGIN, message)
    })
}

/// The first panic in a function without a status, until one with a status reports it.
static UNREPORTED: Mutex<Option<String>> = Mutex::new(None);
static HAS_UNREPORTED: AtomicBool = AtomicBool::new(false);

fn unreported() -> MutexGuard<'static, Option<String>> {
    UNREPORTED.lock().unwrap_or_else(|held| held.into_inner())
}

/// What a function returns, and how that reaches C as `C`.
pub trait Answer<C>: Sized {
    fn guarded(function: impl FnOnce() -> Self) -> C;
}

impl Answer<tn_status> for Result {
    fn guarded(function: impl FnOnce() -> Self) -> tn_status {
        if HAS_UNREPORTED.load(SeqCst) && HAS_UNREPORTED.swap(false, SeqCst) {
            if let Some(message) = unreported().take() {
                return Error::new(TN_ERR_PLUGIN, format!("in an earlier call {message}")).report();
            }
        }
        match catch(function) {
            Ok(Ok(())) => TN_OK,
            Ok(Err(error)) | Err(error) => error.report(),
        }
    }
}

/// The results that cannot tell of a failure, each with the value that it has after a panic.
macro_rules! plain_answers {
    ($($result:ty = $after_panic:expr),*) => {$(
        impl Answer<$result> for $result {
            fn guarded(function: impl FnOnce() -> Self) -> Self {
                catch(function).unwrap_or_else(|error| {
                    error.report();
                    unreported().get_or_insert(error.message.unwrap_or_default());
                    HAS_UNREPORTED.store(true, SeqCst);
                    $after_panic
                })
            }
        }
    )*};
}
plain_answers! {
    () = Default::default(), bool = false, u32 = 0, u64 = 0, tn_precision = TN_PRECISION_STRICT,
    *const c_char = text!(""), *const c_void = ptr::null(), *mut c_void = ptr::null_mut()
}

/// A parameter that stands for C's `C`: the same type, or a reference for a pointer.
pub trait Parameter<C> {
    /// # Safety
    /// A pointer that becomes a reference is valid until the function returns.
    unsafe fn from_c(argument: C) -> Self;
}

impl<T> Parameter<T> for T {
    unsafe fn from_c(argument: T) -> T {
        argument
    }
}

impl<T> Parameter<*const T> for &T {
    unsafe fn from_c(argument: *const T) -> Self {
        argument.as_ref().expect("a reference cannot be null")
    }
}

impl<T> Parameter<*mut T> for &mut T {
    unsafe fn from_c(argument: *mut T) -> Self {
        argument.as_mut().expect("a reference cannot be null")
    }
}

/// A Rust function that can fill a slot for the C function `Slot`.
pub trait Callback<Slot, Parameters> {
    fn in_c() -> Slot;
}

macro_rules! callback {
    ($($name:ident: $C:ident as $P:ident),*) => {
        impl<F, R, A, $($C, $P),*> Callback<unsafe extern "C" fn($($C),*) -> R, ($($P,)*)> for F
        where
            F: Fn($($P),*) -> A + Copy,
            A: Answer<R>,
            $($P: Parameter<$C>),*
        {
            fn in_c() -> unsafe extern "C" fn($($C),*) -> R {
                unsafe extern "C" fn call<F, R, A, $($C, $P),*>($($name: $C),*) -> R
                where
                    F: Fn($($P),*) -> A + Copy,
                    A: Answer<R>,
                    $($P: Parameter<$C>),*
                {
                    // `guard` has seen a value of F, which is Copy and has no bytes.
                    let function: F = mem::zeroed();
                    A::guarded(|| function($($P::from_c($name)),*))
                }
                call::<F, R, A, $($C, $P),*>
            }
        }
    };
}
callback!(a: C1 as P1);
callback!(a: C1 as P1, b: C2 as P2);
callback!(a: C1 as P1, b: C2 as P2, c: C3 as P3);
callback!(a: C1 as P1, b: C2 as P2, c: C3 as P3, d: C4 as P4);
callback!(a: C1 as P1, b: C2 as P2, c: C3 as P3, d: C4 as P4, e: C5 as P5);
callback!(a: C1 as P1, b: C2 as P2, c: C3 as P3, d: C4 as P4, e: C5 as P5, f: C6 as P6);
callback!(a: C1 as P1, b: C2 as P2, c: C3 as P3, d: C4 as P4, e: C5 as P5, f: C6 as P6, g: C7 as P7);

/// The C function that calls `function`, and lets no panic out. Give it a function's name, or a
/// closure that captures nothing.
pub fn guard<F: Callback<Slot, P>, Slot, P>(function: F) -> Option<Slot> {
    assert!(mem::size_of_val(&function) == 0, "it must capture nothing");
    Some(F::in_c())
}

/// The one exported symbol. It makes the table once, from the crate's `plugin()`.
///
/// # Safety
/// Only Tenon calls it.
#[no_mangle]
pub unsafe extern "C" fn tn_plugin_entry(_abi: u32, given: *const tn_host) -> *const tn_plugin {
    static START: Once = Once::new();
    static TABLE: AtomicPtr<tn_plugin> = AtomicPtr::new(ptr::null_mut());
    START.call_once(|| {
        let copy: *mut tn_host = Box::into_raw(Box::default());
        let bytes = mem::size_of::<tn_host>().min(*given.cast::<u32>() as usize);
        ptr::copy_nonoverlapping(given.cast::<u8>(), copy.cast(), bytes);
        HOST.store(copy, SeqCst);
        // The library has its own copy of std, so this is not the hook of a program in Rust.
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|at| format!(" at {at}"));
            let _ = PANIC_PLACE.try_with(|kept| kept.set(place.unwrap_or_default()));
        }));
    });
    if TABLE.load(SeqCst).is_null() {
        match catch(crate::plugin) {
            Ok(table) => TABLE.store(Box::into_raw(Box::new(table)), SeqCst),
            Err(error) => _ = error.report(),
        }
    }
    TABLE.load(SeqCst)
}
