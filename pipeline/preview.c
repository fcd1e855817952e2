#include "pipeline/preview.h"

#include "kernels/chain.h"
#include "kernels/text/search.h"
#include "pipeline/core/context.h"
#include "pipeline/files/fit.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

void tp_context_set_hooks(tp_context *context, const tp_preview_hooks *hooks)
{
    context->hooks = hooks;
}

bool tp_preview_saved(const char *target, const tp_options *options, const tp_yuv *input,
                      tp_layout *result, tp_yuv *output)
{
    return tp_fit_to_target(target, options, input, result, output);
}

typedef struct lister {
    void (*each)(void *user, const tp_filter_info *filter);
    void *user;
} lister;

static bool is_kernel_file(const char *name)
{
    const char *dot = strrchr(name, '.');
    return *name != '.' && dot && strcasecmp(dot, ".cl") == 0;
}

/* One that cannot be read is listed too, and says why when it is added. */
static void list_file(const lister *to, const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    tp_filter filter = {0};
    bool is_read = tp_filter_load(&filter, path, 1, NULL, NULL, &(tp_error){0});
    to->each(to->user, &(tp_filter_info){name, .about = is_read ? filter.about : NULL,
                                         .example = is_read ? filter.example : NULL});
    tp_filter_free(&filter);
}

static bool list_folder(void *to, const char *folder)
{
    DIR *files = opendir(folder);
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        if (is_kernel_file(entry->d_name))
            list_file(to, folder, entry->d_name);
    }
    if (files)
        closedir(files);
    return false;
}

void tp_list_kernel_files(void (*each)(void *user, const tp_filter_info *filter), void *user)
{
    lister to = {each, user};
    list_folder(&to, ".");
    tp_visit_kernel_folders(list_folder, &to);
}

tp_parameter_traits tp_chain_traits(const tp_chain *chain, int stage, int index)
{
    const tp_filter *filter = &chain->stages[stage]->filter;
    const tp_param *param = &filter->params[index];
    tp_parameter_traits traits = {param->is_bool, .is_colour = param->kind == TP_PARAM_COLOUR};
    for (int i = 0; i < filter->halo.count; i++)
        traits.is_distance |= filter->halo.terms[i].param == index;
    memcpy(traits.colour, chain->stages[stage]->arguments[index].colour, sizeof traits.colour);
    return traits;
}
