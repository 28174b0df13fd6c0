/* A backend that takes groups of a few elementwise ops, and interprets them. It is correct unless
 * the key `fault` names a mistake that a vendor might make. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_graph.h>
#include <unistd.h>

/* clang-format off */
#define FAULTS(X) \
    X(none) X(stale_input) X(same_address) X(ignores_offset) X(ignores_view_offset) \
    X(ignores_strides) X(baked_state) X(drops_write) X(early_write) X(one_output) X(small_grid) \
    X(short_fraction) X(donates_input) X(shared_scratch) X(run_leak) X(program_leak) X(crash) \
    X(key_lacks_op) X(key_lacks_dtype) X(key_lacks_scalar) X(key_lacks_attribute) \
    X(key_lacks_strides) X(key_lacks_offset) X(key_lacks_wiring) X(key_lacks_constants) \
    X(key_samples_constants)
/* clang-format on */

#define FAULT_ID(name) FAULT_##name,
#define FAULT_NAME(name) #name,
typedef enum fault_id { FAULTS(FAULT_ID) } fault_id;
static const char *const fault_names[] = {FAULTS(FAULT_NAME) NULL};

static const tn_host *host;
static int32_t fault;

enum { MOST_NODES = 24, MOST_VALUES = 3 * MOST_NODES };

typedef union element {
    float real;
    int32_t whole;
} element;

typedef struct view {
    int32_t value;
    tn_dtype dtype;
    element scalar;
    int32_t rank;
    int64_t offset, count, dims[TN_MAX_RANK], strides[TN_MAX_RANK];
} view;

typedef struct node {
    int64_t op;
    double alpha;
    view a, b, out;
} node;

typedef struct value {
    tn_value_role role;
    int32_t in_place;
    int64_t count;
    uint64_t digest; /* of a constant */
} value;

/* It has no padding and no pointer, so that it serves as a key. */
typedef struct structure {
    int32_t node_count, value_count;
    node nodes[MOST_NODES];
    value values[MOST_VALUES];
} structure;

typedef struct model {
    structure code, key;
    element *copies[MOST_VALUES]; /* of constants, and of whatever a fault keeps */
    const void *addresses[MOST_VALUES];
    struct model *next;
} model;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static model *reusable;

static element *copy_of(const element *data, int64_t count)
{
    return memcpy(malloc((size_t)count * sizeof *data), data, (size_t)count * sizeof *data);
}

static view view_of(const tn_view *given)
{
    const tn_operand *layout = given->layout;
    view v = {given->value,   layout->dtype, {0}, layout->rank,
              layout->offset, layout->count, {0}, {0}};
    memcpy(v.dims, layout->dims, (size_t)v.rank * sizeof *v.dims);
    memcpy(v.strides, layout->strides, (size_t)v.rank * sizeof *v.strides);
    if (layout->immediate) {
        memcpy(&v.scalar, layout->immediate, sizeof v.scalar);
    }
    return v;
}

static uint64_t digest_of(const element *data, int64_t count)
{
    uint64_t digest = 1;
    for (int64_t i = 0; i < count && (fault != FAULT_key_samples_constants || i < 16); i++) {
        digest = digest * 1000003 + (uint32_t)data[i].whole;
    }
    return fault == FAULT_key_lacks_constants ? 0 : digest;
}

static void describe(const tn_subgraph *group, structure *code)
{
    code->node_count = group->node_count;
    code->value_count = group->value_count;
    for (int32_t i = 0; i < group->node_count; i++) {
        const tn_node *n = group->nodes[i];
        code->nodes[i] =
            (node){n->op, n->op == TN_OP_LEAKY_RELU ? n->attrs->alpha : 0, view_of(n->inputs[0]),
                   view_of(n->inputs[n->input_count - 1]), view_of(n->outputs[0])};
    }
    for (int32_t i = 0; i < group->value_count; i++) {
        const tn_value *v = group->values[i];
        code->values[i] = (value){v->role, v->in_place, v->layout->count, 0};
        if (v->role == TN_VALUE_CONSTANT) {
            code->values[i].digest = digest_of(tn_operand_data(v->layout), v->layout->count);
        }
    }
}

static void forget_in_view(view *v)
{
    v->dtype = fault == FAULT_key_lacks_dtype ? TN_DTYPE_NONE : v->dtype;
    v->scalar.whole = fault == FAULT_key_lacks_scalar ? 0 : v->scalar.whole;
    v->offset = fault == FAULT_key_lacks_offset ? 0 : v->offset;
    v->value = fault == FAULT_key_lacks_wiring ? 0 : v->value;
    if (fault == FAULT_key_lacks_strides) {
        memset(v->strides, 0, sizeof v->strides);
    }
}

static void forget(structure *key)
{
    for (node *n = key->nodes; n < key->nodes + key->node_count; n++) {
        n->op = fault == FAULT_key_lacks_op ? 0 : n->op;
        n->alpha = fault == FAULT_key_lacks_attribute ? 0 : n->alpha;
        forget_in_view(&n->a);
        forget_in_view(&n->b);
        forget_in_view(&n->out);
    }
    /* Constants of two dtypes have other bits, which would tell the groups apart after all. */
    for (int32_t i = 0; i < key->value_count && fault == FAULT_key_lacks_dtype; i++) {
        key->values[i].digest = 0;
    }
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at;
    if (group->node_count > MOST_NODES) {
        return TN_DECLINED;
    }
    model *m = calloc(1, sizeof *m);
    describe(group, &m->code);
    m->key = m->code;
    forget(&m->key);
    for (model *old = reusable; old; old = old->next) {
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): bits are what a key compares */
        if (memcmp(&old->key, &m->key, sizeof m->key) == 0) {
            free(m);
            *compiled = old;
            return TN_OK;
        }
    }
    for (int32_t i = 0; i < group->input_count; i++) {
        const tn_value *v = group->values[i];
        if (v->role == TN_VALUE_CONSTANT && fault != FAULT_key_lacks_dtype) {
            m->copies[i] = copy_of(tn_operand_data(v->layout), v->layout->count);
        }
    }
    if (fault >= FAULT_key_lacks_op || fault == FAULT_program_leak) {
        m->next = reusable;
        m->key.node_count = fault == FAULT_program_leak ? -1 : m->key.node_count;
        reusable = m;
    }
    *compiled = m;
    return TN_OK;
}

static void release(const tn_context *at, void *compiled)
{
    (void)at;
    model *m = compiled;
    if (fault < FAULT_key_lacks_op && fault != FAULT_program_leak) {
        for (int32_t i = 0; i < MOST_VALUES; i++) {
            free(m->copies[i]);
        }
        free(m);
    }
}

/* Element number `index` of the output, as the view broadcasts to that. */
static element *place_of(const view *v, const view *out, element **data, int64_t index)
{
    if (v->value == TN_NO_VALUE) {
        return (element *)&v->scalar;
    }
    bool forwards = true;
    int64_t at = 0, dense = 0, stride = 1;
    for (int32_t i = 1; i <= v->rank && i <= out->rank; i++) {
        int64_t place = v->dims[v->rank - i] == 1 ? 0 : index % out->dims[out->rank - i];
        index /= out->dims[out->rank - i];
        at += place * v->strides[v->rank - i];
        dense += place * stride;
        stride *= v->dims[v->rank - i];
        forwards &= v->strides[v->rank - i] > 0;
    }
    /* The faults stay within the value. */
    return data[v->value] + (forwards && fault == FAULT_ignores_strides ? dense : at) +
           (forwards && fault == FAULT_ignores_view_offset ? 0 : v->offset);
}

static double compute(const node *n, double a, double b)
{
    switch (n->op) {
    case TN_OP_ADD:
        return a + b;
    case TN_OP_SUB:
        return a - b;
    case TN_OP_MUL:
        return a * b;
    case TN_OP_NEG:
        return -a;
    case TN_OP_ABS:
        return fabs(a);
    case TN_OP_RELU:
        return a < 0 ? 0 : a;
    case TN_OP_LEAKY_RELU:
        return a < 0 ? n->alpha * a : a;
    default:
        return tanh(a);
    }
}

static void run_node(const node *n, element **data, bool is_last)
{
    int64_t count = fault == FAULT_small_grid && n->out.count > 65535 ? 65535 : n->out.count;
    for (int64_t i = 0; i < count; i++) {
        element a = *place_of(&n->a, &n->out, data, i), b = *place_of(&n->b, &n->out, data, i);
        if (n->op != TN_OP_ASSIGN && n->out.dtype == TN_F32) {
            a.real = (float)compute(n, a.real, b.real);
            a.whole &= fault == FAULT_short_fraction && !is_last ? ~0xff : ~0;
        } else if (n->op != TN_OP_ASSIGN) {
            a.whole = (int32_t)(int64_t)compute(n, a.whole, b.whole);
        }
        *place_of(&n->out, &n->out, data, i) = a;
    }
}

/* Where the group reads or writes an operand. The caller holds the lock. */
static element *bind(model *m, int32_t index, const tn_operand *operand)
{
    const value *v = &m->code.values[index];
    element *given = fault == FAULT_ignores_offset ? operand->buffer : tn_operand_data(operand);
    bool is_input = v->role == TN_VALUE_INPUT && !v->in_place;
    if (fault == FAULT_same_address && is_input && m->addresses[index] != given) {
        free(m->copies[index]);
        m->copies[index] = NULL;
        m->addresses[index] = given;
    }
    bool keeps = is_input ? fault == FAULT_stale_input || fault == FAULT_same_address
                          : v->role == TN_VALUE_STATE &&
                                fault == (v->in_place ? FAULT_drops_write : FAULT_baked_state);
    if (keeps && !m->copies[index]) {
        m->copies[index] = copy_of(given, v->count);
    }
    return m->copies[index] ? m->copies[index] : given;
}

/* A write may go first if what it copies is ready, although an earlier node reads the old values.
 */
static bool is_hoisted(const structure *code, const node *n)
{
    return fault == FAULT_early_write && code->values[n->out.value].role == TN_VALUE_STATE &&
           (n->a.value == TN_NO_VALUE || code->values[n->a.value].role < TN_VALUE_STATE);
}

static tn_status run(const tn_call *call)
{
    static void *volatile leaked;
    static const tn_call *volatile running;
    model *m = (model *)call->data;
    const structure *code = &m->code;
    if (fault == FAULT_crash && code->node_count > 1) {
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    } else if (fault == FAULT_run_leak) {
        leaked = malloc(40);
        (void)leaked;
    } else if (fault == FAULT_shared_scratch) {
        running = call;
        usleep(200);
        if (running != call) {
            return TN_OK;
        }
    }
    element *data[MOST_VALUES] = {NULL}, *own[MOST_VALUES] = {NULL};
    pthread_mutex_lock(&lock);
    for (int32_t i = 0; i < code->value_count; i++) {
        int32_t output = i - call->input_count;
        if (output < (fault == FAULT_one_output && call->output_count ? 1 : call->output_count)) {
            data[i] = bind(m, i, output < 0 ? call->inputs[i] : call->outputs[output]);
        } else {
            data[i] = own[i] = calloc((size_t)code->values[i].count, sizeof(element));
        }
    }
    for (int early = 1; early >= 0; early--) {
        for (int32_t i = 0; i < code->node_count; i++) {
            if (is_hoisted(code, &code->nodes[i]) == early) {
                run_node(&code->nodes[i], data, i == code->node_count - 1);
            }
        }
    }
    pthread_mutex_unlock(&lock);
    for (int32_t i = 0; i < code->value_count; i++) {
        if (fault == FAULT_donates_input && code->values[i].role == TN_VALUE_INPUT &&
            code->node_count > 1) {
            data[i][0].real = 7;
        }
        free(own[i]);
    }
    return TN_OK;
}

static tn_dtype_set dtypes(const tn_context *at, tn_op op)
{
    (void)at;
    if (op == TN_OP_MUL || op == TN_OP_LEAKY_RELU || op == TN_OP_TANH) {
        return TN_DTYPE_BIT(TN_F32);
    }
    bool takes = op == TN_OP_ADD || op == TN_OP_SUB || op == TN_OP_NEG || op == TN_OP_ABS ||
                 op == TN_OP_RELU || op == TN_OP_ASSIGN;
    return takes ? TN_DTYPE_BIT(TN_F32) | TN_DTYPE_BIT(TN_I32) : 0;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    tn_device_desc device = {.size = sizeof device, .host_memory = true, .model = "Faulty Two"};
    tn_status status = host->option_choice(backend, "fault", fault_names, &fault);
    return status == TN_OK ? host->add_device(backend, &device) : status;
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    *buffer = request->bytes >> 32 ? NULL : aligned_alloc(request->alignment, request->bytes);
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "full");
}

static void free_buffer(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    (void)at;
    memcpy((char *)buffer + offset, from, bytes);
    return TN_OK;
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    (void)at;
    memcpy(to, (char *)buffer + offset, bytes);
    return TN_OK;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    static const tn_graph_backend graphs = {.size = sizeof graphs,
                                            .abi_minor = 1,
                                            .flags = TN_GRAPH_STRIDED,
                                            .dtypes = dtypes,
                                            .compile = compile,
                                            .run = run,
                                            .release = release};
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .list_devices = list_devices,
                                     .allocate = allocate,
                                     .free = free_buffer,
                                     .upload = upload,
                                     .download = download,
                                     .graphs = &graphs};
    host = services;
    return &plugin;
}
