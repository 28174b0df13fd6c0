/* Compiled code: one block of bytes without an address in it, which ends with the constants. */
#ifndef NPU_BLOB_H
#define NPU_BLOB_H

#include "ops/ops.h"

/* One value of the group. */
typedef struct slot {
    tn_value_role role;
    bool is_written;
    tn_dtype dtype;
    int64_t count;
    size_t bytes;
    size_t offset; /* of a constant in the blob, or of an internal value in the workspace */
} slot;

/* One operand of an instruction. */
typedef struct argument {
    int32_t slot; /* or TN_NO_VALUE, for a scalar and for an input that is absent */
    int64_t offset;
    uint64_t scalar;
    array layout;
} argument;

typedef struct instruction {
    tn_op op;
    tn_dtype dtype;
    int32_t axis;
    uint32_t reduced_axes;
    int32_t input_count;
    int32_t first_argument; /* its output, which its inputs follow */
    tn_attrs attrs;
} instruction;

/* The slots, the instructions, the arguments and the constants follow it, in that order. */
typedef struct blob {
    size_t bytes, code_bytes; /* with the constants, and without them */
    size_t workspace_bytes;
    int32_t input_count, output_count, slot_count, instruction_count;
    int32_t argument_count, most_inputs;
} blob;

static inline slot *blob_slots(const blob *self)
{
    return (slot *)(self + 1);
}

static inline instruction *blob_instructions(const blob *self)
{
    return (instruction *)(blob_slots(self) + self->slot_count);
}

static inline argument *blob_arguments(const blob *self)
{
    return (argument *)(blob_instructions(self) + self->instruction_count);
}

/* Compiles a group that check_group has passed. The caller frees the result. */
tn_status blob_compile(instance *npu, const tn_subgraph *group, blob **made);

/* Whether compiling the group would give this blob, constants and all. */
bool blob_is_of(instance *npu, const blob *self, const tn_subgraph *group);

/* An instruction as an operation. `arrays` has room for most_inputs + 1. `places` has the address
 * of each slot, or is NULL if only the shapes are wanted. */
operation blob_operation(const blob *self, int32_t index, char *const *places, array *arrays);

#endif
