/* A variant is a form with a value for each knob, for one op and dtype. */
#ifndef CLI_CHECK_VARIANT_H
#define CLI_CHECK_VARIANT_H

#include "check/calls/test_call.h"
#include "check/forms/forms.h"

typedef struct knob_value {
    char text[12];
} knob_value;

/* After a change to the first group of fields, or a copy, call variant_render. */
typedef struct variant {
    const form *form;
    call_spec spec;
    knob_value values[KNOB_COUNT];
    uint32_t absent; /* bit N if the optional input N is left out */
    sample row;      /* of which the edge and the flags may be changed */

    tn_op_info op;
    char shapes[128], attributes[128];
    int64_t cost; /* about how many elements it is as dear as to make and compare */
} variant;

/* The spec's sample is the row of a form. This gives false if the form has no such base. */
bool variant_at_base(variant *v, const call_spec *spec, form_base base);

/* Draws every knob, the optional inputs, the layout and the edge, for a cost of at most `limit`. */
void variant_draw(variant *v, const call_spec *spec, int64_t limit, rng *random);

/* Writes the sample, and points the spec at it. It gives false if the values do not go together. */
bool variant_render(variant *v);

/* A knob's list of values, which ends at a space; NULL if the form has no such knob. */
const char *variant_choices(const variant *v, int knob);
bool variant_is_size(const variant *v, int knob);

/* Sets the knob to the value at which `choices` points, and gives the next one, or NULL. */
const char *variant_set(variant *v, int knob, const char *choices);

void variant_set_number(variant *v, int knob, int64_t number);
int64_t variant_number(const variant *v, int knob);

/* Bit N if the op's input N is optional. */
uint32_t variant_optional_inputs(const variant *v);

#endif
