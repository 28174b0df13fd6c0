// Uses TN_OPTIONS in each way that C++ allows, and prints the lines whose checks fail.
#include <cstdio>
#include <tenon/tenon.h>
#include <type_traits>

#define CHECK(condition) ((condition) ? 0 : std::printf("line %d\n", __LINE__))

static const tn_options *const global_pointer = TN_OPTIONS(.dtype = TN_F16);
static const tn_options global_value = TN_OPTIONS_VALUE(.dtype = TN_I8, .kind = TN_KIND_INT);

struct layer {
    const tn_options *options = TN_OPTIONS(.dtype = TN_BF16);
};

static const tn_options *options_for(tn_dtype dtype)
{
    return TN_OPTIONS(.dtype = dtype);
}

static tn_dtype dtype_made_with(const tn_options *options = TN_OPTIONS(.kind = TN_KIND_BOOL))
{
    tn_tensor *tensor = tn_zeros(TN_SHAPE(1), options);
    tn_dtype dtype = tn_tensor_dtype(tensor);
    tn_release(tensor);
    return dtype;
}

static_assert(std::is_same<decltype(TN_OPTIONS()), const tn_options *>::value, "a plain pointer");

int main()
{
    CHECK(dtype_made_with(global_pointer) == TN_F16 && dtype_made_with(&global_value) == TN_I8);
    CHECK(dtype_made_with(layer().options) == TN_BF16 && dtype_made_with() == TN_BOOL);
    CHECK(dtype_made_with(TN_OPTIONS()) == TN_F32);

    const tn_options *kept[] = {options_for(TN_I32), options_for(TN_F64), options_for(TN_I32)};
    CHECK(kept[0]->dtype == TN_I32 && kept[1]->dtype == TN_F64);
    CHECK(kept[0] == kept[2]); // so a loop takes no more memory

    int evaluations = 0;
    tn_device *cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    tn_options all =
        TN_OPTIONS_VALUE(.kind = TN_KIND_INT, .device = (evaluations++, cpu), .dtype = TN_U8, );
    CHECK(evaluations == 1 && all.device == cpu && all.device_given && all.size == sizeof all);
    CHECK(all.kind == TN_KIND_INT && dtype_made_with(&all) == TN_U8);
    CHECK(!tn_zeros(TN_SHAPE(1), TN_OPTIONS(.device = nullptr)));
    CHECK(TN_OPTIONS(.device = NULL)->device_given && !TN_OPTIONS(.dtype = {})->device_given);
}
