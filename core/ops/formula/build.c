#include "ops/formula/build.h"
#include "ops/api/call.h"
#include "ops/api/describe.h"
#include "ops/attributes.h"
#include "ops/formula/evaluate.h"

#include <string.h>

tn_status formula_add(formula *self, formula_step step, uint8_t *added)
{
    if (self->step_count == MAX_FORMULA_STEPS) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected at most %d names, numbers and calls",
                    MAX_FORMULA_STEPS);
    }
    *added = step.last_use = (uint8_t)self->step_count++;
    for (int32_t i = 0; i < step.operand_count; i++) {
        self->steps[step.operands[i]].last_use = *added;
    }
    self->steps[*added] = step;
    return TN_OK;
}

tn_status formula_add_constant(formula *self, formula_type type, tn_scalar value, uint8_t *added)
{
    return formula_add(self, (formula_step){FORMULA_CONSTANT, type, .constant = value}, added);
}

int32_t formula_output_count(const formula *self, uint8_t step)
{
    int32_t count = 1;
    while (self->steps[step].kind == FORMULA_CALL && step + count < self->step_count &&
           self->steps[step + count].kind == FORMULA_OUTPUT) {
        count++;
    }
    return count;
}

tn_status formula_expect(const formula *self, uint8_t step, formula_type type, const char *what)
{
    static const char *const names[] = {"a tensor", "a number", "a list", "a dtype"};
    formula_type got = self->steps[step].type;
    return got == type ? TN_OK
                       : fail(TN_ERR_INVALID_ARGUMENT, "expected %s %s, got %s", names[type], what,
                              names[got]);
}

static bool is_none(const formula *self, uint8_t step)
{
    return self->steps[step].kind == FORMULA_CONSTANT && !self->steps[step].constant.type;
}

static bool is_number(const formula *self, uint8_t step)
{
    return self->steps[step].type == IS_NUMBER && !is_none(self, step);
}

/* What gives no tensor: the facts about one, and arithmetic on numbers alone. */
static const struct plain_function {
    const char *name;
    formula_kind kind;
    tn_op op;
    int32_t count;
    formula_type first, result; /* a second operand is a number */
} plain_functions[] = {
    {"size", FORMULA_SIZE, TN_OP_NONE, 2, IS_TENSOR, IS_NUMBER},
    {"shape", FORMULA_SHAPE, TN_OP_NONE, 1, IS_TENSOR, IS_LIST},
    {"dtype", FORMULA_DTYPE, TN_OP_NONE, 1, IS_TENSOR, IS_DTYPE},
    {"add", FORMULA_ARITHMETIC, TN_OP_ADD, 2, IS_NUMBER, IS_NUMBER},
    {"sub", FORMULA_ARITHMETIC, TN_OP_SUB, 2, IS_NUMBER, IS_NUMBER},
    {"mul", FORMULA_ARITHMETIC, TN_OP_MUL, 2, IS_NUMBER, IS_NUMBER},
    {"div", FORMULA_ARITHMETIC, TN_OP_DIV, 2, IS_NUMBER, IS_NUMBER},
    {"neg", FORMULA_ARITHMETIC, TN_OP_NEG, 1, IS_NUMBER, IS_NUMBER},
    {"sqrt", FORMULA_ARITHMETIC, TN_OP_SQRT, 1, IS_NUMBER, IS_NUMBER},
};

/* TN_DECLINED if the call is of no such function. */
static tn_status add_plain(formula *self, const written_call *call, uint8_t *added)
{
    for (size_t i = 0; i < COUNT_OF(plain_functions); i++) {
        const struct plain_function *known = &plain_functions[i];
        if (strcmp(known->name, call->name) != 0) {
            continue;
        }
        bool fits = call->count == known->count && call->input_count == call->count &&
                    self->steps[call->operands[0]].type == known->first &&
                    (call->count == 1 || self->steps[call->operands[1]].type == IS_NUMBER);
        if (fits) {
            formula_step step = {known->kind, known->result, known->op,
                                 .operand_count = (uint8_t)call->count,
                                 .operands = {call->operands[0], call->operands[1]}};
            return formula_add(self, step, added);
        }
        if (!known->op) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected (TENSOR%s)",
                        known->count == 2 ? ", AXIS" : "");
        }
    }
    return TN_DECLINED;
}

static tn_status choose_op(const custom_op *earlier, const char *name, op_request *request)
{
    if (strchr(name, '.')) {
        request->custom = custom_op_find_from(earlier, name);
        return request->custom && request->custom->formula
                   ? TN_OK
                   : fail(TN_ERR_INVALID_ARGUMENT,
                          "expected a custom op that has a composition, and was added before");
    }
    TRY(op_find(NULL, name, request));
    tn_op_family family = op_table[request->op].family;
    if (op_has(request->op, OP_WRITES | OP_UNDEFINED | OP_VALUE_SHAPE) ||
        family == TN_FAMILY_QUANTIZE || family == TN_FAMILY_DEQUANTIZE) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "a composition cannot write in place, leave elements unset, have a shape that "
                    "depends on values, quantize or dequantize");
    }
    return TN_OK;
}

/* Turns a binary op with one number into its scalar form, if it has one for that side. */
static void choose_form(const formula *self, written_call *call, op_request *request)
{
    if (request->side || call->count != 2 || call->input_count != 2) {
        return;
    }
    bool is_left = is_number(self, call->operands[0]);
    bool commutes = request->op == TN_OP_ADD || request->op == TN_OP_MUL;
    tn_side side = is_left && !commutes ? TN_SIDE_LEFT : TN_SIDE_RIGHT;
    if (is_left != is_number(self, call->operands[1]) && op_has_form(request->op, side)) {
        uint8_t number = call->operands[!is_left];
        request->side = side;
        call->input_count = 1;
        call->operands[0] = call->operands[is_left];
        call->operands[1] = number;
        call->names[1].text = scalar_form_attributes[0]->info.name;
        call->names[1].length = strlen(call->names[1].text);
    }
}

/* A number in the place of a tensor becomes one of rank 0. Its dtype is i64 for an index, and else
 * that of the last input which is data. */
static tn_status add_number_as_tensor(formula *self, tn_op op, written_call *call, int32_t place)
{
    written_call full = {"full",
                         3,
                         0,
                         {0, call->operands[place]},
                         .names = {{"shape", 5}, {"value", 5}, {"dtype", 5}}};
    int32_t like = call->input_count - 1;
    while (like >= 0 && (self->steps[call->operands[like]].type != IS_TENSOR ||
                         like == op_i64_input(op) || (like == 0 && op == TN_OP_WHERE))) {
        like--;
    }
    if (place == op_i64_input(op)) {
        TRY(formula_add_constant(self, IS_DTYPE, TN_INT(TN_I64), &full.operands[2]));
    } else if (like >= 0) {
        const written_call dtype = {"dtype", 1, 1, .operands = {call->operands[like]}};
        TRY(add_plain(self, &dtype, &full.operands[2]));
    } else {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a tensor among its inputs, whose dtype the "
                                             "numbers would get");
    }
    TRY(formula_add(self, (formula_step){FORMULA_LIST, IS_LIST, .op = 0}, &full.operands[0]));
    return formula_add_call(self, NULL, &full, &call->operands[place]);
}

static tn_status check_inputs(formula *self, written_call *call, op_request *request)
{
    request->input_count = call->input_count;
    TRY(call_check_counts(request, TN_MAX_OUTPUTS));
    for (int32_t i = 0; i < call->input_count; i++) {
        if (is_number(self, call->operands[i])) {
            TRY(add_number_as_tensor(self, request->op, call, i));
        }
        if (!is_none(self, call->operands[i]) || !request_input_is_optional(request, i)) {
            TRY(formula_expect(self, call->operands[i], IS_TENSOR, "as an input"));
        }
    }
    return TN_OK;
}

/* A value that is known only at a call is checked then. */
static tn_status check_attribute(const formula *self, const op_attribute *attribute, uint8_t step)
{
    const formula_step *value = &self->steps[step];
    tn_attribute_type type = attribute->info.type;
    bool takes_list =
        type == TN_ATTRIBUTE_LIST || type == TN_ATTRIBUTE_PAIR || type == TN_ATTRIBUTE_SHAPE;
    if (value->kind == FORMULA_CONSTANT && value->type == IS_NUMBER) {
        const tn_attribute constant = tn_attribute_scalar(NULL, value->constant);
        return formula_set_attribute(attribute, constant, &(op_args){0});
    }
    formula_type wanted = type == TN_ATTRIBUTE_DTYPE               ? IS_DTYPE
                          : takes_list && value->type != IS_NUMBER ? IS_LIST
                                                                   : IS_NUMBER;
    return named_status(formula_expect(self, step, wanted, "as its value"), attribute->info.name);
}

static tn_status read_attributes(const formula *self, const written_call *call,
                                 const op_request *request, formula_step *step)
{
    uint32_t given = 0;
    for (int32_t i = call->input_count; i < call->count; i++) {
        uint32_t before = given;
        const op_attribute *attribute =
            attribute_find(request, call->names[i].text, call->names[i].length, &given);
        TRY(attribute ? check_attribute(self, attribute, call->operands[i]) : failed());
        step->attributes[i] = (uint8_t)__builtin_ctz(given ^ before);
    }
    return attributes_complete(request, given);
}

static tn_status count_call(formula *self, const custom_op *custom)
{
    const formula *inner = custom ? custom->formula : NULL;
    self->call_count += inner ? inner->call_count : 1;
    self->depth = inner && inner->depth >= self->depth ? inner->depth + 1 : self->depth;
    return self->depth <= MAX_FORMULA_DEPTH && self->call_count <= MAX_FORMULA_CALLS
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT,
                      "expected compositions at most %d deep, with at most %d calls in all",
                      MAX_FORMULA_DEPTH, MAX_FORMULA_CALLS);
}

static tn_status add_op(formula *self, written_call *call, op_request *request, uint8_t *added)
{
    choose_form(self, call, request);
    TRY(check_inputs(self, call, request));
    formula_step step = {FORMULA_CALL,
                         IS_TENSOR,
                         request->op,
                         request->side,
                         request->custom,
                         .operand_count = (uint8_t)call->count,
                         .input_count = (uint8_t)call->input_count};
    memcpy(step.operands, call->operands, sizeof step.operands);
    TRY(read_attributes(self, call, request, &step));
    TRY(count_call(self, request->custom));
    TRY(formula_add(self, step, added));
    for (int32_t i = 1; i < request_output_count(request); i++) {
        TRY(formula_add(self, (formula_step){.kind = FORMULA_OUTPUT}, &(uint8_t){0}));
    }
    return TN_OK;
}

tn_status formula_add_call(formula *self, const custom_op *earlier, written_call *call,
                           uint8_t *added)
{
    tn_status status = add_plain(self, call, added);
    if (status == TN_DECLINED) {
        op_args args = {0};
        op_request request;
        request_init(&request, TN_OP_NONE, NULL, 0, &args);
        status = choose_op(earlier, call->name, &request);
        status = status == TN_OK ? add_op(self, call, &request, added) : status;
    }
    return named_status(status, call->name);
}
