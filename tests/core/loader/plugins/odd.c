/* A plugin with one oddity, which an ODD_ macro picks. */
#include "plain_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Every build exports this, and calls it through the dynamic linker. */
TN_API const char *odd_name(void);
const char *odd_name(void)
{
    return ODD_NAME;
}

static bool is(const char *oddity)
{
    return strcmp(ODD_NAME, oddity) == 0;
}

__attribute__((constructor)) static void on_load(void)
{
    if (is("crashing")) {
        abort();
    }
    while (is("hanging")) {
        pause();
    }
    if (is("decoy") || is("exiting")) {
        printf("the %s plugin ran\n", ODD_NAME);
        exit(0);
    }
}

/* Ends a copy of the table's first bytes at a page that cannot be read. */
static const tn_plugin *before_guard_page(tn_plugin table, uint32_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    table.size = size;
    return mprotect(pages + page, page, PROT_NONE) == 0 ? memcpy(pages + page - size, &table, size)
                                                        : NULL;
}

#ifdef ODD_STATIC_TLS
/* Far more than the dynamic linker keeps for libraries that are loaded late. */
static _Thread_local char per_thread[1 << 20] __attribute__((tls_model("initial-exec")));

TN_API char *odd_per_thread(void);
char *odd_per_thread(void)
{
    return per_thread;
}
#endif

#ifdef ODD_NO_ENTRY
#define tn_plugin_entry misnamed_entry
TN_API const tn_plugin *misnamed_entry(uint32_t host_abi, const tn_host *host);
#endif

void defined_nowhere(void);

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
#ifdef ODD_UNRESOLVED
    if (!host_abi) {
        defined_nowhere(); /* never called, so that only RTLD_NOW notices */
    }
#endif
    static struct {
        tn_plugin table;
        unsigned char newer_slots[64];
    } plugin;
    const char *(*volatile name)(void) = odd_name;
    plugin.table = plain_table(host);
    plugin.table.description = name();
    if (is("refusing")) {
        host->fail(TN_ERR_PLUGIN, "the licence has run out");
        return NULL;
    }
    if (is("short")) {
        return before_guard_page(plugin.table, offsetof(tn_plugin, create));
    }
    if (is("long")) {
        plugin.table.size = sizeof plugin;
        plugin.table.abi = host_abi + 5;
        memset(plugin.newer_slots, 0xff, sizeof plugin.newer_slots);
    }
    if (is("next_major")) {
        plugin.table.abi = TN_ABI_MAKE(TN_ABI_MAJOR(host_abi) + 1, 3);
        return before_guard_page(plugin.table, offsetof(tn_plugin, description));
    }
    plugin.table.upload = is("null_slot") ? NULL : plugin.table.upload;
    plugin.table.size = is("tiny") ? 0 : plugin.table.size;
    return &plugin.table;
}
