/* Each op gives what it gives by name, with its defaults and with other values. test_headers.py
 * checks that this program reaches every function of the C headers, so it calls none itself. */
#include "expect.hpp"

#include <iterator>
#include <sstream>

using namespace tenon;

static bool same(const Tensor &a, const Tensor &b)
{
    if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
        return false;
    }
    if (a.dtype() == TN_QFLOAT) {
        return same(quantized_values(a), quantized_values(b)) &&
               same(quantized_scales(a), quantized_scales(b));
    }
    std::string first(a.bytes(), 0), second(b.bytes(), 0);
    a.to_bytes(first.data(), first.size());
    b.to_bytes(second.data(), second.size());
    return first == second;
}

/* `words` are the op's name and its attributes, with a space between each two. */
static Tensor by_name(const std::string &words, const std::vector<OptionalTensor> &inputs,
                      size_t output = 0)
{
    std::istringstream stream(words);
    std::string name;
    stream >> name;
    return invoke_op(name, inputs, {std::istream_iterator<std::string>(stream), {}}).at(output);
}

#define AGREES(call, words, ...) require(same(call, by_name(words, {__VA_ARGS__})))
#define AGREES_ALONE(call, words) require(same(call, by_name(words, {})))

/* A table in place of one line for each op keeps the linter's work small. */
using Unary = Tensor (*)(const Tensor &);
struct Binary {
    const char *name;
    Tensor (*tensors)(const Tensor &, const Tensor &);
    Tensor (*right)(const Tensor &, Scalar);
    Tensor (*left)(Scalar, const Tensor &);
};
#define UNARY(name)                                                                                \
    {                                                                                              \
#name, tenon::name                                                                         \
    }
#define FORMS(name, function)                                                                      \
    {                                                                                              \
        name, tenon::function, tenon::function, tenon::function                                    \
    }
#define BINARY(name) FORMS(#name, name)

TEST(unary_ops)
{
    const std::pair<const char *, Unary> ops[] = {
        UNARY(exp),   UNARY(expm1),    UNARY(log),    UNARY(log1p),   UNARY(log2),
        UNARY(log10), UNARY(sqrt),     UNARY(rsqrt),  UNARY(recip),   UNARY(sin),
        UNARY(cos),   UNARY(tan),      UNARY(asin),   UNARY(acos),    UNARY(atan),
        UNARY(sinh),  UNARY(cosh),     UNARY(tanh),   UNARY(asinh),   UNARY(acosh),
        UNARY(atanh), UNARY(erf),      UNARY(floor),  UNARY(ceil),    UNARY(round),
        UNARY(trunc), UNARY(isnan),    UNARY(isinf),  UNARY(signbit), UNARY(abs),
        UNARY(neg),   UNARY(sign),     UNARY(square), UNARY(relu),    UNARY(sigmoid),
        UNARY(silu),  UNARY(softplus), UNARY(mish),   UNARY(nonzero), UNARY(contiguous)};
    const Tensor x = from_vector<float>({-1.75F, -0.25F, 0, 0.625F, 2.5F, INFINITY, NAN});
    for (const auto &[name, op] : ops) {
        expect(same(op(x), by_name(name, {x})), name, __LINE__);
    }
    AGREES(clip(x, std::nullopt, 1), "clip max=1", x);
    AGREES(leaky_relu(x), "leaky_relu", x);
    AGREES(leaky_relu(x, 0.5), "leaky_relu alpha=0.5", x);
    AGREES(gelu(x), "gelu", x);
    AGREES(gelu(x, true), "gelu approximate=true", x);
    AGREES(cast(x, TN_F8E4M3), "cast dtype=f8e4m3", x);
    AGREES(cast(x, TN_F8E4M3, false), "cast dtype=f8e4m3 saturate=false", x);
}

static void check_forms(const std::vector<Binary> &ops, const Tensor &x)
{
    const Tensor three = full(x.shape(), 3, x.dtype());
    for (const Binary &op : ops) {
        const Tensor right = by_name(op.name, {x, three}), left = by_name(op.name, {three, x});
        expect(same(op.tensors(x, three), right) && same(op.right(x, 3), right) &&
                   same(op.left(3, x), left),
               op.name, __LINE__);
    }
}

TEST(binary_ops_take_a_number_on_either_side)
{
    check_forms({BINARY(add),       BINARY(sub),       BINARY(mul),   BINARY(div),
                 BINARY(floor_div), BINARY(rem),       BINARY(pow),   BINARY(maximum),
                 BINARY(minimum),   BINARY(atan2),     BINARY(hypot), BINARY(logaddexp),
                 BINARY(copysign),  BINARY(nextafter), BINARY(eq),    BINARY(ne),
                 BINARY(lt),        BINARY(le),        BINARY(gt),    BINARY(ge)},
                from_vector<double>({-2, 1, 3, 4}));
    check_forms({BINARY(shl), BINARY(shr), FORMS("and", bitwise_and), FORMS("or", bitwise_or),
                 FORMS("xor", bitwise_xor)},
                from_vector<int16_t>({0, 1, 3, 9}));
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is an operator */
#define OPERATOR(name, symbol) FORMS(name, operator symbol)

TEST(operators)
{
    const Tensor x = from_vector<int>({1, 2, 3, 9});
    check_forms({OPERATOR("add", +), OPERATOR("sub", -), OPERATOR("mul", *), OPERATOR("div", /),
                 OPERATOR("rem", %), OPERATOR("and", &), OPERATOR("or", |), OPERATOR("xor", ^),
                 OPERATOR("shl", <<), OPERATOR("shr", >>), OPERATOR("eq", ==), OPERATOR("ne", !=),
                 OPERATOR("lt", <), OPERATOR("le", <=), OPERATOR("gt", >), OPERATOR("ge", >=)},
                x);
    require(has(-x, {-1, -2, -3, -9}) && has(~x, {-2, -3, -4, -10}) && same(+x, x));
    require(has(!(x - 2), {0, 1, 0, 0}) && has(!(x > 2) ^ true, {0, 0, 1, 1}));
    require(has(-x / 2, {0, -1, -1, -4}) && has(-x % 2, {1, 0, 1, 1}));
    require(has(where(x > 2, x, 0), {0, 0, 3, 9}) && has(where(x > 2, -1, x), {1, 2, -1, -1}));
    require(has(1.5F * ones({1}) + 2U - size_t{1} / full({1}, 4.0L), {3.25}));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "0.5", x * 0.5);
    assert_throws(TN_ERR_KIND_MISMATCH, "add", x + ones({4}));

    Tensor y = x;
    ((((y += x) -= 1) *= 6) /= x) %= 7;
    require(has(y, {6, 2, 3, 4}));
    ((((y <<= 2) >>= 1) |= x) &= 14) ^= 1;
    require(has(y, {13, 7, 7, 9}) && has(x, {1, 2, 3, 9}));
}

TEST(creation)
{
    const Tensor seed = full({}, 5, TN_I64);
    require(empty({2, 3}, TN_I8).bytes() == 6 && phantom({2}).is_phantom());
    require(same(zeros_like(seed), zeros({}, TN_I64)) && same(ones_like(seed), ones({}, TN_I64)));
    AGREES_ALONE(arange(4), "arange stop=4");
    AGREES_ALONE(arange(1, 4, 0.5, TN_F16), "arange start=1 stop=4 step=0.5 dtype=f16");
    AGREES_ALONE(uniform({3}, 5), "uniform shape=3 seed=5");
    AGREES_ALONE(normal({3}, 5, TN_F64), "normal shape=3 seed=5 dtype=f64");
    AGREES(uniform_from({3}, seed), "uniform_from shape=3", seed);
    AGREES(normal_from({3}, seed, TN_F64), "normal_from shape=3 dtype=f64", seed);
    const Device cpu = fresh_cpu();
    require(invoke_op("ones", {}, {"shape=2"}, cpu)[0].device() == cpu);
    assert_throws(TN_ERR_UNSUPPORTED_OP, "softmax", invoke_op("sofmax", {seed}));
}

TEST(reductions_and_orderings)
{
    const Tensor x = normal({2, 3, 4}, 1);
    using Reduction = Tensor (*)(const Tensor &, const Axes &, bool);
    const std::pair<std::string, Reduction> ops[] = {
        UNARY(sum), UNARY(prod), UNARY(mean), UNARY(max), UNARY(min), UNARY(any), UNARY(all)};
    for (const auto &[name, op] : ops) {
        AGREES(op(relu(x), {0, -1}, true), name + " axes=0,-1 keepdims=true", relu(x));
    }
    AGREES(sum(x), "sum", x);
    AGREES(sum(x, 1), "sum axes=1", x);
    AGREES(sum(x, std::vector{1}), "sum axes=1", x);
    AGREES(sum(x, all_axes, true), "sum keepdims=true", x);
    require(same(sum(x, {}), x));
    AGREES(var(x), "var", x);
    AGREES(var(x, {1}, true, 1), "var axes=1 keepdims=true correction=1", x);
    AGREES(argmax(x), "argmax", x);
    AGREES(argmin(x, 1, true), "argmin axis=1 keepdims=true", x);
    AGREES(cumsum(x), "cumsum", x);
    AGREES(cumprod(x, 1), "cumprod axis=1", x);
    AGREES(sort(x), "sort", x);
    AGREES(argsort(x, 1, true), "argsort axis=1 descending=true", x);
    AGREES(topk(x, 2).values, "topk k=2", x);
    require(same(topk(x, 2, 1, false).indices, by_name("topk k=2 axis=1 largest=false", {x}, 1)));
    require(has(searchsorted(arange(4), arange(2)), {0, 1}));
    require(has(searchsorted(arange(4), arange(2), true), {1, 2}));
}

TEST(indexing_joining_and_views)
{
    const Tensor x = normal({3, 3}, 1), y = normal({3, 3}, 2);
    const Tensor row = from_vector<int>({2, 0, 1}), grid = stack({row, flip(row), row});
    const Tensor tuples = reshape(row, {3, 1});
    AGREES(take(x, row), "take", x, row);
    AGREES(gather(x, grid, 1), "gather axis=1", x, grid);
    AGREES(scatter(x, grid, y, 1, true), "scatter axis=1 add=true", x, grid, y);
    AGREES(index_add(x, row, y), "index_add", x, row, y);
    AGREES(gather_nd(x, tuples, 1), "gather_nd batch_axes=1", x, tuples);
    AGREES(scatter_nd(x, tuples, y, TN_REDUCTION_MAX), "scatter_nd reduction=max", x, tuples, y);
    AGREES(concat({x, y}), "concat", x, y);
    AGREES(stack({x, y}, -1), "stack axis=-1", x, y);
    AGREES(pad(x, {1, 0}, {0, 2}, 7), "pad before=1,0 after=0,2 value=7", x);
    AGREES(pad(x, {1, 0}, {0, 2}, TN_BORDER_WRAP), "pad before=1,0 after=0,2 border=wrap", x);
    AGREES(tril(x), "tril", x);
    AGREES(triu(x, 1), "triu diagonal=1", x);
    AGREES(broadcast_to(x, {2, 3, 3}), "broadcast_to shape=2,3,3", x);
    AGREES(permute(x, {1, 0}), "permute axes=1,0", x);
    AGREES(transpose(x), "permute axes=1,0", x);
    AGREES(slice(x, 1, 1), "slice axis=1 start=1", x);
    AGREES(slice(x, 0, {}, {}, -1), "slice step=-1", x);
    AGREES(slice(x, 0, 0, -1), "slice stop=-1", x);
    AGREES(flip(x, 1), "flip axes=1", x);
    AGREES(squeeze(tuples), "squeeze", tuples);
    AGREES(unsqueeze(x, {0, 3}), "unsqueeze axes=0,3", x);
    assert_throws(TN_ERR_INVALID_ARGUMENT, "concat", concat({}));
    assert_throws(TN_ERR_INDEX, "take", take(x, row + 1));

    Tensor table = zeros({3, 2}, TN_I32);
    table.index_assign(row, tuples);
    slice(table, 1, 1).assign(tuples * 10);
    require(has(table, {0, 20, 1, 0, 2, 10}));
}

TEST(products_norms_and_attention)
{
    const Tensor x = normal({1, 4, 4, 4}, 1), k = normal({1, 4, 4, 4}, 2),
                 v = normal({1, 4, 4, 4}, 3);
    const Tensor g = normal({1, 4, 4, 4}, 4), w = normal({4, 4}, 5), a = uniform({4}, 6),
                 b = uniform({4}, 7);
    const Tensor mask = w > 0, places = arange(4), two = full({}, 2, TN_I32);
    const Tensor bytes = cast(w * 9, TN_I8), one = ones({}, TN_I8);
    AGREES(matmul(x, w), "matmul", x, w);
    AGREES(linear(x, w), "linear", x, w);
    AGREES(linear(x, w, b), "linear", x, w, b);
    AGREES(matmul_int8(bytes, -bytes, {}, one), "matmul_int8", bytes, -bytes, {}, one);
    AGREES(softmax(x), "softmax", x);
    AGREES(log_softmax(x, 1), "log_softmax axis=1", x);
    AGREES(layer_norm(x), "layer_norm", x);
    AGREES(layer_norm(x, a, b, 0.5), "layer_norm eps=0.5", x, a, b);
    AGREES(rms_norm(x, a), "rms_norm", x, a);
    AGREES(batch_norm(x, a, b, std::nullopt, -a), "batch_norm", x, a, b, {}, -a);
    AGREES(group_norm(x, a, b, 2), "group_norm groups=2", x, a, b);
    AGREES(attention(x, k, v), "attention", x, k, v);
    AGREES(attention(x, k, v, mask, 2, true), "attention scale=2 causal=true", x, k, v, mask);
    AGREES(attention_up_to(x, k, v, two, mask), "attention_up_to", x, k, v, two, mask);
    const AttentionGradients gradients = attention_gradient(g, x, k, v, mask);
    require(same(gradients.q, by_name("attention_gradient", {g, x, k, v, mask}, 0)));
    require(same(gradients.k, by_name("attention_gradient", {g, x, k, v, mask}, 1)));
    require(same(gradients.v, by_name("attention_gradient", {g, x, k, v, mask}, 2)));
    assert_throws(TN_ERR_SHAPE, "attention_gradient", attention_gradient(w, x, k, v));
    AGREES(rope(x, places), "rope", x, places);
    AGREES(rope(x, places, 10, 4, true), "rope base=10 rotary_size=4 interleaved=true", x, places);
    AGREES(dropout(x, two), "dropout", x, two);
    AGREES(cross_entropy(w, places), "cross_entropy", w, places);
    AGREES(cross_entropy(w, places, 1), "cross_entropy ignore_index=1", w, places);
}

TEST(images)
{
    const Tensor x = normal({1, 2, 8, 8}, 1), w = normal({2, 2, 3, 3}, 2), b = normal({2}, 3);
    const Tensor xi = cast(x * 9, TN_I8), wi = cast(w * 9, TN_I8), one = ones({}, TN_I8);
    const Tensor y = conv2d(x, w, b, 2, {1, 0}, {1, 2}), pooled = max_pool2d(x, 2);
    const std::string window = " stride=2 padding=1,0 dilation=1,2";
    AGREES(y, "conv2d" + window, x, w, b);
    AGREES(conv2d(x, w), "conv2d", x, w);
    AGREES(conv(x, w, b, 2, {1, 0}, {1, 2}), "conv" + window, x, w, b);
    AGREES(conv2d_int8(xi, wi, {}, one, -one, 2, {1, 0}, {1, 2}), "conv2d_int8" + window, xi, wi,
           {}, one, -one);
    AGREES(conv_transpose(x, w, b, 2, {1, 0}, {0, 1}, {1, 2}),
           "conv_transpose output_padding=0,1" + window, x, w, b);
    AGREES(conv2d_input_gradient(y, w, 8, 2, {1, 0}, {1, 2}),
           "conv2d_input_gradient size=8" + window, y, w);
    AGREES(conv2d_weight_gradient(y, x, 3, 2, {1, 0}, {1, 2}),
           "conv2d_weight_gradient kernel=3" + window, y, x);
    AGREES(pooled, "max_pool2d kernel=2", x);
    AGREES(max_pool2d(x, 3, 2, {1, 0}, {1, 2}), "max_pool2d kernel=3" + window, x);
    AGREES(avg_pool2d(x, 3, {}, 1), "avg_pool2d kernel=3 padding=1", x);
    AGREES(max_pool2d_gradient(pooled, x, 2), "max_pool2d_gradient kernel=2", pooled, x);
    AGREES(avg_pool2d_gradient(pooled, 8, 2), "avg_pool2d_gradient size=8 kernel=2", pooled);
    AGREES(max_pool(x, 3, 2, {1, 0}, {1, 2}, true), "max_pool kernel=3 ceil_mode=true" + window, x);
    AGREES(avg_pool(x, 3, {}, 1), "avg_pool kernel=3 padding=1", x);

    AGREES(resize(x, {3, 5}), "resize size=3,5", x);
    tn_resize_options options{};
    options.interpolation = TN_INTERPOLATION_CUBIC;
    options.antialias = true;
    AGREES(resize(x, {3, 5}, options), "resize size=3,5 interpolation=cubic antialias=true", x);
    const Tensor grid = normal({1, 3, 3, 2}, 4);
    AGREES(grid_sample(x, grid), "grid_sample", x, grid);
}

TEST(quantizing)
{
    const Tensor x = normal({2, 64}, 1), q = quantize(x, TN_SCHEME_Q8);
    AGREES(q, "quantize scheme=q8", x);
    AGREES(quantize(x, TN_SCHEME_AFFINE, 16, 5, TN_F32),
           "quantize scheme=affine block=16 bits=5 scale_dtype=f32", x);
    AGREES(dequantize(q), "dequantize", q);
    require(same(
        from_quantized(quantized_values(q), quantized_scales(q), q.shape(), quantization(q)), q));
    require(same(copy(q), q) && same(3 % q, 3 % dequantize(q)));
    assert_throws(TN_ERR_UNSUPPORTED_DTYPE, "dequantize", q.to_vector<float>());
    assert_throws(TN_ERR_KIND_MISMATCH, "", quantization(x));
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(unary_ops),
        cmocka_unit_test(binary_ops_take_a_number_on_either_side),
        cmocka_unit_test(operators),
        cmocka_unit_test(creation),
        cmocka_unit_test(reductions_and_orderings),
        cmocka_unit_test(indexing_joining_and_views),
        cmocka_unit_test(products_norms_and_attention),
        cmocka_unit_test(images),
        cmocka_unit_test(quantizing),
    };
    return cmocka_run_group_tests(tests, use_the_cpu, nullptr);
}
