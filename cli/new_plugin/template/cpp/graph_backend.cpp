/* The Tenon backend @NAME@, which has no kernels and takes whole graphs. Its "device" is heap
 * memory and its "compiled code" a list of steps: put your driver's and your compiler's calls in
 * their place. <tenon/plugin.h> and <tenon/plugin_graph.h> have the contract of each function. Any
 * of them may throw, since tenon.hpp guards them all. */
#include "tenon.hpp"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace
{
#include "memory.inc"

/* Where a step finds an operand. The table has no TN_GRAPH_STRIDED, so each is a whole value. */
struct place {
    size_t count;
    size_t start;  /* in the workspace, for a value that is internal */
    int32_t value; /* its number in the group, or TN_NO_VALUE for a scalar */
    float scalar;

    /* A group's values are its inputs, then its outputs, and then those that are internal. */
    std::span<float> elements(const tn_call *call, float *workspace)
    {
        if (value == TN_NO_VALUE) {
            return {&scalar, 1};
        }
        if (value < call->input_count) {
            return floats(call->inputs[value]);
        }
        const int32_t output = value - call->input_count;
        return output < call->output_count ? floats(call->outputs[output])
                                           : std::span(workspace + start, count);
    }
};

/* It holds no pointer and no padding, so its bytes can be saved as they are. */
struct step {
    place a, b, result;
    size_t workspace_end; /* how many floats the internal values take, up to this step's */
    int64_t op;

    float apply(float x, float y) const
    {
        switch (op) {
        case TN_OP_ADD:
            return x + y;
        case TN_OP_SUB:
            return x - y;
        case TN_OP_MUL:
            return x * y;
        case TN_OP_DIV:
            return x / y;
        default:
            throw std::logic_error("the program has an op that this backend does not know");
        }
    }
};

using program = std::vector<step>;

place place_of(const tn_subgraph *group, const program &so_far, const tn_view *view)
{
    place found = {.count = static_cast<size_t>(view->layout->count), .value = view->value};
    if (view->value == TN_NO_VALUE) {
        found.scalar = *static_cast<const float *>(view->layout->immediate);
    } else if (const tn_value *value = group->values[view->value];
               value->role == TN_VALUE_INTERNAL) {
        found.start = so_far.at(value->producer).result.start;
    }
    return found;
}

/* The core makes groups of the nodes that this rule takes, as few and as large as can be. */
struct rule {
    /* It wants a broadcast only if that repeats all of an input, as it does a scalar or a bias. */
    static bool takes(void * /* context */, const tn_subgraph *offer, int32_t index)
    {
        const tn_node *node = offer->nodes[index];
        const tn_operand *result = node->outputs[0]->layout;
        return std::all_of(node->inputs, node->inputs + node->input_count, [&](const tn_view *in) {
            const int64_t *end = in->layout->dims + in->layout->rank;
            const int64_t *first =
                std::find_if(in->layout->dims, end, [](auto n) { return n > 1; });
            return std::equal(first, end, result->dims + result->rank - (end - first));
        });
    }
};

/* Each static function fills the slot of tn_graph_backend that has its name. */
struct graphs {
    /* An op that is not named here is composed from those that are, or runs on the host backend. */
    static tn_dtype_set dtypes(const tn_context * /* at */, tn_op op)
    {
        const bool known = op == TN_OP_ADD || op == TN_OP_SUB || op == TN_OP_MUL || op == TN_OP_DIV;
        return known ? TN_DTYPE_BIT(TN_F32) : 0;
    }

    static tn_status claim(const tn_context * /* at */, const tn_subgraph *offer)
    {
        return host->claim_by_rule<rule>(offer);
    }

    static tn_status compile(const tn_context * /* at */, const tn_subgraph *group, void **compiled)
    {
        auto steps = std::make_unique<program>();
        size_t used = 0;
        for (const tn_node *node : std::span(group->nodes, group->node_count)) {
            const tn_view *out = node->outputs[0];
            const place result = {static_cast<size_t>(out->layout->count), used, out->value, 0};
            used += group->values[out->value]->role == TN_VALUE_INTERNAL ? result.count : 0;
            steps->push_back({place_of(group, *steps, node->inputs[0]),
                              place_of(group, *steps, node->inputs[1]), result, used, node->op});
        }
        *compiled = steps.release();
        return TN_OK;
    }

    /* Several threads may run one program at once, so each run asks for a workspace of its own. */
    static tn_status run(const tn_call *call)
    {
        const auto &steps = *static_cast<const program *>(call->data);
        void *scratch = nullptr;
        const size_t bytes = steps.back().workspace_end * sizeof(float);
        if (const tn_status failed = host->scratch(call, bytes, &scratch)) {
            return failed;
        }
        auto *workspace = static_cast<float *>(scratch);
        for (step next : steps) {
            const auto a = next.a.elements(call, workspace), b = next.b.elements(call, workspace);
            const auto result = next.result.elements(call, workspace);
            for (size_t i = 0; i < result.size(); i++) {
                result[i] = next.apply(a[i % a.size()], b[i % b.size()]);
            }
        }
        return TN_OK;
    }

    static void release(const tn_context * /* at */, void *compiled)
    {
        delete static_cast<program *>(compiled);
    }

    /* With these three, Tenon keeps compiled groups on disk. Name here what else the code depends
     * on, such as the versions of the driver and the firmware that are loaded. */
    static const char *driver(const tn_context * /* at */)
    {
        return "@NAME@ driver 1";
    }

    static tn_status save(const tn_context * /* at */, void *compiled, tn_write_fn write,
                          void *sink)
    {
        const std::span<const step> steps = *static_cast<const program *>(compiled);
        return write(sink, steps.data(), steps.size_bytes());
    }

    static tn_status load(const tn_context * /* at */, const tn_subgraph * /* group */,
                          const void *bytes, size_t count, void **compiled)
    {
        auto steps = std::make_unique<program>(count / sizeof(step));
        std::memcpy(steps->data(), bytes, steps->size() * sizeof(step));
        *compiled = steps.release();
        return TN_OK;
    }
};

/* Each static function fills the slot of tn_plugin that has its name. */
struct backend : memory {
};
} // namespace

/* A host of ABI 1.0 ignores `graphs`, and runs every op on the host backend. */
const tn_plugin *tn_plugin_entry(uint32_t /* host_abi */, const tn_host *host)
{
    const tn_graph_backend *table = tenon::graph_table<graphs>({.abi_minor = 1});
    return tenon::plugin_table<backend>(host, {.description = "@NAME@ 0.1.0", .graphs = table});
}
