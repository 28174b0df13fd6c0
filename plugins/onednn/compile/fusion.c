#include "compile/fusion.h"
#include "compile/primitive.h"
#include "compile/values.h"

/* The nodes that may become post-ops, in order. */
typedef struct followers {
    int32_t count;
    int32_t nodes[MOST_POST_OPS];
    const tn_view *residual;
    int32_t residual_at;
} followers;

static void finish(builder *b, step *made, const_dnnl_primitive_desc_t choice,
                   const tn_view *output)
{
    if (!made->tensors[RESULT].region) {
        made->tensors[RESULT] = values_result(b, output, made->tensors[RESULT].desc);
    }
    primitive_append(b, made, choice);
    values_publish(b, output, made->tensors[RESULT]);
}

void finish_plain(builder *b, step *made, const_dnnl_primitive_desc_t choice)
{
    finish(b, made, choice, b->node->outputs[0]);
}

/* The one node that reads an output, if nothing else needs it and the node may run early. */
static const tn_node *only_reader(const builder *b, const tn_view *output)
{
    const tn_value *value = b->group->values[output->value];
    if (value->role != TN_VALUE_INTERNAL || value->in_place || value->read_count != 1) {
        return NULL;
    }
    const tn_node *reader = b->group->nodes[b->holdings[output->value].last_reader];
    const tn_view *result = reader->outputs[0];
    return !b->group->values[result->value]->in_place &&
                   result->layout->count == output->layout->count
               ? reader
               : NULL;
}

static bool is_all_of(const tn_view *view, const tn_view *output)
{
    return view->value == output->value && view->whole;
}

/* The other input of an add, if it is there already and is not broadcast. */
static const tn_view *residual_of(const builder *b, const tn_node *node, const tn_view *output)
{
    if (node->op != TN_OP_ADD) {
        return NULL;
    }
    const int32_t own = node->inputs[1]->value == output->value;
    const tn_view *other = node->inputs[1 - own];
    return is_all_of(node->inputs[own], output) && other->value != TN_NO_VALUE && other->whole &&
                   other->layout->count == output->layout->count &&
                   b->holdings[other->value].is_made && !b->group->values[other->value]->in_place
               ? other
               : NULL;
}

/* A guard must know how large the step's result can be. Reading a weight in each run to find that
 * out would cost more than fusing gains. */
static bool can_guard(const builder *b, const step *made)
{
    const tn_view *weight = made->kind == dnnl_binary ? NULL : b->node->inputs[1];
    return b->precision != TN_PRECISION_STRICT ||
           (made->growth != GROWTH_UNKNOWN && (!weight || values_may_be_packed(b, weight)));
}

static followers find_followers(const builder *b, step *made)
{
    followers found = {0};
    const tn_view *output = b->node->outputs[0];
    for (const tn_node *node; found.count < MOST_POST_OPS && (node = only_reader(b, output));) {
        function *post_op = &made->post_ops[found.count];
        int32_t input = 0;
        if (function_of(b->group, node, post_op, &input)) {
            if (!post_op->is_bounded || !is_all_of(node->inputs[input], output) ||
                (post_op->strict_below > 0 && !can_guard(b, made))) {
                break;
            }
        } else if (made->kind != dnnl_binary && !found.residual && residual_of(b, node, output)) {
            found.residual = residual_of(b, node, output);
            found.residual_at = found.count;
        } else {
            break;
        }
        found.nodes[found.count++] = b->holdings[output->value].last_reader;
        output = node->outputs[0];
    }
    return found;
}

/* Adding in place is quicker, and needs a residual that nothing reads afterwards. */
static bool can_overwrite(const builder *b, const step *made, const followers *found)
{
    const region *home = made->tensors[RESIDUAL].region;
    const tn_view *output = b->group->nodes[found->nodes[found->count - 1]]->outputs[0];
    return home && home->kind == REGION_ARENA && found->residual_at == 0 &&
           b->holdings[found->residual->value].reads_left == 1 &&
           !b->holdings[output->value].row_major;
}

static dnnl_primitive_desc_t propose(builder *b, step *made, const followers *found)
{
    const bool adds = found->residual && found->residual_at < found->count;
    made->post_op_count = found->count;
    made->tensors[RESIDUAL] =
        adds ? values_as(b, found->residual, made->tensors[RESULT].desc) : (tensor){0};
    made->tensors[RESULT].region =
        adds && can_overwrite(b, made, found) ? made->tensors[RESIDUAL].region : NULL;
    return found->count > 0 ? primitive_propose(b, made) : made->bare;
}

void finish_fused(builder *b, step *made, dnnl_primitive_desc_t choice)
{
    followers found = find_followers(b, made);
    made->bare = choice;
    choice = propose(b, made, &found);
    while (found.count > 0 && !primitive_is_quick(choice)) {
        found.count--;
        choice = propose(b, made, &found);
    }
    const tn_node *last = b->node;
    for (int32_t i = 0; i < found.count; i++) {
        b->is_fused[found.nodes[i]] = true;
        last = b->group->nodes[found.nodes[i]];
    }
    finish(b, made, choice, last->outputs[0]);
}
