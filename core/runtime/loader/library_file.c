#include "base/error.h"
#include "runtime/loader/library.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The linker's name for this library's own header. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static tn_status refuse_truncated(uint64_t size, load_progress *progress)
{
    progress->advice = "copy, build or install the plugin again; its disk may have been full";
    return fail(TN_ERR_PLUGIN, "the file is truncated: it ends after %llu bytes",
                (unsigned long long)size);
}

static tn_status check_elf(int file, uint64_t size, load_progress *progress)
{
    ElfW(Ehdr) header = {0};
    ssize_t got = pread(file, &header, sizeof header, 0);
    progress->advice = "set 'library' to the plugin's shared object, libtenon-NAME.so";
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return fail(TN_ERR_PLUGIN, "the file is not an ELF shared object%s",
                    size ? "" : ": it is empty");
    }
    if (got != sizeof header) {
        return refuse_truncated(size, progress);
    }
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA] ||
        header.e_machine != __ehdr_start.e_machine) {
        progress->advice = "install the plugin's build for this machine's architecture";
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
            return refuse_truncated(size, progress);
        }
    }
    return TN_OK;
}

tn_status library_check_file(const char *path, load_progress *progress)
{
    progress->stage = TN_STAGE_FIND;
    progress->advice = "install the plugin, correct 'library', or set 'enabled = false'";
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return errno == ENOENT
                   ? fail(TN_ERR_PLUGIN, "the library is not found: no such file")
                   : fail(TN_ERR_PLUGIN, "cannot open the library: %s", strerror(errno));
    }
    struct stat facts = {0};
    tn_status status = TN_OK;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        status = fail(TN_ERR_PLUGIN, "expected a shared object, got a %s",
                      S_ISDIR(facts.st_mode) ? "directory" : "special file");
    } else {
        progress->stage = TN_STAGE_LINK;
        status = check_elf(file, (uint64_t)facts.st_size, progress);
    }
    close(file);
    return status;
}
