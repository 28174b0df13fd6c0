/* Holds the plugin's own declarations of NCCL to nccl.h. */
#include <nccl.h>
#include <stddef.h>

#define GPU_NCCL_TYPES
typedef ncclResult_t gpu_nccl_result;
typedef ncclDataType_t gpu_nccl_dtype;
typedef ncclRedOp_t gpu_nccl_op;
typedef ncclComm_t gpu_nccl_comm;
typedef cudaStream_t gpu_nccl_stream;
typedef ncclUniqueId gpu_nccl_id;
typedef ncclConfig_t gpu_nccl_options;

#include "collective/interface.h"
#include "support/expect.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it names a type */
#define HOLD_FUNCTION(result, name, parameters)                                                    \
    require(__builtin_types_compatible_p(__typeof__(&name), result(*) parameters));
/* NOLINTEND(bugprone-macro-parentheses) */

TEST(the_functions_have_the_same_parameters)
{
    GPU_NCCL_FUNCTIONS(HOLD_FUNCTION)
    assert_int_equal(sizeof(ncclResult_t), sizeof(int));
    assert_int_equal(sizeof(ncclDataType_t), sizeof(int));
    assert_int_equal(sizeof(ncclRedOp_t), sizeof(int));
    assert_int_equal(sizeof(ncclComm_t), sizeof(void *));
    assert_int_equal(sizeof(ncclUniqueId), sizeof(tn_communicator_id));
    assert_int_equal(_Alignof(ncclUniqueId), _Alignof(tn_communicator_id));
}

TEST(the_constants_have_the_same_values)
{
    static const int pairs[][2] = {{GPU_NCCL_OLDEST, NCCL_VERSION(2, 14, 0)},
                                   {GPU_NCCL_SUCCESS, ncclSuccess},
                                   {GPU_NCCL_SYSTEM_ERROR, ncclSystemError},
                                   {GPU_NCCL_INVALID_ARGUMENT, ncclInvalidArgument},
                                   {GPU_NCCL_INVALID_USAGE, ncclInvalidUsage},
                                   {GPU_NCCL_REMOTE_ERROR, ncclRemoteError},
                                   {GPU_NCCL_IN_PROGRESS, ncclInProgress},
                                   {GPU_NCCL_SUM, ncclSum},
                                   {GPU_NCCL_PRODUCT, ncclProd},
                                   {GPU_NCCL_MAX, ncclMax},
                                   {GPU_NCCL_MIN, ncclMin},
                                   {GPU_NCCL_I8, ncclInt8},
                                   {GPU_NCCL_U8, ncclUint8},
                                   {GPU_NCCL_I32, ncclInt32},
                                   {GPU_NCCL_U32, ncclUint32},
                                   {GPU_NCCL_I64, ncclInt64},
                                   {GPU_NCCL_U64, ncclUint64},
                                   {GPU_NCCL_F16, ncclFloat16},
                                   {GPU_NCCL_F32, ncclFloat32},
                                   {GPU_NCCL_F64, ncclFloat64},
                                   {GPU_NCCL_BF16, ncclBfloat16}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        assert_int_equal(pairs[i][0], pairs[i][1]);
    }
}

TEST(the_config_begins_in_the_same_way)
{
    const ncclConfig_t theirs = NCCL_CONFIG_INITIALIZER;
    assert_int_equal(theirs.magic, GPU_NCCL_MAGIC);
    assert_int_equal(offsetof(ncclConfig_t, size), offsetof(gpu_nccl_config, size));
    assert_int_equal(offsetof(ncclConfig_t, magic), offsetof(gpu_nccl_config, magic));
    assert_int_equal(offsetof(ncclConfig_t, version), offsetof(gpu_nccl_config, version));
    assert_int_equal(offsetof(ncclConfig_t, blocking), offsetof(gpu_nccl_config, blocking));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_functions_have_the_same_parameters),
        cmocka_unit_test(the_constants_have_the_same_values),
        cmocka_unit_test(the_config_begins_in_the_same_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
