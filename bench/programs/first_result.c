/* The shortest program that computes something: its whole life is Tenon's start-up cost. */
#include <stdio.h>
#include <tenon/tenon.h>

int main(void)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *one = tn_ones(TN_SHAPE(1), NULL);
    tn_scalar sum = TN_FLOAT(0);
    if (tn_to_scalar(tn_add(one, one), &sum) != TN_OK) {
        fprintf(stderr, "first_result: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return sum.real == 2 ? 0 : 1;
}
