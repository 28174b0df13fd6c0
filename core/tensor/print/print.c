/* A tensor as text. */
#include "base/error.h"
#include "base/platform/float_modes.h"
#include "base/shape.h"
#include "base/text/number.h"
#include "tensor/copy/read_write.h"
#include "tensor/order.h"
#include "tensor/print/number_style.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A tensor with more than THRESHOLD elements shows EDGE_ITEMS at each end of an axis, or one if
 * its rank is so high that these would pass MOST_SHOWN. */
enum { THRESHOLD = 1000, EDGE_ITEMS = 3, MOST_SHOWN = 1 << 16, LINE_WIDTH = 75 };

typedef struct printer {
    const tn_tensor *tensor;
    int64_t edge;
    tn_scalar *values; /* those that are shown, in order */
    size_t next;
    number_style style;
    FILE *out;
    int column, spaces; /* spaces wait, so that none ends a line */
} printer;

static int64_t shown_along(const printer *self, int32_t axis)
{
    int64_t size = self->tensor->view.dims[axis];
    return size > 2 * self->edge ? 2 * self->edge : size;
}

static size_t shown_count(const printer *self)
{
    size_t count = 1;
    for (int32_t axis = 0; axis < self->tensor->view.rank; axis++) {
        count *= (size_t)shown_along(self, axis);
    }
    return count;
}

static tn_status collect(printer *self, int32_t axis, int64_t offset)
{
    const tn_operand *view = &self->tensor->view;
    if (axis == view->rank) {
        return view_read_scalar(self->tensor->device, view, offset, &self->values[self->next++]);
    }
    int64_t shown = shown_along(self, axis);
    for (int64_t i = 0; i < shown; i++) {
        int64_t index = i < self->edge ? i : view->dims[axis] - shown + i;
        TRY(collect(self, axis + 1, offset + index * view->strides[axis]));
    }
    return TN_OK;
}

static void put(printer *self, const char *text)
{
    int length = (int)strlen(text);
    int ink = length;
    while (text[ink - 1] == ' ') {
        ink--;
    }
    fprintf(self->out, "%*s%.*s", self->spaces, "", ink, text);
    self->spaces = length - ink;
    self->column += length;
}

static void new_lines(printer *self, int count, int indent)
{
    for (int i = 0; i < count; i++) {
        fputc('\n', self->out);
    }
    self->column = self->spaces = indent;
}

/* What comes between two items of an axis, the second of which is `width` wide. */
static void separate(printer *self, int32_t axis, size_t width)
{
    int32_t rank = self->tensor->view.rank;
    if (axis < rank - 1) {
        new_lines(self, rank - 1 - axis, axis + 1);
    } else if (self->column + 1 + (int)width > LINE_WIDTH - rank) {
        new_lines(self, 1, rank);
    } else {
        self->spaces++;
        self->column++;
    }
}

static void print_axis(printer *self, int32_t axis)
{
    const tn_operand *view = &self->tensor->view;
    put(self, "[");
    for (int64_t i = 0; i < shown_along(self, axis); i++) {
        if (i == self->edge && shown_along(self, axis) < view->dims[axis]) {
            separate(self, axis, strlen("..."));
            put(self, "...");
        }
        bool last = axis == view->rank - 1;
        number_text number = {""};
        if (last) {
            number = number_write(&self->style, self->values[self->next++]);
        }
        if (i > 0) {
            separate(self, axis, strlen(number.text));
        }
        last ? put(self, number.text) : print_axis(self, axis + 1);
    }
    put(self, "]");
}

static NOINLINE tn_status print_values(printer *self)
{
    const tn_operand *view = &self->tensor->view;
    self->edge = view->count > THRESHOLD ? EDGE_ITEMS : THRESHOLD;
    self->edge = shown_count(self) > MOST_SHOWN ? 1 : self->edge;
    size_t count = shown_count(self);
    self->values = calloc(count, sizeof *self->values);
    if (!self->values) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the values");
    }
    TRY(collect(self, 0, view->offset));
    self->next = 0;
    locale_t earlier = c_locale_begin();
    if (view->rank == 0) {
        put(self, number_write_alone(tensor_shown_dtype(self->tensor), self->values[0]).text);
    } else {
        self->style = number_style_of(tensor_shown_dtype(self->tensor), self->values, count);
        print_axis(self, 0);
    }
    c_locale_end(earlier);
    return TN_OK;
}

char *tn_to_string(const tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    printer self = {.tensor = tensor, .out = open_memstream(&text, &length)};
    tn_status status = tensor_check_readable(tensor);
    status = status == TN_OK ? tensor_await_read(tensor) : status;
    if (self.out && status == TN_OK) {
        float_modes callers = float_modes_enter();
        status = tensor->view.count ? print_values(&self) : (put(&self, "[]"), TN_OK);
        float_modes_leave(callers);
    }
    bool written = self.out && !ferror(self.out);
    written &= self.out && fclose(self.out) == 0 && text;
    if (status == TN_OK && !written) {
        status = fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the text");
    }
    free(self.values);
    if (status != TN_OK) {
        free(text);
        text = NULL;
    }
    return named_result(text, __func__);
}
