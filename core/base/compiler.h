/* Hints for the compiler, and two small macros that C lacks. */
#ifndef CORE_COMPILER_H
#define CORE_COMPILER_H

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten)) /* inlines every call that it can, at any depth */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#define CACHE_LINE 64

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
