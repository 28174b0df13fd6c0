/* The C API for reading: look-up, use in place, and lifetimes. The formats are tested in Python. */
#include "support/emulator.h"
#include "support/sandbox.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <tenon/io.h>
#include <unistd.h>

static const float values[] = {1, 2, 3, 4, 5, 6};
static tn_runtime *runtime;
static tn_device *cpu;

static const char *write_model(const char *name)
{
    tn_tensor *w = tn_from_bytes(values, sizeof values, TN_SHAPE(2, 3), TN_OPTIONS(.device = cpu));
    tn_tensor *step = tn_ones(TN_SHAPE_SCALAR, TN_OPTIONS(.device = cpu, .dtype = TN_I8));
    const char *path = sandbox_path(name);
    assert_ok(tn_save_safetensors(path, (tn_named_tensor[]){{"step", step}, {"w", w}}, 2,
                                  (tn_metadata[]){{"z", "last"}, {"a", ""}}, 2));
    tn_release(step);
    tn_release(w);
    return path;
}

static void expect_values(const tn_tensor *tensor)
{
    float back[COUNT_OF(values)];
    assert_ok(tn_to_bytes(tensor, back, sizeof back));
    assert_memory_equal(back, values, sizeof back);
}

static bool is_mapped(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    require(maps);
    bool found = false;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        found = found || strstr(line, name);
    }
    fclose(maps);
    return found;
}

TEST(entries_and_metadata_are_listed_and_found)
{
    tn_file *file = tn_file_open(write_model("listed"));
    assert_int_equal(tn_file_format(file), TN_FORMAT_SAFETENSORS);
    assert_int_equal(tn_file_entry_count(file), 2);
    tn_file_entry entry = {.size = sizeof entry};
    assert_ok(tn_file_entry_at(file, tn_file_find(file, "w"), &entry));
    assert_string_equal(entry.stored_dtype, "F32");
    assert_true(entry.dtype == TN_F32 && entry.rank == 2 && entry.dims[1] == 3 &&
                entry.bytes == 24);
    assert_int_equal(tn_file_metadata_count(file), 2);
    assert_string_equal(tn_file_metadata_at(file, 0).key, "a");
    assert_string_equal(tn_file_metadata(file, "z"), "last");

    tn_clear_error();
    assert_int_equal(tn_file_find(file, "absent"), -1);
    assert_null(tn_file_metadata(file, "absent"));
    assert_int_equal(tn_last_status(), TN_OK);
    assert_fails(tn_file_entry_at(file, 2, &entry), TN_ERR_INDEX, "below 2, got 2");
    assert_refused(tn_file_metadata_at(file, -1).key, TN_ERR_INDEX, "got -1");
    assert_refused(tn_file_tensor(file, "absent", NULL), TN_ERR_INVALID_ARGUMENT,
                   "listed: there is no tensor 'absent'");
    tn_file_close(file);
}

TEST(an_entry_is_filled_as_far_as_its_size_says)
{
    tn_file *file = tn_file_open(write_model("sized"));
    int64_t index = tn_file_find(file, "w");
    tn_file_entry shorter = {.size = offsetof(tn_file_entry, rank), .rank = -7};
    assert_ok(tn_file_entry_at(file, index, &shorter));
    assert_true(shorter.dtype == TN_F32 && shorter.rank == -7);
    struct {
        tn_file_entry entry;
        int64_t later;
    } longer = {{.size = sizeof longer}, -7};
    assert_ok(tn_file_entry_at(file, index, &longer.entry));
    assert_true(longer.entry.size == sizeof longer && longer.entry.rank == 2 && longer.later == -7);
    assert_fails(tn_file_entry_at(file, index, &(tn_file_entry){0}), TN_ERR_INVALID_ARGUMENT,
                 "its size set");
    tn_file_close(file);
}

TEST(a_host_tensor_uses_the_file_in_place_and_outlives_it)
{
    const char *path = write_model("in-place");
    tn_file *file = tn_file_open(path);
    tn_memory_stats stats = {.size = sizeof stats};
    tn_tensor *w = tn_file_tensor(file, "w", TN_OPTIONS(.device = cpu));
    assert_ok(tn_device_memory_stats(cpu, &stats));
    assert_int_equal(stats.in_use, 0);
    tn_tensor *copy = tn_file_copy(file, "w", TN_OPTIONS(.device = cpu));
    tn_file_close(file);
    assert_fails(tn_assign(w, copy), TN_ERR_READ_ONLY, "assign");
    assert_ok(tn_assign(copy, w));

    assert_ok(tn_save_safetensors(path, &(tn_named_tensor){"again", w}, 1, NULL, 0));
    expect_values(w);
    assert_true(is_mapped("/in-place"));
    tn_release(w);
    assert_false(is_mapped("/in-place"));
    expect_values(copy);
    tn_release(copy);
}

TEST(a_device_with_its_own_memory_gets_a_copy)
{
    tn_file *file = tn_file_open(write_model("copied"));
    tn_device *mock = tn_runtime_device(runtime, "mock");
    tn_tensor *w = tn_file_tensor(file, "w", TN_OPTIONS(.device = mock));
    tn_file_close(file);
    assert_false(is_mapped("/copied"));
    assert_ptr_equal(tn_tensor_device(w), mock);
    assert_ok(tn_save(sandbox_path("back.npy"), w));
    tn_release(w);
    w = tn_load(sandbox_path("back.npy"), TN_OPTIONS(.device = cpu));
    assert_true(tn_tensor_is_writable(w));
    expect_values(w);
    tn_release(w);
}

TEST(a_dtype_in_the_options_is_a_check)
{
    tn_file *file = tn_file_open(write_model("checked"));
    assert_refused(tn_file_tensor(file, "w", TN_OPTIONS(.device = cpu, .dtype = TN_F16)),
                   TN_ERR_DTYPE_MISMATCH, "tensor 'w': expected dtype f16, got f32");
    assert_refused(tn_file_tensor(file, "w", TN_OPTIONS(.device = cpu, .dtype = TN_QFLOAT)),
                   TN_ERR_DTYPE_MISMATCH, "and then quantize it");
    assert_refused(tn_file_copy(file, "step", TN_OPTIONS(.device = cpu, .kind = TN_KIND_FLOAT)),
                   TN_ERR_KIND_MISMATCH, "expected kind Float, got dtype i8");
    assert_refused(tn_file_tensor(file, "w", TN_OPTIONS(.device = tn_runtime_device(runtime, "x"))),
                   TN_ERR_NO_DEVICE, "there is no backend 'x'");
    tn_file_close(file);
}

TEST(a_failed_open_explains_the_whole_chain)
{
    tn_file *file = tn_file_open(sandbox_path("absent"));
    assert_int_equal(tn_file_entry_count(file), 0);
    assert_null(tn_file_metadata(file, "key"));
    assert_int_equal(tn_save(sandbox_path("x.npy"), tn_file_tensor(file, "w", NULL)), TN_ERR_IO);
    assert_error(TN_ERR_IO, "absent: cannot open the file: No such file");
    tn_file_close(file);

    assert_refused(tn_file_open(NULL), TN_ERR_INVALID_ARGUMENT, "got NULL");
    assert_refused(tn_file_open(sandbox_path("folder/")), TN_ERR_IO, "got a directory");
    require(mkfifo(sandbox_path("pipe"), 0600) == 0);
    assert_refused(tn_file_open(sandbox_path("pipe")), TN_ERR_IO, "got a pipe");
}

static void expect_truncation(const char *name, tn_tensor *tensor, off_t lost_bytes)
{
    const char *path = sandbox_path(name);
    struct stat facts;
    assert_ok(tn_save(path, tensor));
    tn_file *file = tn_file_open(path);
    require(stat(path, &facts) == 0 && truncate(path, facts.st_size - lost_bytes) == 0);
    const char *entry = tn_file_format(file) == TN_FORMAT_NPY ? "" : "out";
    assert_refused(tn_file_copy(file, entry, TN_OPTIONS(.device = cpu)), TN_ERR_IO, "truncated");
    assert_refused(tn_file_tensor(file, entry, TN_OPTIONS(.device = cpu)), TN_ERR_IO, "truncated");
    tn_file_close(file);
}

/* The file gets its size back, or more, before anyone reads it. */
TEST(a_file_that_shrinks_and_grows_again_is_an_error)
{
    const char *path = sandbox_path("regrows.npy");
    tn_tensor *ones = tn_ones(TN_SHAPE(1024), TN_OPTIONS(.device = cpu));
    for (off_t more = 0; more < 2; more++) {
        struct stat facts;
        assert_ok(tn_save(path, ones));
        require(utimes(path, (struct timeval[]){{1, 0}, {1, 0}}) == 0 && stat(path, &facts) == 0);
        tn_file *file = tn_file_open(path);
        require(truncate(path, 200) == 0 && truncate(path, facts.st_size + more) == 0);
        assert_refused(tn_file_copy(file, "", TN_OPTIONS(.device = cpu)), TN_ERR_IO, "written to");
        tn_file_close(file);
    }
    tn_release(ones);
}

TEST(a_file_that_shrinks_is_an_error)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *small = tn_ones(TN_SHAPE(64, 1024), TN_OPTIONS(.device = cpu));
    tn_tensor *large = tn_broadcast_to(small, TN_SHAPE(20, 64, 1024));
    expect_truncation("shrinks.npy", small, 1);
    expect_truncation("shrinks.npy", large, 20000);
    expect_truncation("shrinks.safetensors", small, 20000);
    expect_truncation("shrinks.safetensors", tn_cast(small, TN_BOOL), 20000);
    expect_truncation("shrinks.safetensors", tn_quantize(small, TN_SCHEME_Q8, 32), 20000);
    tn_scope_end(scope);
}

TEST(more_files_can_be_open_than_the_process_has_descriptors)
{
    skip_if_emulated("qemu lacks process_vm_readv");
    struct rlimit limit;
    require(getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, limit.rlim_max}) == 0);
    const char *path = write_model("many");
    tn_file *files[100];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        files[i] = tn_file_open(path);
    }
    tn_file *cut = tn_file_open(write_model("many-cut"));
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0 && truncate(sandbox_path("many-cut"), 9) == 0);
    assert_refused(tn_file_copy(cut, "w", TN_OPTIONS(.device = cpu)), TN_ERR_IO, "truncated");
    tn_file_close(cut);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        require(i != 90 || unlink(path) == 0);
        tn_tensor *w = tn_file_copy(files[i], "w", TN_OPTIONS(.device = cpu));
        expect_values(w);
        tn_release(w);
        tn_file_close(files[i]);
    }
}

TEST(a_file_with_any_byte_changed_loads_or_is_refused)
{
    unsigned char bytes[400];
    tn_tensor *w = tn_zeros(TN_SHAPE(2, 3), TN_OPTIONS(.device = cpu));
    int loaded = 0;
    int refused = 0;
    for (int format = 0; format < 2; format++) {
        const char *path = sandbox_path(format ? "whole.npy" : "whole.safetensors");
        assert_ok(tn_save(path, w));
        FILE *whole = fopen(path, "rb");
        require(whole);
        size_t size = fread(bytes, 1, sizeof bytes, whole);
        fclose(whole);
        for (size_t at = 0; at < size * 3; at++) {
            unsigned char flip = (unsigned char[]){0x01, 0x20, 0x80}[at % 3];
            bytes[at / 3] ^= flip;
            tn_tensor *back =
                tn_load(sandbox_write("changed", bytes, size), TN_OPTIONS(.device = cpu));
            bytes[at / 3] ^= flip;
            assert_true(back ? tn_tensor_count(back) <= 6 : !!strstr(tn_last_error(), "changed: "));
            back ? loaded++ : refused++;
            tn_release(back);
        }
    }
    assert_true(loaded >= 2 * 24 * 3 && refused > 0);
    tn_release(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_and_metadata_are_listed_and_found),
        cmocka_unit_test(an_entry_is_filled_as_far_as_its_size_says),
        cmocka_unit_test(a_host_tensor_uses_the_file_in_place_and_outlives_it),
        cmocka_unit_test(a_device_with_its_own_memory_gets_a_copy),
        cmocka_unit_test(a_dtype_in_the_options_is_a_check),
        cmocka_unit_test(a_failed_open_explains_the_whole_chain),
        cmocka_unit_test(a_file_that_shrinks_is_an_error),
        cmocka_unit_test(a_file_that_shrinks_and_grows_again_is_an_error),
        cmocka_unit_test(more_files_can_be_open_than_the_process_has_descriptors),
        cmocka_unit_test(a_file_with_any_byte_changed_loads_or_is_refused),
    };
    runtime = sandbox_runtime("[backend.mock]\nlibrary = %s/tests/libloader_mock.so", BUILD_DIR);
    cpu = tn_runtime_device(runtime, "cpu");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tn_runtime_release(runtime);
    return failures;
}
