/* The processor's floating-point modes. Tenon computes in the default ones, whatever its caller has
 * set: subnormal numbers are kept, results round to nearest, and no exception traps.
 *
 *     float_modes saved = float_modes_enter();
 *     status = compute(...);
 *     float_modes_leave(saved);
 *
 * A compiler may move arithmetic across those two calls, so `compute` must not be inlined. A hot
 * path asks float_modes_are_default first, and skips both calls if it is true. */
#ifndef CORE_FLOAT_MODES_H
#define CORE_FLOAT_MODES_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)

/* The x87 unit counts too: the C library reads the rounding mode there to parse and print. */
typedef struct float_modes {
    uint32_t mxcsr;
    uint16_t x87;
} float_modes;

enum { MXCSR_DEFAULT = 0x1f80, MXCSR_STATUS_BITS = 0x3f, X87_DEFAULT = 0x37f };

static inline uint32_t mxcsr_read(void)
{
    uint32_t mxcsr;
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
    return mxcsr;
}

static inline bool mxcsr_is_default(uint32_t mxcsr)
{
    return (mxcsr & ~(uint32_t)MXCSR_STATUS_BITS) == MXCSR_DEFAULT;
}

static inline bool float_modes_are_default(void)
{
    return mxcsr_is_default(mxcsr_read());
}

/* Sets the units for which `caller` has other modes than the default. An x87 exception that is
 * still flagged would trap as soon as it was unmasked, so those flags are cleared. */
static inline void float_modes_switch(float_modes caller, float_modes wanted)
{
    if (!mxcsr_is_default(caller.mxcsr)) {
        __asm__ volatile("ldmxcsr %0" : : "m"(wanted.mxcsr) : "memory");
    }
    if (caller.x87 != X87_DEFAULT) {
        __asm__ volatile("fnclex; fldcw %0" : : "m"(wanted.x87) : "memory");
    }
}

static inline float_modes float_modes_enter(void)
{
    float_modes saved = {.mxcsr = mxcsr_read()};
    __asm__ volatile("fnstcw %0" : "=m"(saved.x87));
    float_modes_switch(saved, (float_modes){MXCSR_DEFAULT, X87_DEFAULT});
    return saved;
}

static inline void float_modes_leave(float_modes saved)
{
    float_modes_switch(saved, saved);
}

#elif defined(__aarch64__)

/* The register FPCR, in which every mode's default is 0. */
typedef uint64_t float_modes;

static inline float_modes fpcr_read(void)
{
    float_modes fpcr;
    __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
    return fpcr;
}

static inline bool float_modes_are_default(void)
{
    return fpcr_read() == 0;
}

static inline float_modes float_modes_enter(void)
{
    float_modes saved = fpcr_read();
    if (saved != 0) {
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
    }
    return saved;
}

static inline void float_modes_leave(float_modes saved)
{
    if (saved != 0) {
        __asm__ volatile("msr fpcr, %0" : : "r"(saved) : "memory");
    }
}

#else

#include <fenv.h>

typedef fenv_t float_modes;

/* Standard C cannot read every mode, so they are always set. */
static inline bool float_modes_are_default(void)
{
    return false;
}

static inline float_modes float_modes_enter(void)
{
    float_modes saved;
    fegetenv(&saved);
    fesetenv(FE_DFL_ENV);
    return saved;
}

static inline void float_modes_leave(float_modes saved)
{
    fesetenv(&saved);
}

#endif
#endif
