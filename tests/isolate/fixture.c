#include "isolate/fixture.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

tn_runtime *runtime;
tn_device *device;

static tn_scope *scope;

int finish(void **state)
{
    (void)state;
    if (runtime) {
        assert_ok(tn_scope_end(scope));
        tn_runtime_release(runtime);
    }
    runtime = NULL;
    return 0;
}

void start(const char *tenon_lines, const char *format, ...)
{
    finish(NULL);
    char lines[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lines, sizeof lines, format, arguments);
    va_end(arguments);
    start_log();
    const char *usual = strstr(tenon_lines, "isolate =") ? "" : "isolate = unruly";
    runtime = sandbox_runtime("[tenon]\n%s\n%s\n" UNRULY_SECTION "%s\n", usual, tenon_lines, lines);
    require(runtime);
    scope = tn_scope_begin();
    device = tn_runtime_device(runtime, "unruly:0");
}

tn_tensor *four_on(tn_device *where)
{
    const float values[] = {1, 2, 3, 4};
    return tn_from_bytes(values, sizeof values, TN_SHAPE(4),
                         TN_OPTIONS(.device = where, .dtype = TN_F32));
}

double first_of(const tn_tensor *tensor)
{
    tn_scalar value;
    tn_tensor *first = tn_slice(tn_reshape(tensor, TN_SHAPE(-1)), 0, 0, 1, 1);
    return tn_to_scalar(first, &value) == TN_OK ? value.real : NAN;
}

tn_program *program_of(tn_device *where, tn_tensor *(*function)(const tn_tensor *x))
{
    tn_graph *graph = tn_graph_new(where);
    assert_ok(tn_graph_output(graph, function(tn_graph_input(graph, TN_SHAPE(4), TN_F32))));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    require(program);
    return program;
}

tn_tensor *run_on(tn_program *program, const tn_tensor *input)
{
    tn_tensor *output = NULL;
    return tn_program_run(program, &input, 1, &output, 1) == TN_OK ? output : NULL;
}

pid_t helper_of(const tn_device *where)
{
    tn_device_info info = {.size = sizeof info};
    assert_ok(tn_device_describe(where, &info));
    require(info.helper_process > 0 && info.helper_process != getpid());
    return (pid_t)info.helper_process;
}

bool is_alive(pid_t process)
{
    char text[512] = "";
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    FILE *file = fopen(text, "re");
    const char *state = file && fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    if (file) {
        fclose(file);
    }
    return state && state[2] != 'Z' && state[2] != 'X';
}

bool ends_within(pid_t process, double seconds)
{
    for (double end = seconds_now() + seconds; is_alive(process) && seconds_now() < end;) {
        usleep(1000);
    }
    return !is_alive(process);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
