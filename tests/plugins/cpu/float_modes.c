/* The floating-point modes of the calling thread change no result, and are as they were afterwards.
 * Each case runs in a child that has not loaded the plugin, so OpenBLAS starts under them too. */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu_device.h"
#include "support/emulator.h"

enum { SIDE = IS_EMULATED ? 96 : 384, RESULTS = 10, ROUNDS = 3 };

#if defined(__x86_64__)
enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40, STATUS_FLAGS = 0x3f };

static unsigned control_bits(void)
{
    return __builtin_ia32_stmxcsr() & ~(unsigned)STATUS_FLAGS;
}

static void add_control_bits(unsigned bits)
{
    __builtin_ia32_ldmxcsr(control_bits() | bits);
}
#elif defined(__aarch64__)
enum { FLUSH_TO_ZERO = 1 << 24, DENORMALS_ARE_ZERO = FLUSH_TO_ZERO };

static unsigned control_bits(void)
{
    uint64_t bits;
    __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
    return (unsigned)bits;
}

static void add_control_bits(unsigned bits)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)(control_bits() | bits)));
}
#else
enum { FLUSH_TO_ZERO = 0, DENORMALS_ARE_ZERO = 0 };

static unsigned control_bits(void)
{
    return 0;
}

static void add_control_bits(unsigned bits)
{
    (void)bits;
}
#endif

typedef struct modes {
    unsigned bits;
    int rounding, traps;
} modes;

typedef struct results {
    char bytes[RESULTS][sizeof(float) * SIDE * SIDE];
} results;

/* Ordinary values, and tiny ones of which some are subnormal and others have subnormal products. */
static float ordinary[SIDE * SIDE], tiny[SIDE * SIDE];

static void set_modes(const modes *wanted)
{
    require(fesetenv(FE_DFL_ENV) == 0 && fesetround(wanted->rounding) == 0);
    add_control_bits(wanted->bits);
    (void)feenableexcept(wanted->traps); /* some processors have no traps */
}

/* An upload this large starts the pool, without an op. */
static tn_device *start(const char *isa)
{
    static const char zeros[4 << 20];
    tn_device *device = open_cpu("threads = 3\nisa = %s", isa);
    tn_tensor *uploaded = tn_from_bytes(zeros, sizeof zeros, TN_SHAPE(sizeof zeros),
                                        TN_OPTIONS(.device = device, .dtype = TN_U8));
    require(uploaded);
    tn_release(uploaded);
    return device;
}

static void compute(tn_device *device, results *to)
{
    const modes before = {control_bits(), fegetround(), fegetexcept()};
    tn_scope *scope = tn_scope_begin();
    const tn_options *f32 = TN_OPTIONS(.device = device, .dtype = TN_F32);
    tn_tensor *x = tn_from_bytes(ordinary, sizeof ordinary, TN_SHAPE(SIDE, SIDE), f32);
    tn_tensor *y = tn_from_bytes(tiny, sizeof tiny, TN_SHAPE(SIDE, SIDE), f32);
    tn_tensor *few = tn_slice(y, 0, 0, 64, 1);
    const tn_tensor *made[RESULTS] = {
        tn_mul(y, y),
        tn_div(x, y),
        tn_exp(x),
        tn_log(x),
        tn_round(x),
        tn_cast(x, TN_BF16),
        tn_sum(x, TN_LIST(1), false),
        tn_softmax(x, -1),
        tn_matmul(x, x),
        tn_matmul(few, tn_transpose(few, 0, 1)),
    };
    for (int i = 0; i < RESULTS; i++) {
        assert_ok(tn_to_bytes(made[i], to->bytes[i], tn_tensor_bytes(made[i])));
    }
    tn_scope_end(scope);
    require(control_bits() == before.bits && fegetround() == before.rounding &&
            fegetexcept() == before.traps);
}

static void compare(const modes *odd, const char *isa)
{
    static const modes usual = {.rounding = FE_TONEAREST};
    static results expected, got;
    set_modes(odd);
    tn_device *device = start(isa);
    compute(device, &expected);
    /* Modes that were set before the pool started, and then those that are set after. */
    for (int round = 0; round < 2 * ROUNDS; round++) {
        if (round == ROUNDS) {
            set_modes(&usual);
            device = start(isa);
        }
        set_modes(round % 2 ? &usual : odd);
        compute(device, &got);
        require(memcmp(&got, &expected, sizeof got) == 0);
    }
}

static void in_a_child(void **state)
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        compare(*state, "baseline"); /* which hands these products to OpenBLAS */
        compare(*state, "auto");
        _exit(0);
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

#define CASE(title, ...)                                                                           \
    {                                                                                              \
        .name = (title), .test_func = in_a_child, .initial_state = &(modes)                        \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

int main(void)
{
    for (int i = 0; i < SIDE * SIDE; i++) {
        ordinary[i] = (float)(i % 2003 - 1001) / 10;
        tiny[i] = (float)(i % 101) * (i % 7 ? 1e-22F : 1e-41F);
    }
    const struct CMUnitTest tests[] = {
        CASE("flush_to_zero", FLUSH_TO_ZERO, FE_TONEAREST, 0),
        CASE("denormals_are_zero", DENORMALS_ARE_ZERO, FE_TONEAREST, 0),
        CASE("rounding_upward", 0, FE_UPWARD, 0),
        CASE("rounding_downward", 0, FE_DOWNWARD, 0),
        CASE("rounding_toward_zero", 0, FE_TOWARDZERO, 0),
        CASE("traps", 0, FE_TONEAREST, FE_ALL_EXCEPT),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
