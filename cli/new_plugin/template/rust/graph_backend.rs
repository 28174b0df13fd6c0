//! The Tenon backend @NAME@, which has no kernels and takes whole graphs. Its "compiled code" is a
//! list of steps: put your compiler's calls in its place. <tenon/plugin_graph.h> has the contract
//! of each function. Any of them may panic, since a table takes it only through `guard`.
mod memory;
#[rustfmt::skip]
mod sys;
mod tenon;

use std::ffi::c_void;
use std::os::raw::c_char;
use std::{mem, slice};
use sys::*;
use tenon::{guard, text, Result};

/// An op that is not named here is composed from those that are, or runs on the host backend.
fn dtypes(_at: &tn_context, op: tn_op) -> tn_dtype_set {
    match op {
        TN_OP_ADD | TN_OP_SUB | TN_OP_MUL | TN_OP_DIV => TN_DTYPE_BIT(TN_F32),
        _ => 0,
    }
}

/// It wants a broadcast only if that repeats all of an input, as it does a scalar or a bias.
fn takes(_context: *mut c_void, offer: &tn_subgraph, index: i32) -> bool {
    let node = offer.node(index);
    (0..node.input_count).all(|input| {
        let shape = node.input(input).layout().shape();
        let ones = shape.iter().take_while(|&&size| size == 1).count();
        node.output(0).layout().shape().ends_with(&shape[ones..])
    })
}

/// The core makes groups of the nodes that the rule takes, as few and as large as can be.
fn claim(_at: &tn_context, offer: &tn_subgraph) -> Result {
    let rule = tn_claim_rule {
        takes: guard(takes),
        ..Default::default()
    };
    tenon::claim_by_rule(offer, rule)
}

/// Where a step finds an operand. The table has no TN_GRAPH_STRIDED, so each is a whole value.
#[derive(Clone, Copy)]
#[repr(C)]
struct Place {
    count: usize,
    start: usize, // in the workspace, for a value that is internal
    value: i32,   // its number in the group, or TN_NO_VALUE for a scalar
    scalar: f32,
}

impl Place {
    /// A group's values are its inputs, then its outputs, and then those that are internal.
    fn address(&mut self, call: &tn_call, workspace: *mut f32) -> *mut f32 {
        let output = self.value - call.input_count;
        match self.value {
            TN_NO_VALUE => &mut self.scalar,
            input if output < 0 => call.input(input).data(),
            _ if output < call.output_count => call.output(output).data(),
            _ => workspace.wrapping_add(self.start),
        }
    }
}

/// It holds no pointer and no padding, so its bytes can be saved as they are.
#[derive(Clone, Copy)]
#[repr(C)]
struct Step {
    a: Place,
    b: Place,
    result: Place,
    workspace_end: usize, // how many floats the internal values take, up to this step's
    op: u64,
}

type Program = Vec<Step>;

fn compile(_at: &tn_context, group: &tn_subgraph, compiled: &mut *mut c_void) -> Result {
    let mut starts = vec![0; group.value_count as usize];
    let mut steps = Program::new();
    let mut used = 0;
    for node in (0..group.node_count).map(|index| group.node(index)) {
        let result = node.output(0);
        if group.value(result.value).role == TN_VALUE_INTERNAL {
            starts[result.value as usize] = used;
            used += result.layout().count as usize;
        }
        let place = |view: &tn_view| {
            let (start, scalar) = match view.value {
                TN_NO_VALUE => (0, unsafe { *view.layout().data() }),
                value => (starts[value as usize], 0.0),
            };
            Place {
                count: view.layout().count as usize,
                start,
                value: view.value,
                scalar,
            }
        };
        steps.push(Step {
            a: place(node.input(0)),
            b: place(node.input(1)),
            result: place(result),
            workspace_end: used,
            op: node.op.0.into(),
        });
    }
    *compiled = Box::into_raw(Box::new(steps)).cast();
    Ok(())
}

/// Several threads may run one program at once, so each run asks for a workspace of its own.
fn run(call: &tn_call) -> Result {
    let steps: &Program = unsafe { &*call.data.cast() };
    let floats = steps.last().map_or(0, |step| step.workspace_end);
    let workspace = tenon::scratch(call, floats * mem::size_of::<f32>())?.cast();
    for mut step in steps.iter().copied() {
        let (a, b, result) = (&mut step.a, &mut step.b, &mut step.result);
        let a = unsafe { slice::from_raw_parts(a.address(call, workspace), a.count) };
        let b = unsafe { slice::from_raw_parts(b.address(call, workspace), b.count) };
        let out = result.address(call, workspace);
        let out = unsafe { slice::from_raw_parts_mut(out, result.count) };
        for ((out, a), b) in out.iter_mut().zip(a.iter().cycle()).zip(b.iter().cycle()) {
            *out = match tn_op(step.op as u32) {
                TN_OP_ADD => a + b,
                TN_OP_SUB => a - b,
                TN_OP_MUL => a * b,
                TN_OP_DIV => a / b,
                op => unreachable!("this backend does not know {op:?}"),
            };
        }
    }
    Ok(())
}

fn release(_at: &tn_context, compiled: *mut c_void) {
    drop(unsafe { Box::<Program>::from_raw(compiled.cast()) });
}

/// With these three, Tenon keeps compiled groups on disk. Name here what else the code depends on,
/// such as the versions of the driver and the firmware that are loaded.
fn driver(_at: &tn_context) -> *const c_char {
    text!("@NAME@ driver 1")
}

fn save(_at: &tn_context, compiled: *mut c_void, write: tn_write_fn, sink: *mut c_void) -> Result {
    let steps: &Program = unsafe { &*compiled.cast() };
    let count = mem::size_of_val(steps.as_slice());
    tenon::check(unsafe { write.unwrap()(sink, steps.as_ptr().cast(), count) })
}

fn load(
    _at: &tn_context,
    _group: &tn_subgraph,
    bytes: *const c_void,
    count: usize,
    compiled: &mut *mut c_void,
) -> Result {
    let steps: Program = (0..count / mem::size_of::<Step>())
        .map(|index| unsafe { bytes.cast::<Step>().add(index).read_unaligned() })
        .collect();
    *compiled = Box::into_raw(Box::new(steps)).cast();
    Ok(())
}

/// A host of ABI 1.0 ignores `graphs`, and runs every op on the host backend.
fn plugin() -> tn_plugin {
    let graphs = tn_graph_backend {
        abi_minor: 1,
        dtypes: guard(dtypes),
        claim: guard(claim),
        compile: guard(compile),
        run: guard(run),
        release: guard(release),
        driver: guard(driver),
        save: guard(save),
        load: guard(load),
        ..Default::default()
    };
    tn_plugin {
        graphs: Box::into_raw(Box::new(graphs)),
        ..memory::plugin()
    }
}
