/* Failures while an ONNX model is opened, and while it runs eagerly and as a program. The arguments
 * are models, each with its inputs in a safetensors file of its name and ".inputs". A name with
 * "npu" in it runs on the test NPU, one with "eager" as no program, and one with
 * "dynamic" either way. test_onnx.py writes them. */
#include "sweep.h"

#include <stdio.h>
#include <string.h>
#include <tenon/onnx.h>

enum { MOST_PORTS = 16 };

static char **paths;
static const char *path;
static bool is_eager;

static int32_t read_inputs(const tn_file *file, tn_device *device, tn_named_tensor *inputs)
{
    int32_t count = (int32_t)tn_file_entry_count(file);
    require(file && count <= MOST_PORTS);
    for (int32_t i = 0; i < count; i++) {
        tn_file_entry entry = {.size = sizeof entry};
        assert_ok(tn_file_entry_at(file, i, &entry));
        inputs[i] = (tn_named_tensor){entry.name,
                                      tn_file_copy(file, entry.name, TN_OPTIONS(.device = device))};
    }
    return count;
}

static bool runs(tn_onnx_model *model, const tn_named_tensor *inputs, int32_t count)
{
    tn_tensor *outputs[MOST_PORTS];
    memset(outputs, 1, sizeof outputs);
    bool has_run = tn_onnx_run(model, inputs, count, outputs, MOST_PORTS, NULL) == TN_OK;
    tn_onnx_info info = {.size = sizeof info};
    EXPECT(tn_onnx_describe(model, &info) == TN_OK);
    bool done = has_run;
    for (int i = 0; i < info.output_count; i++) {
        EXPECT(has_run == (outputs[i] != NULL));
        done = done && keep(i, outputs[i]);
        tn_release(outputs[i]);
    }
    return done;
}

/* There is no scope here, which would hide a handle that the library forgets. */
static bool opens_and_runs(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    char inputs_path[4096];
    snprintf(inputs_path, sizeof inputs_path, "%s.inputs", path);
    tn_named_tensor inputs[MOST_PORTS];
    faults_pause();
    tn_file *file = tn_file_open(inputs_path);
    int32_t count = read_inputs(file, device, inputs);
    faults_resume();
    const tn_onnx_options options = {sizeof options, .max_programs = is_eager ? -1 : 0};
    tn_onnx_model *model = NULL;
    bool done = tn_last_status() == TN_OK && RETRIED(model = tn_onnx_open(path, device, &options));
    for (int turn = 0; done && turn < (is_eager ? 1 : 2); turn++) {
        done = RETRIED(runs(model, inputs, count));
    }
    if (done && !strstr(path, "dynamic")) { /* a failure must not make it eager for good */
        tn_onnx_info info = {.size = sizeof info};
        faults_pause();
        done = runs(model, inputs, count);
        EXPECT(!done ||
               (tn_onnx_describe(model, &info) == TN_OK && is_eager == !info.program_runs));
        faults_resume();
    }
    tn_onnx_close(model);
    for (int32_t i = 0; i < count; i++) {
        tn_release((tn_tensor *)inputs[i].tensor);
    }
    tn_file_close(file);
    return done;
}

TEST(each_model)
{
    int complaints = 0;
    require(*paths);
    for (; (path = *paths); paths++) {
        const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
        is_eager = strstr(name, "eager");
        const char *device = strstr(name, "npu") ? "npu" : "cpu";
        complaints += sweep_complaints(&(scenario){name, "fallback = allow\n" FAULTY_CPU FAULTY_NPU,
                                                   device, opens_and_runs, .reaches = ""});
    }
    assert_int_equal(complaints, 0);
}

int main(int count, char **words)
{
    (void)count;
    paths = words + 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
