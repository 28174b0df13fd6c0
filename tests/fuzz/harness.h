/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include <tenon/tenon.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A target may define the first, and call the second from it. Each gives the new size. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Aborts, which is what a fuzzer looks for, unless the condition holds. */
#define insist(condition) ((condition) ? (void)0 : give_up(#condition))
_Noreturn void give_up(const char *condition);

/* The path of a file in memory that holds `head` and then `tail`, until the next call. */
const char *file_with(const void *head, size_t head_size, const void *tail, size_t tail_size);

enum { MOST_PATH = 1024 };

/* The path of `name` in a folder that is removed at exit. It lasts until the next call. */
const char *path_in_folder(const char *name);

/* Writes a file in that folder, and gives its path in the same way. */
const char *file_in_folder(const char *name, const void *data, size_t size);

/* Removes what is at the path, if anything is. It follows no link. */
void remove_tree(const char *path);

/* A runtime with this config. Each of these runtimes silences the log. */
tn_runtime *runtime_with(const char *config);

/* A runtime whose only backend is `m`, with the devices m:0 to m:2. */
tn_runtime *mock_runtime(void);

/* The same with the CPU as its host, and with little memory on each device. */
tn_runtime *computing_runtime(void);

/* A fuzzer's input as a stream of choices. Past its end, each is the first. */
typedef struct choices {
    const uint8_t *at, *end;
} choices;

/* A number below `count`, which is at most 256. */
int choose(choices *input, size_t count);
#define choose_from(input, array) ((array)[choose(input, sizeof(array) / sizeof((array)[0]))])

/* Mostly small, and sometimes negative or at the edge of 32 or 64 bits. */
int64_t choose_size(choices *input);

#endif
