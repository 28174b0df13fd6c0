/* Each allocation of a save and a load fails once. */
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/scarcity.h"

#include <stdlib.h>
#include <tenon/io.h>

#define SEEDS SOURCE_DIR "/tests/fuzz/seeds"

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

static tn_tensor *take_from(const char *path, const char *name)
{
    tn_file *file = tn_file_open(path);
    tn_tensor *tensor = tn_file_tensor(file, name, NULL);
    tn_file_close(file);
    return tensor;
}

static void starve_reading(const char *path, const char *name)
{
    setenv("TENON_DEVICE", "cpu", 1);
    tn_tensor *expected = take_from(path, name);
    assert_non_null(expected);
    long refusals = 0;
    for (long count = 0, failed = true; failed; count++) {
        fail_allocation_after(count);
        tn_tensor *back = take_from(path, name);
        failed = allocation_failed();
        if (back) {
            tn_scalar same = {0};
            tn_scope *scope = tn_scope_begin();
            assert_ok(tn_to_scalar(tn_all(tn_eq(back, expected), TN_ALL_AXES, false), &same));
            assert_true(same.integer);
            tn_scope_end(scope);
        } else {
            assert_error(TN_ERR_OUT_OF_MEMORY, "");
            refusals++;
        }
        tn_release(back);
    }
    assert_true(refusals > 5);
    tn_release(expected);
}

TEST(gguf_gives_an_error_or_the_right_values)
{
    starve_reading(SEEDS "/gguf/metadata", "x");
    starve_reading(SEEDS "/gguf/blocks", "a");
}

TEST(npz_gives_an_error_or_the_right_values)
{
    starve_reading(SEEDS "/npz/deflated64", "x");
}

TEST(shards_give_an_error_or_the_right_values)
{
    setenv("TENON_DEVICE", "cpu", 1);
    tn_tensor *tensor =
        tn_from_bytes(values, sizeof values, TN_SHAPE(3), TN_OPTIONS(.dtype = TN_I16));
    assert_ok(tn_save(sandbox_path("1.safetensors"), tensor));
    tn_release(tensor);
    const char *index = "{\"metadata\": {\"n\": 1}, \"weight_map\": {\"out\": \"1.safetensors\"}}";
    starve_reading(sandbox_printf("index.json", "%s", index), "out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(npy_gives_an_error_or_the_right_values),
        cmocka_unit_test(safetensors_gives_an_error_or_the_right_values),
        cmocka_unit_test(gguf_gives_an_error_or_the_right_values),
        cmocka_unit_test(npz_gives_an_error_or_the_right_values),
        cmocka_unit_test(shards_give_an_error_or_the_right_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
