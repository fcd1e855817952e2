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

/* A device that tilepipe cannot use. One that is merely too old has an index all the same, so that
 * the indices in scripts keep their meaning; for the others it is -1. */
typedef struct unusable_device {
    tp_device_info info;
    char reason[64];
} unusable_device;

typedef struct device_list {
    tp_found_device devices[TP_MOST_DEVICES];
    int count;
    unusable_device unusable[TP_MOST_DEVICES];
    int unusable_count;
    int next_index;
    bool has_nvidia, has_empty_rusticl;
    tp_error skipped; /* why the last platform or device was */
} device_list;

#define RUSTICL_DRIVERS                                                                            \
    "set RUSTICL_ENABLE to your GPU's driver, such as radeonsi (AMD) or iris (Intel)"

static const char rusticl_advice[] = "Mesa's Rusticl shows no device: " RUSTICL_DRIVERS;
static const char clover_advice[] = "Use Mesa's Rusticl instead of Clover: " RUSTICL_DRIVERS;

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
    cl_bool unified;
    cl_uint units;
    cl_ulong memory;
    if (!QUERY(CL_DEVICE_NAME, info->name) || !QUERY(CL_DRIVER_VERSION, info->driver) ||
        !QUERY(CL_DEVICE_TYPE, type) || !QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified) ||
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
    return true;
}

/* Gives a reason if the version, as in "OpenCL C 1.1 Mesa", is below 1.2. */
static bool check_version(cl_device_id id, cl_device_info what, unusable_device *device,
                          tp_error *error)
{
    char version[1024];
    if (!QUERY(what, version))
        return false;
    tidy_name(version, sizeof version);
    const char *number = version + strcspn(version, "0123456789");
    if (strncmp(number, "1.0", 3) == 0 || strncmp(number, "1.1", 3) == 0)
        snprintf(device->reason, sizeof device->reason,
                 "it has only OpenCL %s%.3s, and tilepipe needs 1.2",
                 what == CL_DEVICE_VERSION ? "" : "C ", number);
    return true;
}

static bool add_device(device_list *list, tp_found_device found, tp_error *error)
{
    cl_device_id id = found.id;
    cl_bool available, compiles;
    if (!describe(id, &found.info, error) || !QUERY(CL_DEVICE_AVAILABLE, available) ||
        !QUERY(CL_DEVICE_COMPILER_AVAILABLE, compiles))
        return false;
    unusable_device other = {0};
    if (!available || !compiles)
        snprintf(other.reason, sizeof other.reason, "%s",
                 available ? "its driver has no compiler" : "its driver says it is unavailable");
    else if (!check_version(id, CL_DEVICE_VERSION, &other, error) ||
             (!*other.reason && !check_version(id, CL_DEVICE_OPENCL_C_VERSION, &other, error)))
        return false;
    found.info.index = available && compiles ? list->next_index++ : -1;
    other.info = found.info;
    if (!*other.reason)
        list->devices[list->count++] = found;
    else if (list->unusable_count < TP_MOST_DEVICES)
        list->unusable[list->unusable_count++] = other;
    return true;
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
    cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, TP_MOST_DEVICES, ids, &count);
    bool is_empty = code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0);
    if (is_empty) {
        if (strcasestr(device.info.platform, "rusticl"))
            list->has_empty_rusticl = true;
        else if (!list->skipped.status)
            tp_fail(&list->skipped, "the platform %s has none", device.info.platform);
        return;
    }
    if (!tp_cl_check(code, "clGetDeviceIDs", &list->skipped)) {
        tp_error_prefix(&list->skipped, "%s", device.info.platform);
        return;
    }
    for (cl_uint i = 0; i < TP_MIN(count, TP_MOST_DEVICES) && list->count < TP_MOST_DEVICES; i++) {
        device.id = ids[i];
        add_device(list, device, &list->skipped);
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

static bool is_clover(const unusable_device *device)
{
    return strcasestr(device->info.platform, "Clover") != NULL;
}

static const char *mesa_advice(const device_list *list)
{
    for (int i = 0; i < list->unusable_count && !list->has_empty_rusticl; i++) {
        if (is_clover(&list->unusable[i]))
            return clover_advice;
    }
    return list->has_empty_rusticl ? rusticl_advice : NULL;
}

static void add_sentence(tp_text *text, const char *sentence)
{
    if (sentence)
        tp_text_printf(text, ". %s", sentence);
}

static void put_unusable(const unusable_device *device, tp_text *text)
{
    if (device->info.index >= 0)
        tp_text_printf(text, "device %d, ", device->info.index);
    tp_text_printf(text, "%s (%s)%s cannot be used: %s", device->info.name, device->info.platform,
                   device->info.index >= 0 ? "," : "", device->reason);
}

static bool fail_with(tp_text *text, tp_error *error)
{
    if (text->failed)
        tp_no_memory(error);
    else
        tp_fail(error, "%s", tp_text_string(text));
    tp_text_free(text);
    return false;
}

static bool refuse_none(const device_list *list, tp_error *error)
{
    tp_text text = {0};
    tp_text_printf(&text, "no OpenCL device was found%s%s%s",
                   list->unusable_count ? " that will do" : "", list->skipped.status ? ": " : "",
                   list->skipped.message);
    for (int i = 0; i < list->unusable_count; i++) {
        tp_text_add(&text, i ? "; " : ": ");
        put_unusable(&list->unusable[i], &text);
    }
    add_sentence(&text, mesa_advice(list));
    const char *advice = nvidia_advice(list);
    add_sentence(&text, advice ? advice
                               : "Install your GPU's OpenCL driver, or PoCL to run on the CPU "
                                 "(Debian and Ubuntu: apt install pocl-opencl-icd)");
    return fail_with(&text, error);
}

/* It has at least one usable device. */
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

bool tp_imitates_gpu(const tp_device_info *info)
{
    return strstr(info->name, "llvmpipe") != NULL;
}

static int rank(const tp_device_info *info)
{
    if (info->type == TP_DEVICE_GPU)
        return info->shares_memory ? 3 : 4;
    if (info->type != TP_DEVICE_CPU)
        return 0;
    return tp_imitates_gpu(info) ? 1 : 2;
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
static bool has_number_in_name(const tp_device_info *info, const char *choice)
{
    const size_t longest_index = 2;
    return strlen(choice) > longest_index && !choice[strspn(choice, "0123456789")] &&
           strstr(info->name, choice);
}

static const tp_found_device *match_number_in_name(const device_list *list, const char *choice)
{
    for (int i = 0; i < list->count; i++) {
        if (has_number_in_name(&list->devices[i].info, choice))
            return &list->devices[i];
    }
    return NULL;
}

static const unusable_device *match_unusable(const device_list *list, const char *choice)
{
    for (int i = 0; i < list->unusable_count; i++) {
        const tp_device_info *info = &list->unusable[i].info;
        if (matches(info, choice) || has_number_in_name(info, choice))
            return &list->unusable[i];
    }
    return NULL;
}

static void refuse_choice(const device_list *list, const char *choice, tp_error *error)
{
    tp_text text = {0};
    const unusable_device *meant = match_unusable(list, choice);
    if (meant)
        put_unusable(meant, &text);
    else
        tp_text_printf(&text, "no OpenCL device matches '%s'", choice);
    for (int i = 0; i < list->count; i++)
        tp_text_printf(&text, "%s%d (%s)", i ? ", " : ". Devices: ", list->devices[i].info.index,
                       list->devices[i].info.name);
    add_sentence(&text, mesa_advice(list));
    add_sentence(&text, nvidia_advice(list));
    fail_with(&text, error);
}

/* For a job that has settled for the CPU. An empty Rusticl alone is no sign of a GPU. */
static const char *fallback_advice(const device_list *list)
{
    const unusable_device *gpu = match_unusable(list, "gpu");
    if (!gpu)
        return nvidia_advice(list);
    return is_clover(gpu) ? "The GPU's driver is below OpenCL 1.2. Use Mesa's Rusticl instead of "
                            "Clover: " RUSTICL_DRIVERS
                          : "There is a GPU that cannot be used; the list of devices says why";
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
    *advice = fell_back ? fallback_advice(list) : NULL;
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

bool tp_list_device_problems(void (*each)(void *user, const char *message), void *user,
                             tp_error *error)
{
    device_list *list = find_devices(error);
    bool ok = list != NULL;
    for (int i = 0; ok && i < list->unusable_count; i++) {
        tp_text text = {0};
        put_unusable(&list->unusable[i], &text);
        ok = !text.failed || tp_no_memory(error);
        if (ok)
            each(user, text.data);
        tp_text_free(&text);
    }
    if (ok && mesa_advice(list))
        each(user, mesa_advice(list));
    free(list);
    return ok;
}
