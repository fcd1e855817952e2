#include "base/host.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The number in a control group's file, divided by the second if there are two (a quota and its
 * period). UINT64_MAX where there is no limit. */
static uint64_t read_limit(const char *folder, const char *name)
{
    char path[PATH_MAX + 64], line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    bool got = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    char *end = line;
    long long limit = got ? strtoll(line, &end, 10) : 0;
    if (limit <= 0)
        return UINT64_MAX;
    long long period = strtoll(end, NULL, 10);
    return (uint64_t)(period > 0 ? TP_DIV_UP(limit, period) : limit);
}

/* The tightest limit from this process's control group up to `root`. `controller` picks the line
 * of /proc/self/cgroup: "::" for version 2. */
static uint64_t group_limit(const char *controller, const char *root, const char *name)
{
    char line[PATH_MAX / 2], folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", root);
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *found = strstr(line, controller);
        if (found)
            snprintf(folder, sizeof folder, "%s%s", root, found + strlen(controller));
    }
    if (file)
        fclose(file);
    uint64_t tightest = UINT64_MAX;
    while (strlen(folder) >= strlen(root)) {
        uint64_t limit = read_limit(folder, name);
        tightest = TP_MIN(tightest, limit);
        *strrchr(folder, '/') = '\0';
    }
    return tightest;
}

int tp_host_cores(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    uint64_t quota = group_limit("::", "/sys/fs/cgroup", "cpu.max");
    return (int)TP_MIN((uint64_t)TP_MAX(cores, 1), quota);
}

uint64_t tp_host_memory(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    const uint64_t limits[] = {
        group_limit("::", "/sys/fs/cgroup", "memory.max"),
        group_limit(":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
        space.rlim_cur,
    };
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < TP_COUNT(limits); i++)
        memory = TP_MIN(memory, limits[i]);
    return memory;
}

double tp_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static pthread_mutex_t environment = PTHREAD_MUTEX_INITIALIZER;

void tp_lock_environment(void)
{
    pthread_mutex_lock(&environment);
}

void tp_unlock_environment(void)
{
    pthread_mutex_unlock(&environment);
}

void *tp_alloc_pages(size_t bytes, tp_error *error)
{
    const size_t huge_page = 2 * TP_MIB;
    void *memory = NULL;
    if (bytes < huge_page)
        memory = malloc(bytes);
    else if (posix_memalign(&memory, huge_page, bytes) != 0)
        memory = NULL;
    if (!memory)
        tp_no_memory(error);
#ifdef MADV_HUGEPAGE
    if (memory && bytes >= huge_page)
        madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
    return memory;
}

void *tp_alloc_touched(size_t bytes, tp_error *error)
{
    const size_t page = 4 * TP_KIB;
    uint8_t *memory = tp_alloc_pages(bytes, error);
    for (size_t at = 0; memory && at < bytes; at += page)
        memory[at] = 0;
    return memory;
}
