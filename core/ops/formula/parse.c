/* Reads the text of a composition, whose grammar is:
 *
 *     text    = names "->" {names "=" sum ";"} sum {"," sum}
 *     sum     = product {("+" | "-") product}
 *     product = factor {("*" | "/") factor}
 *     factor  = number | name | "-" factor | "(" sum ")" | "[" [sum {"," sum}] "]"
 *             | name "(" [[name "="] sum {"," [name "="] sum}] ")"
 */
#include "base/text/number.h"
#include "ops/formula/build.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 32 };

typedef struct word {
    const char *text;
    size_t length;
} word;

typedef struct parser {
    const char *at;
    const custom_op *earlier;
    formula *made;
    int32_t nesting;
    int32_t name_count;
    struct {
        word name;
        uint8_t step;
    } names[MAX_FORMULA_STEPS]; /* a later one hides an earlier one */
} parser;

static tn_status read_sum(parser *self, uint8_t *step);

static const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

static bool take(parser *self, const char *sign)
{
    self->at = after_blanks(self->at);
    bool found = strncmp(self->at, sign, strlen(sign)) == 0;
    self->at += found ? strlen(sign) : 0;
    return found;
}

static tn_status expect(parser *self, const char *sign)
{
    return take(self, sign) ? TN_OK : fail(TN_ERR_INVALID_ARGUMENT, "expected '%s'", sign);
}

/* The name that comes next, which may be empty. */
static word peek_name(const char *at)
{
    at = after_blanks(at);
    bool is_number = *at == '.' || (*at >= '0' && *at <= '9');
    return (word){at, is_number ? 0 : strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_.")};
}

static bool is_word(word name, const char *text, size_t length)
{
    return name.length == length && memcmp(name.text, text, length) == 0;
}

/* Takes "a, b" and then the sign, and gives how many names there were. If something else comes
 * next, it takes nothing and gives 0. */
static int32_t take_names(parser *self, const char *sign, word names[TN_MAX_OUTPUTS])
{
    const char *start = self->at;
    for (int32_t count = 0; count < TN_MAX_OUTPUTS;) {
        word name = names[count++] = peek_name(self->at);
        self->at = name.text + name.length;
        if (name.length && take(self, sign)) {
            return count;
        }
        if (!name.length || !take(self, ",")) {
            break;
        }
    }
    self->at = start;
    return 0;
}

static tn_status bind(parser *self, word name, uint8_t step)
{
    if (self->name_count == MAX_FORMULA_STEPS) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected at most %d names", MAX_FORMULA_STEPS);
    }
    self->names[self->name_count].name = name;
    self->names[self->name_count++].step = step;
    return TN_OK;
}

static tn_status read_known_name(parser *self, word name, uint8_t *step)
{
    for (int32_t i = self->name_count - 1; i >= 0; i--) {
        if (is_word(self->names[i].name, name.text, name.length)) {
            *step = self->names[i].step;
            return TN_OK;
        }
    }
    const struct {
        const char *name;
        tn_scalar value;
    } constants[] = {{"true", TN_TRUE},     {"false", TN_FALSE},         {"none", TN_NO_SCALAR},
                     {"all", TN_NO_SCALAR}, {"inf", TN_FLOAT(INFINITY)}, {"nan", TN_FLOAT(NAN)}};
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (is_word(name, constants[i].name, strlen(constants[i].name))) {
            return formula_add_constant(self->made, IS_NUMBER, constants[i].value, step);
        }
    }
    for (tn_dtype dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        if (is_word(name, tn_dtype_name(dtype), strlen(tn_dtype_name(dtype)))) {
            return formula_add_constant(self->made, IS_DTYPE, TN_INT(dtype), step);
        }
    }
    return fail(TN_ERR_INVALID_ARGUMENT,
                "'%.*s' is no input, attribute or dtype, and was given no value", (int)name.length,
                name.text);
}

/* Reads the operands of a call or a list, and the sign that closes them. */
static tn_status read_operands(parser *self, const char *closing, written_call *call)
{
    for (bool more = !take(self, closing); more; more = !take(self, closing)) {
        if (call->count && !take(self, ",")) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected ',' or '%s'", closing);
        }
        word name = peek_name(self->at);
        bool has_name = name.length && *after_blanks(name.text + name.length) == '=';
        if (call->count == MAX_FORMULA_OPERANDS || (!has_name && call->input_count < call->count)) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected at most %d operands, with the inputs before the attributes",
                        MAX_FORMULA_OPERANDS);
        }
        self->at = has_name ? after_blanks(name.text + name.length) + 1 : self->at;
        call->names[call->count].text = name.text;
        call->names[call->count].length = name.length;
        call->input_count += !has_name;
        TRY(read_sum(self, &call->operands[call->count++]));
    }
    return TN_OK;
}

static tn_status read_list(parser *self, uint8_t *step)
{
    written_call items = {0};
    TRY(read_operands(self, "]", &items));
    if (items.input_count < items.count) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a list without names");
    }
    formula_step list = {FORMULA_LIST, IS_LIST, .operand_count = (uint8_t)items.count};
    for (int32_t i = 0; i < items.count; i++) {
        list.operands[i] = items.operands[i];
        TRY(formula_expect(self->made, items.operands[i], IS_NUMBER, "in a list"));
    }
    return formula_add(self->made, list, step);
}

static tn_status read_call(parser *self, word name, uint8_t *step)
{
    char text[sizeof(op_label) + 1];
    snprintf(text, sizeof text, "%.*s", (int)name.length, name.text);
    written_call call = {.name = text};
    TRY(read_operands(self, ")", &call));
    return formula_add_call(self->made, self->earlier, &call, step);
}

static tn_status read_number(parser *self, uint8_t *step)
{
    const char *digit = self->at + (*self->at == '-');
    digit += *digit == '.';
    if (*digit < '0' || *digit > '9') {
        return TN_DECLINED;
    }
    return formula_add_constant(self->made, IS_NUMBER, number_parse(self->at, &self->at), step);
}

static tn_status read_factor(parser *self, uint8_t *step);

static tn_status read_bare_factor(parser *self, uint8_t *step)
{
    word name = peek_name(self->at);
    self->at = name.text + name.length;
    if (name.length) {
        return take(self, "(") ? read_call(self, name, step) : read_known_name(self, name, step);
    }
    tn_status status = read_number(self, step);
    if (status != TN_DECLINED) {
        return status;
    }
    if (take(self, "-")) {
        written_call negation = {.name = "neg", .count = 1, .input_count = 1};
        TRY(read_factor(self, &negation.operands[0]));
        return formula_add_call(self->made, NULL, &negation, step);
    }
    if (take(self, "(")) {
        TRY(read_sum(self, step));
        return expect(self, ")");
    }
    return take(self, "[") ? read_list(self, step)
                           : fail(TN_ERR_INVALID_ARGUMENT, "expected a name, a number or a call");
}

static tn_status read_factor(parser *self, uint8_t *step)
{
    if (self->nesting++ == MAX_NESTING) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected brackets at most %d deep", MAX_NESTING);
    }
    TRY(read_bare_factor(self, step));
    self->nesting--;
    return TN_OK;
}

/* Reads operands with either of two signs between them. */
static tn_status read_chain(parser *self, tn_status (*read)(parser *self, uint8_t *step),
                            const char *const signs_and_ops[4], uint8_t *step)
{
    TRY(read(self, step));
    for (bool is_first = false;
         (is_first = take(self, signs_and_ops[0])) || take(self, signs_and_ops[2]);) {
        written_call call = {signs_and_ops[is_first ? 1 : 3], 2, 2, .operands = {*step}};
        TRY(read(self, &call.operands[1]));
        TRY(formula_add_call(self->made, NULL, &call, step));
    }
    return TN_OK;
}

static tn_status read_product(parser *self, uint8_t *step)
{
    return read_chain(self, read_factor, (const char *[]){"*", "mul", "/", "div"}, step);
}

static tn_status read_sum(parser *self, uint8_t *step)
{
    return read_chain(self, read_product, (const char *[]){"+", "add", "-", "sub"}, step);
}

static tn_status read_head(parser *self, const custom_op *op)
{
    uint8_t step = 0;
    for (uint8_t i = 0; op->attribute_list[i]; i++) {
        const char *name = op->attribute_list[i]->info.name;
        TRY(formula_add(self->made, (formula_step){FORMULA_ATTRIBUTE, IS_NUMBER, .index = i},
                        &step));
        TRY(bind(self, (word){name, strlen(name)}, step));
    }
    word names[TN_MAX_CUSTOM_INPUTS];
    if (take_names(self, "->", names) != op->spec.input_count) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected the names of %d inputs, as in 'x, y -> x * y'", op->spec.input_count);
    }
    for (uint8_t i = 0; i < op->spec.input_count; i++) {
        for (int32_t other = 0; other < self->name_count; other++) {
            if (is_word(self->names[other].name, names[i].text, names[i].length)) {
                return fail(TN_ERR_INVALID_ARGUMENT, "'%.*s' names two inputs or attributes",
                            (int)names[i].length, names[i].text);
            }
        }
        TRY(formula_add(self->made, (formula_step){FORMULA_INPUT, IS_TENSOR, .index = i}, &step));
        TRY(bind(self, names[i], step));
    }
    return TN_OK;
}

static tn_status read_definitions(parser *self)
{
    word names[TN_MAX_OUTPUTS];
    for (int32_t count = 0; (count = take_names(self, "=", names)) > 0;) {
        uint8_t step = 0;
        TRY(read_sum(self, &step));
        if (count > formula_output_count(self->made, step)) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected a call with %d outputs", count);
        }
        for (int32_t i = 0; i < count; i++) {
            TRY(bind(self, names[i], (uint8_t)(step + i)));
        }
        TRY(expect(self, ";"));
    }
    return TN_OK;
}

static tn_status read_outputs(parser *self, int32_t count)
{
    formula *made = self->made;
    int32_t found = 0;
    do {
        TRY(read_sum(self, &made->outputs[found]));
        TRY(formula_expect(made, made->outputs[found], IS_TENSOR, "as an output"));
    } while (++found < count && take(self, ","));
    if (found < count || *after_blanks(self->at)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %d outputs, and then the end", count);
    }
    for (int32_t i = 0; i < count; i++) {
        made->steps[made->outputs[i]].last_use = MAX_FORMULA_STEPS;
    }
    return TN_OK;
}

static tn_status read_text(parser *self, const custom_op *op)
{
    if (strlen(self->at) > MAX_FORMULA_TEXT) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected at most %d bytes", MAX_FORMULA_TEXT);
    }
    TRY(read_head(self, op));
    TRY(read_definitions(self));
    return read_outputs(self, op->spec.output_count);
}

formula *formula_parse(const custom_op *op, const custom_op *earlier)
{
    const char *text = op->spec.composition;
    formula *made = calloc(1, sizeof *made + MAX_FORMULA_STEPS * sizeof(formula_step));
    if (!made) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a composition");
    }
    made->depth = 1;
    made->text = text;
    parser self = {.at = text, .earlier = earlier, .made = made};
    if (read_text(&self, op) != TN_OK) {
        free(made);
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "custom op '%s': in its composition, after %td bytes: %s", op->spec.name,
                         self.at - text, tn_last_error());
    }
    formula *smaller =
        realloc(made, sizeof *made + (size_t)made->step_count * sizeof(formula_step));
    return smaller ? smaller : made;
}
