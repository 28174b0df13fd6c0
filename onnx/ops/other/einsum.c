/* Einsum. Each operand loses its diagonals and its axes of size 1. The operands are then multiplied
 * two at a time, each pair as one batched product. */
#include "ops/mapping.h"

#include <string.h>

/* A label is a letter, in the order of ASCII, or an axis of the ellipsis, counted from its last. */
enum { LETTERS = 52, LABELS = LETTERS + TN_MAX_RANK };

/* How many of the remaining operands compete to be multiplied next. */
enum { LOOK_AHEAD = 16 };

typedef struct term {
    const tn_tensor *tensor;
    int32_t rank;
    uint8_t labels[TN_MAX_RANK];
} term;

typedef struct equation {
    term *operands, result;
    int32_t count;
    int32_t ellipsis_rank;
    int64_t sizes[LABELS];
    int64_t uses[LABELS]; /* by the result, and by the operands that are still to be multiplied */
} equation;

static int32_t find_label(const term *in, int32_t label)
{
    for (int32_t axis = 0; axis < in->rank; axis++) {
        if (in->labels[axis] == label) {
            return axis;
        }
    }
    return -1;
}

static tn_status append_label(term *to, int32_t label)
{
    if (to->rank == TN_MAX_RANK) {
        return unsupported("a term or a partial product with more than %d axes", TN_MAX_RANK);
    }
    to->labels[to->rank++] = (uint8_t)label;
    return TN_OK;
}

static tn_status append_ellipsis(term *to, int32_t rank)
{
    for (int32_t left = rank - 1; left >= 0; left--) {
        TRY(append_label(to, LETTERS + left));
    }
    return TN_OK;
}

static int32_t label_of(char letter)
{
    if (letter >= 'A' && letter <= 'Z') {
        return letter - 'A';
    }
    return letter >= 'a' && letter <= 'z' ? letter - 'a' + LETTERS / 2 : -1;
}

/* Reads the characters [text, end), where an ellipsis stands for `ellipsis_rank` axes. */
static tn_status read_term(const char *text, const char *end, int32_t ellipsis_rank, term *read)
{
    bool has_ellipsis = false;
    for (; text < end; text++) {
        if (label_of(*text) >= 0) {
            TRY(append_label(read, label_of(*text)));
        } else if (!has_ellipsis && end - text >= 3 && strncmp(text, "...", 3) == 0) {
            has_ellipsis = true;
            text += 2;
            TRY(append_ellipsis(read, ellipsis_rank));
        } else if (*text != ' ') {
            return misfit("the equation cannot be read from \"%s\" on", shown(text).text);
        }
    }
    return TN_OK;
}

static tn_status note_sizes(equation *sum, int32_t index, tn_shape shape)
{
    const term *operand = &sum->operands[index];
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int32_t label = operand->labels[axis];
        int64_t size = shape.dims[axis], *known = &sum->sizes[label];
        int64_t on_diagonal = shape.dims[find_label(operand, label)];
        if (size != on_diagonal || (size != 1 && *known != 1 && size != *known)) {
            return misfit("axis %d of operand %d has size %" PRId64
                          ", but its label has size %" PRId64,
                          axis, index, size, size != on_diagonal ? on_diagonal : *known);
        }
        *known = size == 1 ? *known : size;
        sum->uses[label]++;
    }
    return TN_OK;
}

static tn_status read_operand(node_call *call, equation *sum, int32_t index, const char *text,
                              const char *end)
{
    tn_shape shape = input_shape(call, index);
    term letters = {0}, *operand = &sum->operands[index];
    TRY(read_term(text, end, 0, &letters));
    int32_t ellipsis_rank = shape.rank - letters.rank;
    TRY(read_term(text, end, ellipsis_rank, operand));
    if (operand->rank != shape.rank) {
        return misfit("operand %d has rank %d, but its term has %d labels", index, shape.rank,
                      letters.rank);
    }
    if (ellipsis_rank > sum->ellipsis_rank) {
        sum->ellipsis_rank = ellipsis_rank;
    }
    return note_sizes(sum, index, shape);
}

/* `text` is what follows the arrow, or NULL. */
static tn_status read_result(equation *sum, const char *text)
{
    if (!text) {
        TRY(append_ellipsis(&sum->result, sum->ellipsis_rank));
        for (int32_t label = 0; label < LETTERS; label++) {
            TRY(sum->uses[label] == 1 ? append_label(&sum->result, label) : TN_OK);
        }
        return TN_OK;
    }
    TRY(read_term(text, text + strlen(text), sum->ellipsis_rank, &sum->result));
    for (int32_t axis = 0; axis < sum->result.rank; axis++) {
        int32_t label = sum->result.labels[axis];
        if (!sum->uses[label] || find_label(&sum->result, label) != axis) {
            return misfit("the result \"%s\" repeats a label, or has one that no operand has",
                          shown(text).text);
        }
    }
    return TN_OK;
}

static tn_status read_equation(node_call *call, equation *sum)
{
    const char *text = string_attribute(call, "equation", ""), *arrow = strstr(text, "->");
    const char *end = arrow ? arrow : text + strlen(text);
    for (int32_t label = 0; label < LABELS; label++) {
        sum->sizes[label] = 1;
    }
    for (int32_t index = 0; index < sum->count; index++) {
        const char *comma = memchr(text, ',', (size_t)(end - text));
        if ((comma == NULL) != (index == sum->count - 1)) {
            return misfit("the equation must have one term for each of the %d operands",
                          sum->count);
        }
        TRY(read_operand(call, sum, index, text, comma ? comma : end));
        text = comma ? comma + 1 : end;
    }
    return read_result(sum, arrow ? arrow + 2 : NULL);
}

static tn_shape shape_of(const equation *sum, const term *labelled)
{
    tn_shape shape = {.rank = labelled->rank};
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = sum->sizes[labelled->labels[axis]];
    }
    return shape;
}

/* Drops the axes of size 1, and takes the diagonal wherever a label is repeated. */
static term simplified(const term *operand, const tn_tensor *x)
{
    term made = {.tensor = x};
    for (int32_t i = 0; i < operand->rank; i++) {
        int32_t axis = made.rank, first = find_label(&made, operand->labels[i]);
        int64_t size = tn_tensor_dim(made.tensor, axis);
        if (size == 1) {
            made.tensor = tn_squeeze(made.tensor, TN_AXES(axis));
        } else if (first < 0) {
            made.labels[made.rank++] = operand->labels[i];
        } else if (made.tensor) {
            /* The two axes become neighbours, and then one, of which every (size + 1)th is kept. */
            tn_tensor *paired = tn_transpose(made.tensor, first, axis - 1);
            made.labels[first] = made.labels[axis - 1];
            made.labels[axis - 1] = operand->labels[i];
            tn_shape shape = tn_tensor_shape(paired), merged = {0};
            for (int32_t old = 0; old < shape.rank; old++) {
                if (old != axis) {
                    merged.dims[merged.rank++] = old == axis - 1 ? size * size : shape.dims[old];
                }
            }
            made.tensor = tn_slice(tn_reshape(paired, merged), axis - 1, 0, INT64_MAX, size + 1);
        }
    }
    return made;
}

static void count_uses(equation *sum, const term *labelled, int64_t change)
{
    for (int32_t axis = 0; axis < labelled->rank; axis++) {
        sum->uses[labelled->labels[axis]] += change;
    }
}

/* Sums over the labels that nothing else has. */
static term without_lone_labels(const equation *sum, const term *operand)
{
    term made = {.tensor = operand->tensor};
    tn_list lone = {0};
    for (int32_t axis = 0; axis < operand->rank; axis++) {
        if (sum->uses[operand->labels[axis]] == 1) {
            lone.values[lone.count++] = axis;
        } else {
            made.labels[made.rank++] = operand->labels[axis];
        }
    }
    if (lone.count) {
        made.tensor = as_dtype(tn_sum(made.tensor, lone, false), tn_tensor_dtype(made.tensor));
    }
    return made;
}

/* What becomes of each label when two operands are multiplied. */
typedef struct pairing {
    term batch, left, right, summed;
} pairing;

static pairing pair_labels(const equation *sum, const term *a, const term *b)
{
    pairing pair = {0};
    for (int32_t axis = 0; axis < a->rank; axis++) {
        uint8_t label = a->labels[axis];
        term *group = find_label(b, label) < 0 ? &pair.left
                      : sum->uses[label] > 2   ? &pair.batch
                                               : &pair.summed;
        group->labels[group->rank++] = label;
    }
    for (int32_t axis = 0; axis < b->rank; axis++) {
        if (find_label(a, b->labels[axis]) < 0) {
            pair.right.labels[pair.right.rank++] = b->labels[axis];
        }
    }
    return pair;
}

static int64_t size_of(const equation *sum, const term *labelled)
{
    return dims_product(shape_of(sum, labelled), 0, labelled->rank);
}

/* Appends the axes of `operand` that have the labels of `group`, in the group's order. */
static void list_axes(const term *operand, const term *group, tn_list *axes)
{
    for (int32_t i = 0; i < group->rank; i++) {
        int32_t axis = find_label(operand, group->labels[i]);
        if (axis >= 0) {
            axes->values[axes->count++] = axis;
        }
    }
}

/* The operand as [batch..., rows, columns]. Batch axes stay apart, so that views remain views. */
static tn_tensor *as_matrices(const equation *sum, const term *operand, const term *batch,
                              const term *rows, const term *columns)
{
    tn_list order = {0};
    list_axes(operand, batch, &order);
    list_axes(operand, rows, &order);
    list_axes(operand, columns, &order);
    tn_shape shape = shape_of(sum, batch);
    if (shape.rank > TN_MAX_RANK - 2) {
        shape = TN_SHAPE(size_of(sum, batch));
    }
    shape.dims[shape.rank++] = size_of(sum, rows);
    shape.dims[shape.rank++] = size_of(sum, columns);
    return tn_reshape(order.count ? tn_permute(operand->tensor, order) : operand->tensor, shape);
}

static tn_status multiply(equation *sum, term *a, const term *b)
{
    pairing pair = pair_labels(sum, a, b);
    term made = pair.batch;
    for (int32_t i = 0; i < pair.left.rank; i++) {
        TRY(append_label(&made, pair.left.labels[i]));
    }
    for (int32_t i = 0; i < pair.right.rank; i++) {
        TRY(append_label(&made, pair.right.labels[i]));
    }
    tn_tensor *left = as_matrices(sum, a, &pair.batch, &pair.left, &pair.summed);
    tn_tensor *right = as_matrices(sum, b, &pair.batch, &pair.summed, &pair.right);
    tn_tensor *product = pair.summed.rank ? tn_matmul(left, right) : tn_mul(left, right);
    made.tensor = tn_reshape(product, shape_of(sum, &made));
    count_uses(sum, a, -1);
    count_uses(sum, b, -1);
    count_uses(sum, &made, 1);
    *a = made;
    return made.tensor ? TN_OK : failed();
}

/* Of the operands from `first` on, the one whose product with operand 0 is the smallest. */
static int32_t choose_next(const equation *sum, int32_t first)
{
    int32_t best = first;
    double least = 0;
    for (int32_t i = first; i < sum->count && i - first < LOOK_AHEAD; i++) {
        pairing pair = pair_labels(sum, &sum->operands[0], &sum->operands[i]);
        double size = (double)size_of(sum, &pair.batch) * (double)size_of(sum, &pair.left) *
                      (double)size_of(sum, &pair.right);
        if (i == first || size < least) {
            best = i;
            least = size;
        }
    }
    return best;
}

static tn_status prepare_operands(node_call *call, equation *sum)
{
    memset(sum->uses, 0, sizeof sum->uses);
    count_uses(sum, &sum->result, 1);
    for (int32_t i = 0; i < sum->count; i++) {
        const tn_tensor *x = sum->count > 2 ? widened(input(call, i)) : input(call, i);
        sum->operands[i] = simplified(&sum->operands[i], x);
        count_uses(sum, &sum->operands[i], 1);
    }
    for (int32_t i = 0; i < sum->count; i++) {
        sum->operands[i] = without_lone_labels(sum, &sum->operands[i]);
        TRY(sum->operands[i].tensor ? TN_OK : failed());
    }
    return TN_OK;
}

static tn_status map_einsum(node_call *call)
{
    equation sum = {.count = input_count(call)};
    sum.operands = call_memory(call, (size_t)sum.count, sizeof(term));
    TRY(sum.operands ? TN_OK : failed());
    TRY(read_equation(call, &sum));
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    tn_shape shape = shape_of(&sum, &sum.result);
    for (int32_t label = 0; label < LABELS; label++) {
        if (sum.sizes[label] == 0) {
            return give(call, 0, filled(call, shape, TN_INT(0), dtype));
        }
    }
    TRY(prepare_operands(call, &sum));
    term *product = &sum.operands[0];
    for (int32_t i = 1; i < sum.count; i++) {
        int32_t next = choose_next(&sum, i);
        TRY(multiply(&sum, product, &sum.operands[next]));
        sum.operands[next] = sum.operands[i];
    }
    tn_list order = {0};
    list_axes(product, &sum.result, &order);
    const tn_tensor *y = order.count ? tn_permute(product->tensor, order) : product->tensor;
    return give(call, 0, as_dtype(tn_reshape(y, shape), dtype));
}

const op_mapping einsum_mappings[] = {
    {"Einsum", map_einsum, INPUTS(1, ANY_COUNT), ATTRIBUTES(REQUIRED(STRING, "equation"))},
    {0},
};
