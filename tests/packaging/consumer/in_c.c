/* Saves [0, 1, 2] doubled to the path that it is given, and prints what it reads back. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/io.h>

int main(int argc, char **argv)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = tn_arange(TN_INT(0), TN_INT(3), TN_INT(1), NULL);
    const char *path = argc > 1 ? argv[1] : NULL;
    tn_tensor *back = tn_save(path, tn_add(x, x)) == TN_OK ? tn_load(path, NULL) : NULL;
    int32_t values[3] = {0};
    tn_status status = tn_to_bytes(back, values, sizeof values);
    if (status == TN_OK) {
        printf("%d %d %d\n", values[0], values[1], values[2]);
    } else {
        fprintf(stderr, "%s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return status == TN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
