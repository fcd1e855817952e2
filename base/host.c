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

/* Reads up to two numbers from a control group's file. A word such as "max" gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[PATH_MAX + 64], line[64], *end;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    numbers[0] = strtoll(line, &end, 10);
    numbers[1] = strtoll(end, NULL, 10);
}

/* A kind of limit. A quota is divided by its period, which follows it or has a file of its own. */
typedef struct limit_file {
    const char *controller; /* of version 1; empty for version 2 */
    const char *name, *period_name;
} limit_file;

/* UINT64_MAX where there is no limit. */
static uint64_t read_limit(const char *folder, const limit_file *kind)
{
    long long limit[2], period[2];
    read_numbers(folder, kind->name, limit);
    if (limit[0] <= 0)
        return UINT64_MAX;
    period[0] = limit[1];
    if (kind->period_name)
        read_numbers(folder, kind->period_name, period);
    return TP_DIV_UP((uint64_t)limit[0], (uint64_t)TP_MAX(period[0], 1));
}

/* The tightest from `group` up to the root of what is mounted at /sys/fs/cgroup/`mount`. In a
 * container that root is the process's own group, and the folders below it do not exist. */
static uint64_t tightest_above(const char *mount, const char *group, const limit_file *kind)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%.64s", *mount ? "/" : "", mount);
    size_t root = strlen(folder);
    snprintf(folder + root, sizeof folder - root, "%s", strcmp(group, "/") == 0 ? "" : group);
    uint64_t tightest = UINT64_MAX;
    while (strlen(folder) >= root) {
        uint64_t limit = read_limit(folder, kind);
        tightest = TP_MIN(tightest, limit);
        *strrchr(folder, '/') = '\0';
    }
    return tightest;
}

static bool lists_controller(const char *list, const char *controller)
{
    char among[80], wanted[32];
    snprintf(among, sizeof among, ",%.64s,", list);
    snprintf(wanted, sizeof wanted, ",%s,", controller);
    return strstr(among, wanted) != NULL;
}

/* The lines of /proc/self/cgroup read "4:cpu,cpuacct:/a/b", and for version 2 "0::/a/b". */
static uint64_t group_limit(limit_file kind)
{
    char line[PATH_MAX / 2];
    const char *mount = kind.controller, *group = "/";
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && lists_controller(controllers, kind.controller)) {
            mount = controllers;
            group = rest;
            break;
        }
    }
    if (file)
        fclose(file);
    /* Controllers that share a hierarchy are mounted under all their names, or under each. */
    uint64_t limit = tightest_above(kind.controller, group, &kind);
    bool has_other_name = strcmp(mount, kind.controller) != 0;
    return limit == UINT64_MAX && has_other_name ? tightest_above(mount, group, &kind) : limit;
}

int tp_host_cores(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    uint64_t quota = group_limit((limit_file){"", "cpu.max", NULL});
    if (quota == UINT64_MAX)
        quota = group_limit((limit_file){"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"});
    return (int)TP_MIN((uint64_t)TP_MAX(cores, 1), quota);
}

uint64_t tp_host_memory(void)
{
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    const uint64_t limits[] = {
        group_limit((limit_file){"", "memory.max", NULL}),
        group_limit((limit_file){"", "memory.high", NULL}), /* above it the process is throttled */
        group_limit((limit_file){"memory", "memory.limit_in_bytes", NULL}),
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
