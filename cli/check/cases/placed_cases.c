#include "check/cases/placed_cases.h"

#include "check/harness/attempt.h"
#include "check/harness/room.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each input has a mapping of this size, of which only the pages that it needs can be read. */
enum { FENCED_BYTES = 1 << 20 };

static void unmap(void *mapping)
{
    munmap(mapping, FENCED_BYTES);
}

static tn_tensor *fence(attempt *a, int32_t index, bool at_end)
{
    const device_pair *pair = a->pair;
    const call_input *input = &a->call.inputs[index];
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)tn_dtype_bits(input->dtype) / 8;
    size_t bytes = size * (size_t)shape_count(input->place.shape), room = (bytes / page + 1) * page;
    char *mapping = mmap(NULL, FENCED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping + page, room, PROT_READ | PROT_WRITE) != 0) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no host memory is left to map %zu bytes", room);
        return NULL;
    }
    a->on.offsets[index] = at_end ? (int64_t)((room - bytes) / size) : 0;
    memcpy(mapping + page + (size_t)a->on.offsets[index] * size, input->dense, bytes);
    const tn_buffer_desc desc = {.size = sizeof desc,
                                 .dtype = input->dtype,
                                 .buffer = mapping + page,
                                 .bytes = room,
                                 .shape = input->place.shape,
                                 .offset = a->on.offsets[index],
                                 .deleter = unmap,
                                 .context = mapping};
    return tn_from_primitive(tn_primitive_wrap(pair->device, &desc),
                             tn_device_backend(pair->device), tn_dtype_kind(input->dtype));
}

static tn_status run_placed(attempt *a)
{
    tn_status status = device_call_bind_quantized(&a->call, &a->on);
    status = status == TN_OK ? attempt_invoke(a) : status;
    return status == TN_OK ? attempt_judge(a) : status;
}

static bool can_move(const call_input *input)
{
    return tn_dtype_bits(input->dtype) >= 8;
}

tn_status case_fenced(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = TN_OK;
    for (int at_end = 1; at_end >= 0 && status == TN_OK; at_end--) {
        attempt a;
        status = attempt_prepare(&a, pair, &c->spec, random);
        for (int32_t i = 0; i < a.call.operand_count && status == TN_OK; i++) {
            if (can_move(&a.call.inputs[i])) {
                a.on.bases[i] = NULL;
                a.on.views[i] = fence(&a, i, at_end);
                status = a.on.views[i] ? TN_OK : tn_last_status();
            }
        }
        status = status == TN_OK ? run_placed(&a) : status;
        attempt_free(&a);
    }
    return status;
}

enum { FAR_SLOT = 1 << 16 };

/* Moves an input to the arena. Its first axis has the stride `apart`, unless that is 0. */
static tn_status move_far(attempt *a, int32_t index, const tn_tensor *arena, int64_t start,
                          int64_t apart)
{
    const call_input *input = &a->call.inputs[index];
    tn_shape shape = input->place.shape;
    int64_t count = shape_count(shape), rows = apart ? shape.dims[0] : 1, length = count / rows;
    apart = apart ? apart : count;
    tn_tensor *spread =
        tn_reshape(tn_slice(arena, 0, start, start + rows * apart, 1), TN_SHAPE(rows, apart));
    tn_tensor *matrix = tn_slice(spread, 1, apart - length, apart, 1);
    tn_status status = TN_OK;
    for (int64_t row = 0; row < rows && status == TN_OK; row++) {
        status = tn_assign_bytes(tn_slice(matrix, 0, row, row + 1, 1),
                                 input->dense + tn_dtype_bytes(input->dtype, row * length),
                                 tn_dtype_bytes(input->dtype, length));
    }
    a->on.offsets[index] = start + apart - length;
    a->on.bases[index] = NULL;
    a->on.views[index] = tn_reshape(matrix, shape);
    return status;
}

static tn_status run_far(const device_pair *pair, const check_case *c, rng *random, int64_t far)
{
    const tn_tensor *arena = tn_empty(TN_SHAPE(far + (int64_t)(CALL_MAX_INPUTS + 1) * FAR_SLOT),
                                      TN_OPTIONS(.device = pair->device, .dtype = c->spec.dtype));
    tn_status status = arena ? TN_OK : tn_last_status();
    for (int spreads = 0; spreads < 2 && status == TN_OK; spreads++) {
        attempt a;
        status = attempt_prepare(&a, pair, &c->spec, random);
        for (int32_t i = 0; i < a.call.operand_count && status == TN_OK; i++) {
            const call_input *input = &a.call.inputs[i];
            if (input->dtype != c->spec.dtype) {
                continue;
            }
            bool has_rows = spreads && i == 0 && input->place.shape.rank > 1;
            status = has_rows
                         ? move_far(&a, i, arena, 0, (far + FAR_SLOT) / input->place.shape.dims[0])
                         : move_far(&a, i, arena, far + (int64_t)(i + 1) * FAR_SLOT, 0);
        }
        status = status == TN_OK ? run_placed(&a) : status;
        attempt_free(&a);
    }
    return status;
}

/* It goes past 2^32 elements if there is room, and else past 2^31. */
tn_status case_far(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = TN_DECLINED;
    for (int power = 32; power >= 31 && status == TN_DECLINED; power--) {
        int64_t far = (int64_t)1 << power;
        status = room_check(pair, (int64_t)tn_dtype_bytes(c->spec.dtype, far));
        if (status == TN_OK) {
            tn_scope *scope = tn_scope_begin();
            status = run_far(pair, c, random, far);
            tn_scope_end(scope);
        }
        status = room_conclude(pair, status);
    }
    return status;
}
