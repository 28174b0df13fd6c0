/* Random values that suit the role of each input of a call. The input is already allocated. */
#ifndef CLI_CHECK_INPUT_VALUES_H
#define CLI_CHECK_INPUT_VALUES_H

#include "check/calls/test_call.h"

#include <string.h>

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether the result would depend on the order of writes if two indices were equal. */
bool needs_distinct_indices(const test_call *call);

/* Indices that lie within the input that they index. */
void input_fill_indices(const test_call *call, call_input *input, rng *random);

/* Lengths, positions or a seed. */
void input_fill_ints(const test_call *call, const char *role, call_input *input, rng *random);

/* The data of input number `index`. */
void input_fill_values(const test_call *call, int32_t index, call_input *input, rng *random);

/* Puts NaN in the keys or values that lie past `lengths`, which holds one length, or one for each
 * member of the batch. */
void input_spoil_unused(const call_input *lengths, call_input *input);

#endif
