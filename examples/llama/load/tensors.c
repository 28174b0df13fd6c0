#include "tensors.h"
#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct whole_name {
    char text[96];
} whole_name;

static whole_name name_of(const source *self, const char *name, const char *part)
{
    whole_name whole;
    snprintf(whole.text, sizeof whole.text, "%s%s.%s", self->prefix, name, part);
    return whole;
}

bool source_start(source *self)
{
    self->host = tn_runtime_device(tn_runtime_default(), "cpu");
    self->host = self->host ? self->host : self->device;
    self->used = allocate((size_t)tn_file_entry_count(self->file), sizeof(bool));
    return self->used != NULL;
}

/* Older files hold the rope's frequencies, which follow from the config. */
static bool is_derived(const char *name)
{
    return strstr(name, "rotary_emb.inv_freq") != NULL;
}

bool source_finish(source *self)
{
    bool done = !self->failed;
    for (int64_t i = 0; done && i < tn_file_entry_count(self->file); i++) {
        tn_file_entry entry = {.size = sizeof entry};
        done = tn_file_entry_at(self->file, i, &entry) == TN_OK &&
               (self->used[i] || is_derived(entry.name) ||
                refuse("%s: tensor '%s' is no part of the model that the config describes",
                       self->path, excerpt_of_text(entry.name).text));
    }
    free(self->used);
    /* The memory cache still holds the temporary copies, whose sizes will not come again. */
    return done && tn_device_trim(self->host) == TN_OK;
}

bool source_has(const source *self, const char *name, const char *part)
{
    return tn_file_find(self->file, name_of(self, name, part).text) >= 0;
}

/* Mapped pages stay resident, and so do their neighbours in the file. So a tensor that will be
 * converted is copied, and if some will be joined, all are. */
typedef enum access { IN_PLACE, COPIED } access;

static tn_tensor *read_stored(source *self, const char *name, const char *part, tn_shape shape,
                              access how)
{
    if (self->failed) {
        return NULL;
    }
    const whole_name whole = name_of(self, name, part);
    const tn_options *floats = TN_OPTIONS(.device = self->host, .kind = TN_KIND_FLOAT);
    tn_tensor *stored = how == COPIED ? tn_file_copy(self->file, whole.text, floats)
                                      : tn_file_tensor(self->file, whole.text, floats);
    if (stored && tn_tensor_check_shape(stored, shape) != TN_OK) {
        tn_set_error(TN_ERR_SHAPE, "%s: tensor '%s': %s, so it does not fit the model's config",
                     self->path, whole.text, tn_last_error());
        stored = NULL;
    }
    /* A float of 8 bits or fewer means nothing without scales, which each library keeps its way. */
    const tn_dtype dtype = tn_tensor_dtype(stored);
    if (stored && dtype != TN_QFLOAT && tn_dtype_bits(dtype) < 16) {
        tn_set_error(TN_ERR_UNSUPPORTED_DTYPE, "%s: tensor '%s' has the unsupported type %s",
                     self->path, whole.text, tn_dtype_name(dtype));
        stored = NULL;
    }
    if (stored) {
        self->used[tn_file_find(self->file, whole.text)] = true;
    }
    self->failed = !stored;
    return stored;
}

static tn_tensor *as_f32(tn_tensor *x)
{
    return tn_tensor_dtype(x) == TN_F32 ? x : tn_cast(x, TN_F32);
}

static tn_tensor *read_vector(source *self, const char *name, const char *part, int64_t length)
{
    return as_f32(read_stored(self, name, part, TN_SHAPE(length), COPIED));
}

static bool device_keeps(const source *self, tn_dtype dtype)
{
    return dtype == TN_QFLOAT ||
           ((dtype == TN_F16 || dtype == TN_BF16) &&
            (tn_device_dtype_usage(self->device, dtype) & TN_USAGE_ARITHMETIC));
}

/* Whether a matrix goes to the device as the file has it. Otherwise it is quantized, or cast to
 * f32, which loses nothing of 16 bits. */
static bool stays_as_stored(const source *self, const char *name)
{
    tn_file_entry entry = {.size = sizeof entry};
    int64_t index = tn_file_find(self->file, name_of(self, name, "weight").text);
    return !self->quantization.scheme && index >= 0 &&
           tn_file_entry_at(self->file, index, &entry) == TN_OK &&
           (entry.dtype == TN_F32 || device_keeps(self, entry.dtype));
}

static tn_tensor *read_matrix(source *self, const char *name, tn_shape shape)
{
    const bool stays = stays_as_stored(self, name);
    const access how = stays && !self->joins ? IN_PLACE : COPIED;
    tn_tensor *matrix = read_stored(self, name, "weight", shape, how);
    if (!stays) {
        matrix = self->quantization.scheme ? tn_quantize_with(matrix, &self->quantization)
                                           : as_f32(matrix);
    }
    self->failed = !matrix;
    return matrix;
}

/* Gives a handle on the device, which outlives the current scope. */
static tn_tensor *deliver(source *self, const tn_tensor *x)
{
    tn_tensor *delivered = tn_escape(tn_to_device(x, self->device));
    self->failed = self->failed || !delivered;
    return delivered;
}

tn_tensor *source_vector(source *self, const char *name, int64_t length)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *vector = deliver(self, read_vector(self, name, "weight", length));
    tn_scope_end(scope);
    return vector;
}

bool source_floats(source *self, const char *name, int64_t length, float *values)
{
    tn_tensor *vector = read_vector(self, name, "weight", length);
    self->failed = tn_to_bytes(vector, values, (size_t)length * sizeof *values) != TN_OK;
    return !self->failed;
}

tn_tensor *source_matrix(source *self, const char *name, int64_t rows, int64_t columns)
{
    return source_linear(self, name, columns, rows, false).weight;
}

affine source_linear(source *self, const char *name, int64_t in, int64_t out, bool biased)
{
    return source_projection(self, (named_rows[]){{name, out}, {NULL, 0}}, in, biased).parts[0];
}

static tn_quantization quantization_of(const tn_tensor *x)
{
    tn_quantization found = {.size = sizeof found};
    bool is_quantized = tn_tensor_dtype(x) == TN_QFLOAT;
    return is_quantized && tn_tensor_quantization(x, &found) == TN_OK ? found
                                                                      : (tn_quantization){0};
}

/* Rows can be joined if each has its own scales. */
static bool can_join(const tn_tensor *a, const tn_tensor *b)
{
    const tn_quantization first = quantization_of(a), second = quantization_of(b);
    if (tn_tensor_dtype(a) != TN_QFLOAT) {
        return tn_tensor_dtype(a) == tn_tensor_dtype(b);
    }
    return first.scheme == second.scheme && first.bits == second.bits &&
           first.block == second.block && first.scale_dtype == second.scale_dtype &&
           first.block > 0 && first.axis == 1 && second.axis == 1;
}

static tn_tensor *stack(const tn_tensor *a, const tn_tensor *b)
{
    return tn_concat((const tn_tensor *[]){a, b}, 2, 0);
}

static tn_tensor *join_rows(const tn_tensor *a, const tn_tensor *b)
{
    if (tn_tensor_dtype(a) != TN_QFLOAT) {
        return stack(a, b);
    }
    const tn_quantization quantization = quantization_of(a);
    return tn_from_quantized(
        stack(tn_quantized_values(a), tn_quantized_values(b)),
        stack(tn_quantized_scales(a), tn_quantized_scales(b)),
        TN_SHAPE(tn_tensor_dim(a, 0) + tn_tensor_dim(b, 0), tn_tensor_dim(a, 1)), &quantization);
}

projection source_projection(source *self, const named_rows *layers, int64_t in, bool biased)
{
    tn_scope *scope = tn_scope_begin();
    projection all = {0};
    for (const named_rows *each = layers; each->name && !self->failed; each++) {
        affine next = {read_matrix(self, each->name, TN_SHAPE(each->count, in)), NULL};
        next.bias = biased ? read_vector(self, each->name, "bias", each->count) : NULL;
        affine *last = all.count > 0 ? &all.parts[all.count - 1] : NULL;
        if (self->joins && last && !self->failed && can_join(last->weight, next.weight)) {
            last->weight = join_rows(last->weight, next.weight);
            last->bias = biased ? stack(last->bias, next.bias) : NULL;
        } else {
            all.parts[all.count++] = next;
        }
    }
    for (affine *part = all.parts; part < all.parts + all.count; part++) {
        part->weight = deliver(self, part->weight);
        part->bias = biased ? deliver(self, part->bias) : NULL;
    }
    tn_scope_end(scope);
    return all;
}
