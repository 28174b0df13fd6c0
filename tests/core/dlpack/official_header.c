/* Tenon's header beside DLPack's own, whose struct passes without a cast. */
#include "support/expect.h"

#include <dlpack/dlpack.h>

#define SAME_PLACE(theirs, ours)                                                                   \
    _Static_assert(offsetof(DLManagedTensor, theirs) == offsetof(tn_dl_unversioned, ours), #theirs)

SAME_PLACE(dl_tensor.device.device_type, dl_tensor.device_type);
SAME_PLACE(dl_tensor.device.device_id, dl_tensor.device_id);
SAME_PLACE(dl_tensor.byte_offset, dl_tensor.byte_offset);
SAME_PLACE(manager_ctx, manager_ctx);
SAME_PLACE(deleter, deleter);

TEST(the_official_struct_reads_an_export)
{
    tn_scope *scope = tn_scope_begin();
    tn_device *cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    tn_tensor *x = tn_full(TN_SHAPE(2, 3), TN_INT(-7), TN_OPTIONS(.device = cpu, .dtype = TN_I16));
    DLManagedTensor *managed = tn_to_dlpack_unversioned(tn_transpose(x, 0, 1));
    require(managed);
    const DLTensor *seen = &managed->dl_tensor;
    assert_int_equal(seen->device.device_type, kDLCPU);
    assert_int_equal(seen->dtype.code, kDLInt);
    assert_int_equal(seen->dtype.bits, 16);
    assert_int_equal(seen->ndim, 2);
    assert_int_equal(seen->shape[0], 3);
    assert_int_equal(seen->strides[1], 3);
    require(((const int16_t *)seen->data)[5] == -7);
    assert_int_equal(tn_tensor_count(tn_from_dlpack_unversioned(managed, NULL)), 6);
    tn_scope_end(scope);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_official_struct_reads_an_export)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
