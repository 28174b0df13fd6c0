#include "ops/api/describe.h"
#include "base/sized.h"
#include "base/text/spelling.h"
#include "ops/api/custom_routes.h"
#include "ops/attributes.h"
#include "ops/formula/formula.h"
#include "runtime/loader/op_search.h"

bool op_has_form(tn_op op, tn_side side)
{
    return side == TN_SIDE_NONE || (side == TN_SIDE_LEFT && op_has(op, OP_SCALAR_LEFT)) ||
           (side == TN_SIDE_RIGHT && op_has(op, OP_SCALAR_RIGHT));
}

/* What other libraries call these ops. */
static const char *const aliases[TN_OP_COUNT] = {[TN_OP_CONCAT] = "cat concatenate",
                                                 [TN_OP_CLIP] = "clamp",
                                                 [TN_OP_INDEX_ASSIGN] = "index_copy",
                                                 [TN_OP_ROPE] = "rotary_embedding",
                                                 [TN_OP_RESIZE] = "interpolate upsample",
                                                 [TN_OP_GROUP_NORM] = "instance_norm",
                                                 [TN_OP_CAST] = "astype",
                                                 [TN_OP_SILU] = "swish",
                                                 [TN_OP_MAX] = "amax",
                                                 [TN_OP_MIN] = "amin",
                                                 [TN_OP_MATMUL] = "bmm",
                                                 [TN_OP_MATMUL_INT8] = "matmul_integer int_mm",
                                                 [TN_OP_CONV2D_INT8] = "conv_integer",
                                                 [TN_OP_RECIP] = "reciprocal",
                                                 [TN_OP_UNSQUEEZE] = "expand_dims"};

/* Ops of other libraries that are spelt almost like one of ours, and do something else. */
static bool is_another_op(const char *name)
{
    nearest_word other = {.word = name};
    nearest_offer_aliases(&other, name,
                          "celu elu erfc exp2 glu hstack vstack dstack log10 min_pool2d "
                          "nand nor prelu relu6 rrelu selu sinc softmin xnor");
    return other.best;
}

static COLD tn_status refuse_name(const char *name)
{
    nearest_word nearest = {.word = name};
    op_label labels[2]; /* the best so far, and the one on offer */
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        for (tn_side side = TN_SIDE_NONE; side <= TN_SIDE_RIGHT; side++) {
            op_label *unused = &labels[nearest.best == labels[0].text];
            if (op_has_form(op, side)) {
                *unused = op_label_of(op, side, NULL);
                nearest_offer(&nearest, unused->text);
            }
        }
        nearest_offer_aliases(&nearest, op_table[op].name, aliases[op] ? aliases[op] : "");
    }
    return fail(TN_ERR_UNSUPPORTED_OP, "unknown op '%s'%s", name,
                is_another_op(name) ? "" : nearest_suggestion(&nearest).text);
}

static tn_status find_in_table(const char *name, op_request *request)
{
    static const char prefix[] = "scalar_";
    static const char suffix[] = "_scalar";
    const size_t affix = sizeof prefix - 1;
    const char *stem = name;
    size_t length = strlen(name);
    if (length > affix && strncmp(name, prefix, affix) == 0) {
        request->side = TN_SIDE_LEFT;
        stem += affix;
    } else if (length > affix && strcmp(name + length - affix, suffix) == 0) {
        request->side = TN_SIDE_RIGHT;
    }
    length -= request->side ? affix : 0;
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        const char *known = op_table[op].name;
        if (*known == *stem && strncmp(known, stem, length) == 0 && !known[length] &&
            op_has_form(op, request->side)) {
            request->op = op;
            return TN_OK;
        }
    }
    return refuse_name(name);
}

/* A dotted name is a custom op's. */
tn_status op_find(tn_device *device, const char *name, op_request *request)
{
    if (!device || !name || !strchr(name, '.')) {
        return find_in_table(name ? name : "", request);
    }
    request->custom = custom_op_for(device, name);
    return request->custom ? TN_OK : failed();
}

tn_op_info op_describe(const op_request *request)
{
    static const char *const unnamed_inputs[TN_MAX_CUSTOM_INPUTS] = {
        "x",         "x x",         "x x x",         "x x x x",
        "x x x x x", "x x x x x x", "x x x x x x x", "x x x x x x x x"};
    const op_traits *traits = &op_table[request->op];
    tn_op_info info = {.op = request->op,
                       .family = traits->family,
                       .dtypes = request->custom ? request->custom->spec.dtypes : traits->dtypes,
                       .inputs = traits->inputs,
                       .attributes = attributes_text(request),
                       .min_inputs = traits->min_inputs,
                       .max_inputs = traits->max_inputs,
                       .outputs = request_output_count(request),
                       .side = request->side,
                       .composite = op_has(request->op, OP_COMPOSITE)};
    if (request->custom || request->side) {
        info.min_inputs = info.max_inputs = request->custom ? request->custom->spec.input_count : 1;
        info.inputs = unnamed_inputs[info.min_inputs - 1];
    }
    return info;
}

static tn_status describe_name(tn_device *device, const char *name, tn_op_info *info,
                               const char *function)
{
    op_request request;
    request_init(&request, TN_OP_NONE, NULL, 0, NULL);
    TRY(op_find(device, name, &request));
    tn_op_info ours = op_describe(&request);
    for (const op_attribute *const *each = request_attributes(&request); *each; each++) {
        ours.attribute_info[ours.attribute_count++] = (*each)->info;
    }
    const formula *steps = request.custom ? custom_op_formula(request.custom) : NULL;
    if (steps) {
        ours.dtypes = custom_dtypes(request.custom);
        ours.composite = true;
        ours.composition = steps->text;
    }
    return sized_write(function, info, &ours, sizeof ours);
}

tn_status tn_op_describe(const char *name, tn_op_info *info)
{
    return describe_name(NULL, name, info, __func__);
}

tn_status tn_device_op_describe(tn_device *device, const char *name, tn_op_info *info)
{
    return device ? describe_name(device, name, info, __func__) : null_handle(__func__);
}
