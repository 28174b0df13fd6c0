/* The copy is written from its start to its end, so a store may spill into what comes next. */
#include "padded.h"

#include "kernels/product/sums.h"

#define SLACK_BYTES ((int64_t)8 * VECTOR_BYTES)

static padded_axis pad_axis(window_axis w, int64_t outputs)
{
    const int64_t extra = (w.taps - 1) * w.dilation / w.stride;
    const bool by_tap =
        (double)w.taps * (double)outputs < (double)w.stride * (double)(outputs + extra);
    return (padded_axis){w, by_tap, by_tap ? w.taps : w.stride, by_tap ? outputs : outputs + extra};
}

/* Where a tap starts, given the steps between lines and within one. */
static int64_t tap_offset(const padded_axis *axis, int64_t tap, int64_t line_step, int64_t step)
{
    const int64_t position = tap * axis->window.dilation, stride = axis->window.stride;
    return axis->by_tap ? tap * line_step
                        : position % stride * line_step + position / stride * step;
}

/* The position in the image of a line's element for an output. */
static int64_t line_source(const padded_axis *axis, int64_t line, int64_t output)
{
    return axis->by_tap ? window_source(&axis->window, output, line)
                        : window_source(&axis->window, output, 0) + line;
}

tn_status padded_plan(const sliding *s, window w, int64_t rows, padded_layout *plan)
{
    const int64_t size = sum_size(s->dtype);
    *plan = (padded_layout){pad_axis(w.y, rows), pad_axis(w.x, w.x.out), s,
                            .tap_count = w.y.taps * w.x.taps};
    plan->row_bytes = plan->x.length * size;
    const int64_t line_bytes = plan->y.length * plan->row_bytes;
    plan->plane_bytes = uncrowded_row_bytes(plan->y.lines * plan->x.lines * line_bytes);
    int64_t *taps = NULL;
    const tn_status status =
        sliding_scratch(s, plan->tap_count * (int64_t)sizeof *taps, (void **)&taps);
    for (int64_t tap = 0; status == TN_OK && tap < plan->tap_count; tap++) {
        taps[tap] =
            tap_offset(&plan->y, tap / w.x.taps, plan->x.lines * line_bytes, plan->row_bytes) +
            tap_offset(&plan->x, tap % w.x.taps, line_bytes, size);
    }
    plan->taps = taps;
    return status;
}

int64_t padded_columns(const window *w, tn_dtype dtype, int64_t planes, int64_t rows)
{
    const int64_t most = SCRATCH_BYTES / 2 / sum_size(dtype) / planes / rows / w->x.stride;
    return cpu_min(w->x.out, cpu_max(most - most % 128, 128));
}

/* The most elements of one row of the image that a line spans. */
static int64_t line_span(const padded_axis *x)
{
    return cpu_min(x->window.in, x->length * x->window.stride);
}

/* After the slack comes room for one row of halves, widened. */
int64_t padded_bytes(const padded_layout *plan, int64_t planes)
{
    return planes * plan->plane_bytes + SLACK_BYTES +
           cpu_round_up(line_span(&plan->x) * 4 + SLACK_BYTES / 2, 64);
}

CPU_INLINE void fill(char *to, int64_t bytes, vf32 value)
{
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        vf32_store((float *)(to + at), value);
    }
}

/* Copies `count` elements that lie `stride` apart. Memory before `end` may be read. */
CPU_INLINE void copy_run(tn_dtype sum, char *to, const char *from, const char *end, int64_t stride,
                         int64_t count)
{
    const int64_t size = sum_size(sum), bytes = count * size;
    const bool whole_vectors = stride <= 2 && end - from >= stride * (bytes + VECTOR_BYTES);
    if (whole_vectors && stride == 1) {
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            vf32 some = sums_load(sum, from + at);
            __asm__("" : "+r"(at)); /* or the loop becomes a call to memcpy, which is slower */
            vf32_store((float *)(to + at), some);
        }
    } else if (whole_vectors) {
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            vf32_store((float *)(to + at), sums_load_every(sum, 2, from + 2 * at));
        }
    } else {
        for (int64_t at = 0; at < bytes; at += size) {
            memcpy(to + at, from + at * stride, (size_t)size);
        }
    }
}

/* The part of a line along x that lies in the image: `count` elements from number `first` on. */
typedef struct run {
    int64_t first, count, source;
} run;

static run run_of(const padded_axis *x, int64_t line)
{
    const int64_t start = line_source(x, line, 0), stride = x->window.stride;
    const int64_t first = start < 0 ? cpu_min((-start - 1) / stride + 1, x->length) : 0;
    const int64_t end = start < x->window.in ? (x->window.in - 1 - start) / stride + 1 : 0;
    return (run){first, cpu_min(end, x->length) - first, start + first * stride};
}

/* The rows of one pair of lines, from the image's row `y` on. `widened` is NULL unless the image
 * has halves. */
CPU_INLINE void pad_rows(tn_dtype sum, const padded_layout *plan, char *to, int64_t plane,
                         int64_t y, run r, vf32 padding, char *widened)
{
    const window_axis down = plan->y.window, across = plan->x.window;
    const int64_t size = sum_size(sum), stored = cpu_dtype_size(plan->image->dtype);
    const int64_t row_bytes = plan->row_bytes, after = (r.first + r.count) * size;
    const char *image = plan->image->x;
    const char *end = image + sliding_count(plan->image) * stored;
    const char *widened_end =
        widened ? widened + line_span(&plan->x) * size + SLACK_BYTES / 2 : NULL;
    for (int64_t left = plan->y.length; left > 0; left--, y += down.stride, to += row_bytes) {
        if (y < 0 || y >= down.in || r.count <= 0) {
            fill(to, row_bytes, padding);
            continue;
        }
        const char *from = image + ((plane * down.in + y) * across.in + r.source) * stored;
        fill(to, r.first * size, padding);
        if (widened) {
            span_widen(widened, from, plan->image->dtype, 1, (r.count - 1) * across.stride + 1);
            from = widened;
            end = widened_end;
        }
        copy_run(sum, to + r.first * size, from, end, across.stride, r.count);
        fill(to + after, row_bytes - after, padding);
    }
}

void pad_planes(const padded_layout *plan, char *to, int64_t first_plane, int64_t planes,
                int64_t row, double padding)
{
    const tn_dtype dtype = plan->image->dtype;
    const vf32 filler = sums_splat(sum_dtype(dtype), padding);
    const int64_t line_bytes = plan->y.length * plan->row_bytes, lines = plan->x.lines;
    char *widened = needs_widening(dtype) ? to + planes * plan->plane_bytes + SLACK_BYTES : NULL;
    const run first_runs[] = {run_of(&plan->x, 0), run_of(&plan->x, lines > 1)};
    for (int64_t plane = first_plane; plane < first_plane + planes; plane++) {
        char *next = to + plan->plane_bytes;
        for (int64_t i = 0; i < plan->y.lines; i++) {
            const int64_t y = line_source(&plan->y, i, row);
            for (int64_t j = 0; j < lines; j++, to += line_bytes) {
                const run r = j < 2 ? first_runs[j] : run_of(&plan->x, j);
                if (dtype == TN_F64) {
                    pad_rows(TN_F64, plan, to, plane, y, r, filler, NULL);
                } else {
                    pad_rows(TN_F32, plan, to, plane, y, r, filler, widened);
                }
            }
        }
        fill(to, next - to, filler);
        to = next;
    }
    fill(to, SLACK_BYTES, filler);
}
