/* A program's mistakes with handles that it has released. With an argument, it expects that no
 * handle is ever reused. */
#include "core/remote/fixture.h"

#include <tenon/io.h>

#define CAUGHT(call) assert_refused(call, TN_ERR_INVALID_ARGUMENT, "released already")
#define CAUGHT_STATUS(call) assert_fails(call, TN_ERR_INVALID_ARGUMENT, "released already")

static bool is_never_reused;

static tn_tensor *filled(double value)
{
    return tn_full(TN_SHAPE(2, 2), TN_FLOAT(value), ON(cpu, TN_F32));
}

static tn_tensor *released_by_its_scope(void)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = filled(1);
    assert_ok(tn_scope_end(scope));
    return x;
}

TEST(a_second_release_is_reported_and_harms_nothing)
{
    tn_tensor *x = released_by_its_scope();
    tn_release(x);
    assert_error(TN_ERR_INVALID_ARGUMENT, "tn_release: the handle was released already");
    assert_contains(logged(), "tn_release: the handle was released already");
    tn_tensor *twos = filled(2);
    tn_tensor *threes = filled(3);
    tn_release(x);
    assert_error(TN_ERR_INVALID_ARGUMENT, "released already");
    assert_values(twos, 2, 2, 2, 2);
    assert_values(threes, 3, 3, 3, 3);
}

TEST(a_released_handle_is_refused_by_every_kind_of_call)
{
    tn_tensor *good = filled(2);
    tn_tensor *on_twin = tn_to_device(good, tn_device_autodiff(cpu));
    tn_tensor *x = released_by_its_scope();
    tn_scalar value;
    CAUGHT(tn_add(x, x));
    CAUGHT_STATUS(tn_save(sandbox_path("released.npy"), x));
    CAUGHT(tn_add(x, good));
    CAUGHT(tn_add(good, x));
    CAUGHT(tn_add(on_twin, x));
    CAUGHT(tn_mul_scalar(x, TN_INT(2)));
    CAUGHT(tn_exp(x));
    CAUGHT(tn_transpose(x, 0, 1));
    CAUGHT(tn_reshape(x, TN_SHAPE(4)));
    CAUGHT(tn_slice(x, 0, 0, 1, 1));
    CAUGHT(tn_contiguous(x));
    CAUGHT(tn_cast(x, TN_F32));
    CAUGHT(tn_sum(x, TN_ALL_AXES, false));
    CAUGHT(tn_linear(good, good, x));
    CAUGHT(tn_concat(INPUTS(good, x), 0));
    CAUGHT(tn_quantize(x, TN_SCHEME_Q8, 0));
    CAUGHT(tn_zeros_like(x));
    CAUGHT(by_name("relu", INPUTS(x), ""));
    CAUGHT_STATUS(tn_assign(x, good));
    CAUGHT_STATUS(tn_assign(good, x));
    CAUGHT_STATUS(tn_to_scalar(x, &value));
    CAUGHT(tn_clone(x));
    CAUGHT(tn_keep(x));
    CAUGHT(tn_to_device(x, remote));
    CAUGHT(tn_tensor_device(x));
    CAUGHT(tn_to_string(x));
    CAUGHT(tn_to_dlpack(x));
    CAUGHT(tn_into_host_buffer(x));
    CAUGHT(tn_into_primitive(x, tn_device_backend(cpu), TN_BRIDGE_FLOAT));
    CAUGHT(tn_require_grad(x));
    CAUGHT(tn_backward(x));
}

TEST(a_released_handle_waits_before_it_is_reused)
{
    tn_tensor *good = filled(2);
    tn_tensor *x = released_by_its_scope();
    for (int i = 0; i < (is_never_reused ? 10000 : 32); i++) {
        tn_tensor *later = tn_clone(good);
        CAUGHT(tn_neg(x));
        tn_release(later);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    is_never_reused = argc > 1;
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_second_release_is_reported_and_harms_nothing),
        FIXTURE_TEST(a_released_handle_is_refused_by_every_kind_of_call),
        FIXTURE_TEST(a_released_handle_waits_before_it_is_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
