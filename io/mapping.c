#include "mapping.h"
#include "message.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static tn_status map_file(int file, mapping *map)
{
    struct stat facts;
    if (fstat(file, &facts) != 0) {
        return system_failure("examine the file");
    }
    if (!S_ISREG(facts.st_mode)) {
        return fail(TN_ERR_IO, "expected a regular file, got a %s",
                    S_ISDIR(facts.st_mode) ? "directory" : "pipe or a device");
    }
    if (facts.st_size == 0) {
        return malformed("expected a .npy or safetensors file, got an empty one");
    }
    map->size = (size_t)facts.st_size;
    map->bytes = mmap(NULL, map->size, PROT_READ, MAP_PRIVATE, file, 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the C library's own constant */
    return map->bytes == MAP_FAILED ? system_failure("map the file") : TN_OK;
}

mapping *mapping_open(const char *path)
{
    /* Without O_NONBLOCK, a pipe would wait for a writer. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        note_system_error("open the file");
        return NULL;
    }
    mapping *map = calloc(1, sizeof *map);
    tn_status status = map ? map_file(file, map) : out_of_memory();
    close(file);
    if (status != TN_OK) {
        free(map);
        return NULL;
    }
    mapping_retain(map);
    return map;
}

void mapping_retain(mapping *map)
{
    atomic_fetch_add(&map->references, 1);
}

void mapping_release(void *map)
{
    mapping *self = map;
    if (self && atomic_fetch_sub(&self->references, 1) == 1) {
        munmap(self->bytes, self->size);
        free(self);
    }
}

void mapping_evict(const mapping *map, size_t offset, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t begin = (offset + page - 1) / page * page;
    size_t end = (offset + bytes) / page * page;
    if (begin < end) {
        madvise(map->bytes + begin, end - begin, MADV_DONTNEED);
    }
}
