#include "check/forms/variant.h"

#include "check/calls/op_values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))
#define FACTORS "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* So many multiplications cost as much as one element. */
enum { WORK_AN_ELEMENT = 16 };

/* What follows "LETTER=" in a list of settings, or NULL. */
static const char *setting_of(const char *settings, int knob)
{
    const char name[] = {(char)('A' + knob), '=', '\0'};
    const char *at = strstr(settings, name);
    return at ? at + 2 : NULL;
}

const char *variant_choices(const variant *v, int knob)
{
    return setting_of(v->form->knobs, knob);
}

bool variant_is_size(const variant *v, int knob)
{
    const char *choices = variant_choices(v, knob);
    return choices && (*choices == '*' || *choices == '~');
}

const char *variant_set(variant *v, int knob, const char *choices)
{
    int length = (int)strcspn(choices, ", ");
    snprintf(v->values[knob].text, sizeof v->values[knob].text, "%.*s", length, choices);
    return choices[length] == ',' ? choices + length + 1 : NULL;
}

void variant_set_number(variant *v, int knob, int64_t number)
{
    snprintf(v->values[knob].text, sizeof v->values[knob].text, "%d", (int)number);
}

/* The value of the digits and knobs at the start of a text, such as "4BN". */
static int64_t product(const variant *v, const char *text)
{
    int64_t result = isdigit(*text) ? strtoll(text, NULL, 10) : 1;
    for (text += strspn(text, "0123456789"); isupper(*text); text++) {
        result *= variant_number(v, *text - 'A');
    }
    return result;
}

int64_t variant_number(const variant *v, int knob)
{
    return product(v, v->values[knob].text);
}

/* Appends one word of a form, with values in place of its knobs. */
static void expand(const variant *v, const char *word, char *to, size_t size)
{
    size_t used = strlen(to);
    used += (size_t)snprintf(to + used, size - used, "%s", used ? " " : "");
    while (*word && *word != ' ' && used + sizeof(knob_value) + 20 < size) {
        size_t length = isupper(*word) ? strspn(word, FACTORS) : 1;
        const char *own = isupper(*word) && length == 1 ? v->values[*word - 'A'].text : NULL;
        if (own && !isupper(*own)) {
            used += (size_t)snprintf(to + used, size - used, "%s", own);
        } else if (isupper(*word)) {
            used += (size_t)snprintf(to + used, size - used, "%" PRId64, product(v, word));
        } else {
            used += (size_t)snprintf(to + used, size - used, "%c", *word);
        }
        word += length;
    }
}

static double elements_in(const variant *v, const char *shape)
{
    double count = (double)product(v, shape);
    for (; *shape && *shape != ' '; shape++) {
        count *= *shape == 'x' ? (double)product(v, shape + 1) : 1;
    }
    return count;
}

/* The knobs may be too large to multiply as ints before a draw has shrunk them. */
static double real_product(const variant *v, const char *text)
{
    double result = isdigit(*text) ? strtod(text, NULL) : 1;
    for (; *text; text++) {
        result *= isupper(*text) ? (double)variant_number(v, *text - 'A') : 1;
    }
    return result;
}

bool variant_render(variant *v)
{
    const form *f = v->form;
    double cost = f->outputs ? real_product(v, f->outputs) : elements_in(v, f->row.shapes);
    cost += f->work ? real_product(v, f->work) / WORK_AN_ELEMENT : 0;
    v->shapes[0] = v->attributes[0] = '\0';
    int32_t input = 0;
    for (const char *at = f->row.shapes; *at && input < v->op.max_inputs; at = next_word(at)) {
        bool absent = v->absent >> input++ & 1;
        expand(v, absent ? "-" : at, v->shapes, sizeof v->shapes);
        cost += absent ? 0 : elements_in(v, at);
    }
    for (const char *at = f->row.attributes ? f->row.attributes : ""; *at; at = next_word(at)) {
        if (has_name(v->op.attributes, at)) {
            expand(v, at, v->attributes, sizeof v->attributes);
        }
    }
    v->cost = cost < 1e15 ? (int64_t)cost : (int64_t)1e15;
    v->row.shapes = v->shapes;
    v->row.attributes = v->attributes;
    v->row.terms = f->terms ? product(v, f->terms) : 1;
    v->row.block = variant_choices(v, 'Z' - 'A') ? variant_number(v, 'Z' - 'A') : 0;
    v->spec.sample = &v->row;

    int64_t numbers[KNOB_COUNT];
    for (int knob = 0; knob < KNOB_COUNT && f->fits; knob++) {
        numbers[knob] = variant_number(v, knob);
    }
    /* An op without the attribute k has no use for the knob K of its family. */
    numbers['K' - 'A'] =
        f->row.attributes && has_name(f->row.attributes, "k") && !has_name(v->op.attributes, "k")
            ? 0
            : variant_number(v, 'K' - 'A');
    return !f->fits || f->fits(numbers);
}

uint32_t variant_optional_inputs(const variant *v)
{
    uint32_t optional = 0, bit = 1;
    for (const char *at = v->op.inputs; *at; at = next_word(at), bit *= 2) {
        optional |= at[strcspn(at, "? ")] == '?' ? bit : 0;
    }
    return optional;
}

bool variant_at_base(variant *v, const call_spec *spec, form_base base)
{
    const form *f = (const form *)spec->sample;
    *v = (variant){.form = f, .spec = *spec, .row = f->row, .op.size = sizeof v->op};
    if (!f->bases[base] || tn_op_describe(spec->name, &v->op) != TN_OK) {
        return false;
    }
    for (int knob = 0; knob < KNOB_COUNT; knob++) {
        const char *set = setting_of(f->bases[base], knob), *choices = variant_choices(v, knob);
        variant_set(v, knob, set ? set : choices ? choices : "1");
    }
    return variant_render(v);
}

static int64_t any_size(bool aligned, bool is_side, rng *random)
{
    static const int64_t sides[] = {7, 8, 14, 16, 28, 32, 56, 64};
    static const int64_t widths[] = {16,  16,  32,  32,  48,  64,   64,   96,   128,  128, 192,
                                     256, 256, 384, 512, 768, 1024, 1280, 2048, 3072, 4096};
    int64_t round =
        is_side ? sides[rng_below(random, COUNT(sides))] : widths[rng_below(random, COUNT(widths))];
    if (aligned) {
        return round;
    }
    switch (rng_below(random, 5)) {
    case 0:
        return 1 + rng_below(random, 4);
    case 1:
        return round + (rng_one_in(random, 2) ? 1 : -1);
    case 2:
        return 4 * (1 + rng_below(random, round / 4));
    case 3:
        return 1 + rng_below(random, round);
    default:
        return round;
    }
}

static void draw_knob(variant *v, int knob, bool aligned, rng *random)
{
    const char *choices = variant_choices(v, knob);
    if (variant_is_size(v, knob)) {
        variant_set_number(v, knob, any_size(aligned, *choices == '~', random));
        return;
    }
    /* Each value in turn replaces the choice so far, with the odds that keep all equally likely. */
    const char *chosen = choices;
    for (int seen = 1; choices; seen++) {
        chosen = rng_one_in(random, seen) ? choices : chosen;
        choices = variant_set(v, knob, choices);
    }
    if (chosen) {
        variant_set(v, knob, chosen);
    }
}

/* Halves a size, and prefers one that stays a multiple of 16. False if all are 1. */
static bool shrink(variant *v, rng *random)
{
    for (int64_t least = 32; least > 1; least /= 16) {
        int chosen = -1;
        for (int knob = 0, seen = 0; knob < KNOB_COUNT; knob++) {
            if (variant_is_size(v, knob) && variant_number(v, knob) >= least) {
                chosen = rng_one_in(random, ++seen) ? knob : chosen;
            }
        }
        if (chosen >= 0) {
            int64_t size = variant_number(v, chosen), half = (size + 1) / 2;
            variant_set_number(v, chosen, size % 16 == 0 && size > 16 ? half / 16 * 16 : half);
            return true;
        }
    }
    return false;
}

void variant_draw(variant *v, const call_spec *spec, int64_t limit, rng *random)
{
    bool fits = false;
    while (!fits) {
        variant_at_base(v, spec, BASE_SMALL);
        bool aligned = rng_one_in(random, 2);
        for (int knob = 0; knob < KNOB_COUNT; knob++) {
            draw_knob(v, knob, aligned, random);
        }
        v->absent = variant_optional_inputs(v) & (uint32_t)rng_bits(random);
        do {
            fits = variant_render(v);
        } while (v->cost > limit && shrink(v, random));
    }
    const layout layouts[] = {LAYOUT_DENSE, LAYOUT_DENSE, LAYOUT_MIXED, LAYOUT_TRANSPOSED};
    v->spec.layout = layouts[rng_below(random, COUNT(layouts))];
    v->spec.dense_inputs = v->spec.layout == LAYOUT_TRANSPOSED ? 1U << rng_below(random, 2) : 0;
    v->row.flags |= rng_one_in(random, 2) ? SAMPLE_BOOL_MASK : 0;
    v->row.edge = rng_one_in(random, 2) && !spec->scheme ? op_any_edge(&v->op, random) : EDGE_NONE;
    /* A broadcast could hide the bad index. */
    v->spec.layout = edge_is_bad_index(v->row.edge) ? LAYOUT_DENSE : v->spec.layout;
}
