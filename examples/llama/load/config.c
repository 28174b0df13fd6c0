#include "config.h"
#include "files.h"

#include <inttypes.h>

/* No product of three sizes overflows. */
enum { MOST_WIDTH = 1 << 20 };

bool config_size(const json_t *config, const char *key, int64_t most, int64_t *size)
{
    const json_t *value = json_object_get(config, key);
    *size = json_integer_value(value);
    return (*size >= 1 && *size <= most) ||
           refuse("expected \"%s\" to be a whole number from 1 to %" PRId64 ", got %s", key, most,
                  excerpt_of(value).text);
}

bool config_positive(const json_t *config, const char *key, double *number)
{
    const json_t *value = json_object_get(config, key);
    *number = has_value(config, key) ? json_number_value(value) : *number;
    return *number > 0 ||
           refuse("expected \"%s\" to be a number above 0, got %s", key, excerpt_of(value).text);
}

void config_scale_linearly(rope *rotation, double factor)
{
    for (int64_t i = 0; i < rotation->size / 2; i++) {
        rotation->slowdown[i] = factor;
    }
}

static bool expect_divisor(const char *key, int64_t divisor, const char *other, int64_t whole)
{
    return whole % divisor == 0 ||
           refuse("expected \"%s\" to divide \"%s\", got %" PRId64 " and %" PRId64, key, other,
                  divisor, whole);
}

static bool read_heads(model *self, const json_t *config, const config_keys *keys)
{
    self->kv_heads = self->heads;
    self->head_size = self->width / self->heads;
    if (has_value(config, keys->kv_heads) &&
        !(config_size(config, keys->kv_heads, MOST_WIDTH, &self->kv_heads) &&
          expect_divisor(keys->kv_heads, self->kv_heads, keys->heads, self->heads))) {
        return false;
    }
    if (has_value(config, keys->head_size)
            ? !config_size(config, keys->head_size, MOST_HEAD_SIZE, &self->head_size)
            : !expect_divisor(keys->heads, self->heads, keys->width, self->width)) {
        return false;
    }
    return (self->head_size % 2 == 0 && self->head_size <= MOST_HEAD_SIZE) ||
           refuse("expected \"%s\", the size of a head, to be even and at most %d, got %" PRId64,
                  keys->head_size, MOST_HEAD_SIZE, self->head_size);
}

bool config_read_sizes(model *self, const json_t *config, const config_keys *keys, double epsilon)
{
    self->epsilon = epsilon;
    if (!config_size(config, keys->context, INT32_MAX, &self->context) ||
        !config_size(config, keys->width, MOST_WIDTH, &self->width) ||
        !config_size(config, keys->mlp_width, MOST_WIDTH, &self->mlp_width) ||
        !config_size(config, keys->layers, MOST_LAYERS, &self->layers) ||
        !config_size(config, keys->heads, MOST_WIDTH, &self->heads) ||
        !config_positive(config, keys->epsilon, &self->epsilon) ||
        !read_heads(self, config, keys)) {
        return false;
    }
    self->rotation = (rope){.size = self->head_size, .base = 10000};
    config_scale_linearly(&self->rotation, 1);
    return true;
}
