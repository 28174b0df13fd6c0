/* Each allocation of a save and a load fails once. */
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/scarcity.h"

#include <stdlib.h>
#include <tenon/io.h>

static const int16_t values[] = {1, -2, 3};

static tn_tensor *through_npy(const char *path, const tn_tensor *tensor)
{
    return tn_save(path, tensor) == TN_OK ? tn_load(path, NULL) : NULL;
}

static tn_tensor *through_safetensors(const char *path, const tn_tensor *tensor)
{
    if (tn_save_safetensors(path, (tn_named_tensor[]){{"a", tensor}, {"b", tensor}}, 2,
                            &(tn_metadata){"key", "value"}, 1) != TN_OK) {
        return NULL;
    }
    tn_file *file = tn_file_open(path);
    tn_tensor *back = tn_file_tensor(file, "b", NULL);
    tn_file_close(file);
    return back;
}

static void starve(tn_tensor *(*round_trip)(const char *, const tn_tensor *))
{
    setenv("TENON_DEVICE", "cpu", 1);
    const char *path = sandbox_path("file.npy");
    tn_tensor *tensor =
        tn_from_bytes(values, sizeof values, TN_SHAPE(3), TN_OPTIONS(.dtype = TN_I16));
    long refusals = 0;
    for (long count = 0, failed = true; failed; count++) {
        fail_allocation_after(count);
        tn_tensor *back = round_trip(path, tensor);
        failed = allocation_failed();
        if (!back) {
            assert_error(TN_ERR_OUT_OF_MEMORY, "");
            refusals++;
            back = round_trip(path, tensor);
        }
        int16_t got[3] = {0};
        assert_ok(tn_to_bytes(back, got, sizeof got));
        assert_memory_equal(got, values, sizeof got);
        tn_release(back);
    }
    assert_true(refusals > 10);
    tn_release(tensor);
}

TEST(npy_gives_an_error_or_the_right_values)
{
    starve(through_npy);
}

TEST(safetensors_gives_an_error_or_the_right_values)
{
    starve(through_safetensors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_gives_an_error_or_the_right_values),
        cmocka_unit_test(safetensors_gives_an_error_or_the_right_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
