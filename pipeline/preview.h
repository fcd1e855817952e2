/* The calls that only the preview window makes. */
#ifndef TP_PIPELINE_PREVIEW_H
#define TP_PIPELINE_PREVIEW_H

#include "pipeline/preview/hooks.h"

/* Between runs: gives the hooks to the context's later runs, which they must outlast. */
void tp_context_set_hooks(tp_context *context, const tp_preview_hooks *hooks);

/* Changes the layout of a result into the one that a file named `target` would get, and sets the
 * YUV that it would be stored as, or zero. False if the name tells no format that holds it. */
bool tp_preview_saved(const char *target, const tp_options *options, const tp_yuv *input,
                      tp_layout *result, tp_yuv *output);

/* As tp_list_filters, for the kernel files that a stage can name without a folder. Only their
 * `name`, `about` and `example` are set. They are in no order, but that a name which hides another
 * comes first. */
void tp_list_kernel_files(void (*each)(void *user, const tp_filter_info *filter), void *user);

/* What tp_parameter leaves unsaid. */
typedef struct tp_parameter_traits {
    bool is_switch, is_colour;
    bool is_distance; /* it counts pixels in all directions, as a radius does */
    float colour[4];  /* red, green, blue and alpha, from 0 to 1 */
} tp_parameter_traits;

/* For a parameter that tp_chain_parameter knows. */
tp_parameter_traits tp_chain_traits(const tp_chain *chain, int stage, int index);

#endif
