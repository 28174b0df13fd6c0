/* Threads open, read and close a file while another overwrites it in place. */
#include "support/expect.h"
#include "support/sandbox.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>
#include <unistd.h>

enum { READERS = 3, ROUNDS = 200, BYTES = 20000 };

static const char *other_path;

static tn_status save_filled(const char *path, unsigned char value)
{
    unsigned char bytes[BYTES];
    memset(bytes, value, sizeof bytes);
    tn_tensor *tensor = tn_from_bytes(bytes, BYTES, TN_SHAPE(BYTES), TN_OPTIONS(.dtype = TN_U8));
    tn_status status = tn_save(path, tensor);
    tn_release(tensor);
    return status;
}

/* Returns the file if every copy of its tensor held the old values. */
static void *read_repeatedly(void *file)
{
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++) {
        unsigned char bytes[BYTES];
        tn_tensor *copy = tn_file_copy(file, "out", NULL);
        right = tn_to_bytes(copy, bytes, BYTES) == TN_OK && bytes[0] == 1 && bytes[BYTES - 1] == 1;
        tn_release(copy);
        tn_file_close(tn_file_open(other_path));
    }
    return right ? file : NULL;
}

TEST(an_open_file_keeps_its_values)
{
    const char *path = sandbox_path("a.safetensors");
    other_path = sandbox_path("other.npy");
    assert_ok(save_filled(path, 1));
    assert_ok(save_filled(other_path, 3));
    require(link(path, sandbox_path("link.safetensors")) == 0);
    tn_file *file = tn_file_open(path);
    pthread_t readers[READERS];
    for (int i = 0; i < READERS; i++) {
        require(pthread_create(&readers[i], NULL, read_repeatedly, file) == 0);
    }
    assert_ok(save_filled(path, 2));
    for (int i = 0; i < READERS; i++) {
        void *result = NULL;
        require(pthread_join(readers[i], &result) == 0);
        assert_non_null(result);
    }
    assert_non_null(read_repeatedly(file));
    tn_file_close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_open_file_keeps_its_values)};
    setenv("TENON_DEVICE", "cpu", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
