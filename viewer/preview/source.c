#include "viewer/preview/source.h"

#include "viewer/chain/command.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Pixels. A smaller pyramid is read whole at once, and then tuned from memory. */
static const uint64_t least_for_levels = 1 << 22;

tp_options view_reading_options(const viewer_args *args)
{
    tp_options options = args->options;
    options.format = NULL;
    options.resume = false;
    options.shard = options.shard_count = 0;
    options.gather = 1;
    return options;
}

typedef struct inspection {
    view_source *source;
    const viewer_args *args;
} inspection;

static void note_channels(view_source *source, const tp_file_info *file)
{
    source->channels = tp_alloc((size_t)file->channel_count + 1, sizeof *source->channels, NULL);
    source->channel_count = source->channels ? file->channel_count : 0; /* numbers will do */
    for (int i = 0; i < source->channel_count; i++) {
        const char *name = file->channels[i].name;
        snprintf(source->channels[i].name, sizeof source->channels[i].name, "%s", name ? name : "");
        source->channels[i].colour = file->channels[i].colour;
    }
}

/* A store's path may have lost the slashes at its end. */
static bool is_input_itself(const char *path, const char *input)
{
    size_t length = strlen(path);
    return strncmp(path, input, length) == 0 && !input[length + strspn(input + length, "/")];
}

static void note_file(void *user, const tp_file_info *file)
{
    const viewer_args *args = ((const inspection *)user)->args;
    view_source *source = ((const inspection *)user)->source;
    if (*source->format)
        return;
    snprintf(source->format, sizeof source->format, "%s", file->format);
    note_channels(source, file);
    if (!is_input_itself(file->path, args->input))
        return;
    struct stat status;
    source->is_store = stat(args->input, &status) == 0 && S_ISDIR(status.st_mode);
    const tp_options *options = &args->options;
    if (options->stack || options->iterate)
        return;
    if (!options->level && tp_image_pixels(&file->layout) > least_for_levels) {
        source->levels.count = TP_MIN(file->levels, VIEW_MAX_LEVELS);
        memcpy(source->levels.sides, file->level_sides,
               (size_t)source->levels.count * sizeof *file->level_sides);
    }
    const int64_t sizes[VIEW_AXES] = {file->axis_t, file->axis_z, file->axis_c};
    bool has_axes = (file->axis_z > 1 || file->axis_c > 1) && *file->axis_strides;
    for (int axis = 0; has_axes && !options->has_frames && axis < VIEW_AXES; axis++) {
        source->sizes[axis] = (int)sizes[axis];
        source->strides[axis] = (int)file->axis_strides[axis];
    }
}

static bool probe(view_source *source, view_input_info *input, const viewer_args *args,
                  tp_error *error)
{
    tp_options options = view_reading_options(args);
    tp_input_info info = {.size = sizeof info};
    if (!tp_probe(args->input, &options, &info, error))
        return false;
    input->layout = info.layout;
    input->has_nodata = info.has_nodata;
    input->is_sequence = info.is_sequence && info.frames != 1;
    input->first = info.first_frame;
    input->counted = info.frames > 0;
    if (info.frames)
        input->last = info.last_frame;
    input->has_gaps = info.frames && info.frames <= (int64_t)info.last_frame - info.first_frame;
    if (info.fps[0] && !options.fps[0])
        input->fps = (double)info.fps[0] / info.fps[1];
    if (!info.frames) /* inspecting a video would count its frames */
        return true;
    options.has_frames = info.is_sequence;
    options.first_frame = options.last_frame = info.is_sequence ? info.first_frame : 0;
    tp_inspect(args->input, &options, note_file, &(inspection){source, args}, NULL);
    input->is_light = strcmp(source->format, "exr") == 0;
    input->is_log = strcmp(source->format, "dpx") == 0;
    return true;
}

bool view_source_open(view_source *source, view_input_info *input, const viewer_args *args,
                      tp_error *error)
{
    const tp_options *options = &args->options;
    *input = (view_input_info){
        .read_once = view_is_pipe(args->input),
        .first = options->has_frames ? options->first_frame : 1,
        .last = options->has_frames ? options->last_frame : INT_MAX,
        .stride = 1,
        .fps = options->fps[0] ? (double)options->fps[0] / options->fps[1] : 25,
    };
    /* A job can do without: it names a damaged first file itself, and goes on. */
    if (!input->read_once && !probe(source, input, args, error) && !args->output)
        return false;
    if (options->stack) { /* it makes one frame, of whatever number */
        input->is_sequence = input->has_gaps = input->counted = false;
        input->first = 0;
        input->last = INT_MAX;
    }
    if (options->iterate) {
        int passes = options->iterate;
        input->stride = options->every ? TP_MIN(options->every, passes) : passes;
        input->first = input->stride;
        input->last = passes;
        input->counted = true;
        input->is_sequence = input->first < input->last;
        input->has_gaps = false;
    }
    return true;
}

void view_source_close(view_source *source)
{
    free(source->channels);
}
