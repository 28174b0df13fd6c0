/* Whatever has happened to the compile cache, a program is loaded rightly or compiled again.
 *
 * An input is a series of actions. Each either compiles and runs a small graph on the test NPU, or
 * damages a file of the cache. A forged file has a true header, so only a plugin can refuse it. */
#include "graph/plugin/cache_file.h"
#include "harness.h"
#include "tests/npu/npu.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ACTIONS = 16, LENGTH = 4, HEADER_BYTES = 48, MOST_BYTES = 1 << 14 };

typedef struct contents {
    uint8_t bytes[MOST_BYTES];
    size_t size;
} contents;

static char folder[MOST_PATH];
static tn_graph_backend original;
static bool has_forged, declines;

static tn_status append(void *sink, const void *bytes, size_t count)
{
    contents *to = sink;
    insist(count <= MOST_BYTES - to->size);
    memcpy(to->bytes + to->size, bytes, count);
    to->size += count;
    return TN_OK;
}

/* Unless a file was forged, the plugin must be given just what it would save for this group. */
static tn_status checked_load(const tn_context *at, const tn_subgraph *group, const void *bytes,
                              size_t count, void **compiled)
{
    static contents saved;
    void *fresh = NULL;
    saved.size = 0;
    insist(original.compile(at, group, &fresh) == TN_OK);
    insist(original.save(at, fresh, append, &saved) == TN_OK);
    original.release(at, fresh);
    if (count == saved.size && memcmp(bytes, saved.bytes, count) == 0) {
        return original.load(at, group, bytes, count, compiled);
    }
    insist(has_forged);
    return declines ? TN_DECLINED : TN_ERR_FORMAT;
}

/* The limit holds a few files, so the folder is trimmed often. */
static tn_device *open_npu(void)
{
    char config[PATH_MAX + 512];
    snprintf(folder, sizeof folder, "%s", path_in_folder("cache"));
    snprintf(config, sizeof config,
             "[tenon]\ndiscover = false\nlog = debug\ncompile_cache = %s\n"
             "compile_cache_limit = 24KiB\n[backend.npu]\nlibrary = " STRIDED_PLUGIN
             "\ndtypes = all\nlaunch_us = 0\ncompile_us = 0\n",
             folder);
    static tn_runtime *runtime;
    runtime = runtime_with(config);
    tn_graph_backend *table =
        (tn_graph_backend *)tn_backend_extension(tn_runtime_backend(runtime, "npu"), "npu.table");
    insist(table);
    original = *table;
    table->load = checked_load;
    return tn_runtime_device(runtime, "npu");
}

/* (x op w) op number, where x may be flipped and w is a part of a constant. Graphs that differ in
 * one of these must not share a file. */
typedef struct variant {
    int first_op, second_op, number, length, flips, start, last_weight, is_int;
} variant;

static variant any_variant(choices *input)
{
    int ops = choose(input, 256), bits = choose(input, 256);
    return (variant){ops % 3,  ops / 3 % 3,   2 + ops / 9 % 2,     LENGTH - bits % 2,
                     bits & 2, bits >> 2 & 1, 6 + (bits >> 3 & 1), bits & 16};
}

static double apply(int op, double a, double b)
{
    return op == 0 ? a + b : op == 1 ? a - b : a * b;
}

static tn_tensor *vector_of(const double *values, int length, const variant *v, tn_device *device)
{
    float floats[LENGTH + 1];
    int32_t ints[LENGTH + 1];
    for (int i = 0; i < length; i++) {
        floats[i] = (float)values[i];
        ints[i] = (int32_t)values[i];
    }
    tn_dtype dtype = v->is_int ? TN_I32 : TN_F32;
    return tn_from_bytes(v->is_int ? (const void *)ints : floats, tn_dtype_bytes(dtype, length),
                         TN_SHAPE(length), TN_OPTIONS(.device = device, .dtype = dtype));
}

/* Gives whether the group came from the cache. */
static bool compile_and_run(const variant *v, tn_device *device)
{
    static tn_tensor *(*const ops[])(const tn_tensor *, const tn_tensor *) = {tn_add, tn_sub,
                                                                              tn_mul};
    static tn_tensor *(*const scalar_ops[])(const tn_tensor *, tn_scalar) = {
        tn_add_scalar, tn_sub_scalar, tn_mul_scalar};
    const double xs[LENGTH] = {10, 20, 30, 40}, weights[LENGTH + 1] = {2, 3, 4, v->last_weight, 9};
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *given = vector_of(xs, v->length, v, device);
    tn_tensor *w = vector_of(weights, LENGTH + 1, v, device);
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(v->length), tn_tensor_dtype(given));
    tn_tensor *y = ops[v->first_op](v->flips ? tn_flip(x, TN_AXES(0)) : x,
                                    tn_slice(w, 0, v->start, v->start + v->length, 1));
    insist(tn_graph_output(graph, scalar_ops[v->second_op](y, TN_INT(v->number))) == TN_OK);
    tn_clear_error();
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_program_info info = {.size = sizeof info};
    insist(program && !*tn_last_error() && tn_program_describe(program, &info) == TN_OK);
    insist(info.groups == 1 && tn_program_run(program, &given, 1, &y, 1) == TN_OK);
    for (int i = 0; i < v->length; i++) {
        tn_scalar got;
        double inner =
            apply(v->first_op, xs[v->flips ? v->length - 1 - i : i], weights[v->start + i]);
        insist(tn_to_scalar(tn_slice(y, 0, i, i + 1, 1), &got) == TN_OK);
        insist(got.real == apply(v->second_op, inner, v->number));
    }
    tn_program_release(program);
    tn_graph_release(graph);
    insist(tn_scope_end(scope) == TN_OK);
    return info.cached_groups == 1;
}

typedef struct entry {
    char path[PATH_MAX];
    digest key;
    contents file;
} entry;

static int is_group(const struct dirent *item)
{
    const char *dot = strchr(item->d_name, '.');
    return item->d_type != DT_DIR && dot && strcmp(dot, ".group") == 0;
}

/* False if the cache has none. */
static bool any_entry(choices *input, entry *out)
{
    struct dirent **items = NULL;
    int count = scandir(folder, &items, is_group, alphasort);
    if (count > 0) {
        char *name = items[choose(input, (size_t)count)]->d_name;
        snprintf(out->path, sizeof out->path, "%s/%s", folder, name);
        out->key.low = strtoull(name + 16, NULL, 16);
        name[16] = '\0';
        out->key.high = strtoull(name, NULL, 16);
        int file = open(out->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        ssize_t got = file < 0 ? 0 : read(file, out->file.bytes, MOST_BYTES / 2);
        out->file.size = got > 0 ? (size_t)got : 0;
        insist(file < 0 || close(file) == 0);
    }
    for (int i = 0; i < count; i++) {
        free(items[i]);
    }
    free((void *)items);
    return count > 0;
}

static void edit(choices *input, contents *file)
{
    size_t place = (size_t)choose(input, 256);
    place = place < 192 ? place % 64 : (place - 192) * 256 + (size_t)choose(input, 256);
    place %= file->size + 1;
    int way = choose(input, 4);
    file->size = way == 0 ? place : file->size;
    place = way == 1 ? file->size : place;
    for (int left = way ? 1 + choose(input, 8) : 0; left > 0; left--, place++) {
        uint8_t byte = (uint8_t)choose(input, 256);
        file->bytes[place] = way == 2 && place < file->size ? file->bytes[place] ^ byte : byte;
        file->size += place == file->size;
    }
}

/* It is dated back, since trimming may take either of two files that have the same time. */
static void write_file(const char *path, const contents *file, off_t size)
{
    int out = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    insist(out >= 0 && write(out, file->bytes, file->size) == (ssize_t)file->size);
    insist(!size || ftruncate(out, size) == 0);
    insist(futimens(out, (const struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}) == 0);
    insist(close(out) == 0);
}

static void forge(const entry *target, const contents *file)
{
    static cache_draft draft;
    size_t start = file->size < HEADER_BYTES ? file->size : HEADER_BYTES;
    insist(cache_draft_open(&draft, target->path, MOST_BYTES) == 0);
    insist(cache_draft_write(&draft, file->bytes + start, file->size - start) == TN_OK);
    insist(cache_draft_commit(&draft, target->path, target->key) == 0);
    has_forged = true;
}

/* Puts something else in the place of a file. */
static void replace(choices *input, const entry *target, const entry *other)
{
    char path[PATH_MAX + 16];
    int way = choose(input, 6);
    snprintf(path, sizeof path, "%s%s", target->path, way == 0 ? "/work" : ".DRAFT0");
    if (way <= 1) {
        insist(mkdir(target->path, 0700) == 0);
    }
    if (way == 0 || way == 2) {
        write_file(path, &other->file, way == 2 ? (off_t)1 << choose(input, 32) : 0);
    }
    insist(way != 3 || mkfifo(target->path, 0600) == 0);
    insist(way != 4 || symlink(other->path, target->path) == 0);
    if (way == 5) {
        write_file(target->path, &other->file, (off_t)1 << choose(input, 32));
    }
}

static void damage(choices *input)
{
    static entry target, other;
    if (!any_entry(input, &target) || !any_entry(input, &other)) {
        return;
    }
    int way = choose(input, 8);
    contents *file = way & 1 ? &other.file : &target.file;
    for (int edits = choose(input, 4); edits > 0; edits--) {
        edit(input, file);
    }
    insist(unlink(target.path) == 0);
    if (way >= 6) {
        replace(input, &target, &other);
    } else if (way >= 4) {
        forge(&target, file);
    } else {
        /* A fuzzer that sees comparisons can copy another key into the header, which is forging. */
        has_forged |= way & 1 && file->size >= HEADER_BYTES &&
                      memcmp(file->bytes + 16, &target.key, sizeof target.key) == 0 &&
                      strcmp(target.path, other.path) != 0;
        write_file(target.path, file, 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tn_device *device;
    device = device ? device : open_npu();
    choices input = {data, data + size};
    remove_tree(folder);
    has_forged = false;
    declines = choose(&input, 2);
    variant latest = any_variant(&input);
    insist(!compile_and_run(&latest, device));
    for (int i = 0; i < MOST_ACTIONS && input.at < input.end; i++) {
        int action = choose(&input, 4);
        if (action >= 2) {
            latest = action == 3 ? any_variant(&input) : latest;
            compile_and_run(&latest, device);
        } else {
            damage(&input);
        }
    }
    /* One compile mends whatever was there. */
    insist(compile_and_run(&latest, device) || compile_and_run(&latest, device));
    const npu_state *npu = tn_backend_extension(tn_device_backend(device), "npu.state");
    insist(npu->broken_promises == 0 && npu->programs == 0);
    return 0;
}
