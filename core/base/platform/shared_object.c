#include "base/platform/shared_object.h"
#include "base/error.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

/* The linker's name for this library's own header. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static tn_status refuse_truncated(uint64_t size, const char **advice)
{
    *advice = "copy, build or install the plugin again; its disk may have been full";
    return fail(TN_ERR_PLUGIN, "the file is truncated: it ends after %llu bytes",
                (unsigned long long)size);
}

tn_status shared_object_check(int file, uint64_t size, const char **advice)
{
    ElfW(Ehdr) header = {0};
    ssize_t got = pread(file, &header, sizeof header, 0);
    *advice = "set 'library' to the plugin's shared object, libtenon-NAME.so";
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return fail(TN_ERR_PLUGIN, "the file is not an ELF shared object%s",
                    size ? "" : ": it is empty");
    }
    if (got != sizeof header) {
        return refuse_truncated(size, advice);
    }
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA] ||
        header.e_machine != __ehdr_start.e_machine) {
        *advice = "install the plugin's build for this machine's architecture";
        return fail(TN_ERR_PLUGIN, "the file was built for another architecture");
    }
    if (header.e_type != ET_DYN) {
        return fail(TN_ERR_PLUGIN, "the file is a program or an object file, not a shared object");
    }
    for (uint64_t i = 0; i < header.e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t at = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            segment.p_filesz > size ||
            (segment.p_filesz && segment.p_offset > size - segment.p_filesz)) {
            return refuse_truncated(size, advice);
        }
    }
    return TN_OK;
}

static tn_status refuse_link(const char *path, const char *reason, const char **advice)
{
    size_t length = strlen(path);
    if (strncmp(reason, path, length) == 0 && strncmp(reason + length, ": ", 2) == 0) {
        reason += length + 2;
    }
    if (strstr(reason, "undefined symbol")) {
        *advice = "link the plugin with the library that defines the symbol, or install "
                  "the version of it that the plugin was built for";
        return fail(TN_ERR_PLUGIN, "a symbol is unresolved: %s", reason);
    }
    if (strstr(reason, "cannot open shared object file")) {
        *advice = "install the library that it needs, or add its folder to "
                  "LD_LIBRARY_PATH; ldd on the plugin lists them all";
        return fail(TN_ERR_PLUGIN, "a dependency is missing: %s", reason);
    }
    if (strstr(reason, "static TLS")) {
        *advice = "name the library that needs static TLS in LD_PRELOAD, or build it without "
                  "-ftls-model=initial-exec";
        return fail(TN_ERR_PLUGIN, "the dynamic linker refuses it: %s", reason);
    }
    *advice = strstr(reason, "failed to map segment")
                  ? "if its file system is mounted noexec, move it to another; or else raise the "
                    "limit on the address space"
                  : "build the plugin for this system";
    return fail(strstr(reason, "allocate memory") || strstr(reason, "out of memory")
                    ? TN_ERR_OUT_OF_MEMORY
                    : TN_ERR_PLUGIN,
                "the dynamic linker refuses it: %s", reason);
}

void *shared_object_load(const char *path, const char **advice)
{
    /* Naming dlopen would draw a warning from the linker of every static program. */
    __typeof__(dlopen) *open_object = (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen");
    if (!open_object) {
        (void)dlerror();
        *advice = "link the plugin in and call tn_register_backend";
        return fail_null(TN_ERR_PLUGIN, "a fully static program cannot load a shared object");
    }
    void *handle = open_object(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        const char *reason = dlerror();
        refuse_link(path, reason ? reason : "out of memory", advice);
    }
    return handle;
}

typedef struct id_search {
    uintptr_t code;
    int64_t *id;
} id_search;

static void read_notes(const char *notes, const ElfW(Phdr) * segment, id_search *search)
{
    const size_t mask = segment->p_align == 8 ? 7 : 3, most = 2 * sizeof *search->id;
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= segment->p_filesz;) {
        memcpy(&note, notes + at, sizeof note);
        const size_t name = at + sizeof note, contents = (name + note.n_namesz + mask) & ~mask;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            memcmp(notes + name, "GNU", sizeof "GNU") == 0) {
            memcpy(search->id, notes + contents, note.n_descsz < most ? note.n_descsz : most);
        }
        at = (contents + note.n_descsz + mask) & ~mask;
    }
}

static int look_for_id(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    id_search *search = context;
    const ElfW(Phdr) *segments = object->dlpi_phdr;
    bool holds_code = false;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        holds_code |= segments[i].p_type == PT_LOAD &&
                      search->code - object->dlpi_addr - segments[i].p_vaddr < segments[i].p_memsz;
    }
    for (int i = 0; i < object->dlpi_phnum && holds_code; i++) {
        if (segments[i].p_type == PT_NOTE) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives an address as a number */
            read_notes((const char *)(object->dlpi_addr + segments[i].p_vaddr), &segments[i],
                       search);
        }
    }
    return holds_code;
}

void shared_object_build_id(const void *code, int64_t id[2])
{
    id[0] = id[1] = 0;
    id_search search = {.code = (uintptr_t)code, .id = id};
    dl_iterate_phdr(look_for_id, &search);
}
