/* A program as text: a listing to read, and a picture for Graphviz. */
#include "base/layout.h"
#include "base/shape.h"
#include "graph/describe.h"
#include "ops/attributes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/invoke.h>

static void print_scalar(FILE *out, tn_scalar scalar)
{
    if (scalar.type == TN_SCALAR_NONE) {
        fputs("none", out);
    } else if (scalar.type == TN_SCALAR_FLOAT) {
        fprintf(out, "%.9g", scalar.real);
    } else if (scalar.type == TN_SCALAR_BOOL) {
        fputs(scalar.integer ? "true" : "false", out);
    } else {
        fprintf(out, scalar.type == TN_SCALAR_INT ? "%" PRId64 : "%" PRIu64, scalar.integer);
    }
}

static void print_attributes(FILE *out, const graph_node *node)
{
    for (const op_attribute *const *each = node_attributes(node); *each; each++) {
        tn_attribute attribute = attribute_get(*each, node->args);
        fprintf(out, ", %s=", attribute.name);
        if (node->custom && (*each)->choices) {
            fputs(attribute_word(*each, attribute.scalar.integer), out);
        } else if (attribute.type == TN_ATTRIBUTE_DTYPE) {
            fputs(tn_dtype_name((tn_dtype)attribute.scalar.integer), out);
        } else if (attribute.type == TN_ATTRIBUTE_SCHEME) {
            fputs(tn_scheme_name((tn_scheme)attribute.scalar.integer), out);
        } else if (attribute.type != TN_ATTRIBUTE_LIST) {
            print_scalar(out, attribute.scalar);
        } else {
            tn_list *list = &attribute.list;
            fputs(list->count < 0 ? "all" : shape_format(list->count, list->values).text, out);
        }
    }
}

/* "v3" for a value as it is, and with its dims, strides and offset for any other view. */
static void print_view(FILE *out, const tn_graph *graph, const tn_view *view)
{
    if (view->value == TN_NO_VALUE) {
        print_scalar(out, view->layout ? view_scalar(view) : TN_NO_SCALAR);
        return;
    }
    const tn_operand *layout = view->layout;
    const tn_operand *own = graph->values.items[view->value].layout;
    fprintf(out, "v%d", view->value);
    if (!view->whole || !shape_equal(layout->rank, layout->dims, own->rank, own->dims)) {
        fprintf(out, " as %s", SHAPE_TEXT(*layout));
    }
    if (!layout_is_dense(layout)) {
        fprintf(out, " by %s", shape_format(layout->rank, layout->strides).text);
    }
    if (layout->offset) {
        fprintf(out, " from %" PRId64, layout->offset);
    }
}

static int32_t shown_output_count(const graph_node *node)
{
    return node->has_token ? 0 : node->output_count;
}

static void print_node(FILE *out, const tn_graph *graph, const graph_node *node)
{
    for (int32_t i = 0; i < shown_output_count(node); i++) {
        fputs(i ? ", " : "", out);
        print_view(out, graph, &node_outputs(node)[i]);
    }
    fprintf(out, "%s%s(", node->has_token ? "" : node->in_place ? " <- " : " = ", node_name(node));
    bool is_bare = node->has_token && !node_attributes(node)[0]; /* such as a barrier */
    for (int32_t i = 0; i < node->input_count && !is_bare; i++) {
        fputs(i ? ", " : "", out);
        print_view(out, graph, &node->views[i]);
    }
    print_attributes(out, node);
    fputs(")", out);
}

static void print_value(FILE *out, const tn_program *program, int32_t number)
{
    static const char *const homes[] = {[VALUE_TEMPORARY] = "inside its group",
                                        [VALUE_OUTPUT] = "output",
                                        [VALUE_INPUT] = "input",
                                        [VALUE_STATE] = "state",
                                        [VALUE_CONSTANT] = "constant",
                                        [VALUE_VOLATILE] = "constant, read afresh"};
    const graph_value *value = &program->graph->values.items[number];
    fprintf(out, "v%d: %s %s, ", number, tn_dtype_name(value->layout->dtype),
            SHAPE_TEXT(*value->layout));
    if (program->buffer_of[number] != NO_BUFFER) {
        fprintf(out, "buffer %d", program->buffer_of[number]);
    } else {
        fputs(homes[value->kind], out);
    }
}

static void print_step_title(FILE *out, const tn_program *program, int32_t index)
{
    static const char *const kinds[] = {[STEP_KERNEL] = "kernel",
                                        [STEP_COPY] = "copy",
                                        [STEP_GROUP] = "group",
                                        [STEP_EAGER] = "eager op",
                                        [STEP_HOST] = "fallback"};
    const program_step *step = &program->steps.items[index];
    fprintf(out, "step %d: %s on %s%s", index + 1,
            op_has_effect(step_nodes(program, step)[0]->custom) ? "collective" : kinds[step->kind],
            (step->host ? step->host : program)->graph->device->name,
            step->group.from_cache ? ", from the cache" : "");
    tn_precision level = step_precision(program, step);
    if (level != TN_PRECISION_STRICT) {
        fprintf(out, ", %s", tn_precision_name(level));
    }
}

static void print_summary(FILE *out, const tn_program *program, const char *line_end)
{
    tn_program_info info = program_info(program);
    size_t kept[2] = {0, 0};
    for (int32_t i = 0; i < program->graph->values.count; i++) {
        const graph_value *value = &program->graph->values.items[i];
        kept[value->kind == VALUE_STATE] += value->tensor ? layout_bytes(value->layout) : 0;
    }
    fprintf(out, "program on %s: %d nodes recorded, %d after the passes, %d steps, %d groups%s",
            program->graph->device->name, info.recorded_nodes, info.nodes, info.steps, info.groups,
            line_end);
    fprintf(out, "memory: %" PRIu64 " bytes in %d buffers, %zu of constants, %zu of state%s",
            info.working_bytes, program->buffer_bytes.count, kept[0], kept[1], line_end);
}

/* A copy that a kernel needs first is a step of the kernel's node, and shows no node itself. */
static int32_t shown_node_count(const tn_program *program, const program_step *step)
{
    bool has_next = step + 1 < program->steps.items + program->steps.count;
    return has_next && step[1].first_node == step->first_node ? 0 : step->node_count;
}

static bool is_listed_first(const graph_value *value)
{
    return value->kind == VALUE_INPUT || value->tensor;
}

static void print_listing(FILE *out, const tn_program *program)
{
    const tn_graph *graph = program->graph;
    print_summary(out, program, "\n");
    for (int32_t i = 0; i < program->buffer_bytes.count; i++) {
        fprintf(out, "buffer %d: %zu bytes\n", i, program->buffer_bytes.items[i]);
    }
    for (int32_t i = 0; i < graph->values.count; i++) {
        if (is_listed_first(&graph->values.items[i])) {
            print_value(out, program, i);
            fputs("\n", out);
        }
    }
    for (int32_t index = 0; index < program->steps.count; index++) {
        const program_step *step = &program->steps.items[index];
        print_step_title(out, program, index);
        fputs(shown_node_count(program, step) ? "\n" : ", for the next kernel\n", out);
        for (int32_t i = 0; i < shown_node_count(program, step); i++) {
            const graph_node *node = step_nodes(program, step)[i];
            fputs("  ", out);
            print_node(out, graph, node);
            for (int32_t output = 0; output < shown_output_count(node); output++) {
                fputs("  ; ", out);
                print_value(out, program, node_outputs(node)[output].value);
            }
            fputs("\n", out);
        }
    }
}

/* An arrow comes from the node that last wrote the value, or else from the value's own box. */
static void print_arrows(FILE *out, const tn_program *program, int32_t *writers)
{
    const tn_graph *graph = program->graph;
    for (int32_t place = 0; place < graph->nodes.count; place++) {
        const graph_node *node = graph->nodes.items[place];
        for (int32_t i = 0; i < node_view_count(node); i++) {
            int32_t value = node->views[i].value;
            bool is_output = i >= node->input_count;
            if (value != TN_NO_VALUE && writers[value]) {
                fprintf(out, "  n%d -> n%d [label=\"v%d\"%s];\n", writers[value] - 1, place, value,
                        is_output ? ", style=dashed" : "");
            } else if (value != TN_NO_VALUE && is_listed_first(&graph->values.items[value])) {
                fprintf(out, "  v%d -> n%d%s;\n", value, place, is_output ? " [style=dashed]" : "");
            }
            if (is_output) {
                writers[value] = place + 1;
            }
        }
    }
}

/* No name of a device, an op or an attribute has a character that Graphviz would have escaped. */
static void print_picture(FILE *out, const tn_program *program)
{
    const tn_graph *graph = program->graph;
    fputs("digraph program {\n  node [shape=box];\n  label=\"", out);
    print_summary(out, program, "\\l");
    fputs("\";\n", out);
    for (int32_t i = 0; i < graph->values.count; i++) {
        if (is_listed_first(&graph->values.items[i])) {
            fprintf(out, "  v%d [shape=ellipse, label=\"", i);
            print_value(out, program, i);
            fputs("\"];\n", out);
        }
    }
    for (int32_t index = 0; index < program->steps.count; index++) {
        const program_step *step = &program->steps.items[index];
        fprintf(out, "  subgraph cluster_%d {\n    label=\"", index + 1);
        print_step_title(out, program, index);
        fputs("\";\n", out);
        for (int32_t i = 0; i < shown_node_count(program, step); i++) {
            const graph_node *node = step_nodes(program, step)[i];
            fprintf(out, "    n%d [label=\"", step->first_node + i);
            print_node(out, graph, node);
            for (int32_t output = 0; output < shown_output_count(node); output++) {
                fputs("\\n", out);
                print_value(out, program, node_outputs(node)[output].value);
            }
            fputs("\"];\n", out);
        }
        fputs("  }\n", out);
    }
}

static char *to_text(const tn_program *program, bool as_picture, const char *function)
{
    if (!program) {
        return null_handle_null(function);
    }
    char *text = NULL;
    size_t length = 0;
    int32_t *writers = calloc((size_t)program->graph->values.count + 1, sizeof *writers);
    FILE *out = writers ? open_memstream(&text, &length) : NULL;
    if (out && as_picture) {
        print_picture(out, program);
        print_arrows(out, program, writers);
        fputs("}\n", out);
    } else if (out) {
        print_listing(out, program);
    }
    free(writers);
    bool is_cut = !out || ferror(out);
    if ((out && fclose(out) != 0) || is_cut || !text) {
        free(text);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "%s: no host memory is left for the text", function);
    }
    return text;
}

char *tn_program_to_string(const tn_program *program)
{
    return to_text(program, false, __func__);
}

char *tn_program_to_dot(const tn_program *program)
{
    return to_text(program, true, __func__);
}
