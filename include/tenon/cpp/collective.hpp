/* Communicators. <tenon/collective.h> has the rules. */
#ifndef TENON_CPP_COLLECTIVE_HPP
#define TENON_CPP_COLLECTIVE_HPP

#include <optional>
#include <string>
#include <tenon/collective.h>
#include <tenon/cpp/graph.hpp>

namespace tenon
{

inline tn_launch_info launch_info()
{
    auto facts = detail::sized<tn_launch_info>();
    check(tn_launch_describe(&facts));
    return facts;
}

/* As tn_communicator_options. */
struct CommunicatorOptions {
    std::optional<std::string> engine{};
    double timeout_seconds = 0;
    std::optional<tn_communicator_id> id{};
    int32_t rank = 0, rank_count = 0;
    bool compare_every_run = false;
};

/* Copies refer to one communicator, which one thread at a time may use. */
class Communicator : public detail::Shared<tn_communicator>
{
  public:
    Communicator() noexcept = default;

    /* Waits until every rank has joined. */
    explicit Communicator(const Device &device, const CommunicatorOptions &options = {})
        : Shared(join(device, options), tn_communicator_release)
    {
    }

    static tn_communicator_id make_id(const Device &device, const CommunicatorOptions &options = {})
    {
        const tn_communicator_options how = to_c(options);
        tn_communicator_id id{};
        check(tn_communicator_make_id(device.get(), &how, &id));
        return id;
    }

    /* The string in it lasts as long as the communicator. */
    tn_communicator_info info() const
    {
        auto facts = detail::sized<tn_communicator_info>();
        check(tn_communicator_describe(handle(), &facts));
        return facts;
    }
    int32_t rank() const
    {
        return info().rank;
    }
    int32_t rank_count() const
    {
        return info().rank_count;
    }
    Device device() const
    {
        return Device::share(info().device);
    }

    Tensor all_reduce(const Tensor &x, tn_reduce_op reduction = TN_REDUCE_SUM) const
    {
        return Tensor::adopt(tn_all_reduce(handle(), x.handle(), reduction));
    }
    Tensor all_gather(const Tensor &x) const
    {
        return Tensor::adopt(tn_all_gather(handle(), x.handle()));
    }
    Tensor reduce_scatter(const Tensor &x, tn_reduce_op reduction = TN_REDUCE_SUM) const
    {
        return Tensor::adopt(tn_reduce_scatter(handle(), x.handle(), reduction));
    }
    Tensor broadcast(const Tensor &x, int32_t root = 0) const
    {
        return Tensor::adopt(tn_broadcast(handle(), x.handle(), root));
    }
    void send(const Tensor &x, int32_t peer) const
    {
        check(tn_send(handle(), x.handle(), peer));
    }
    Tensor receive(const Tensor &like, int32_t peer) const
    {
        return Tensor::adopt(tn_receive(handle(), like.handle(), peer));
    }

    /* The second records it. */
    void barrier() const
    {
        check(tn_barrier(handle(), nullptr));
    }
    void barrier(Graph &graph) const
    {
        if (!graph.has_value()) {
            throw Error(TN_ERR_INVALID_ARGUMENT,
                        "expected a Graph with a value, got one that is moved from");
        }
        check(tn_barrier(handle(), graph.get()));
    }

  private:
    tn_communicator *handle() const
    {
        return given("Communicator");
    }

    /* The result points into `options`. */
    static tn_communicator_options to_c(const CommunicatorOptions &options)
    {
        auto how = detail::sized<tn_communicator_options>();
        how.engine = options.engine ? detail::c_string(*options.engine) : nullptr;
        how.timeout_seconds = options.timeout_seconds;
        how.id = options.id ? &*options.id : nullptr;
        how.rank = options.rank;
        how.rank_count = options.rank_count;
        how.compare_every_run = options.compare_every_run;
        return how;
    }

    static tn_communicator *join(const Device &device, const CommunicatorOptions &options)
    {
        const tn_communicator_options how = to_c(options);
        return tn_communicator_new(device.get(), &how);
    }
};

} // namespace tenon
#endif
