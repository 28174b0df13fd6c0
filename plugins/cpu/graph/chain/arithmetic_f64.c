#define REAL_BITS 64
#include "arithmetic_template.h"

void chain_link_arithmetic_f64(arithmetic_instruction *run)
{
    link_run(run);
}

void chain_arithmetic_f64(const arithmetic_instruction *run, void *const *slots, int64_t count)
{
    run_arithmetic(run, slots, count);
}
