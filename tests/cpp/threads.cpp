/* Values that pass between threads. */
#include "expect.hpp"

#include <future>
#include <thread>

using namespace tenon;

TEST(a_tensor_outlives_the_thread_and_the_scope_that_made_it)
{
    const Device cpu = fresh_cpu();
    Tensor result;
    std::thread([&] {
        /* The thread's end closes this scope. */
        check(tn_scope_begin());
        thread_local const Tensor own = ones({4}, cpu);
        thread_local const Scope guard;
        result = topk(cumsum(own), 2).values;
    }).join();
    require(has(result, {4, 3}));
    result = {};
    require(in_use(cpu) == 0);
}

TEST(threads_copy_and_destroy_values_while_their_scopes_end)
{
    /* Only this tensor holds its runtime, so each device() is that runtime's first user again. */
    const Tensor shared = ones({8}, fresh_cpu());
    std::vector<std::future<int>> totals;
    for (int i = 0; i < 4; i++) {
        const Scope scope;
        totals.push_back(std::async(std::launch::async, [&shared, total = shared * i]() mutable {
            for (int round = 0; round < 200; round++) {
                const Scope inner;
                total += Tensor(shared) * ones({8}, shared.device());
            }
            return sum(std::exchange(total, {})).item<int>();
        }));
    }
    for (size_t i = 0; i < totals.size(); i++) {
        require(totals[i].get() == 8 * (200 + static_cast<int>(i)));
    }
}

TEST(an_error_keeps_its_message_on_another_thread)
{
    auto failed = std::async(std::launch::async, [] { return reshape(ones({2}), {3}); });
    failed.wait();
    assert_throws(TN_ERR_SHAPE, "matmul", matmul(ones({2}), ones({3})));
    assert_throws(TN_ERR_SHAPE, "reshape", failed.get());
}

TEST(threads_run_copies_of_one_program)
{
    const Tensor x = ones({8}, fresh_cpu());
    Program program = compile([](const Tensor &input) { return sum(input * 2); }, x);
    std::vector<std::future<int>> totals(4);
    for (std::future<int> &total : totals) {
        total = std::async(std::launch::async, [program, x] { return program(x)[0].item<int>(); });
    }
    program = {};
    for (std::future<int> &total : totals) {
        require(total.get() == 16);
    }
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_tensor_outlives_the_thread_and_the_scope_that_made_it),
        cmocka_unit_test(threads_copy_and_destroy_values_while_their_scopes_end),
        cmocka_unit_test(an_error_keeps_its_message_on_another_thread),
        cmocka_unit_test(threads_run_copies_of_one_program),
    };
    return cmocka_run_group_tests(tests, use_the_cpu, nullptr);
}
