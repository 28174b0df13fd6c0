#include "affinity.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int32_t count_of(const cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof *mask, mask->sets);
}

static void add_thread(cpu_mask *mask, pid_t thread)
{
    cpu_mask its;
    if (sched_getaffinity(thread, sizeof its, its.sets) == 0) {
        CPU_OR_S(sizeof *mask, mask->sets, mask->sets, its.sets);
    }
}

static void add_all_threads(cpu_mask *mask)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads) {
        return;
    }
    /* A /proc from another PID namespace lists numbers that mean other threads here. */
    char self[32] = "";
    const bool ours =
        readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
    for (const struct dirent *entry; ours && (entry = readdir(threads));) {
        add_thread(mask, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(threads);
}

static bool openmp_may_bind(void)
{
    return secure_getenv("OMP_PROC_BIND") || secure_getenv("OMP_PLACES") ||
           secure_getenv("GOMP_CPU_AFFINITY") || secure_getenv("KMP_AFFINITY");
}

/* Python's packages load their own copies privately, under names such as libgomp-a34b3233.so.1. */
static int find_openmp(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    const char *name = library->dlpi_name;
    if (strstr(name, "/libgomp") || strstr(name, "/libomp.") || strstr(name, "/libomp-") ||
        strstr(name, "/libiomp5")) {
        *(char **)path = strdup(name);
        return 1;
    }
    return 0;
}

/* An OpenMP runtime that binds threads pins the main one as it starts, often before it has any
 * other. Its places then still describe the mask that it found. */
static void add_openmp_places(cpu_mask *mask)
{
    /* Naming dlopen would draw a warning from the linker of every static program. */
    __typeof__(dlopen) *open_object = (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen");
    if (!open_object) {
        return;
    }
    char *path = NULL;
    dl_iterate_phdr(find_openmp, (void *)&path);
    void *library = open_object(path, RTLD_LAZY | RTLD_NOLOAD); /* without a path, the program */
    free(path);
    if (!library) {
        return;
    }
    int (*places)(void) = (int (*)(void))dlsym(library, "omp_get_num_places");
    int (*cpus_in)(int) = (int (*)(int))dlsym(library, "omp_get_place_num_procs");
    void (*list)(int, int *) = (void (*)(int, int *))dlsym(library, "omp_get_place_proc_ids");
    for (int place = 0; places && cpus_in && list && place < places(); place++) {
        const int count = cpus_in(place);
        int *cpus = count > 0 ? calloc((size_t)count, sizeof *cpus) : NULL;
        if (cpus) {
            list(place, cpus);
            for (int i = 0; i < count; i++) {
                CPU_SET_S((size_t)cpus[i], sizeof *mask, mask->sets);
            }
        }
        free(cpus);
    }
    dlclose(library);
}

/* The affinity of the thread that forked this process. Its own children keep this record, unless it
 * has called cpu_process_mask, so that they too see whether it has moved. */
static cpu_mask mask_at_fork;
static atomic_bool fork_is_recorded;

/* It is read before the fork, because LLVM's OpenMP unpins a child for a moment. */
static _Thread_local cpu_mask mask_before_fork;

static void prepare_fork(void)
{
    memset(&mask_before_fork, 0, sizeof mask_before_fork);
    add_thread(&mask_before_fork, 0);
}

static void record_fork(void)
{
    if (!atomic_exchange(&fork_is_recorded, true)) {
        mask_at_fork = mask_before_fork;
    }
}

static void watch_forks(void)
{
    /* Without the record, every child counts as having set its own affinity. */
    (void)pthread_atfork(prepare_fork, NULL, record_fork);
}

int32_t cpu_process_mask(cpu_mask *mask, bool sealed)
{
    static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
    pthread_once(&fork_watch, watch_forks);
    fork_is_recorded = false;
    const long online = sealed ? 1 : sysconf(_SC_NPROCESSORS_ONLN);
    memset(mask, 0, sizeof *mask);
    add_thread(mask, 0);
    add_thread(mask, getpid());
    if (!sealed && count_of(mask) < online && openmp_may_bind()) {
        add_openmp_places(mask);
    }
    if (count_of(mask) == 0) { /* the system would not say */
        for (long cpu = 0; cpu == 0 || cpu < online; cpu++) {
            CPU_SET_S((size_t)cpu, sizeof *mask, mask->sets);
        }
    }
    return count_of(mask);
}

/* It does not ask OpenMP again, because the dynamic loader's locks may be held in a child. */
bool cpu_child_mask(cpu_mask *mask)
{
    cpu_mask now;
    memset(&now, 0, sizeof now);
    add_thread(&now, getpid());
    if (count_of(&now) == 0 || CPU_EQUAL_S(sizeof now, now.sets, mask_at_fork.sets)) {
        return false;
    }
    add_thread(&now, 0);
    const bool had_more = count_of(mask) > 1;
    *mask = now;
    return had_more && count_of(mask) == 1;
}

bool cpu_is_launched(void)
{
    return secure_getenv("OMPI_COMM_WORLD_RANK") || secure_getenv("PMI_RANK") ||
           secure_getenv("PMIX_RANK") || secure_getenv("SLURM_STEP_NUM_TASKS");
}

bool cpu_others_reach_beyond(const cpu_mask *mask, bool sealed)
{
    cpu_mask wider = *mask;
    add_thread(&wider, getppid());
    if (!sealed) {
        add_all_threads(&wider);
    }
    return count_of(&wider) > count_of(mask);
}
