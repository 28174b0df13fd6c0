/* NonMaxSuppression. It runs on the host, since the size of its result depends on values. */
#include "ops/mapping.h"

#include <math.h>
#include <stdlib.h>

typedef struct box {
    float low[2], high[2], area;
} box;

typedef struct candidate {
    double score;
    int64_t index;
} candidate;

typedef struct selection {
    int64_t count, most; /* of the boxes of one image, and of those to keep for each class */
    float most_overlap;
    tn_scalar least_score; /* or TN_NO_SCALAR */
    candidate *candidates;
} selection;

static box box_of(const double *values, bool is_centred)
{
    box made;
    for (int side = 0; side < 2; side++) {
        float a = (float)values[side], b = (float)values[side + 2];
        made.low[side] = is_centred ? a - b / 2 : fminf(a, b);
        made.high[side] = is_centred ? a + b / 2 : fmaxf(a, b);
    }
    made.area = (made.high[0] - made.low[0]) * (made.high[1] - made.low[1]);
    return made;
}

/* Whether their intersection is more than that share of their union. */
static bool overlap(const box *a, const box *b, float most)
{
    float shared = 1;
    for (int side = 0; side < 2; side++) {
        float low = a->low[side] > b->low[side] ? a->low[side] : b->low[side];
        float high = a->high[side] < b->high[side] ? a->high[side] : b->high[side];
        if (high <= low) {
            return false;
        }
        shared *= high - low;
    }
    return shared / (a->area + b->area - shared) > most;
}

static int best_first(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->index > b->index) - (a->index < b->index);
}

/* Leaves the chosen boxes of one class as the first candidates, and gives their number. */
static int64_t choose(const selection *job, const box *boxes, const double *scores)
{
    candidate *list = job->candidates;
    int64_t count = 0, kept = 0;
    for (int64_t i = 0; i < job->count; i++) {
        if (!job->least_score.type || scores[i] > job->least_score.real) {
            list[count++] = (candidate){isnan(scores[i]) ? -(double)INFINITY : scores[i], i};
        }
    }
    qsort(list, (size_t)count, sizeof *list, best_first);
    for (int64_t i = 0; i < count && kept < job->most; i++) {
        bool stays = true;
        for (int64_t other = 0; other < kept && stays; other++) {
            stays = !overlap(&boxes[list[other].index], &boxes[list[i].index], job->most_overlap);
        }
        if (stays) {
            list[kept++] = list[i];
        }
    }
    return kept;
}

/* An empty input counts as one that is left out. */
static bool has_value(const node_call *call, int32_t index)
{
    tn_shape shape = input_shape(call, index);
    return has_input(call, index) && dims_product(shape, 0, shape.rank) > 0;
}

static tn_status read_limits(node_call *call, selection *job)
{
    tn_scalar share = TN_FLOAT(0);
    TRY(has_value(call, 2) ? read_int(call, 2, &job->most) : TN_OK);
    TRY(has_value(call, 3) ? read_scalar(call, 3, &share) : TN_OK);
    TRY(has_value(call, 4) ? read_scalar(call, 4, &job->least_score) : TN_OK);
    if (!(share.real >= 0 && share.real <= 1)) {
        return misfit("expected an iou_threshold between 0 and 1, got %g", share.real);
    }
    job->most_overlap = (float)share.real;
    job->most = job->most < job->count ? job->most : job->count;
    return TN_OK;
}

static tn_status map_non_max_suppression(node_call *call)
{
    tn_shape shape = input_shape(call, 1), corners = input_shape(call, 0);
    if (shape.rank != 3 || corners.rank != 3 || corners.dims[0] != shape.dims[0] ||
        corners.dims[1] != shape.dims[2] || corners.dims[2] != 4) {
        return misfit("expected boxes as [batch, boxes, 4], and scores as [batch, classes, boxes]");
    }
    selection job = {.count = shape.dims[2], .least_score = TN_NO_SCALAR};
    TRY(read_limits(call, &job));
    if (job.most <= 0 || !has_value(call, 1)) {
        return give(call, 0, filled(call, TN_SHAPE(0, 3), TN_INT(0), TN_I64));
    }
    double *values = NULL, *scores = NULL;
    int64_t value_count = 0, score_count = 0, classes = shape.dims[1], total = 0;
    TRY(read_doubles(call, 0, &values, &value_count));
    TRY(read_doubles(call, 1, &scores, &score_count));
    int64_t lists = score_count / job.count;
    box *boxes = call_memory(call, (size_t)value_count / 4, sizeof *boxes);
    int64_t *rows = call_memory(call, (size_t)(lists * job.most), 3 * sizeof *rows);
    job.candidates = call_memory(call, (size_t)job.count, sizeof *job.candidates);
    if (!boxes || !rows || !job.candidates) {
        return failed();
    }
    bool is_centred = int_attribute(call, "center_point_box", 0);
    for (int64_t i = 0; i < value_count / 4; i++) {
        boxes[i] = box_of(values + 4 * i, is_centred);
    }
    for (int64_t list = 0; list < lists; list++) {
        int64_t kept = choose(&job, boxes + list / classes * job.count, scores + list * job.count);
        for (int64_t i = 0; i < kept; i++, total++) {
            rows[3 * total] = list / classes;
            rows[3 * total + 1] = list % classes;
            rows[3 * total + 2] = job.candidates[i].index;
        }
    }
    return give(call, 0, tensor_of_ints(call, rows, TN_SHAPE(total, 3)));
}

const op_mapping suppression_mappings[] = {
    {"NonMaxSuppression", map_non_max_suppression, INPUTS(2, 5),
     ATTRIBUTES(INT("center_point_box"))},
    {0},
};
