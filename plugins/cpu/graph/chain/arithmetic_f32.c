#define REAL_BITS 32
#include "arithmetic_template.h"

void chain_arithmetic_f32(const arithmetic_instruction *first, void *const *slots, int64_t count)
{
    run_strips(first, slots, count);
}
