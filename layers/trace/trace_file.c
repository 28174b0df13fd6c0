#include "trace/trace_file.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/platform/system.h"
#include "trace/json_text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16, LONGEST_RECORD = 1 << 13, PIECE = LONGEST_RECORD - 1 };

/* Rows have numbers as threads do, above those that Linux gives a thread. */
enum { FIRST_ROW = 1 << 23, MOST_ROWS = 256 };

typedef struct op_total {
    char name[64];
    uint64_t calls, nanoseconds, bytes, fallbacks;
} op_total;

struct trace_file {
    trace_file *next;
    int descriptor; /* -1 once a write has failed */
    int users;
    bool has_events, is_reported;
    off_t written;
    op_total *totals;
    size_t total_count, used;
    char *rows[MOST_ROWS]; /* the names of those that plugins have made, and then NULL */
    json_text escaped;     /* kept here, since a plugin's thread may have a small stack */
    char buffer[BUFFER_BYTES];
    char path[];
};

static lock files_lock;
static trace_file *files;

static void give_up(trace_file *file)
{
    log_write(TN_LOG_ERROR, TN_LOG_ERROR,
              "cannot write the trace %s: %s; set trace_file to another path", file->path,
              strerror(errno));
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
    file->descriptor = -1;
}

static void write_buffer(trace_file *file)
{
    for (size_t done = 0; done < file->used && file->descriptor >= 0;) {
        ssize_t count =
            pwrite(file->descriptor, file->buffer + done, file->used - done, file->written);
        if (count >= 0) {
            done += (size_t)count;
            file->written += count;
        } else if (errno != EINTR) {
            give_up(file);
        }
    }
    file->used = 0;
}

TN_PRINTF(2) static void append(trace_file *file, const char *format, ...)
{
    if (file->used > BUFFER_BYTES - LONGEST_RECORD) {
        write_buffer(file);
    }
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(file->buffer + file->used, LONGEST_RECORD, format, arguments);
    va_end(arguments);
    file->used += length > 0 && length < LONGEST_RECORD ? (size_t)length : 0;
}

static int longest_first(const void *left, const void *right)
{
    const op_total *a = left;
    const op_total *b = right;
    return (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

/* Writes the events and then the end of the file, which the next events overwrite. */
static void flush(trace_file *file)
{
    write_buffer(file);
    off_t end_of_events = file->written;
    if (file->totals) {
        qsort(file->totals, file->total_count, sizeof *file->totals, longest_first);
    }
    append(file, "\n],\"summary\":[");
    for (size_t i = 0; file->totals && i < file->total_count; i++) {
        const op_total *total = &file->totals[i];
        append(file,
               "%s\n{\"op\":\"%s\",\"calls\":%" PRIu64 ",\"nanoseconds\":%" PRIu64
               ",\"bytes\":%" PRIu64 ",\"fallbacks\":%" PRIu64 "}",
               i ? "," : "", total->name, total->calls, total->nanoseconds, total->bytes,
               total->fallbacks);
    }
    append(file, "\n]}\n");
    write_buffer(file);
    file->written = end_of_events;
}

static void report(trace_file *file)
{
    if (file->is_reported) {
        return;
    }
    file->is_reported = true;
    flush(file);
    log_write(TN_LOG_INFO, TN_LOG_INFO, "trace: %-16s %10s %12s %14s %10s", "op", "calls", "ms",
              "bytes", "fallbacks");
    for (size_t i = 0; i < file->total_count; i++) {
        const op_total *total = &file->totals[i];
        log_write(TN_LOG_INFO, TN_LOG_INFO,
                  "trace: %-16s %10" PRIu64 " %12.3f %14" PRIu64 " %10" PRIu64, total->name,
                  total->calls, (double)total->nanoseconds / 1e6, total->bytes, total->fallbacks);
    }
    if (file->descriptor >= 0) {
        log_write(TN_LOG_INFO, TN_LOG_INFO, "trace: open %s in Perfetto", file->path);
    }
}

__attribute__((destructor)) static void report_at_exit(void)
{
    lock_acquire(&files_lock);
    for (trace_file *file = files; file; file = file->next) {
        report(file);
    }
    lock_release(&files_lock);
}

/* The files stay the parent's. */
static void leave_files_to_parent(lock *held, fork_moment moment)
{
    (void)held;
    for (trace_file *file = files; file && moment == AFTER_FORK_IN_CHILD; file = file->next) {
        if (file->descriptor >= 0) {
            close(file->descriptor);
        }
        file->descriptor = -1;
        file->is_reported = true;
    }
}

__attribute__((constructor)) static void make_lock(void)
{
    lock_init(&files_lock, LOCK_OF_A_LAYER, leave_files_to_parent);
}

static trace_file *start_file(const char *path)
{
    trace_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file) {
        return NULL;
    }
    memcpy(file->path, path, strlen(path));
    file->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666);
    if (file->descriptor < 0) {
        give_up(file);
    }
    append(file, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    flush(file);
    file->next = files;
    files = file;
    return file;
}

trace_file *trace_file_open(const char *path)
{
    lock_acquire(&files_lock);
    trace_file *file = files;
    while (file && strcmp(file->path, path) != 0) {
        file = file->next;
    }
    file = file ? file : start_file(path);
    if (file) {
        file->users++;
        file->is_reported = false;
    }
    lock_release(&files_lock);
    return file;
}

static op_total *total_of(trace_file *file, const char *name)
{
    for (size_t i = 0; i < file->total_count; i++) {
        if (strcmp(file->totals[i].name, name) == 0) {
            return &file->totals[i];
        }
    }
    op_total *totals = reallocarray(file->totals, file->total_count + 1, sizeof *totals);
    if (!totals) {
        return NULL;
    }
    file->totals = totals;
    op_total *added = &totals[file->total_count++];
    *added = (op_total){0};
    snprintf(added->name, sizeof added->name, "%s", name);
    return added;
}

/* Writes an event up to its arguments. Without a duration it is a mark. */
static void begin_event(trace_file *file, const char *name, const char *category, long row,
                        int64_t start_ns, const int64_t *duration_ns)
{
    append(file,
           "%s\n{\"name\":\"%s\",\"cat\":\"%.256s\",\"pid\":%d,\"tid\":%ld,\"ts\":%" PRId64 ".%03d",
           file->has_events ? "," : "", name, category, getpid(), row, start_ns / 1000,
           (int)(start_ns % 1000));
    if (duration_ns) {
        append(file, ",\"ph\":\"X\",\"dur\":%" PRId64 ".%03d,\"args\":{", *duration_ns / 1000,
               (int)(*duration_ns % 1000));
    } else {
        append(file, ",\"ph\":\"i\",\"s\":\"t\",\"args\":{");
    }
    file->has_events = true;
}

/* `written` is how long the file was before the event. Once the process is ending, nobody else will
 * write the buffer. */
static void end_event(trace_file *file, off_t written)
{
    append(file, "}}");
    if (file->written != written || file->used > BUFFER_BYTES - LONGEST_RECORD ||
        file->is_reported) {
        flush(file);
    }
}

void trace_file_add(trace_file *file, const trace_event *event)
{
    lock_acquire(&files_lock);
    op_total *total = event->nested ? NULL : total_of(file, event->name);
    if (total) {
        total->calls++;
        total->nanoseconds += (uint64_t)event->duration_ns;
        total->bytes += event->bytes;
        total->fallbacks += event->fallbacks;
    }
    off_t written = file->written;
    begin_event(file, event->name, "op", system_thread_id(), event->start_ns, &event->duration_ns);
    for (size_t done = 0, length = strlen(event->details); done < length; done += PIECE) {
        append(file, "%.*s", PIECE, event->details + done);
    }
    append(file, ",\"bytes\":%" PRIu64 ",\"fallbacks\":%" PRIu64, event->bytes, event->fallbacks);
    end_event(file, written);
    lock_release(&files_lock);
}

/* The number of a backend's row, which is named in the file when it is new. If there is no room for
 * it, the calling thread's row serves. */
static long row_number(trace_file *file, const char *backend, const char *name)
{
    char *full = NULL;
    if (!name || asprintf(&full, "%.256s: %s", backend, json_escape(&file->escaped, name)) < 0) {
        return system_thread_id();
    }
    int place = 0;
    while (place < MOST_ROWS && file->rows[place] && strcmp(file->rows[place], full) != 0) {
        place++;
    }
    if (place == MOST_ROWS || file->rows[place]) {
        free(full);
        return place < MOST_ROWS ? FIRST_ROW + place : system_thread_id();
    }
    file->rows[place] = full;
    append(file,
           "%s\n{\"name\":\"thread_name\",\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":"
           "\"%s\"}}",
           file->has_events ? "," : "", getpid(), FIRST_ROW + place, full);
    file->has_events = true;
    return FIRST_ROW + place;
}

void trace_file_add_plugins(trace_file *file, const char *backend, const tn_trace_event *event)
{
    lock_acquire(&files_lock);
    off_t written = file->written;
    long row = row_number(file, backend, event->row);
    bool is_span = event->start_ns != 0;
    int64_t duration_ns = event->end_ns - event->start_ns;
    begin_event(file, json_escape(&file->escaped, event->name), backend, row,
                is_span ? event->start_ns : event->end_ns, is_span ? &duration_ns : NULL);
    if (event->detail) {
        append(file, "\"detail\":\"%s\"", json_escape(&file->escaped, event->detail));
    }
    end_event(file, written);
    lock_release(&files_lock);
}

void trace_file_close(trace_file *file)
{
    lock_acquire(&files_lock);
    if (--file->users == 0) {
        report(file);
    }
    lock_release(&files_lock);
}
