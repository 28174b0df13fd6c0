/* Graphs: recorded work, and the buffers and handles that must outlive it. */
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"

/* One piece of work. Without `work` it is a need: `needed` must still have that serial number. */
typedef struct node {
    struct node *next;
    sim_work work;
    const void *needed;
    uint64_t serial;
    bool is_handle;
    size_t bytes;
    _Alignas(16) char payload[];
} node;

struct sim_graph {
    sim_object object;
    node *first, *last;
};

static void append(sim_graph *graph, const node *head, const void *payload)
{
    node *added = sim_host_memory(sizeof *added + head->bytes);
    *added = *head;
    added->next = NULL;
    if (head->bytes > 0) {
        memcpy(added->payload, payload, head->bytes);
    }
    *(graph->first ? &graph->last->next : &graph->first) = added;
    graph->last = added;
}

int sim_graph_create(sim_context *context, sim_graph **graph)
{
    return sim_create(context, SIM_GRAPH, sizeof **graph, graph);
}

void sim_graph_add(sim_graph *graph, sim_work work, const void *payload, size_t bytes)
{
    append(graph, &(node){.work = work, .bytes = bytes}, payload);
}

static uint64_t serial_of(const node *need)
{
    return need->is_handle ? sim_object_serial(need->needed) : sim_buffer_serial(need->needed);
}

static void add_need(const void *stream_handle, node *need)
{
    sim_graph *graph = sim_capturing(stream_handle);
    if (graph && (need->serial = serial_of(need)) != 0) {
        append(graph, need, NULL);
    }
}

void sim_need_buffer(const void *stream_handle, const void *address)
{
    add_need(stream_handle, &(node){.needed = address});
}

void sim_need_handle(const void *stream_handle, const void *handle)
{
    add_need(stream_handle, &(node){.needed = handle, .is_handle = true});
}

int sim_graph_instantiate(const void *graph_handle, void *executable_out)
{
    const sim_graph *graph = graph_handle;
    sim_graph *made = NULL;
    int code = sim_check(graph, SIM_GRAPH, NULL);
    code = code ? code : sim_create(graph->object.context, SIM_EXECUTABLE, sizeof *made, &made);
    if (code == SIM_OK) {
        for (const node *next = graph->first; next; next = next->next) {
            append(made, next, next->payload);
        }
        memcpy(executable_out, &made, sizeof(void *));
    }
    return code;
}

int sim_graph_launch(const sim_context *context, const void *executable, void *stream_handle)
{
    int code = sim_check_stream(context, stream_handle);
    code = code ? code : sim_forbid_on_stream(stream_handle, SIM_CAPTURE_UNSUPPORTED);
    code = code ? code : sim_check(executable, SIM_EXECUTABLE, context);
    if (code != SIM_OK) {
        return code;
    }
    sim_launched.graphs++;
    for (const node *next = ((const sim_graph *)executable)->first; next && code == SIM_OK;
         next = next->next) {
        if (next->work) {
            code = sim_enqueue(context, stream_handle, next->work, next->payload, next->bytes);
        } else if (serial_of(next) != next->serial) {
            sim_misuse("a graph was launched after %s that it uses was freed",
                       next->is_handle ? "a module or a BLAS handle" : "a buffer");
        }
    }
    return code;
}

int sim_graph_destroy(void *graph_handle, sim_kind kind)
{
    if (sim_check(graph_handle, kind, NULL) == SIM_INVALID_HANDLE) {
        sim_misuse("a graph that does not exist was destroyed");
    }
    for (node *next = ((sim_graph *)graph_handle)->first, *gone; (gone = next);) {
        next = gone->next;
        free(gone);
    }
    sim_destroy(graph_handle);
    return SIM_OK;
}
