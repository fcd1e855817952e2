#include "tiling/discovery.h"

#include "base/host.h"
#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLATFORMS = 16
};

typedef struct device_list {
    tp_found_device devices[TP_MOST_DEVICES];
    int count;
    bool has_nvidia;
    tp_error skipped; /* why the last platform or device was */
} device_list;

static void tidy_name(char *name, size_t size)
{
    name[size - 1] = '\0';
    size_t start = strspn(name, " "), length = strlen(name + start);
    memmove(name, name + start, length + 1);
    while (length > 0 && name[length - 1] == ' ')
        name[--length] = '\0';
}

#define QUERY(what, field) TP_CL(error, clGetDeviceInfo, id, what, sizeof(field), &(field), NULL)

static bool describe(cl_device_id id, tp_device_info *info, tp_error *error)
{
    cl_device_type type;
    cl_bool available, compiles, unified;
    cl_uint units;
    cl_ulong memory;
    if (!QUERY(CL_DEVICE_NAME, info->name) || !QUERY(CL_DRIVER_VERSION, info->driver) ||
        !QUERY(CL_DEVICE_TYPE, type) || !QUERY(CL_DEVICE_AVAILABLE, available) ||
        !QUERY(CL_DEVICE_COMPILER_AVAILABLE, compiles) ||
        !QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified) ||
        !QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, units) || !QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, memory))
        return false;
    tidy_name(info->name, sizeof info->name);
    tidy_name(info->driver, sizeof info->driver);
    info->type = type & CL_DEVICE_TYPE_GPU   ? TP_DEVICE_GPU
                 : type & CL_DEVICE_TYPE_CPU ? TP_DEVICE_CPU
                                             : TP_DEVICE_OTHER;
    info->shares_memory = unified || info->type == TP_DEVICE_CPU;
    info->compute_units = (int)TP_MAX(units, 1);
    info->memory = memory;
    return (available && compiles) ||
           tp_fail(error, "%s is unavailable or has no compiler", info->name);
}

/* A broken platform must not take the others down, so its failure is only noted. */
static void add_platform(device_list *list, cl_platform_id platform)
{
    tp_found_device device = {.platform = platform};
    cl_device_id ids[TP_MOST_DEVICES];
    cl_uint count = 0;
    if (!TP_CL(&list->skipped, clGetPlatformInfo, platform, CL_PLATFORM_NAME,
               sizeof device.info.platform, device.info.platform, NULL))
        return;
    tidy_name(device.info.platform, sizeof device.info.platform);
    list->has_nvidia |= strstr(device.info.platform, "NVIDIA") != NULL;
    if (!TP_CL(&list->skipped, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, TP_MOST_DEVICES, ids,
               &count)) {
        tp_error_prefix(&list->skipped, "%s", device.info.platform);
        return;
    }
    for (cl_uint i = 0; i < TP_MIN(count, TP_MOST_DEVICES) && list->count < TP_MOST_DEVICES; i++) {
        device.id = ids[i];
        device.info.index = list->count;
        if (describe(device.id, &device.info, &list->skipped))
            list->devices[list->count++] = device;
    }
}

/* Containers usually get NVIDIA's library without the file that registers it. */
static const char *nvidia_advice(const device_list *list)
{
    void *library = list->has_nvidia ? NULL : dlopen("libnvidia-opencl.so.1", RTLD_LAZY);
    if (!library)
        return NULL;
    dlclose(library);
    return "NVIDIA's OpenCL library is installed, but shows no device. If it is not registered, "
           "run as root: mkdir -p /etc/OpenCL/vendors && "
           "echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd";
}

static bool refuse_none(const device_list *list, tp_error *error)
{
    const char *advice = nvidia_advice(list);
    return tp_fail(error, "no OpenCL device was found%s%s. %s", list->skipped.status ? ": " : "",
                   list->skipped.message,
                   advice ? advice
                          : "Install your GPU's OpenCL driver, or PoCL to run on the CPU "
                            "(Debian and Ubuntu: apt install pocl-opencl-icd)");
}

/* Never empty. */
static device_list *find_devices(tp_error *error)
{
    const cl_int no_platform = -1001; /* CL_PLATFORM_NOT_FOUND_KHR */
    device_list *list = tp_alloc(1, sizeof *list, error);
    if (!list)
        return NULL;
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    tp_lock_environment();
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    if (code != no_platform && tp_cl_check(code, "clGetPlatformIDs", &list->skipped)) {
        for (cl_uint i = 0; i < TP_MIN(count, MOST_PLATFORMS); i++)
            add_platform(list, platforms[i]);
    }
    tp_unlock_environment();
    if (list->count > 0)
        return list;
    refuse_none(list, error);
    free(list);
    return NULL;
}

static bool matches(const tp_device_info *info, const char *choice)
{
    if (strcasecmp(choice, "gpu") == 0)
        return info->type == TP_DEVICE_GPU;
    if (strcasecmp(choice, "cpu") == 0)
        return info->type == TP_DEVICE_CPU;
    if (!choice[strspn(choice, "0123456789")])
        return strtol(choice, NULL, 10) == info->index;
    return strcasecmp(choice, "auto") == 0 || strcasestr(info->name, choice) ||
           strcasestr(info->platform, choice);
}

static int rank(const tp_device_info *info)
{
    if (info->type == TP_DEVICE_GPU)
        return info->shares_memory ? 2 : 3;
    return info->type == TP_DEVICE_CPU;
}

static const tp_found_device *best_match(const device_list *list, const char *choice)
{
    const tp_found_device *best = NULL;
    for (const tp_found_device *next = list->devices; next < list->devices + list->count; next++) {
        if (matches(&next->info, choice) && (!best || rank(&next->info) > rank(&best->info)))
            best = next;
    }
    return best;
}

/* "4090" is more likely part of a name than an index. */
static const tp_found_device *match_number_in_name(const device_list *list, const char *choice)
{
    const size_t longest_index = 2;
    for (int i = 0; i < list->count && strlen(choice) > longest_index; i++) {
        if (!choice[strspn(choice, "0123456789")] && strstr(list->devices[i].info.name, choice))
            return &list->devices[i];
    }
    return NULL;
}

static void refuse_choice(const device_list *list, const char *choice, tp_error *error)
{
    tp_text known = {0};
    for (int i = 0; i < list->count; i++)
        tp_text_printf(&known, "%s%d (%s)", i ? ", " : "", i, list->devices[i].info.name);
    const char *advice = nvidia_advice(list);
    tp_fail(error, "no OpenCL device matches '%s'. Devices: %s%s%s", choice, tp_text_string(&known),
            advice ? ". " : "", advice ? advice : "");
    tp_text_free(&known);
}

static bool choose_one(const device_list *list, const char *choice, tp_found_device *chosen,
                       int *count, tp_error *error)
{
    const tp_found_device *best = best_match(list, choice);
    best = best ? best : match_number_in_name(list, choice);
    if (!best) {
        refuse_choice(list, choice, error);
        return false;
    }
    for (int i = 0; i < *count; i++) {
        if (chosen[i].id == best->id)
            return tp_misuse(error, "device %s is listed twice", choice);
    }
    chosen[(*count)++] = *best;
    return true;
}

static bool choose_listed(const device_list *list, const char *choice, tp_found_device *chosen,
                          int *count, tp_error *error)
{
    for (const char *at = choice;; at++) {
        char index[8];
        size_t length = strcspn(at, ",");
        if (length == 0 || length >= sizeof index)
            return tp_misuse(error, "a list of devices is indices, as in 0,2; not '%s'", choice);
        snprintf(index, sizeof index, "%.*s", (int)length, at);
        if (!choose_one(list, index, chosen, count, error))
            return false;
        at += length;
        if (!*at)
            return true;
    }
}

/* Beside a GPU, a CPU device would only take the cores that decode and hold frames up. */
static void choose_all(const device_list *list, tp_found_device *chosen, int *count)
{
    bool has_gpu = best_match(list, "gpu") != NULL;
    for (int i = 0; i < list->count; i++) {
        if (!has_gpu || list->devices[i].info.type != TP_DEVICE_CPU)
            chosen[(*count)++] = list->devices[i];
    }
}

tp_found_device *tp_choose_devices(const char *choice, int *count, const char **advice,
                                   tp_error *error)
{
    device_list *list = find_devices(error);
    tp_found_device *chosen = list ? tp_alloc((size_t)list->count, sizeof *chosen, error) : NULL;
    bool all = strcasecmp(choice, "all") == 0, ok = chosen != NULL;
    *count = 0;
    if (ok && all)
        choose_all(list, chosen, count);
    else if (ok && strchr(choice, ',') && !choice[strspn(choice, "0123456789,")])
        ok = choose_listed(list, choice, chosen, count, error);
    else if (ok)
        ok = choose_one(list, choice, chosen, count, error);
    bool fell_back =
        ok && (all || strcasecmp(choice, "auto") == 0) && chosen->info.type != TP_DEVICE_GPU;
    *advice = fell_back ? nvidia_advice(list) : NULL;
    free(list);
    if (ok)
        return chosen;
    free(chosen);
    return NULL;
}

bool tp_list_devices(void (*each)(void *user, const tp_device_info *device, bool preferred),
                     void *user, tp_error *error)
{
    device_list *list = find_devices(error);
    if (!list)
        return false;
    const tp_found_device *preferred = best_match(list, "auto");
    for (int i = 0; i < list->count; i++)
        each(user, &list->devices[i].info, &list->devices[i] == preferred);
    free(list);
    return true;
}
