/* ONNX models. <tenon/onnx.h> has the rules, and a program that calls these links libtenon-onnx. */
#ifndef TENON_CPP_ONNX_HPP
#define TENON_CPP_ONNX_HPP

#include <exception>
#include <functional>
#include <string>
#include <tenon/cpp/io.hpp>
#include <tenon/onnx.h>
#include <vector>

namespace tenon
{

/* As tn_onnx_options and tn_onnx_run_options. A field that is 0 or empty has its default. */
struct OnnxOptions {
    int32_t max_programs = 0;
    uint32_t compile_flags = 0;
};
struct OnnxRunOptions {
    int64_t max_iterations = 0;
    /* If it returns false, the run throws TN_DECLINED. What it throws, the run throws. */
    std::function<bool(int64_t done, int64_t total)> progress{};
};

/* An open model, which the last of its copies closes. Threads may run it together. */
class OnnxModel : public detail::Shared<tn_onnx_model>
{
  public:
    /* An input or an output, as the model declares it. */
    struct Port {
        std::string name;
        tn_dtype dtype;
        bool has_rank;
        std::vector<int64_t> dims; /* -1 for one that is not fixed */
        std::vector<std::string> dim_names;
        bool has_default;
    };

    OnnxModel() noexcept = default;
    explicit OnnxModel(const std::string &path, const Device &device = Device(),
                       OnnxOptions options = {})
        : Shared(open(path, device, options), tn_onnx_close, device)
    {
    }

    /* The model keeps the bytes. */
    static OnnxModel from_bytes(std::string bytes, const Device &device = Device(),
                                OnnxOptions options = {})
    {
        /* Moving a short string would change its address. */
        const auto kept = std::make_shared<const std::string>(std::move(bytes));
        const tn_onnx_options how = in_c(options);
        return {tn_onnx_open_bytes(kept->data(), kept->size(), device.get(), &how), tn_onnx_close,
                device, kept};
    }

    static OnnxModel adopt(tn_onnx_model *model)
    {
        return {model, tn_onnx_close};
    }

    /* The strings in it last as long as the model. */
    tn_onnx_info info() const
    {
        auto facts = detail::sized<tn_onnx_info>();
        check(tn_onnx_describe(given("OnnxModel"), &facts));
        return facts;
    }
    std::vector<Port> inputs() const
    {
        return ports(info().input_count, tn_onnx_input_at);
    }
    std::vector<Port> outputs() const
    {
        return ports(info().output_count, tn_onnx_output_at);
    }
    Metadata metadata() const
    {
        Metadata pairs;
        for (int32_t i = 0, count = info().metadata_count; i < count; i++) {
            const tn_metadata pair = tn_onnx_metadata_at(get(), i);
            pairs.emplace(pair.key, pair.value);
        }
        return pairs;
    }

    /* The results are in the order of outputs(). */
    std::vector<Tensor> run(const NamedTensors &tensors, const OnnxRunOptions &options = {}) const
    {
        const auto named = detail::named_handles_of(tensors);
        Progress progress{options, nullptr};
        auto how = detail::sized<tn_onnx_run_options>();
        how.max_iterations = options.max_iterations;
        how.progress = options.progress ? report : nullptr;
        how.context = &progress;

        const int32_t count = info().output_count;
        detail::Outputs results(count);
        const tn_status status = tn_onnx_run(get(), named.data(), detail::count32(named.size()),
                                             results.data(), count, &how);
        if (progress.thrown && status != TN_OK) {
            std::rethrow_exception(progress.thrown);
        }
        return results.take(status);
    }

  private:
    /* An exception must not pass through C, so it waits here for the run to end. */
    struct Progress {
        const OnnxRunOptions &options;
        std::exception_ptr thrown;
    };

    template <typename... Needed>
    OnnxModel(tn_onnx_model *model, void (*release)(tn_onnx_model *), const Needed &...needed)
        : Shared(model, release, needed...)
    {
    }

    static tn_onnx_options in_c(OnnxOptions options) noexcept
    {
        auto how = detail::sized<tn_onnx_options>();
        how.max_programs = options.max_programs;
        how.compile_flags = options.compile_flags;
        return how;
    }

    static tn_onnx_model *open(const std::string &path, const Device &device, OnnxOptions options)
    {
        const tn_onnx_options how = in_c(options);
        return tn_onnx_open(detail::c_string(path), device.get(), &how);
    }

    static bool report(void *context, int64_t done, int64_t total) noexcept
    {
        auto *progress = static_cast<Progress *>(context);
        try {
            return progress->options.progress(done, total);
        } catch (...) {
            progress->thrown = std::current_exception();
            return false;
        }
    }

    std::vector<Port> ports(int32_t count, decltype(tn_onnx_input_at) *port_at) const
    {
        std::vector<Port> found;
        for (int32_t i = 0; i < count; i++) {
            auto port = detail::sized<tn_onnx_port>();
            check(port_at(get(), i, &port));
            const int32_t rank = port.rank < 0 ? 0 : port.rank;
            found.push_back({port.name,
                             port.dtype,
                             port.rank >= 0,
                             {port.dims, port.dims + rank},
                             {port.dim_names, port.dim_names + rank},
                             port.has_default});
        }
        return found;
    }
};

} // namespace tenon
#endif
