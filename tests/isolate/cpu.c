/* The CPU plugin in a helper: its groups, its packed weights, and the layers above it. */
#include "isolate/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/io.h>
#include <unistd.h>

#define ON(where, type) TN_OPTIONS(.device = (where), .dtype = (type))
#define SECTION(name, library) "[backend." name "]\nlibrary = " BUILD_DIR library "\n"

static tn_device *cpu;

static void start_with(const char *name, const char *section)
{
    char lines[64];
    snprintf(lines, sizeof lines, "isolate = %s\nlog = info\nfallback = error", name);
    start(lines, "%s", section);
    device = tn_runtime_device(runtime, name);
    cpu = tn_runtime_device(runtime, "cpu");
    require(device && cpu && helper_of(device));
}

static void start_second_cpu(void)
{
    start_with("second", SECTION("second", "/lib/tenon/libtenon-cpu.so"));
}

static void expect_same_bits(const tn_tensor *a, const tn_tensor *b, const char *what)
{
    bool is_quantized = a && tn_tensor_dtype(a) == TN_QFLOAT;
    a = is_quantized ? tn_dequantize(tn_to_device(a, cpu), TN_F32) : a;
    b = is_quantized ? tn_dequantize(b, TN_F32) : b;
    require(a && b);
    size_t bytes = tn_tensor_bytes(a);
    char *both = malloc(2 * bytes);
    require(both && tn_to_bytes(a, both, bytes) == TN_OK &&
            tn_to_bytes(b, both + bytes, bytes) == TN_OK);
    bool are_same = memcmp(both, both + bytes, bytes) == 0;
    free(both);
    if (!are_same) {
        fail_test(__FILE__, __LINE__, "%s gives other bits than on the CPU", what);
    }
}

/* A letter stands for each input. */
static tn_tensor *input_of(char letter, tn_device *where, uint64_t seed)
{
    tn_tensor *x = tn_uniform(TN_SHAPE(2, 2, 32, 32), seed, ON(cpu, TN_F32));
    tn_tensor *matrix =
        tn_reshape(tn_slice(tn_reshape(x, TN_SHAPE(-1)), 0, 0, 1024, 1), TN_SHAPE(32, 32));
    tn_tensor *vector = tn_reshape(tn_slice(matrix, 0, 0, 1, 1), TN_SHAPE(32));
    tn_tensor *small = tn_cast(tn_mul_scalar(x, TN_FLOAT(100)), TN_I8);
    tn_tensor *const made[] = {
        ['x' - 'a'] = x,
        ['m' - 'a'] = matrix,
        ['v' - 'a'] = vector,
        ['b' - 'a'] = tn_gt_scalar(x, TN_FLOAT(0.5)),
        ['h' - 'a'] = tn_cast(x, TN_F16),
        ['i' - 'a'] = small,
        ['p' - 'a'] = tn_arange(TN_INT(0), TN_INT(32), TN_INT(1), ON(cpu, TN_I64)),
        ['s' - 'a'] = tn_full(TN_SHAPE(1), TN_INT(7), ON(cpu, TN_I64)),
        ['l' - 'a'] = tn_full(TN_SHAPE(2), TN_INT(20), ON(cpu, TN_I64)),
        ['q' - 'a'] = tn_quantize(matrix, TN_SCHEME_Q8, 32),
        ['t' - 'a'] = tn_quantize(matrix, TN_SCHEME_Q8, 0),
    };
    return tn_to_device(made[letter - 'a'], where);
}

typedef struct sample {
    const char *name, *inputs, *attributes[4];
} sample;

static tn_tensor *run_sample(const sample *each, tn_device *where, uint64_t seed)
{
    const tn_tensor *inputs[5];
    tn_invocation call = {.size = sizeof call,
                          .name = each->name,
                          .inputs = inputs,
                          .attributes = each->attributes,
                          .options = *each->inputs ? NULL : ON(where, TN_F32)};
    for (; each->inputs[call.input_count]; call.input_count++) {
        inputs[call.input_count] = input_of(each->inputs[call.input_count], where, seed++);
    }
    while (call.attribute_count < 4 && each->attributes[call.attribute_count]) {
        call.attribute_count++;
    }
    tn_tensor *outputs[2] = {0};
    assert_ok(tn_invoke(&call, outputs, 2));
    return outputs[1] ? outputs[1] : outputs[0];
}

/* Calls with indices are always awaited. There is a sample of every other family that the CPU has.
 */
static const sample samples[] = {
    {"leaky_relu", "x", {"alpha=0.3"}},
    {"scalar_sub", "x", {"value=3"}},
    {"pow_scalar", "h", {"value=1.7"}},
    {"lt_scalar", "i", {"value=40"}},
    {"atan2", "xv", {0}},
    {"where", "bxv", {0}},
    {"clip", "x", {"min=0.2", "max=0.7"}},
    {"cast", "x", {"dtype=bf16"}},
    {"var", "x", {"axes=1,2", "correction=1"}},
    {"any", "b", {"axes=1"}},
    {"argmax", "x", {"axis=2"}},
    {"cumsum", "i", {"axis=1"}},
    {"topk", "x", {"k=3", "axis=2", "largest=false"}},
    {"searchsorted", "vx", {"right=true"}},
    {"nonzero", "b", {0}},
    {"triu", "x", {"diagonal=2"}},
    {"matmul", "xx", {0}},
    {"matmul", "mq", {0}},
    {"linear", "xmv", {0}},
    {"linear", "mqv", {0}},
    {"layer_norm", "xvv", {"eps=0.1"}},
    {"attention", "xxxb", {"scale=0.4"}},
    {"attention_up_to", "xxxl", {"causal=true"}},
    {"rope", "xp", {"base=50", "interleaved=true"}},
    {"conv2d", "xx", {"stride=2,1", "padding=3,2"}},
    {"max_pool2d", "x", {"kernel=3,2", "padding=1"}},
    {"normal", "", {"shape=5,7", "seed=3"}},
    {"uniform_from", "s", {"shape=5,7"}},
    {"quantize", "x", {"scheme=q4"}},
    {"quantize", "x", {"scheme=q8", "block=0"}},
    {"dequantize", "q", {0}},
    {"dequantize", "t", {0}},
    {"matmul_int8", "ii", {0}},
    {"conv2d_int8", "ii", {"padding=1"}},
    {"concat", "v", {0}},
};

TEST(the_helper_runs_each_family_when_its_posted_call_is_declined)
{
    for (const sample *each = samples; each < samples + COUNT_OF(samples); each++) {
        tn_op_info info = {.size = sizeof info};
        assert_ok(tn_op_describe(each->name, &info));
        char section[256];
        snprintf(section, sizeof section, SECTION("fickle", "/tests/libtenon-fickle.so") "op = %d",
                 info.op == TN_OP_CONCAT ? TN_OP_ASSIGN : info.op);
        start_with("fickle", section);
        bool same_count = info.op == TN_OP_NONZERO; /* of true elements, and so the same shape */
        require(run_sample(each, device, same_count ? 9 : 1));
        expect_same_bits(run_sample(each, device, 9), run_sample(each, cpu, 9), each->name);
        if (!strstr(logged(), "fickle: declined")) {
            fail_test(__FILE__, __LINE__, "%s was never declined", each->name);
        }
    }
}

static tn_tensor *weight;

static tn_tensor *layer(const tn_tensor *x)
{
    tn_tensor *rows = tn_broadcast_to(tn_reshape(x, TN_SHAPE(1, 1, 4)), TN_SHAPE(64, 128, 4));
    tn_tensor *y = tn_linear(tn_reshape(rows, TN_SHAPE(64, 512)), weight, TN_NO_TENSOR);
    return tn_relu(tn_add_scalar(y, TN_FLOAT(1)));
}

static uint64_t attached(void)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    return stats.attached;
}

static tn_tensor *new_weight(tn_device *where, uint64_t seed)
{
    return tn_normal(TN_SHAPE(512, 512), seed, ON(where, TN_F32));
}

TEST(a_program_is_fused_and_packed_as_it_is_without_isolation)
{
    start_second_cpu();
    tn_program_info infos[2] = {{.size = sizeof infos[0]}, {.size = sizeof infos[0]}};
    tn_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        weight = new_weight(i ? cpu : device, 1);
        tn_program *program = program_of(i ? cpu : device, layer);
        require(run_on(program, tn_neg(four_on(i ? cpu : device))));
        results[i] = run_on(program, four_on(i ? cpu : device));
        assert_ok(tn_program_describe(program, &infos[i]));
        tn_program_release(program);
    }
    require(infos[0].groups > 0 && attached() >= tn_tensor_bytes(weight));
    assert_int_equal(infos[0].steps, infos[1].steps);
    assert_int_equal(infos[0].grouped_nodes, infos[1].grouped_nodes);
    expect_same_bits(results[0], results[1], "the program");
}

TEST(a_program_is_replayed_as_a_device_graph)
{
    start_with("capturing", SECTION("capturing", "/tests/libtenon-capturing.so"));
    weight = new_weight(device, 1);
    tn_program *program = program_of(device, layer);
    weight = new_weight(cpu, 1);
    for (int i = 0; i < 4; i++) {
        tn_tensor *x = tn_mul_scalar(four_on(cpu), TN_FLOAT(i));
        expect_same_bits(run_on(program, tn_to_device(x, device)), layer(x), "a replay");
    }
    tn_program_info info = {.size = sizeof info};
    require(tn_program_describe(program, &info) == TN_OK && info.device_graph_runs == 3);
    tn_program_release(program);
    assert_ok(tn_device_sync(device));
    assert_contains(logged(), "replayed\ncapturing: released its capture");
}

TEST(a_packed_weight_goes_on_a_write_a_release_or_a_trim)
{
    start_second_cpu();
    tn_tensor *x = four_on(device);
    for (int way = 0; way < 3; way++) {
        tn_scope *scope = tn_scope_begin();
        weight = new_weight(device, 1);
        require(layer(x) && attached() == 0 && layer(x) && attached() > 0);
        if (way == 0) {
            assert_ok(tn_assign(weight, new_weight(device, 2)));
            require(attached() == 0);
            tn_tensor *got = layer(x);
            weight = new_weight(cpu, 2);
            expect_same_bits(got, layer(four_on(cpu)), "linear");
        } else if (way == 1) {
            assert_ok(tn_device_trim(device));
            require(attached() == 0);
        }
        assert_ok(tn_scope_end(scope));
        require(attached() == 0);
    }
    assert_ok(tn_device_set_attachment_budget(device, 0));
    weight = new_weight(device, 1);
    require(layer(x) && layer(x) && attached() == 0);
}

static long resident_bytes_of(const char *path)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/smaps", helper_of(device));
    FILE *maps = fopen(line, "re");
    require(maps);
    long bytes = -1;
    for (bool is_in_file = false; fgets(line, sizeof line, maps);) {
        is_in_file |= strstr(line, path) != NULL;
        if (is_in_file && strncmp(line, "Rss:", 4) == 0) {
            bytes = 1024 * strtol(line + 4, NULL, 10);
            break;
        }
    }
    fclose(maps);
    return bytes;
}

static void save_weight(const char *path, uint64_t seed)
{
    const tn_named_tensor named = {.name = "w", .tensor = new_weight(cpu, seed)};
    assert_ok(tn_save_safetensors(path, &named, 1, NULL, 0));
}

static tn_tensor *load_weight(const char *path)
{
    tn_file *file = tn_file_open(path);
    tn_tensor *loaded = tn_file_tensor(file, "w", TN_OPTIONS(.device = device));
    tn_file_close(file);
    require(loaded);
    return loaded;
}

TEST(a_weight_from_a_file_is_mapped_by_the_helper_and_is_not_resident_once_it_is_packed)
{
    start_second_cpu();
    const char *path = sandbox_path("mapped.safetensors");
    save_weight(path, 1);
    tn_scope *scope = tn_scope_begin();
    weight = load_weight(path);
    tn_program *program = program_of(device, layer);
    expect_same_bits(weight, new_weight(cpu, 1), "the weight");
    require(resident_bytes_of(path) >= (long)tn_tensor_bytes(weight));
    require(run_on(program, four_on(device)) && attached() >= tn_tensor_bytes(weight));
    require(resident_bytes_of(path) >= 0 && resident_bytes_of(path) < 1 << 16);
    assert_int_equal(count_descriptors(helper_of(device)), 4);
    tn_program_release(program);
    assert_ok(tn_scope_end(scope));
    require(attached() == 0 && resident_bytes_of(path) == -1);
}

TEST(a_mapped_weight_keeps_its_values_when_its_file_is_saved_again)
{
    start_second_cpu();
    const char *path = sandbox_path("linked.safetensors");
    save_weight(path, 1);
    require(link(path, sandbox_path("second name")) == 0); /* so it is overwritten in place */
    weight = load_weight(path);
    save_weight(path, 2);
    expect_same_bits(weight, new_weight(cpu, 1), "the old weight");
    expect_same_bits(load_weight(path), new_weight(cpu, 2), "the new weight");
}

TEST(gradients_are_verified_and_traced_on_top)
{
    char lines[512];
    snprintf(lines, sizeof lines, "isolate = second\nlayers = verify, trace\ntrace_file = %s",
             sandbox_path("trace.json"));
    start(lines, SECTION("second", "/lib/tenon/libtenon-cpu.so"));
    device = tn_runtime_device(runtime, "second");
    tn_tensor *x = tn_require_grad(four_on(tn_device_autodiff(device)));
    tn_gradients *gradients = tn_backward(tn_sum(tn_square(x), TN_ALL_AXES, false));
    require(helper_of(device) && first_of(tn_grad(gradients, x)) == 2);
    tn_gradients_release(gradients);
    finish(NULL);
    char text[4096] = "";
    FILE *trace = fopen(sandbox_path("trace.json"), "re");
    require(trace && fread(text, 1, sizeof text - 1, trace) > 0);
    fclose(trace);
    assert_contains(text, "\"square\"");
}

TEST(an_isolated_cpu_serves_as_the_host_backend)
{
    start("isolate = cpu\nfallback = allow", " ");
    cpu = tn_runtime_device(runtime, "cpu");
    require(helper_of(cpu) && first_of(tn_square(tn_neg(four_on(device)))) == 1);
    assert_int_equal(tn_device_route_count(device, TN_OP_SQUARE, TN_ROUTE_FALLBACK), 1);
    weight = new_weight(device, 1);
    tn_program *program = program_of(device, layer);
    tn_tensor *got = run_on(program, four_on(device));
    tn_program_release(program);
    weight = new_weight(cpu, 1);
    expect_same_bits(got, layer(four_on(cpu)), "a program that falls back");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(the_helper_runs_each_family_when_its_posted_call_is_declined),
        ISOLATED_TEST(a_program_is_fused_and_packed_as_it_is_without_isolation),
        ISOLATED_TEST(a_program_is_replayed_as_a_device_graph),
        ISOLATED_TEST(a_packed_weight_goes_on_a_write_a_release_or_a_trim),
        ISOLATED_TEST(
            a_weight_from_a_file_is_mapped_by_the_helper_and_is_not_resident_once_it_is_packed),
        ISOLATED_TEST(a_mapped_weight_keeps_its_values_when_its_file_is_saved_again),
        ISOLATED_TEST(gradients_are_verified_and_traced_on_top),
        ISOLATED_TEST(an_isolated_cpu_serves_as_the_host_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
