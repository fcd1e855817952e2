#include "app/warm/identity.h"

#include "base/bytes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The beginnings of the variables that are read only once in a process. All others are handed over
 * with each job, so that a counter in a script's environment starts no new process. */
static const char *const read_once[] = {
    /* The loader, the C library, and the places of caches. */
    "LD_", "GLIBC_", "MALLOC_", "GCONV_PATH=", "TZ=", "HOME=", "XDG_CACHE_HOME=", "TILEPIPE_CACHE",
    /* OpenCL's loaders, and drivers for CPUs. */
    "OCL", "OPENCL_", "CL_", "POCL_", "HWLOC_", "OMP_", "TBB_",
    /* NVIDIA and AMD. */
    "CUDA_", "NVIDIA_", "__NV", "__GL", "GPU_", "AMD_", "HSA_", "HIP_", "ROC",
    /* Intel, Mesa, Arm and OpenCL on Vulkan. */
    "NEO", "IGC_", "ZE_", "cl_cache_dir=", "Override", "RUSTICL_", "MESA_", "CLOVER_", "GALLIUM_",
    "LP_", "DRI_", "MALI_", "CLVK_", "VK_",
    /* Codecs. */
    "JSIMD_", "LIBHEIF_"};

static void add_number(uint64_t *hash, int64_t number)
{
    tp_hash_add(hash, &number, sizeof number);
}

static void add_text(uint64_t *hash, const char *text)
{
    tp_hash_add(hash, text, strlen(text) + 1);
}

static void add_contents(uint64_t *hash, const char *path)
{
    char block[BUFSIZ];
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    tp_hash_add(hash, block, fread(block, 1, sizeof block, file));
    fclose(file);
}

static void add_link(uint64_t *hash, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    tp_hash_add(hash, target, (size_t)TP_MAX(length, 0));
}

static void add_file(uint64_t *hash, const char *path, bool with_version)
{
    struct stat status = {0};
    stat(path, &status);
    add_number(hash, (int64_t)status.st_dev);
    add_number(hash, (int64_t)status.st_ino);
    if (with_version) {
        add_number(hash, status.st_size);
        tp_hash_add(hash, &status.st_mtim, sizeof status.st_mtim);
    }
}

/* The program's place counts, as the sample kernels are found from there. In a wheel this code is
 * in a shared object. */
static void add_build(uint64_t *hash)
{
    add_link(hash, "/proc/self/exe");
    add_file(hash, "/proc/self/exe", true);
    Dl_info info;
    struct link_map *object = NULL;
    if (dladdr1((const void *)read_once, &info, (void **)&object, RTLD_DL_LINKMAP) &&
        *object->l_name)
        add_file(hash, object->l_name, true);
}

/* A job must get no more rights than its caller has, and see the same files. */
static void add_rights(uint64_t *hash)
{
    add_number(hash, getuid());
    add_number(hash, getgid());
    add_number(hash, getegid());
    int count = getgroups(0, NULL);
    gid_t *groups = calloc((size_t)count + 1, sizeof *groups);
    if (groups && getgroups(count, groups) == count)
        tp_hash_add(hash, groups, (size_t)count * sizeof *groups);
    free(groups);

    uint32_t header[2] = {0x20080522 /* the third version */}, capabilities[6] = {0};
    syscall(SYS_capget, header, capabilities);
    tp_hash_add(hash, capabilities, sizeof capabilities);
    add_number(hash, prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    add_number(hash, prctl(PR_GET_SECCOMP, 0, 0, 0, 0));
    add_contents(hash, "/proc/self/attr/current");

    add_file(hash, "/", false);
    add_link(hash, "/proc/self/ns/mnt");
    add_link(hash, "/proc/self/ns/user");
    add_link(hash, "/proc/self/ns/pid");
    add_link(hash, "/proc/self/ns/net");
}

/* Threads that a driver has started would keep the old ones of these. */
static void add_limits(uint64_t *hash)
{
    add_contents(hash, "/proc/self/cgroup");
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit = {0};
        getrlimit(resource, &limit);
        tp_hash_add(hash, &limit, sizeof limit);
    }
    cpu_set_t cores[8] = {0};
    sched_getaffinity(0, sizeof cores, cores);
    tp_hash_add(hash, cores, sizeof cores);
    int policy = 0;
    unsigned long nodes[16] = {0};
    syscall(SYS_get_mempolicy, &policy, nodes, 8 * sizeof nodes, NULL, 0);
    add_number(hash, policy);
    tp_hash_add(hash, nodes, sizeof nodes);
    add_number(hash, getpriority(PRIO_PROCESS, 0));
    add_number(hash, sched_getscheduler(0));
    add_number(hash, syscall(SYS_ioprio_get, 1 /* of a process */, 0));
}

/* These signals arise where the job runs, and FFmpeg inherits what is done about them. */
static void add_signals(uint64_t *hash)
{
    const int numbers[] = {SIGPIPE, SIGXFSZ, SIGCHLD};
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int i = 0; i < TP_COUNT(numbers); i++) {
        struct sigaction action;
        add_number(hash, sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN);
        add_number(hash, sigismember(&blocked, numbers[i]));
    }
}

/* The variables' hashes are summed, as shells pass them on in any order. */
static void add_environment(uint64_t *hash)
{
    uint64_t sum = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        for (int i = 0; i < TP_COUNT(read_once); i++) {
            if (strncmp(*entry, read_once[i], strlen(read_once[i])) != 0)
                continue;
            uint64_t own = TP_EMPTY_HASH;
            add_text(&own, *entry);
            sum += own ^ own >> 29;
        }
    }
    tp_hash_add(hash, &sum, sizeof sum);
}

tp_short_text warm_identity(const char *device)
{
    uint64_t hash = TP_EMPTY_HASH;
    add_text(&hash, device && *device ? device : "auto");
    add_build(&hash);
    add_rights(&hash);
    add_limits(&hash);
    add_signals(&hash);
    add_environment(&hash);
    tp_short_text name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64, hash);
    return name;
}

static rlim_t soft_limit(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

bool warm_can_delegate(void)
{
    const rlim_t fewest_files = 256; /* waiting callers take some of the background process's */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            return false;
    }
    return soft_limit(RLIMIT_CPU) == RLIM_INFINITY && soft_limit(RLIMIT_AS) == RLIM_INFINITY &&
           soft_limit(RLIMIT_DATA) == RLIM_INFINITY && soft_limit(RLIMIT_NOFILE) >= fewest_files;
}
