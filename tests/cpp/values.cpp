/* Who owns what, errors, and data in and out. This program links libtenon alone. */
#include "expect.hpp"

#include <algorithm>
#include <array>
#include <sstream>

using namespace tenon;

static_assert(sizeof(Tensor) == sizeof(void *));
static_assert(std::is_nothrow_move_constructible_v<Tensor> &&
              std::is_nothrow_move_assignable_v<Tensor>);
static_assert(!std::is_assignable_v<Tensor, Tensor>, "x[0] = y would write nothing");
static_assert(!std::is_constructible_v<bool, Tensor>, "if (a == b) would compare nothing");
static_assert(!std::is_constructible_v<Tensor, tn_tensor *>, "adopt or share must be chosen");
static_assert(!std::is_convertible_v<bool, Axes>, "sum(x, true) would name axis 1");
static_assert(!std::is_convertible_v<tn_dtype, Scalar> && !std::is_convertible_v<double, Shape>);
static_assert(!std::is_move_constructible_v<Scope>);

/* These are made before main, and destroyed after it. */
static const Device early_device = fresh_cpu();
static const Tensor early = full({3}, 7, early_device);
static Tensor late;

/* It hides the move from the linter, since these tests use what is left. */
template <typename Value> static Value take_from(Value &value)
{
    return std::move(value);
}

TEST(copies_share_storage_and_the_last_frees_it)
{
    const Device cpu = fresh_cpu();
    Tensor a = zeros({1024}, cpu);
    Tensor b = a;
    require(a.get() != b.get() && in_use(cpu) == 4096);
    b[3].fill(5);
    require(sum(a).item<int>() == 5);

    Tensor own = copy(a);
    own.fill(1);
    require(sum(a).item<int>() == 5 && sum(own).item<int>() == 1024);
    own = a;
    a = {};
    require(in_use(cpu) == 4096);
    own = b = a;
    require(in_use(cpu) == 0 && !b.has_value());
}

TEST(a_value_survives_assignment_to_itself)
{
    Tensor x = arange(3);
    Tensor &same = x;
    x = same;
    x = std::move(same);
    swap(x, x);
    x += x;
    require(has(x, {0, 2, 4}));

    Device device = fresh_cpu();
    Device &again = device;
    device = again;
    device = std::move(again);
    require(has(ones({1}, device), {1}));
}

TEST(a_moved_from_tensor_throws_and_can_be_used_again)
{
    Tensor x = ones({2, 2});
    const tn_tensor *handle = x.get();
    const Tensor y = take_from(x);
    /* NOLINTNEXTLINE(clang-analyzer-cplusplus.Move) */
    require(y.get() == handle && !x.has_value() && !x.get() && !Tensor(x).has_value());

    assert_throws(TN_ERR_SHAPE, "matmul", matmul(y, ones({3})));
    const char *const advice = "moved from";
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, x + y);
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, 1 % x);
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, x.shape());
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, x.to_vector<float>());
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, concat({y, x}));
    assert_throws(TN_ERR_INVALID_ARGUMENT, advice, linear(y, y, x));
    x = y;
    require(has(linear(x, y, std::optional<Tensor>()), {2, 2, 2, 2}));
}

TEST(containers_hold_tensors)
{
    const Device cpu = fresh_cpu();
    std::vector<Tensor> all(2);
    for (int i = 0; i < 40; i++) {
        all.insert(all.begin(), full({}, i, cpu));
    }
    all.resize(40);
    std::sort(all.begin(), all.end(),
              [](const Tensor &a, const Tensor &b) { return (a < b).item<bool>(); });
    all.erase(all.begin() + 1, all.end() - 2);
    std::map<int, std::vector<Tensor>> copies{{0, all}};
    all.clear();
    require(has(stack(copies[0]), {0, 38, 39}));
    copies.clear();
    require(in_use(cpu) == 0);
}

TEST(statics_outlive_main)
{
    const Scope scope;
    static const Tensor local = early + 1;
    late = local * early;
    require(has(late, {56, 56, 56}) && late.device() == early_device);
}

TEST(no_scope_frees_a_tensor)
{
    const Device cpu = fresh_cpu();
    std::vector<Tensor> made;
    tn_scope *outer = tn_scope_begin();
    {
        const Scope inner;
        const Tensor x = arange(0.0, 4, 1, cpu);
        auto [values, indices] = topk(x, 1);
        const Tensor image = reshape(x, {1, 1, 1, 4});
        AttentionGradients gradients = attention_gradient(image, image, image, image);
        made.push_back(x);
        made.push_back(std::move(values));
        made.push_back(std::move(indices));
        made.push_back(std::move(gradients.v));
        made.push_back(std::move(invoke_op("topk", {x}, {"k=2"})[1]));
        made.push_back(Tensor::adopt(tn_neg(x.get())));
        made.push_back(Tensor::share(tn_square(x.get())));
    }
    check(tn_scope_end(outer));
    /* A released handle would now be another tensor's. */
    const std::vector<Tensor> others(100, zeros({1}, cpu));
    const std::vector<std::vector<double>> expected{
        {0, 1, 2, 3}, {3}, {3}, {0, 1, 2, 3}, {3, 2}, {0, -1, -2, -3}, {0, 1, 4, 9}};
    for (size_t i = 0; i < expected.size(); i++) {
        require(has(made[i], expected[i]));
    }
}

TEST(handles_go_to_c_and_come_back)
{
    const Device cpu = fresh_cpu();
    tn_tensor *given = nullptr;
    {
        const Scope scope;
        Tensor x = ones({1024}, cpu);
        require(tn_clone(x.get()) != nullptr);
        given = x.release();
        require(!x.has_value());
    }
    require(tn_tensor_count(given) == 1024 && has(sum(Tensor::share(given)), {1024}));
    tn_release(given);
    require(in_use(cpu) == 0);

    const Tensor x = ones({2, 3});
    assert_throws(TN_ERR_SHAPE, "matmul", Tensor::adopt(tn_relu(tn_matmul(x.get(), x.get()))));
    tn_clear_error();
    assert_throws(TN_ERR_INVALID_ARGUMENT, "NULL", Tensor::adopt(nullptr));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR", Tensor::share(TN_NO_TENSOR));
    assert_throws(TN_ERR_NO_DEVICE, "9",
                  Device::share(tn_runtime_device(cpu.runtime().get(), "cpu:9")));
    require(Tensor::adopt(tn_from_dlpack(check(tn_to_dlpack(x.get())), nullptr)).shape() ==
            x.shape());
}

TEST(an_exception_frees_all_that_it_passes)
{
    const Device cpu = fresh_cpu();
    Tensor kept;
    const auto fails = [&] {
        const Scope outer;
        const Tensor x = ones({1024}, cpu);
        check(tn_neg(x.get()));
        check(tn_scope_begin());
        check(tn_exp(x.get()));
        kept = x + 1;
        return (x * 2) + (x * 3) + topk(x, 2000).values;
    };
    assert_throws(TN_ERR_SHAPE, "topk", fails());
    require(in_use(cpu) == 4096 && sum(kept).item<int>() == 2048);

    assert_throws(TN_ERR_SHAPE, "add", kept += ones({3}, cpu));
    require(sum(kept).item<int>() == 2048);
}

TEST(a_scope_guard_may_outlive_the_scope_around_it)
{
    const Device cpu = fresh_cpu();
    tn_scope *outer = tn_scope_begin();
    std::optional<Scope> guard(std::in_place);
    check(tn_scope_end(outer));
    const Scope later;
    const tn_tensor *handle = check(tn_ones(TN_SHAPE(1024), Options(cpu).get()));
    guard.reset();
    require(in_use(cpu) == 4096 && tn_tensor_count(handle) == 1024);
}

TEST(a_device_keeps_its_runtime_and_the_cache)
{
    std::optional<Runtime> runtime = Runtime::open();
    std::optional<Device> device = runtime->device("cpu");
    require(device->runtime() == *runtime && *runtime != default_runtime() && *device != Device());
    runtime.reset();
    const Device other = take_from(*device);
    require(device->name() == "cpu:0" && other.backend() == "cpu" && other.info().host_memory);
    require(ones({1024}, other).bytes() == 4096);
    require(other.memory_stats().cached >= 4096);
    other.trim();
    require(other.memory_stats().cached == 0);

    Tensor last = ones({2}, fresh_cpu());
    const Options options = last.device().autodiff().plain();
    last = {};
    require(has(full({1}, 2, options), {2}));

    const Runtime earlier = default_runtime();
    set_default_runtime(Runtime::open());
    const Device chosen("cpu");
    set_default_runtime(earlier);
    require(has(ones({1}, chosen), {1}));
    chosen.sync();
}

TEST(a_runtime_reads_its_config)
{
    const char *path = sandbox_printf("tenon.ini", "[tenon]\nprecision = relaxed\nlog = info\n");
    const Runtime runtime =
        Runtime::open(path, {{"tenon", "log", "error"}, {"tenon", "device", "cpu"}});
    require(runtime.setting("tenon", "log") == "error" && !runtime.setting("tenon", "absent"));
    const Device cpu = runtime.device();
    require(cpu.precision() == TN_PRECISION_RELAXED && runtime.devices("cpu") == std::vector{cpu});
    const std::vector<std::string> backends = runtime.backends();
    require(std::count(backends.begin(), backends.end(), "cpu") == 1);

    cpu.set_default_dtypes(TN_F64, TN_I64);
    require(cpu.policy().float_dtype == TN_F64 && zeros({1}, {cpu, TN_KIND_INT}).dtype() == TN_I64);
    require(from_vector<float>({1}, cpu).dtype() == TN_F32);
    require((cpu.dtype_usage(TN_F32) & TN_USAGE_ARITHMETIC) != 0);
    cpu.set_memory_limit(1 << 20);
    assert_throws(TN_ERR_OUT_OF_MEMORY, "limit", zeros({1 << 20}, cpu));

    assert_throws(TN_ERR_CONFIG, "absent.ini", Runtime::open(sandbox_path("absent.ini")));
    assert_throws(TN_ERR_CONFIG, "loud", Runtime::open(path, {{"tenon", "log", "loud"}}));
    assert_throws(TN_ERR_CONFIG, "nothing", runtime.devices("nothing"));
    assert_throws(TN_ERR_INVALID_ARGUMENT, "NUL", runtime.device(std::string("cpu\0:1", 6)));
    assert_throws(TN_ERR_BACKEND_MISMATCH, "add", ones({1}, {cpu, TN_F32}) + ones({1}));
    require(has(ones({1}, {cpu, TN_F32}).to(Device()) + ones({1}), {2}));
}

static int entry_calls;

TEST(a_sealed_runtime_has_only_what_the_program_gave)
{
    const Runtime bare = Runtime::sealed("[tenon]\nlog = error\n");
    require(bare.is_sealed() && !default_runtime().is_sealed() && bare.backends().empty());
    require(bare.setting("tenon", "log") == "error");
    assert_throws(TN_ERR_CONFIG, "loud", Runtime::sealed("[tenon]\nlog = loud\n"));

    const char *const cpu = BUILD_DIR "/lib/tenon/libtenon-cpu.so";
    sandbox_printf("own/own.ini", "[backend.own]\nlibrary = %s\n", cpu);
    RuntimeOptions options;
    options.sealed = true;
    options.drop_in_folders = {sandbox_path("own")};
    require(ones({1}, Runtime::open_options(options).device()).device().name() == "own:0");

    add_drop_in_folder(sandbox_path("own"));
    assert_throws(TN_ERR_CONFIG, "absent", add_drop_in_folder(sandbox_path("absent")));
    const auto entry = [](uint32_t /*abi*/, const tn_host * /*host*/) -> const tn_plugin * {
        entry_calls++;
        return nullptr;
    };
    register_backend({sizeof(tn_linked_backend), "linked", entry, nullptr});
    assert_throws(TN_ERR_INVALID_ARGUMENT, "tn_register_backend", register_backend({}));
    require(Runtime::sealed().backends() == std::vector<std::string>{"linked", "own"});
    assert_throws(TN_ERR_PLUGIN, "linked", Runtime::sealed().devices("linked"));
    require(entry_calls == 1);
}

TEST(exceptions_become_statuses_for_c)
{
    require(status_of([] {}) == TN_OK);
    require(status_of([] { return reshape(ones({2}), {3}); }) == TN_ERR_SHAPE);
    require(tn_last_status() == TN_ERR_SHAPE && std::strstr(tn_last_error(), "reshape"));
    require(status_of([] { throw std::bad_alloc(); }) == TN_ERR_OUT_OF_MEMORY);
    require(status_of([] { throw 1; }) == TN_ERR_INVALID_ARGUMENT);
    require(status_of([] { throw std::logic_error("100%s"); }) == TN_ERR_INVALID_ARGUMENT);
    assert_throws(TN_ERR_INVALID_ARGUMENT, "100%s", check(tn_last_status()));
    assert_throws(TN_ERR_IO, "TN_ERR_IO", check(TN_ERR_IO));
}

template <typename T> static void round_trip(tn_dtype dtype)
{
    const std::vector<T> ends{std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
    const Tensor x = from_vector(ends);
    require(x.dtype() == dtype && x.to_vector<T>() == ends);
    require(x[0].item<T>() == ends[0] && x[-1].item<T>() == ends[1]);
    require(full({}, static_cast<T>(ends[1]), dtype).template item<T>() == ends[1]);
    require(from_vector(std::vector<T>()).template to_vector<T>().empty());
}

TEST(each_type_goes_in_and_out)
{
    round_trip<float>(TN_F32);
    round_trip<double>(TN_F64);
    round_trip<bool>(TN_BOOL);
    round_trip<int8_t>(TN_I8);
    round_trip<int16_t>(TN_I16);
    round_trip<int32_t>(TN_I32);
    round_trip<long long>(TN_I64);
    round_trip<uint8_t>(TN_U8);
    round_trip<uint16_t>(TN_U16);
    round_trip<uint32_t>(TN_U32);
    round_trip<uint64_t>(TN_U64);

    const Tensor x = transpose(from_vector<int>({1, 2, 3, 4, 5, 6}, {2, 3}));
    require(x.to_vector<int>() == std::vector{1, 4, 2, 5, 3, 6} && x.strides() == Ints{1, 3});
    require(x.rank() == 2 && x.dim(-1) == 2 && x.count() == 6 && x.kind() == TN_KIND_INT);
    require(!x.is_contiguous() && from_vector<float>({1}, {}).rank() == 0);

    uint16_t bits = 0x3c00;
    Tensor half = from_bytes(&bits, sizeof bits, {}, TN_F16);
    (half * 2).to_bytes(&bits, sizeof bits);
    half.assign_bytes(&bits, sizeof bits);
    require(bits == 0x4000 && half.item<int>() == 2);
    half.freeze();
    require(!half.is_writable());
    assert_throws(TN_ERR_READ_ONLY, "assign", half.fill(0));

    std::ostringstream text;
    text << x.shape() << Shape() << x;
    require(text.str() == "[3, 2][]" + x.to_string() &&
            x.to_string().find("6]]") != std::string::npos);
}

TEST(data_is_never_converted_silently)
{
    const std::vector<float> two{1, 2};
    assert_throws(TN_ERR_DTYPE_MISMATCH, "of f64, got f32", ones({2}).to_vector<double>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "of u8, got bool",
                  ones({2}, TN_BOOL).to_vector<uint8_t>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "of i32, got f32", from_vector(two, {2}, TN_I32));
    assert_throws(TN_ERR_KIND_MISMATCH, "Int", from_vector(two, {2}, TN_KIND_INT));
    assert_throws(TN_ERR_SHAPE, "bytes", from_vector(two, {3}));
    assert_throws(TN_ERR_SHAPE, "bytes", from_data(two.data(), SIZE_MAX / 4 + 3, {2}));
    assert_throws(TN_ERR_SHAPE, "one element", ones({2}).item<float>());

    assert_throws(TN_ERR_DTYPE_MISMATCH, "i32 holds", full({}, 0.5).item<int>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "i32 holds", full({}, NAN).item<int>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "i64 holds", full({}, 0x1p63).item<int64_t>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "i64 holds", full({}, UINT64_MAX, TN_U64).item<int64_t>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "u64 holds", full({}, -1, TN_I32).item<uint64_t>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "i8 holds", full({}, -129, TN_I32).item<int8_t>());
    assert_throws(TN_ERR_DTYPE_MISMATCH, "bool holds", full({}, 2).item<bool>());
    require(full({}, -0x1p63).item<int64_t>() == INT64_MIN);

    const int64_t huge = int64_t{1} << 62;
    assert_throws(TN_ERR_PHANTOM, "phantom", phantom({huge / 8}).to_vector<float>());
    assert_throws(TN_ERR_OUT_OF_MEMORY, "to_vector",
                  broadcast_to(ones({}), {huge}).to_vector<float>());
}

TEST(shapes_come_from_any_ints)
{
    const std::vector<size_t> sizes{2, 3};
    Shape shape = zeros({sizes[0], short{3}}).shape();
    require(shape == sizes && shape == std::array{2, 3} && shape == TN_SHAPE(2, 3) && shape != 2);
    shape[1] = 4;
    shape.push_back(1);
    require(zeros(shape).shape() == Shape{2, 4, 1} && zeros(5).count() == 5 &&
            zeros({0}).count() == 0);
    zeros(shape).check_shape(shape);

    assert_throws(TN_ERR_SHAPE, "[2, 4]", zeros(shape).check_shape({2, 4}));
    assert_throws(TN_ERR_INDEX, "below 3", shape[3]);
    assert_throws(TN_ERR_SHAPE, "at most 16", zeros(std::vector<int>(17, 1)));
    assert_throws(TN_ERR_SHAPE, "got -1", Shape(tn_tensor_shape(nullptr)));
    assert_throws(TN_ERR_SHAPE, "2^63", reshape(ones({2}), {SIZE_MAX}));
    assert_throws(TN_ERR_SHAPE, "rank 3", zeros(shape).dim(3));
    assert_throws(TN_ERR_SHAPE, "rank 0", zeros({})[0]);
    assert_throws(TN_ERR_INDEX, "got 2", zeros(shape)[2]);
    assert_throws(TN_ERR_INDEX, "got -3", zeros(shape)[-3]);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(copies_share_storage_and_the_last_frees_it),
        cmocka_unit_test(a_value_survives_assignment_to_itself),
        cmocka_unit_test(a_moved_from_tensor_throws_and_can_be_used_again),
        cmocka_unit_test(containers_hold_tensors),
        cmocka_unit_test(statics_outlive_main),
        cmocka_unit_test(no_scope_frees_a_tensor),
        cmocka_unit_test(handles_go_to_c_and_come_back),
        cmocka_unit_test(an_exception_frees_all_that_it_passes),
        cmocka_unit_test(a_scope_guard_may_outlive_the_scope_around_it),
        cmocka_unit_test(a_device_keeps_its_runtime_and_the_cache),
        cmocka_unit_test(a_runtime_reads_its_config),
        cmocka_unit_test(exceptions_become_statuses_for_c),
        cmocka_unit_test(each_type_goes_in_and_out),
        cmocka_unit_test(data_is_never_converted_silently),
        cmocka_unit_test(shapes_come_from_any_ints),
        /* This one changes what later runtimes have. */
        cmocka_unit_test(a_sealed_runtime_has_only_what_the_program_gave),
    };
    return cmocka_run_group_tests(tests, use_the_cpu, nullptr);
}
