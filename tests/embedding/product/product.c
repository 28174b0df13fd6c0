/* A product's program. It opens a sealed runtime on the config text in its argument, and multiplies
 * from two threads, saves and loads a file, and runs an ONNX model. Unless it has just one
 * argument, its runtime is not sealed. With LINKED, it has the CPU backend inside. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/io.h>
#include <tenon/onnx.h>
#include <unistd.h>

static void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", tn_last_error());
        exit(EXIT_FAILURE);
    }
}

static double sum_of(const tn_tensor *x)
{
    tn_scalar sum = {0};
    check(tn_to_scalar(tn_sum(tn_reshape(x, TN_SHAPE(-1)), TN_LIST(0), false), &sum) == TN_OK);
    return sum.real;
}

/* This is large enough for the pool, and for OpenBLAS with every instruction set. */
static void *multiply(void *result)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = tn_ones(TN_SHAPE(512, 512), TN_OPTIONS(.dtype = TN_F64));
    *(double *)result = sum_of(tn_matmul(x, x));
    tn_scope_end(scope);
    return NULL;
}

/* What goes to a pipe is drafted elsewhere than in the pipe's folder. */
static double save_and_load(void)
{
    if (access("pipe.npy", F_OK) == 0) {
        check(tn_save("pipe.npy", tn_ones(TN_SHAPE(1), NULL)) == TN_OK);
    }
    check(tn_save("x.safetensors", tn_exp(tn_zeros(TN_SHAPE(6), NULL))) == TN_OK);
    return sum_of(tn_load("x.safetensors", NULL));
}

static double run_model(const tn_tensor *x)
{
    tn_onnx_model *model = tn_onnx_open("model.onnx", tn_tensor_device(x), NULL);
    tn_tensor *y = NULL;
    check(tn_onnx_run(model, &(tn_named_tensor){"x", x}, 1, &y, 1, NULL) == TN_OK);
    tn_onnx_close(model);
    return sum_of(y);
}

/* A global of C++ may do the same, before the constructors of a static library would have run. */
__attribute__((constructor)) static void use_tenon_before_main(void)
{
#ifdef LINKED
    check(tn_register_backend(&tn_linked_cpu) == TN_OK);
    tn_runtime *runtime = tn_runtime_open_options(
        &(tn_runtime_options){.size = sizeof(tn_runtime_options), .sealed = true});
    tn_scope *scope = tn_scope_begin();
    tn_device *device = tn_runtime_device(runtime, NULL);
    tn_tensor *x = tn_ones(TN_SHAPE(512, 512), TN_OPTIONS(.device = device, .dtype = TN_F64));
    check(sum_of(tn_matmul(x, x)) == 512 * 512 * 512);
    tn_scope_end(scope);
    tn_runtime_release(runtime);
#endif
}

int main(int count, char **words)
{
    tn_runtime_options options = {.size = sizeof options, .sealed = count == 2};
    options.config_text = words[1];
    tn_runtime *runtime = tn_runtime_open_options(&options);
    check(tn_runtime_set_default(runtime) == TN_OK);
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = tn_ones(TN_SHAPE(3), NULL);
    check(x);

    double products[2];
    pthread_t other;
    check(pthread_create(&other, NULL, multiply, &products[1]) == 0);
    multiply(&products[0]);
    pthread_join(other, NULL);
    printf("%.0f %.0f %g %g\n", products[0], products[1], save_and_load(), run_model(x));
    tn_scope_end(scope);
    tn_runtime_release(runtime);
}
