/* Ops that do not exist yet get their family's samples, without an edit to the table. */
#include "check/calls/samples.h"
#include "support/expect.h"

#include <string.h>

static int count_samples(const tn_op_info *op, const char *only_named)
{
    int count = 0;
    for (const sample *row = sample_table; row->name; row++) {
        count += !(row->flags & SAMPLE_SCALAR) && sample_serves(row, "novel", op) &&
                 (!only_named || strcmp(row->name, only_named) == 0);
    }
    return count;
}

static tn_op_info like(const char *name)
{
    tn_op_info op = {.size = sizeof op};
    assert_int_equal(tn_op_describe(name, &op), TN_OK);
    return op;
}

static void a_new_op_of_any_family_gets_samples(void **state)
{
    (void)state;
    uint64_t families = 0, served = 0;
    for (tn_op number = TN_OP_NONE + 1; number < TN_OP_COUNT; number++) {
        tn_op_info op = like(tn_op_name(number));
        families |= (uint64_t)1 << op.family;
        served |= (uint64_t)(count_samples(&op, NULL) > 0) << op.family;
    }
    assert_int_equal(served, families);
}

static void its_inputs_and_attributes_choose_among_them(void **state)
{
    (void)state;
    tn_op_info unary = like("exp"), binary = like("add");
    assert_int_equal(count_samples(&unary, "outer"), 0);
    assert_int_equal(count_samples(&binary, "outer"), 1);
    assert_int_equal(count_samples(&unary, "alpha"), 0);
    unary.attributes = "alpha=1 alphabet=2";
    assert_int_equal(count_samples(&unary, "alpha"), 1);
    unary.attributes = "alpha";
    assert_int_equal(count_samples(&unary, NULL), 1);
}

static void it_gets_none_that_cannot_call_it(void **state)
{
    (void)state;
    tn_op_info op = like("exp");
    op.attributes = "alphabet";
    assert_int_equal(count_samples(&op, NULL), 0);
    op = like("add");
    op.min_inputs = op.max_inputs = CALL_MAX_INPUTS + 1;
    assert_int_equal(count_samples(&op, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_op_of_any_family_gets_samples),
        cmocka_unit_test(its_inputs_and_attributes_choose_among_them),
        cmocka_unit_test(it_gets_none_that_cannot_call_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
