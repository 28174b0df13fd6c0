/* Gradients, programs, files and ONNX models. */
#include "expect.hpp"

using namespace tenon;

TEST(gradients_outlive_their_scope_and_their_runtime)
{
    Tensor w;
    Gradients gradients;
    assert_throws(TN_ERR_INVALID_ARGUMENT, "Gradients to have a value", gradients[ones({1})]);
    {
        const Scope scope;
        w = require_grad(from_vector<float>({1, 2}, fresh_cpu().autodiff()));
        Tensor y = w;
        y *= copy(w);
        y += 7 % (3 * detach(w));
        require(y.requires_grad() && !detach(y).requires_grad());
        gradients = backward(sum(y) + y[1]);
    }
    require(has(Gradients(gradients)[w], {2, 8}) && gradients[w].device() == w.device().plain());
    assert_throws(TN_ERR_INVALID_ARGUMENT, "tn_grad", gradients[require_grad(w * 2)]);
    assert_throws(TN_ERR_SHAPE, "tn_backward", backward(w));
}

TEST(a_recorded_step_trains)
{
    Tensor weight = zeros({1}, fresh_cpu());
    Program step;
    {
        const Scope scope;
        Graph graph(weight.device());
        const Device twin = weight.device().autodiff();
        Tensor state = graph.state(weight), total = graph.local(ones({1}, weight.device()));
        const Tensor w = require_grad(state.to(twin));
        const Tensor loss = sum(square(w - graph.input({1}, TN_F32).to(twin)));
        state.assign(state - 0.25 * backward(loss)[w]);
        total.assign(total + state);
        graph.output({loss.to(weight.device()), total});
        step = graph.compile(TN_COMPILE_NO_CACHE);
    }
    const Tensor target = full({1}, 8, weight.device());
    std::vector<Tensor> results;
    {
        const Scope scope;
        require(has(step(target)[0], {64}));
        results = step.run({target});
    }
    require(has(results[0], {16}) && has(results[1], {7}) && has(weight, {6}));
    step.run_into({target}, results);
    require(has(results[0], {4}) && has(results[1], {8}) && step.info().output_count == 2);
    require(!step.to_string().empty() && step.to_dot().find("digraph") != std::string::npos);

    assert_throws(TN_ERR_INVALID_ARGUMENT, "input", step());
    assert_throws(TN_ERR_SHAPE, "input", step(zeros({2}, weight.device())));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "Program to have a value", Program()(target));
}

TEST(a_function_compiles)
{
    const Tensor x = arange(3.0), n = arange(3);
    Tensor escaped;
    const auto function = [&](const Tensor &a, const Tensor &b) {
        escaped = a;
        return std::vector{a - cast(b, TN_F32) * x, 5 % (b + 2)};
    };
    const std::vector<Tensor> results = compile(function, x, n)(x + 10, n);
    require(has(results[0], {10, 10, 8}) && has(results[1], {1, 2, 1}) && escaped.is_traced());
    assert_throws(TN_ERR_PHANTOM, "traced", escaped.to_vector<float>());
    assert_throws(TN_ERR_PHANTOM, "traced",
                  compile([](const Tensor &a) { return a * sum(a).item<float>(); }, x));
}

TEST(an_exception_ends_a_recording)
{
    const Tensor weight = ones({2});
    const auto fails = [&] {
        Graph graph(weight.device());
        return graph.state(weight) + graph.input({3}, TN_F32);
    };
    assert_throws(TN_ERR_SHAPE, "add", fails());
    require(has(weight + 1, {2, 2}));
}

TEST(files_keep_tensors)
{
    const std::string one = sandbox_path("x.npy"), many = sandbox_path("many.safetensors");
    const Tensor x = reshape(arange(6), {2, 3});
    save(one, x);
    const Device cpu = fresh_cpu();
    require(load(one, cpu).device() == cpu && has(load(one), {0, 1, 2, 3, 4, 5}));

    save_safetensors(many, {{"a", x}, {"b", full({}, 2.5, TN_F16)}}, {{"step", "7"}});
    NamedTensors tensors;
    {
        const Scope scope;
        const File file(many);
        require(file.format() == TN_FORMAT_SAFETENSORS && file.metadata().at("step") == "7");
        require(file.contains("a") && !file.contains("c") && file.copy("a").is_writable());
        const std::vector<File::Entry> entries = file.entries();
        require(entries.size() == 2 && entries[0].name == "a" && entries[0].dims == x.shape());
        require(entries[0].dtype == TN_I32 && entries[0].bytes == 24 && entries[1].dims.empty());
        assert_throws(TN_ERR_DTYPE_MISMATCH, "i32", file.tensor("a", TN_I64));
        tensors = File::adopt(tn_file_open(many.c_str())).tensors();
    }
    require(tensors.size() == 2 && has(sum(tensors["a"]), {15}) && has(tensors["b"], {2.5}));

    assert_throws(TN_ERR_IO, "absent", File(sandbox_path("absent")));
    assert_throws(TN_ERR_FORMAT, "junk", load(sandbox_printf("junk", "no tensor is here")));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "NUL", save(one + '\0' + ".npy", x * 2));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "moved from", save_safetensors(many, {{"a", {}}}));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "File to have a value", File().entries());
    require(File(many).entries().size() == 2 && has(sum(load(one)), {15}));
}

/* A protobuf field that holds fewer than 128 bytes. */
static std::string field(int number, const std::string &bytes)
{
    return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(bytes.size())} + bytes;
}

/* y = Neg(x) and z = Mul(y, w), where x is f32 [n] and the weight w is 2. */
static std::string model_bytes()
{
    const std::string floats = "\x08\x01";
    const auto port = [&](int number, const char *name, const std::string &shape) {
        return field(number, field(1, name) + field(2, field(1, floats + shape)));
    };
    const std::string graph =
        field(1, field(1, "x") + field(2, "y") + field(4, "Neg")) +
        field(1, field(1, "y") + field(1, "w") + field(2, "z") + field(4, "Mul")) +
        field(5, "\x10\x01" + field(8, "w") + field(9, {0, 0, 0, 0x40})) +
        port(11, "x", field(2, field(1, field(2, "n")))) + port(12, "y", "") + port(12, "z", "");
    return "\x08\x08" + field(8, "\x10\x11") + field(7, graph) +
           field(14, field(1, "by") + field(2, "test"));
}

TEST(a_model_runs)
{
    const std::string bytes = model_bytes();
    const OnnxModel from_file(sandbox_write("model.onnx", bytes.data(), bytes.size()));
    const std::vector<OnnxModel::Port> inputs = from_file.inputs(), outputs = from_file.outputs();
    require(inputs.size() == 1 && inputs[0].name == "x" && inputs[0].dtype == TN_F32);
    require(inputs[0].has_rank && inputs[0].dims == Shape{-1} && inputs[0].dim_names[0] == "n");
    require(outputs.size() == 2 && outputs[1].name == "z" && !outputs[1].has_rank);
    require(from_file.metadata() == Metadata{{"by", "test"}});
    require(has(from_file.run({{"x", ones({1})}})[1], {-2}));

    std::vector<Tensor> results;
    {
        const Scope scope;
        const Device cpu = fresh_cpu();
        const OnnxModel model = OnnxModel::from_bytes(model_bytes(), cpu);
        results = model.run({{"x", arange(3.0, cpu)}});
    }
    require(has(results[0], {0, -1, -2}) && has(results[1], {0, -2, -4}));

    assert_throws(TN_ERR_INVALID_ARGUMENT, "wrong", from_file.run({{"wrong", ones({1})}}));
    assert_throws(TN_ERR_FORMAT, "", OnnxModel::from_bytes("no model"));
    assert_throws(TN_ERR_IO, "absent", OnnxModel(sandbox_path("absent")));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "OnnxModel to have a value", OnnxModel().run({}));
}

TEST(a_run_can_be_stopped)
{
    const Device cpu = fresh_cpu();
    const OnnxModel model = OnnxModel::from_bytes(model_bytes(), cpu, {-1, 0});
    const NamedTensors inputs{{"x", ones({1024}, cpu)}};
    const uint64_t before = in_use(cpu);
    OnnxRunOptions options;
    options.progress = [](int64_t done, int64_t /*total*/) { return done < 1; };
    assert_throws(TN_DECLINED, "", model.run(inputs, options));
    options.progress = [](int64_t /*done*/, int64_t /*total*/) -> bool {
        throw Error(TN_ERR_IO, "mine");
    };
    assert_throws(TN_ERR_IO, "mine", model.run(inputs, options));
    require(in_use(cpu) == before && has(sum(model.run(inputs)[1]), {-2048}));
    require(model.info().programs_compiled == 0);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(gradients_outlive_their_scope_and_their_runtime),
        cmocka_unit_test(a_recorded_step_trains),
        cmocka_unit_test(a_function_compiles),
        cmocka_unit_test(an_exception_ends_a_recording),
        cmocka_unit_test(files_keep_tensors),
        cmocka_unit_test(a_model_runs),
        cmocka_unit_test(a_run_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, use_the_cpu, nullptr);
}
