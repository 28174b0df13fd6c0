#include "ops/formula/evaluate.h"
#include "ops/api/create.h"
#include "ops/attributes.h"
#include "ops/infer.h"
#include "ops/run/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <tenon/tenon.h>

/* What one step gave. */
typedef struct step_value {
    const tn_tensor *tensor;
    tn_tensor *own; /* the same, if it is the evaluation's to release */
    tn_attribute other;
} step_value;

typedef struct evaluation {
    const op_request *whole;
    part_fn apply;
    void *context;
    step_value *values;
} evaluation;

static tn_status read_int(const step_value *value, const char *what, int64_t *number)
{
    *number = value->other.scalar.integer;
    return value->other.scalar.type == TN_SCALAR_INT
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT, "expected an int as %s, got %g", what,
                      value->other.scalar.real);
}

/* False if the result is no int that 64 bits hold. */
static bool int_arithmetic(tn_op op, int64_t a, int64_t b, int64_t *result)
{
    switch (op) {
    case TN_OP_ADD:
        return !__builtin_add_overflow(a, b, result);
    case TN_OP_SUB:
        return !__builtin_sub_overflow(a, b, result);
    case TN_OP_MUL:
        return !__builtin_mul_overflow(a, b, result);
    case TN_OP_NEG:
        return !__builtin_sub_overflow(0, a, result);
    case TN_OP_DIV:
        *result = b && a != INT64_MIN ? a / b : 0;
        return b && *result * b == a;
    default:
        return false;
    }
}

static double real_arithmetic(tn_op op, double a, double b)
{
    switch (op) {
    case TN_OP_ADD:
        return a + b;
    case TN_OP_SUB:
        return a - b;
    case TN_OP_MUL:
        return a * b;
    case TN_OP_NEG:
        return -a;
    case TN_OP_DIV:
        return a / b;
    default:
        return sqrt(a);
    }
}

static tn_status arithmetic(tn_op op, tn_scalar a, tn_scalar b, tn_scalar *result)
{
    if (!a.type || !b.type) {
        return fail(TN_ERR_INVALID_ARGUMENT, "%s: expected a number, got none", op_table[op].name);
    }
    int64_t whole = 0;
    bool is_int = a.type == TN_SCALAR_INT && b.type == TN_SCALAR_INT &&
                  int_arithmetic(op, a.integer, b.integer, &whole);
    *result = is_int ? TN_INT(whole) : TN_FLOAT(real_arithmetic(op, a.real, b.real));
    return TN_OK;
}

static tn_status size_along(tn_shape shape, const step_value *of_axis, tn_scalar *size)
{
    int64_t axis = 0;
    int32_t rank = shape.rank;
    TRY(read_int(of_axis, "the axis of size", &axis));
    if (axis < -rank || axis >= rank) {
        return fail(TN_ERR_SHAPE, "size: a tensor of rank %d has no axis %" PRId64, rank, axis);
    }
    *size = TN_INT(shape.dims[axis < 0 ? axis + rank : axis]);
    return TN_OK;
}

static tn_attribute list_of_sizes(tn_shape shape)
{
    return tn_attribute_list(NULL, tn_list_make(shape.rank, shape.dims));
}

static tn_status make_list(const evaluation *self, const formula_step *step, tn_attribute *list)
{
    *list = tn_attribute_list(NULL, (tn_list){.count = step->operand_count});
    for (int32_t i = 0; i < step->operand_count; i++) {
        TRY(read_int(&self->values[step->operands[i]], "an item of a list", &list->list.values[i]));
    }
    return TN_OK;
}

tn_status formula_set_attribute(const op_attribute *attribute, tn_attribute value, op_args *args)
{
    static const char *const expected[] = {
        [TN_ATTRIBUTE_BOOL] = "true or false",       [TN_ATTRIBUTE_INT] = "an int",
        [TN_ATTRIBUTE_UINT] = "an int of 0 or more", [TN_ATTRIBUTE_FLOAT] = "a number",
        [TN_ATTRIBUTE_SCALAR] = "a number",          [TN_ATTRIBUTE_DTYPE] = "a dtype",
        [TN_ATTRIBUTE_SCHEME] = "a scheme",          [TN_ATTRIBUTE_LIST] = "ints",
        [TN_ATTRIBUTE_PAIR] = "one or two ints",     [TN_ATTRIBUTE_SHAPE] = "a list of sizes"};
    tn_attribute_type type = attribute->info.type;
    bool is_none = value.type == TN_ATTRIBUTE_SCALAR && !value.scalar.type;
    if (is_none && (type == TN_ATTRIBUTE_LIST || type == TN_ATTRIBUTE_PAIR)) {
        value = tn_attribute_list(NULL, TN_ALL_AXES);
    }
    return attribute_set(attribute, &value, args)
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s", expected[type],
                      attribute->info.name);
}

static tn_status set_attributes(const evaluation *self, const formula_step *step, op_request *part)
{
    uint32_t given = 0;
    for (int32_t i = step->input_count; i < step->operand_count; i++) {
        const op_attribute *attribute = request_attributes(part)[step->attributes[i]];
        TRY(formula_set_attribute(attribute, self->values[step->operands[i]].other, part->args));
        given |= 1U << step->attributes[i];
    }
    return attributes_complete(part, given);
}

static tn_status call(const evaluation *self, const formula_step *step, step_value *results)
{
    const tn_tensor *inputs[MAX_FORMULA_OPERANDS];
    for (int32_t i = 0; i < step->input_count; i++) {
        const tn_tensor *input = self->values[step->operands[i]].tensor;
        inputs[i] = input ? input : &no_tensor;
    }
    op_args args = {0};
    op_request part;
    formula_outline(step, &args, &part);
    part.inputs = inputs;
    part.input_count = step->input_count;
    part.device = self->whole->device;
    if (set_attributes(self, step, &part) != TN_OK) {
        return named_status(failed(), request_label(&part).text);
    }
    TRY(step->input_count ? TN_OK : creation_settle(&part, TN_OPTIONS(.device = part.device)));
    TRY(self->apply(&part, self->context));
    for (int32_t i = 0; i < request_output_count(&part); i++) {
        results[i].tensor = results[i].own = part.outputs[i];
    }
    return TN_OK;
}

/* As the device holds it. A quantized tensor counts as the float dtype that it stands for here. */
static tn_dtype held_dtype(const op_request *whole, tn_dtype dtype)
{
    for (int32_t i = 0; dtype == TN_QFLOAT && i < whole->input_count; i++) {
        dtype = whole->inputs[i]->quantized ? input_dtype(whole, i) : dtype;
    }
    return device_narrowed(whole->device, dtype);
}

static tn_status run_step(const evaluation *self, const formula_step *step, step_value *out)
{
    const step_value *first = &self->values[step->operands[0]];
    const step_value *last = &self->values[step->operands[step->operand_count == 2]];
    out->other.type = step->type == IS_DTYPE ? TN_ATTRIBUTE_DTYPE : TN_ATTRIBUTE_SCALAR;
    switch (step->kind) {
    case FORMULA_INPUT:
        out->tensor = self->whole->inputs[step->index];
        break;
    case FORMULA_ATTRIBUTE:
        out->other.scalar = self->whole->args->custom[step->index];
        break;
    case FORMULA_CONSTANT:
        out->other.scalar = step->constant;
        break;
    case FORMULA_LIST:
        return make_list(self, step, &out->other);
    case FORMULA_SIZE:
        return size_along(tn_tensor_shape(first->tensor), last, &out->other.scalar);
    case FORMULA_SHAPE:
        out->other = list_of_sizes(tn_tensor_shape(first->tensor));
        break;
    case FORMULA_DTYPE:
        out->other.scalar = TN_INT(held_dtype(self->whole, tn_tensor_dtype(first->tensor)));
        break;
    case FORMULA_ARITHMETIC:
        return arithmetic(step->op, first->other.scalar, last->other.scalar, &out->other.scalar);
    case FORMULA_CALL:
        return call(self, step, out);
    case FORMULA_OUTPUT:
        break;
    }
    return TN_OK;
}

static void release_value(step_value *value)
{
    tn_release(value->own);
    value->own = NULL;
}

static tn_status run_steps(const formula *self, const evaluation *run)
{
    for (int32_t place = 0; place < self->step_count; place++) {
        const formula_step *step = &self->steps[place];
        TRY(run_step(run, step, &run->values[place]));
        for (int32_t i = 0; i < step->operand_count; i++) {
            if (self->steps[step->operands[i]].last_use == place) {
                release_value(&run->values[step->operands[i]]);
            }
        }
    }
    return TN_OK;
}

tn_status formula_evaluate(const formula *self, const op_request *whole, part_fn apply,
                           void *context, tn_tensor **outputs)
{
    const evaluation run = {whole, apply, context,
                            calloc((size_t)self->step_count, sizeof(step_value))};
    if (!run.values) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to run its composition");
    }
    tn_status status = run_steps(self, &run);
    int32_t given = 0;
    for (; status == TN_OK && given < request_output_count(whole); given++) {
        outputs[given] = tn_clone(run.values[self->outputs[given]].tensor);
        status = outputs[given] ? TN_OK : failed();
    }
    while (status != TN_OK && given > 0) {
        tn_release(outputs[--given]);
        outputs[given] = NULL;
    }
    for (int32_t place = 0; place < self->step_count; place++) {
        release_value(&run.values[place]);
    }
    free(run.values);
    return status;
}

/* Its outputs are phantoms, which stand for nothing but the types that the device would hold. */
static tn_status infer_part(op_request *part, void *whole)
{
    tn_status status = inputs_check(part);
    status = status == TN_OK ? op_infer(part) : status;
    int32_t made = 0;
    for (; status == TN_OK && made < request_output_count(part); made++) {
        const tn_output_type *type = &part->results[made];
        part->outputs[made] = tensor_new_phantom(part->device, held_dtype(whole, type->dtype),
                                                 type->shape.rank, type->shape.dims);
        status = part->outputs[made] ? TN_OK : failed();
    }
    while (status != TN_OK && made > 0) {
        tn_release(part->outputs[--made]);
    }
    return status == TN_OK ? TN_OK : named_status(status, request_label(part).text);
}

tn_status formula_infer(const formula *self, op_request *request)
{
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    TRY(formula_evaluate(self, request, infer_part, request, outputs));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_dtype held = held_dtype(request, tn_tensor_dtype(outputs[i]));
        request->results[i] =
            (tn_output_type){sizeof(tn_output_type), held, tn_tensor_shape(outputs[i])};
        tn_release(outputs[i]);
    }
    return TN_OK;
}
