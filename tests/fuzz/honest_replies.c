#include "honest_replies.h"
#include "harness.h"

#include <string.h>

#define FLOATS TN_DTYPE_BIT(TN_F32)

static void put_custom_op(writer *to, const char *name, const char *composition)
{
    put_text(to, name);
    put_word(to, 0); /* flags */
    put_int(to, 1);  /* inputs */
    put_int(to, 1);  /* outputs */
    put_text(to, "alpha=0.5");
    put_word(to, FLOATS);
    put_text(to, NULL); /* gradient */
    put_text(to, composition);
    put_int(to, TN_PRECISION_STRICT);
    put_word(to, true); /* a shape rule */
    put_word(to, true); /* a kernel */
}

static void put_backend(writer *to)
{
    put_int(to, TN_STAGE_DONE);
    put_word(to, TN_ABI_VERSION);
    put_word(to, false);
    put_text(to, "advice");
    put_text(to, "description");
    put_word(to, HAS_GROUPS | HAS_CLAIM | HAS_CAPTURE);
    put_word(to, 1);
    put_word(to, TN_GRAPH_STRIDED);
    put_int(to, 1);
    for (int i = 0; i < 4; i++) {
        put_text(to, "key");
    }
    put_int(to, 2);
    for (int i = 0; i < 2; i++) {
        put_text(to, "model");
        put_text(to, i ? "one" : "zero");
        put_word(to, 1 << 30);
        put_int(to, TN_F32);
        put_int(to, TN_I64);
    }
    put_int(to, 2);
    put_custom_op(to, "liar.plain", NULL);
    put_custom_op(to, "liar.composed", "x -> y = exp(x) * alpha; y");
}

static void put_device(writer *to)
{
    static const tn_op kernels[] = {TN_OP_ADD, TN_OP_EXP, TN_OP_SUM, TN_OP_MATMUL, TN_OP_ASSIGN};
    static device_facts facts = {.node_dtypes = {[TN_OP_ADD] = FLOATS, [TN_OP_MUL] = FLOATS}};
    for (int dtype = TN_DTYPE_NONE + 1; dtype < TN_DTYPE_COUNT; dtype++) {
        facts.usages[dtype] = TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC;
    }
    put_bytes(to, facts.usages, sizeof facts.usages);
    put_bytes(to, facts.node_dtypes, sizeof facts.node_dtypes);
    put_bytes(to, facts.node_to_dtypes, sizeof facts.node_to_dtypes);
    put_bytes(to, facts.node_precisions, sizeof facts.node_precisions);
    put_int(to, TN_PRECISION_STRICT);
    put_word(to, true); /* it has host memory, so it is asked to map files */
    put_int(to, sizeof kernels / sizeof *kernels);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        put_int(to, kernels[i]);
        put_word(to, FLOATS);
        put_word(to, kernels[i] == TN_OP_ASSIGN ? FLOATS : 0);
        put_word(to, 0); /* flags */
        put_word(to, 1); /* abi_minor */
        put_int(to, TN_PRECISION_STRICT);
    }
}

static void put_tokens(writer *to, int64_t count)
{
    static uint64_t last;
    while (count-- > 0) {
        put_word(to, last += 4096);
    }
}

/* The first two nodes are a group. The request has its count of nodes after its values. */
static void put_claims(writer *to, reader request)
{
    enum { MOST_NODES = 256 };
    get_bytes(&request, (size_t)3 * WORD);
    for (int32_t values = get_count(&request); values > 0; values--) {
        get_bytes(&request, (size_t)4 * WORD);
        size_t rank = get_word(&request) >> 32 & UINT16_MAX;
        get_bytes(&request, (3 + 2 * rank) * WORD);
    }
    int32_t count = (int32_t)get_int(&request, 1, MOST_NODES);
    int32_t group_of[MOST_NODES];
    insist(!request.failed);
    for (int32_t i = 0; i < count; i++) {
        group_of[i] = i < 2 ? 0 : -1;
    }
    put_bytes(to, group_of, (size_t)count * sizeof *group_of);
}

static void put_outcome(writer *to, uint64_t end)
{
    put_word(to, end);
    put_word(to, 0);
    put_word(to, false);
}

void put_honest_reply(writer *to, request_kind kind, reader request)
{
    put_int(to, TN_OK);
    put_text(to, "reason");
    switch (kind) {
    case REQUEST_LOAD:
        put_backend(to);
        break;
    case REQUEST_OPEN:
        put_device(to);
        break;
    case REQUEST_ALLOCATE:
    case REQUEST_MAP_FILE: {
        uint64_t count = kind == REQUEST_ALLOCATE ? request.words[1] : 1;
        put_word(to, count);
        put_tokens(to, (int64_t)count);
        break;
    }
    case REQUEST_STATS:
        put_bytes(to, (const uint64_t[]){1 << 16, 1 << 17, 256}, (size_t)3 * WORD);
        break;
    case REQUEST_CALL:
    case REQUEST_RUN_STEPS:
        put_outcome(to, kind == REQUEST_CALL ? 1 : request.words[2]);
        break;
    case REQUEST_INFER: { /* the request ends with the type that the output has by default */
        tn_output_type type;
        memcpy(&type, request.words + request.left - words_for(sizeof type), sizeof type);
        put_int(to, type.dtype);
        put_bytes(to, &type.shape, sizeof type.shape);
        break;
    }
    case REQUEST_CLAIM:
        put_claims(to, request);
        break;
    case REQUEST_COMPILE:
        put_tokens(to, 1);
        put_word(to, false);
        break;
    case REQUEST_KEEP_STEPS:
        put_tokens(to, 1);
        break;
    default:
        break;
    }
}
