/* The keys `isa`, `vnni` and `threads`, and their defaults. */
#include <sched.h>
#include <string.h>

#include "cpu_device.h"

/* By a check that is independent of the plugin's. */
static size_t best_isa(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
        return 2;
    }
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
    /* Linux answers for this register, whose bits 44 to 47 count the dot product's versions. */
    uint64_t features = 0;
    __asm__ volatile("mrs %0, id_aa64isar0_el1" : "=r"(features));
    return (features >> 44 & 0xf) != 0;
#else
    return 0;
#endif
}

TEST(the_best_instruction_set_is_the_default)
{
    assert_contains(model_of(open_cpu("threads = 1")), cpu_isas[best_isa()]);
    assert_contains(model_of(open_cpu("isa = auto")), cpu_isas[best_isa()]);
}

TEST(an_instruction_set_is_used_if_the_cpu_has_it_and_else_refused)
{
    for (size_t i = 0; i < COUNT_OF(cpu_isas); i++) {
        if (i <= best_isa()) {
            assert_contains(model_of(open_cpu("isa = %s", cpu_isas[i])), cpu_isas[i]);
        } else {
            assert_refused(open_cpu("isa = %s", cpu_isas[i]), TN_ERR_CONFIG, "lacks");
        }
    }
#ifdef __aarch64__
    assert_refused(open_cpu("isa = avx2"), TN_ERR_CONFIG, "lacks");
#else
    assert_refused(open_cpu("isa = neon-dot"), TN_ERR_CONFIG, "lacks");
#endif
    assert_refused(open_cpu("isa = avx3"), TN_ERR_CONFIG, "avx2");
}

TEST(vnni_is_used_where_the_cpu_has_it_unless_the_key_forbids)
{
#ifdef __x86_64__
    if (best_isa() == 2) {
        const bool is_used = strstr(model_of(open_cpu("isa = avx512")), "with vnni");
        require(is_used == (__builtin_cpu_supports("avx512vnni") != 0));
    }
#endif
    require(!strstr(model_of(open_cpu("isa = baseline\nvnni = true")), "vnni"));
    require(!strstr(model_of(open_cpu("vnni = false")), "vnni"));
    assert_refused(open_cpu("vnni = seldom"), TN_ERR_CONFIG, "vnni");
}

TEST(the_thread_count_is_the_keys)
{
    assert_contains(model_of(open_cpu("threads = 7")), " 7 threads");
    assert_refused(open_cpu("threads = 0"), TN_ERR_CONFIG, "threads");
    assert_refused(open_cpu("threads = many"), TN_ERR_CONFIG, "threads");
}

TEST(the_default_thread_count_follows_the_affinity_mask)
{
    cpu_set_t before;
    cpu_set_t one;
    require(sched_getaffinity(0, sizeof before, &before) == 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    const char *model = model_of(open_cpu("isa = auto"));
    require(sched_setaffinity(0, sizeof before, &before) == 0);
    assert_contains(model, " 1 thread)");
}

/* Under an emulated CPU without AVX, an instruction that it lacks would end the program. */
TEST(every_op_without_required_attributes_runs)
{
    tn_device *device = open_cpu("threads = 2");
    tn_scope *scope = tn_scope_begin();
    const tn_dtype dtypes[] = {TN_F32, TN_F64, TN_F16, TN_BF16, TN_I8, TN_U64};
    for (tn_op op = TN_OP_EXP; op <= TN_OP_RMS_NORM; op++) {
        tn_op_info info = {.size = sizeof info};
        assert_ok(tn_op_describe(tn_op_name(op), &info));
        const bool plain = info.min_inputs <= 2 && op != TN_OP_CAST && op != TN_OP_TOPK &&
                           info.family != TN_FAMILY_TAKE && info.family != TN_FAMILY_GATHER;
        for (size_t i = 0; plain && i < COUNT_OF(dtypes); i++) {
            if (info.dtypes & TN_DTYPE_BIT(dtypes[i])) {
                const tn_options *options = TN_OPTIONS(.device = device, .dtype = dtypes[i]);
                tn_tensor *x = tn_transpose(tn_ones(TN_SHAPE(37, 37), options), 0, 1);
                require(run_op(tn_op_name(op), x, info.min_inputs == 2 ? x : NULL, NULL));
            }
        }
    }
    tn_tensor *bytes = tn_ones(TN_SHAPE(37, 37), TN_OPTIONS(.device = device, .dtype = TN_I8));
    require(run_op("matmul_int8", bytes, bytes, NULL));
    tn_tensor *ones = tn_ones(TN_SHAPE(200, 200), TN_OPTIONS(.device = device));
    tn_scalar sum;
    assert_ok(tn_to_scalar(tn_sum(tn_matmul(ones, ones), TN_ALL_AXES, false), &sum));
    require(sum.real == 200 * 200 * 200);
    tn_scope_end(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_instruction_set_is_the_default),
        cmocka_unit_test(an_instruction_set_is_used_if_the_cpu_has_it_and_else_refused),
        cmocka_unit_test(vnni_is_used_where_the_cpu_has_it_unless_the_key_forbids),
        cmocka_unit_test(the_thread_count_is_the_keys),
        cmocka_unit_test(the_default_thread_count_follows_the_affinity_mask),
        cmocka_unit_test(every_op_without_required_attributes_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
