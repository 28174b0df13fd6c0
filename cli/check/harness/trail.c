#include "check/harness/trail.h"

#include "frame/child.h"
#include "frame/clock.h"
#include "frame/output.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define SECONDS_BETWEEN_SIGNS 0.1

static trail *shared;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool blamed;
static double last_sign;

void trail_share(void)
{
    if (!shared) {
        void *page =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        shared = must(page == MAP_FAILED ? NULL : page);
    }
    trail_clear();
}

void trail_clear(void)
{
    shared->call[0] = shared->before[0] = '\0';
    blamed = false;
    last_sign = seconds_now();
}

typedef struct words {
    size_t length;
    char text[sizeof shared->call];
} words;

TN_PRINTF(2) static void put(words *to, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(to->text + to->length, sizeof to->text - to->length, format, values);
    va_end(values);
    to->length += strlen(to->text + to->length);
}

static void put_list(words *to, const char *label, int32_t count, const int64_t *values)
{
    put(to, "%s [", label);
    for (int32_t i = 0; i < count; i++) {
        put(to, i ? ", %" PRId64 : "%" PRId64, values[i]);
    }
    put(to, "]");
}

/* An input that has been released is described by the layout that it had. */
static void put_operand(words *to, const test_call *call, const device_call *on, int32_t index)
{
    const call_input *input = &call->inputs[index];
    const tn_tensor *view = on->views[index];
    if (!input->dtype) {
        put(to, "none");
        return;
    }
    tn_shape shape = view ? tn_tensor_shape(view) : input->place.shape;
    tn_list strides = view ? tn_tensor_strides(view) : (tn_list){0};
    put_list(to, tn_dtype_name(input->dtype), shape.rank, shape.dims);
    put_list(to, " strides", shape.rank, view ? strides.values : input->place.strides);
    put(to, " offset %" PRId64, on->offsets[index]);
}

static void describe(words *to, const test_call *call, const device_call *on)
{
    put(to, "%s(", call->spec->name);
    for (int32_t i = 0; i < call->input_count; i++) {
        const char *role = test_call_role(call, i);
        put(to, "%s%.*s: ", i ? "; " : "", (int)strcspn(role, " ?."), role);
        if (i == call->quantized) {
            tn_shape shape = call->quantized_shape;
            put_list(to, tn_scheme_name(call->spec->scheme), shape.rank, shape.dims);
            put(to, " block %" PRId64 " of ", call_spec_format(call->spec).block);
        }
        put_operand(to, call, on, i);
        if (i == call->quantized) {
            put(to, " and ");
            put_operand(to, call, on, call->input_count);
        }
    }
    attribute_text attributes = test_call_attributes(call);
    put(to, "%s%s)", call->input_count && *attributes.text ? "; " : "", attributes.text);
}

static void write_down(const test_call *call, const device_call *on, bool blames)
{
    words now;
    now.length = 0;
    describe(&now, call, on);
    pthread_mutex_lock(&lock);
    if (!blamed && strcmp(now.text, shared->call) != 0) {
        /* Of two queued calls the earlier one may be blamed, and then nothing is known before it.
         */
        bool is_earlier = blames && strcmp(now.text, shared->before) == 0;
        memcpy(shared->before, is_earlier ? "" : shared->call,
               is_earlier ? 1 : sizeof shared->before);
        memcpy(shared->call, now.text, now.length + 1);
    }
    blamed |= blames;
    pthread_mutex_unlock(&lock);
}

void trail_note(const test_call *call, const device_call *on)
{
    write_down(call, on, false);
    trail_keep_alive();
}

void trail_blame(const test_call *call, const device_call *on)
{
    write_down(call, on, true);
}

void trail_keep_alive(void)
{
    double now = seconds_now();
    pthread_mutex_lock(&lock);
    bool is_due = now - last_sign >= SECONDS_BETWEEN_SIGNS;
    last_sign = is_due ? now : last_sign;
    pthread_mutex_unlock(&lock);
    if (is_due) {
        child_send(json_object());
    }
}

/* A plugin may have written anywhere. */
trail trail_read(void)
{
    trail copy = *shared;
    copy.call[sizeof copy.call - 1] = copy.before[sizeof copy.before - 1] = '\0';
    return copy;
}
