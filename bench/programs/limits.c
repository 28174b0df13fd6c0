/* Loops that do nothing but use the memory bus or the FMA units. Each returns the work that it did,
 * in bytes moved or in floating-point operations. */
#include <tenon/base.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define STREAM _mm512_stream_ps
#elif defined(__AVX__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define STREAM _mm256_stream_ps
#else
#define VECTOR_BYTES 16
#endif

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

enum {
    CHAINS = 12, /* independent sums: enough to hide the latency, few enough for the registers */
    STREAMS = 4  /* places read at once, which keeps more cache misses in flight than one does */
};

/* `memory` starts at a page boundary. */
TN_API double limit_read(vector *memory, size_t bytes, int64_t passes);
TN_API double limit_copy(vector *memory, size_t bytes, int64_t passes);
TN_API double limit_stream(vector *memory, size_t bytes, int64_t passes);
TN_API double limit_fma(vector *memory, size_t bytes, int64_t passes);

/* Keeps the compiler from merging passes. */
static void end_pass(void)
{
    __asm__ volatile("" ::: "memory");
}

double limit_read(vector *memory, size_t bytes, int64_t passes)
{
    size_t length = bytes / sizeof(vector) / STREAMS;
    vector sums[STREAMS] = {0};
    for (int64_t pass = 0; pass < passes; pass++) {
        for (size_t i = 0; i + 1 < length; i += 2) {
#pragma GCC unroll 4
            for (size_t s = 0; s < STREAMS; s++) {
                sums[s] += memory[s * length + i] + memory[s * length + i + 1];
            }
        }
        end_pass();
    }
    memory[0] = sums[0] + sums[1] + sums[2] + sums[3];
    return (double)bytes * (double)passes;
}

double limit_copy(vector *memory, size_t bytes, int64_t passes)
{
    size_t half = bytes / sizeof(vector) / 2;
    for (int64_t pass = 0; pass < passes; pass++) {
        for (size_t i = 0; i < half; i++) {
            memory[half + i] = -memory[i];
        }
        end_pass();
    }
    return (double)bytes * (double)passes;
}

/* Two reads and a write that passes the cache by, where the machine can. */
double limit_stream(vector *memory, size_t bytes, int64_t passes)
{
    size_t third = bytes / sizeof(vector) / 3;
    for (int64_t pass = 0; pass < passes; pass++) {
        for (size_t i = 0; i < third; i++) {
            vector sum = memory[i] + memory[third + i];
#ifdef STREAM
            STREAM((float *)&memory[2 * third + i], sum);
#else
            memory[2 * third + i] = sum;
#endif
        }
        end_pass();
    }
    return (double)bytes * (double)passes;
}

double limit_fma(vector *memory, size_t bytes, int64_t passes)
{
    int64_t steps = passes * (int64_t)(bytes / sizeof(vector));
    vector chains[CHAINS], factor = memory[CHAINS], term = memory[CHAINS + 1];
    for (int c = 0; c < CHAINS; c++) {
        chains[c] = memory[c];
    }
    for (int64_t step = 0; step < steps; step++) {
#pragma GCC unroll 12
        for (int c = 0; c < CHAINS; c++) {
            chains[c] = chains[c] * factor + term;
        }
    }
    for (int c = 0; c < CHAINS; c++) {
        memory[c] = chains[c];
    }
    return 2.0 * CHAINS * (double)steps * VECTOR_BYTES / sizeof(float);
}
