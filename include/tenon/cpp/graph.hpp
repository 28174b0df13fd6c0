/* Recording ops, and running them again as a program. <tenon/graph.h> has the rules. */
#ifndef TENON_CPP_GRAPH_HPP
#define TENON_CPP_GRAPH_HPP

#include <array>
#include <string>
#include <tenon/cpp/tensor.hpp>
#include <tenon/graph.h>
#include <tuple>
#include <vector>

namespace tenon
{

/* Copies refer to one program. Threads may run it together, unless it writes state. */
class [[nodiscard]] Program : public detail::Shared<tn_program>
{
  public:
    Program() noexcept = default;

    static Program adopt(tn_program *program)
    {
        return Program(program);
    }

    /* Inputs and outputs go in the order of their declaration. */
    std::vector<Tensor> run(const std::vector<Tensor> &inputs) const
    {
        return run_on(detail::handles_of(inputs));
    }
    template <typename... Tensors> std::vector<Tensor> operator()(const Tensors &...inputs) const
    {
        return run_on({inputs.handle()...});
    }

    /* Writes the results through tensors of the caller's. */
    void run_into(const std::vector<Tensor> &inputs, const std::vector<Tensor> &outputs) const
    {
        check(tn_program_run_into(
            given("Program"), detail::handles_of(inputs).data(), detail::count32(inputs.size()),
            detail::handles_of(outputs).data(), detail::count32(outputs.size())));
    }

    tn_program_info info() const
    {
        auto facts = detail::sized<tn_program_info>();
        check(tn_program_describe(given("Program"), &facts));
        return facts;
    }
    std::string to_string() const
    {
        return detail::take_string(tn_program_to_string(given("Program")));
    }
    std::string to_dot() const
    {
        return detail::take_string(tn_program_to_dot(given("Program")));
    }

  private:
    friend class Graph;

    template <typename... Needed>
    explicit Program(tn_program *program, const Needed &...needed)
        : Shared(program, tn_program_release, needed...)
    {
    }

    std::vector<Tensor> run_on(const std::vector<tn_tensor *> &inputs) const
    {
        const int32_t count = info().output_count;
        detail::Outputs outputs(count);
        return outputs.take(tn_program_run(get(), inputs.data(), detail::count32(inputs.size()),
                                           outputs.data(), count));
    }
};

/* Copies refer to one graph, which one thread at a time may record. */
class Graph : public detail::Shared<tn_graph>
{
  public:
    explicit Graph(const Device &device)
        : Shared(tn_graph_new(device.get()), tn_graph_release), device_(device)
    {
    }

    Tensor input(const Shape &shape, tn_dtype dtype)
    {
        return Tensor::adopt(tn_graph_input(given("Graph"), shape.to_shape(), dtype));
    }
    Tensor state(const Tensor &tensor)
    {
        return Tensor::adopt(tn_graph_state(given("Graph"), tensor.handle()));
    }
    Tensor local(const Tensor &initial)
    {
        return Tensor::adopt(tn_graph_local(given("Graph"), initial.handle()));
    }

    void output(const Tensor &tensor)
    {
        check(tn_graph_output(given("Graph"), tensor.handle()));
    }
    void output(const std::vector<Tensor> &tensors)
    {
        for (const Tensor &tensor : tensors) {
            output(tensor);
        }
    }

    /* `flags` are tn_compile_flag bits. */
    Program compile(uint32_t flags = TN_COMPILE_DEFAULT)
    {
        auto options = detail::sized<tn_compile_options>();
        options.flags = flags;
        return Program(tn_graph_compile(given("Graph"), &options), device_);
    }

  private:
    Device device_;
};

/* Calls `function` once, with traced tensors that have the shapes and dtypes of the examples, and
 * compiles what it did for the first example's device. It returns a Tensor, or a vector of them. */
template <typename Function, typename... Tensors>
Program compile(Function &&function, const Tensor &example, const Tensors &...examples)
{
    Graph graph(example.device());
    const std::array<Tensor, 1 + sizeof...(examples)> inputs{
        graph.input(example.shape(), example.dtype()),
        graph.input(examples.shape(), examples.dtype())...};
    graph.output(std::apply(std::forward<Function>(function), inputs));
    return graph.compile();
}

} // namespace tenon
#endif
