/* The steps of real models are one launch each, and give what eager code gives on the CPU. */
#include "npu/fixture.h"

enum { WORDS = 24, WIDTH = 32, HEADS = 2, CAPACITY = 6 };

static tn_tensor *weight(tn_device *device, tn_scheme scheme, int64_t rows, uint64_t seed)
{
    tn_tensor *values =
        tn_mul_scalar(noise(cpu, TN_F32, TN_SHAPE(rows, WIDTH), seed), TN_FLOAT(0.2));
    return tn_to_device(scheme ? tn_quantize(values, scheme, 16) : values, device);
}

/* `cache` is [2, heads, capacity, size]. Gives the logits of the next token, with noise on them. */
static tn_tensor *decode(tn_scheme scheme, tn_tensor *cache, const tn_tensor *token,
                         const tn_tensor *position)
{
    tn_device *device = tn_tensor_device(cache);
    const tn_tensor *embeddings = weight(device, scheme, WORDS, 1);
    tn_tensor *x = tn_take(embeddings, token, 0);
    tn_tensor *qkv = tn_linear(tn_layer_norm(x, TN_NO_TENSOR, TN_NO_TENSOR, 1e-5),
                               weight(device, scheme, (int64_t)3 * WIDTH, 2), TN_NO_TENSOR);
    qkv = tn_rope(tn_reshape(qkv, TN_SHAPE(3, HEADS, 1, -1)), position, 10000, 0, false);
    assert_ok(tn_index_assign(cache, position, tn_slice(qkv, 0, 1, 3, 1), 2));
    tn_tensor *heads = tn_attention_up_to(
        tn_slice(qkv, 0, 0, 1, 1), tn_slice(cache, 0, 0, 1, 1), tn_slice(cache, 0, 1, 2, 1),
        tn_add_scalar(position, TN_INT(1)), TN_NO_TENSOR, TN_NO_SCALAR, true);
    x = tn_add(x, tn_gelu(tn_reshape(heads, TN_SHAPE(1, WIDTH)), true));
    return tn_sub(tn_linear(x, embeddings, TN_NO_TENSOR),
                  tn_uniform_from(TN_SHAPE(1, WORDS), position, TN_F32));
}

static tn_tensor *empty_cache(tn_device *device)
{
    return tn_zeros(TN_SHAPE(2, HEADS, CAPACITY, WIDTH / HEADS), ON(device, TN_F32));
}

static tn_tensor *number(tn_device *device, int value)
{
    return vector_of(device, TN_I32, VALUES(value));
}

TEST(a_decoder_takes_one_launch_for_each_token)
{
    for (tn_scheme scheme = TN_SCHEME_NONE; scheme <= TN_SCHEME_Q4; scheme++) {
        npu_open("fallback = error", "");
        tn_tensor *reference = empty_cache(cpu);
        tn_graph *graph = graph_on(npu);
        tn_tensor *token = tn_graph_input(graph, TN_SHAPE(1), TN_I32);
        tn_tensor *position = tn_graph_input(graph, TN_SHAPE(1), TN_I32);
        tn_tensor *cache = tn_graph_state(graph, empty_cache(npu));
        tn_program *program = program_of(graph, decode(scheme, cache, token, position));
        long launches = counted->launches;
        for (int i = 0; i < CAPACITY; i++) {
            assert_close(run_on(program, INPUTS(number(npu, 4 * i), number(npu, i))),
                         decode(scheme, reference, number(cpu, 4 * i), number(cpu, i)), 1e-4);
        }
        assert_int_equal(counted->launches - launches, CAPACITY);
    }
}

/* Gives the loss, and moves the weight against its gradient. */
static tn_tensor *learn(tn_tensor *value, const tn_tensor *pixels, const tn_tensor *labels)
{
    tn_device *device = tn_tensor_device(value);
    tn_device *twin = tn_device_autodiff(device);
    tn_tensor *tracked = tn_require_grad(tn_to_device(value, twin));
    tn_tensor *x = tn_div_scalar(tn_cast(tn_to_device(pixels, twin), TN_F32), TN_FLOAT(255));
    tn_tensor *loss =
        tn_cross_entropy(tn_relu(tn_linear(x, tracked, TN_NO_TENSOR)), tn_to_device(labels, twin));
    tn_tensor *gradient = tn_to_device(gradient_of(loss, tracked), device);
    assert_ok(tn_assign(value, tn_sub(value, tn_mul_scalar(gradient, TN_FLOAT(0.5)))));
    return tn_to_device(loss, device);
}

TEST(a_step_of_training_is_one_launch)
{
    npu_open("fallback = error", "");
    const tn_tensor *pixels = counting(cpu, TN_U8, TN_SHAPE(5, WIDTH));
    const tn_tensor *labels = counting(cpu, TN_U8, TN_SHAPE(5));
    tn_tensor *reference = weight(cpu, TN_SCHEME_NONE, 10, 3);
    tn_tensor *trained = weight(npu, TN_SCHEME_NONE, 10, 3);
    tn_graph *graph = graph_on(npu);
    tn_tensor *batch = input_like(graph, pixels);
    tn_tensor *classes = input_like(graph, labels);
    tn_program *program = program_of(graph, learn(tn_graph_state(graph, trained), batch, classes));
    long launches = counted->launches;
    for (int step = 0; step < 3; step++) {
        assert_close(run_on(program, INPUTS(tn_to_device(pixels, npu), tn_to_device(labels, npu))),
                     learn(reference, pixels, labels), 1e-5);
    }
    assert_close(trained, reference, 1e-5);
    assert_int_equal(counted->launches - launches, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(a_decoder_takes_one_launch_for_each_token),
        NPU_TEST(a_step_of_training_is_one_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
