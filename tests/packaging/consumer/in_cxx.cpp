// Prints the sum of a product of ones, and the plugin that computed it.
#include <iostream>
#include <memory>
#include <tenon/tenon.h>

int main()
{
    std::unique_ptr<tn_scope, decltype(&tn_scope_end)> scope(tn_scope_begin(), tn_scope_end);
    tn_runtime *runtime = tn_runtime_default();
    tn_device *cpu = tn_runtime_device(runtime, "cpu");
    tn_tensor *x = tn_ones(TN_SHAPE(2, 3), TN_OPTIONS(.device = cpu, .dtype = TN_F64));
    tn_scalar sum{};
    if (tn_to_scalar(tn_sum(tn_matmul(x, tn_transpose(x, 0, 1)), TN_ALL_AXES, false), &sum)) {
        std::cerr << tn_last_error() << '\n';
        return 1;
    }
    std::cout << sum.real << '\n';
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        tn_backend_record record{};
        record.size = sizeof record;
        if (tn_runtime_backend_record(runtime, i, &record) == TN_OK &&
            record.state == TN_BACKEND_READY) {
            std::cout << record.library << '\n';
        }
    }
}
