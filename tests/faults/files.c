/* Failures while tensors are read from each kind of file, to the host and to another device. */
#include "sweep.h"

#include <tenon/io.h>

#define SEEDS SOURCE_DIR "/tests/fuzz/seeds"

static const char *path;

static bool reads(const tn_file *file, int number, tn_device *device, bool copies)
{
    tn_file_entry entry = {.size = sizeof entry};
    EXPECT(tn_file_entry_at(file, number, &entry) == TN_OK);
    if (entry.dtype == TN_DTYPE_NONE) {
        return true;
    }
    tn_tensor *tensor =
        (copies ? tn_file_copy : tn_file_tensor)(file, entry.name, TN_OPTIONS(.device = device));
    tn_tensor *plain = entry.dtype == TN_QFLOAT ? tn_dequantize(tensor, TN_F32) : tn_clone(tensor);
    bool done = keep(number, plain);
    tn_release(plain);
    tn_release(tensor);
    return done;
}

static bool reads_all(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_file *file = NULL;
    bool done = RETRIED(file = tn_file_open(path));
    for (int64_t i = 0; done && i < tn_file_metadata_count(file); i++) {
        tn_metadata_array array = {.size = sizeof array};
        const char *key = tn_file_metadata_at(file, i).key;
        tn_status status = TN_OK;
        done = RETRIED((status = tn_file_metadata_array(file, key, &array)) == TN_OK ||
                       status == TN_ERR_UNSUPPORTED_DTYPE);
        if (done) {
            tn_clear_error();
        }
    }
    for (int i = 0; done && i < tn_file_entry_count(file); i++) {
        done = RETRIED(reads(file, i, device, false)) && RETRIED(reads(file, i, device, true));
    }
    tn_file_close(file);
    return done;
}

static void sweep_file(const char *name, const char *given)
{
    path = given;
    sweep(name, FAULTY_CPU, "cpu", reads_all, .reaches = "allocate ");
    sweep(name, "fallback = allow\n" FAULTY_CPU FAULTY("quad"), "quad", reads_all,
          .reaches = "allocate upload ");
}

TEST(gguf)
{
    sweep_file("GGUF metadata", SEEDS "/gguf/metadata");
    sweep_file("GGUF blocks", SEEDS "/gguf/blocks");
}

TEST(npz)
{
    sweep_file("stored .npz", SEEDS "/npz/stored");
    sweep_file("deflated .npz", SEEDS "/npz/deflated64");
}

TEST(shards)
{
    tn_runtime *runtime = sandbox_runtime("[tenon]\ndiscover = false\n[backend.cpu]\nthreads = 1");
    tn_scope *scope = tn_scope_begin();
    tn_tensor *plain = sample(tn_runtime_device(runtime, "cpu"), TN_SHAPE(2, 32), 1);
    const tn_named_tensor first = {"a", plain},
                          second = {"b", tn_quantize(plain, TN_SCHEME_Q8, 32)};
    assert_ok(tn_save_safetensors(sandbox_path("1.safetensors"), &first, 1, NULL, 0));
    assert_ok(tn_save_safetensors(sandbox_path("2.safetensors"), &second, 1, NULL, 0));
    assert_ok(tn_scope_end(scope));
    tn_runtime_release(runtime);
    sweep_file("shards",
               sandbox_printf("index.json", "{\"metadata\": {\"n\": 1}, \"weight_map\": {\"a\": "
                                            "\"1.safetensors\", \"b\": \"2.safetensors\"}}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gguf),
        cmocka_unit_test(npz),
        cmocka_unit_test(shards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
