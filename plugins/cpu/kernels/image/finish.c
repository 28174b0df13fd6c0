#include "finish.h"

CPU_INLINE void copy_words(char *to, const char *from, int64_t words, const cpu_finish *finish)
{
    for (; words > 0; words -= VF32_LANES, to += VECTOR_BYTES, from += VECTOR_BYTES) {
        const vf32 value = vf32_load((const float *)from);
        store_words(to, words, finish ? finished(finish, value, to, words) : value);
    }
}

void deliver(const sliding *s, int64_t offset, const char *from, int64_t pitch, int64_t planes,
             int64_t count)
{
    const int64_t size = cpu_dtype_size(s->dtype), area = window_outputs(&s->window);
    const cpu_finish *finish = cpu_finish_of(s->call);
    char *to = s->out + offset * size;
    if (finish) {
        const cpu_finish held = *finish;
        for (int64_t i = 0; i < planes; i++) {
            copy_words(to + i * area * size, from + i * pitch * size, count, &held);
        }
        return;
    }
    if (needs_widening(s->dtype)) {
        matrix_narrow(to, area, s->dtype, from, pitch, planes, count);
    } else {
        for (int64_t i = 0; i < planes; i++) {
            copy_words(to + i * area * size, from + i * pitch * size, count * size / 4, NULL);
        }
    }
    cpu_block_done(s->call, to, planes, count, area);
}
