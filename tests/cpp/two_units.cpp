/* Compiled as C++17 and as C++20, this gives the two translation units of one program. It uses
 * each template, since a template gives most of its warnings only where it is used. */
#include <cstdio>
#include <tenon/tenon.hpp>

using tenon::Tensor;

template <typename T> static double one()
{
    const Tensor x = tenon::from_vector(std::vector<T>{T{1}}, tenon::Device());
    const T value = x.to_vector<T>()[0];
    return all((x == value) & (value == x) & !(value != x)).template item<T>() > T{0};
}

static double ten(const Tensor &x)
{
    const std::vector<size_t> sizes{3, 2};
    const auto function = [&](const Tensor &a) { return sum(2 * reshape(a, sizes)[sizes[1]]); };
    return tenon::compile(function, x)(x)[0].item<double>() + one<float>() + one<bool>() +
           one<int8_t>() + one<uint16_t>() + one<int>() + one<uint64_t>();
}

double ten_in_other_unit(const Tensor &x);

#if __cplusplus == 201703L
double ten_in_other_unit(const Tensor &x)
{
    return ten(x);
}
#else
int main()
{
    const tn_status status = tenon::status_of([] {
        const Tensor x = tenon::ones({2, 3});
        std::printf("%g %g\n", ten(x), ten_in_other_unit(x));
        return ten_in_other_unit(Tensor());
    });
    std::puts(tn_status_name(status));
}
#endif
