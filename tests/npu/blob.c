#include "blob.h"
#include "buffers.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, SIZE_CLASSES = 64, NO_SLOT = -1 };

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* Sizes are rounded up to a power of two, and a dead value's place goes to the next of its size. */
typedef struct planner {
    int32_t first_free[SIZE_CLASSES];
    struct life {
        int32_t last_use, next_free;
        bool is_placed;
    } * lives;
} planner;

static int size_class(const slot *value)
{
    return 64 - __builtin_clzll(aligned(value->bytes) - 1);
}

static void place_value(planner *plan, blob *self, int32_t index)
{
    slot *slots = blob_slots(self);
    int32_t *first_free = &plan->first_free[size_class(&slots[index])];
    plan->lives[index].is_placed = true;
    if (*first_free != NO_SLOT) {
        slots[index].offset = slots[*first_free].offset;
        *first_free = plan->lives[*first_free].next_free;
    } else {
        slots[index].offset = self->workspace_bytes;
        self->workspace_bytes += (size_t)1 << size_class(&slots[index]);
    }
}

/* An instruction's output comes before its inputs, so it never takes the place of one of them. */
static tn_status plan_workspace(blob *self)
{
    const argument *arguments = blob_arguments(self);
    const slot *slots = blob_slots(self);
    planner plan = {.lives = calloc((size_t)self->slot_count, sizeof *plan.lives)};
    if (!plan.lives) {
        return out_of_memory();
    }
    memset(plan.first_free, NO_SLOT, sizeof plan.first_free);
    for (int32_t i = 0; i < self->argument_count; i++) {
        if (arguments[i].slot != TN_NO_VALUE) {
            plan.lives[arguments[i].slot].last_use = i;
        }
    }
    for (int32_t i = 0; i < self->argument_count; i++) {
        int32_t index = arguments[i].slot;
        if (index == TN_NO_VALUE || slots[index].role != TN_VALUE_INTERNAL) {
            continue;
        }
        if (!plan.lives[index].is_placed) {
            place_value(&plan, self, index);
        }
        if (plan.lives[index].last_use == i) {
            plan.lives[index].next_free = plan.first_free[size_class(&slots[index])];
            plan.first_free[size_class(&slots[index])] = index;
        }
    }
    free(plan.lives);
    return TN_OK;
}

static void write_argument(argument *to, const tn_view *view)
{
    to->slot = view ? view->value : TN_NO_VALUE;
    if (view) {
        array_init(&to->layout, view->layout);
        to->offset = view->layout->offset;
    }
    if (view && view->layout->immediate) {
        memcpy(&to->scalar, view->layout->immediate, operand_bytes(view->layout));
    }
}

/* Only those that its ops read, and one by one, so that equal groups give equal bytes. */
static void write_attrs(tn_attrs *to, const tn_attrs *from)
{
    to->approximate = from->approximate;
    to->add = from->add;
    to->causal = from->causal;
    to->groups = from->groups;
    to->eps = from->eps;
    to->scale = from->scale;
    to->scheme = from->scheme;
    to->block = from->block;
    to->base = from->base;
    to->rotary_size = from->rotary_size;
    to->interleaved = from->interleaved;
    to->ignore_index.type = from->ignore_index.type;
    to->ignore_index.integer = from->ignore_index.integer;
    memcpy(to->kernel, from->kernel, sizeof to->kernel);
    memcpy(to->stride, from->stride, sizeof to->stride);
    memcpy(to->padding, from->padding, sizeof to->padding);
    memcpy(to->dilation, from->dilation, sizeof to->dilation);
}

static void write_instructions(blob *self, const tn_subgraph *group)
{
    argument *next = blob_arguments(self);
    for (int32_t i = 0; i < group->node_count; i++) {
        const tn_node *node = group->nodes[i];
        instruction *to = &blob_instructions(self)[i];
        to->op = node->op;
        to->dtype = node->dtype;
        to->axis = node->axis;
        to->reduced_axes = node->reduced_axes;
        to->input_count = node->input_count;
        to->first_argument = (int32_t)(next - blob_arguments(self));
        write_attrs(&to->attrs, node->attrs);
        write_argument(next++, node->outputs[0]);
        for (int32_t k = 0; k < node->input_count; k++) {
            write_argument(next++, node->inputs[k]);
        }
    }
}

static void write_slots(blob *self, const tn_subgraph *group)
{
    for (int32_t i = 0; i < group->value_count; i++) {
        const tn_value *value = group->values[i];
        slot *to = &blob_slots(self)[i];
        to->role = value->role;
        to->is_written = value->producer >= 0;
        to->dtype = value->layout->dtype;
        to->count = value->layout->count;
        to->bytes = operand_bytes(value->layout);
        if (value->role == TN_VALUE_CONSTANT) {
            to->offset = self->bytes;
            self->bytes += aligned(to->bytes);
        }
    }
}

/* All of the blob but its constants, which `bytes` counts already. NULL for want of memory. */
static blob *write_code(const tn_subgraph *group)
{
    blob header = {.input_count = group->input_count,
                   .output_count = group->output_count,
                   .slot_count = group->value_count,
                   .instruction_count = group->node_count,
                   .most_inputs = LEAST_INPUTS};
    for (int32_t i = 0; i < group->node_count; i++) {
        int32_t count = group->nodes[i]->input_count;
        header.argument_count += 1 + count;
        header.most_inputs = count > header.most_inputs ? count : header.most_inputs;
    }
    header.bytes = header.code_bytes =
        aligned(sizeof header + (size_t)header.slot_count * sizeof(slot) +
                (size_t)header.instruction_count * sizeof(instruction) +
                (size_t)header.argument_count * sizeof(argument));
    blob *self = calloc(1, header.code_bytes);
    if (!self) {
        return NULL;
    }
    *self = header;
    write_slots(self, group);
    write_instructions(self, group);
    if (plan_workspace(self) != TN_OK) {
        free(self);
        return NULL;
    }
    return self;
}

static tn_status check_shapes(instance *npu, const blob *self, const tn_subgraph *group)
{
    array *arrays = calloc((size_t)self->most_inputs + 1, sizeof *arrays);
    tn_status status = arrays ? TN_OK : out_of_memory();
    for (int32_t i = 0; i < self->instruction_count && status == TN_OK; i++) {
        operation shapes = blob_operation(self, i, NULL, arrays);
        if (group->nodes[i]->output_count != 1 || !rule_of(shapes.op)->fits(&shapes)) {
            broken_promise(npu, "the operands of each node suit its op");
            status = host->fail(TN_ERR_PLUGIN, "the operands of node %d do not suit %s", i,
                                group->nodes[i]->name);
        }
    }
    free(arrays);
    return status;
}

tn_status blob_compile(instance *npu, const tn_subgraph *group, blob **made)
{
    blob *code = write_code(group);
    tn_status status = code ? check_shapes(npu, code, group) : out_of_memory();
    blob *self = status == TN_OK ? calloc(1, code->bytes) : NULL;
    if (self) {
        memcpy(self, code, code->code_bytes);
    }
    free(code);
    for (int32_t i = 0; self && i < group->input_count; i++) {
        const slot *value = &blob_slots(self)[i];
        if (value->role == TN_VALUE_CONSTANT) {
            memcpy((char *)self + value->offset, operand_find(npu, group->values[i]->layout),
                   value->bytes);
        }
    }
    *made = self;
    return self || status != TN_OK ? status : out_of_memory();
}

bool blob_is_of(instance *npu, const blob *self, const tn_subgraph *group)
{
    blob *code = write_code(group);
    bool equal = code && code->bytes == self->bytes && memcmp(code, self, code->code_bytes) == 0;
    free(code);
    for (int32_t i = 0; equal && i < group->input_count; i++) {
        const slot *value = &blob_slots(self)[i];
        equal = value->role != TN_VALUE_CONSTANT ||
                memcmp((const char *)self + value->offset,
                       operand_find(npu, group->values[i]->layout), value->bytes) == 0;
    }
    return equal;
}

operation blob_operation(const blob *self, int32_t index, char *const *places, array *arrays)
{
    const instruction *code = &blob_instructions(self)[index];
    argument *arguments = &blob_arguments(self)[code->first_argument];
    memset(arrays, 0, (1 + LEAST_INPUTS) * sizeof *arrays);
    for (int32_t i = 0; i <= code->input_count; i++) {
        argument *each = &arguments[i];
        arrays[i] = each->layout;
        if (places) {
            arrays[i].data = each->slot == TN_NO_VALUE
                                 ? (char *)&each->scalar
                                 : places[each->slot] + each->offset * each->layout.width;
        }
    }
    return (operation){.op = code->op,
                       .dtype = code->dtype,
                       .attrs = &code->attrs,
                       .axis = code->axis,
                       .reduced_axes = code->reduced_axes,
                       .input_count = code->input_count,
                       .in = arrays + 1,
                       .out = arrays};
}
