/* A program of release 0.1.0's time: it calls every function of that release's header, which lies
 * beside it, and checks the results. It wants three 8-bit RGB frames of 48x32 as rgb/1.png to
 * rgb/3.png, and writes the inverse of each to out/. */
#include "tilepipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

/* A struct that may have grown since, and bytes after it that the library must leave alone. */
#define GUARDED(type, name)                                                                        \
    struct {                                                                                       \
        type value;                                                                                \
        unsigned char guard[GUARD_BYTES];                                                          \
    }(name) = {.value = {.size = sizeof(type)}};                                                   \
    memset((name).guard, GUARD, GUARD_BYTES)

enum {
    WIDTH = 48,
    HEIGHT = 32,
    ROW = 3 * WIDTH,
    STRIDE = ROW + 5,
    FRAMES = 3,
    GUARD = 0xA5,
    GUARD_BYTES = 1024
};

static const tp_layout rgb = {WIDTH, HEIGHT, 3, TP_DEPTH_U8, 0};
static tp_error error;

static void check(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s (last error: %s)\n", line, condition, error.message);
        _Exit(1);
    }
}

static bool is_intact(const unsigned char *guard)
{
    return guard[0] == GUARD && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

static bool is_rgb(tp_layout layout)
{
    return layout.width == WIDTH && layout.height == HEIGHT && layout.channels == 3 &&
           layout.depth == TP_DEPTH_U8 && layout.bands == 0;
}

static void count_preferred(void *user, const tp_device_info *device, bool preferred)
{
    CHECK(device->name[0] && device->compute_units > 0 && device->memory > 0);
    *(int *)user += preferred;
}

static void count_levels(void *user, const tp_filter_info *filter)
{
    if (strcmp(filter->name, "levels") != 0)
        return;
    CHECK(filter->argument_count >= 2 && strcmp(filter->arguments[1].name, "high") == 0);
    CHECK(strcmp(filter->arguments[1].preset, "1") == 0);
    ++*(int *)user;
}

static void check_lists(void)
{
    int preferred = 0, levels = 0;
    CHECK(tp_version()[0] >= '0' && tp_version()[0] <= '9');
    CHECK(tp_list_devices(count_preferred, &preferred, &error) && preferred == 1);
    CHECK(tp_list_filters(count_levels, &levels, &error) && levels == 1);
}

static void check_chains(void)
{
    tp_chain *chain = tp_chain_create(&error);
    CHECK(chain && tp_chain_add(chain, "resize:24,kernel=cubic", &error));
    CHECK(!tp_chain_add(chain, "no-such-filter", &error) && error.status == TP_USAGE);
    CHECK(!tp_chain_remembers(chain));
    CHECK(tp_chain_add(chain, "smooth:0.5", &error) && tp_chain_remembers(chain));
    CHECK(tp_chain_length(chain) == 2 && strcmp(tp_chain_filter(chain, 1), "smooth") == 0);

    GUARDED(tp_parameter, parameter);
    tp_parameter *found = &parameter.value;
    CHECK(tp_chain_parameter(chain, 1, 0, found) && found->kind == TP_PARAMETER_FLOAT);
    CHECK(strcmp(found->name, "weight") == 0 && strcmp(found->preset, "0.25") == 0);
    CHECK(found->value == 0.5 && found->low == 0 && found->high == 1);
    CHECK(tp_chain_parameter(chain, 0, 4, found) && found->kind == TP_PARAMETER_CHOICE);
    CHECK(strcmp(found->text, "cubic") == 0 && strstr(found->choices, "lanczos3"));
    CHECK(!tp_chain_parameter(chain, 0, 1000, found) && is_intact(parameter.guard));

    GUARDED(tp_options, options);
    options.value.depth = TP_DEPTH_F32;
    options.value.channels = 1;
    tp_layout output;
    CHECK(tp_chain_output(chain, &rgb, &options.value, &output, &error));
    CHECK(output.width == 24 && output.height == 16);
    CHECK(output.channels == 1 && output.depth == TP_DEPTH_F32);
    tp_chain_destroy(chain);
}

static void check_inverse_and_clear(const tp_image *in, const tp_image *out)
{
    const unsigned char *before = in->pixels;
    unsigned char *after = out->pixels;
    for (int i = 0; i < STRIDE * HEIGHT; i++)
        CHECK(after[i] == (i % STRIDE < ROW ? 255 - before[i] : 0));
    memset(after, 0, STRIDE * HEIGHT);
}

static void check_memory(tp_context *context, const tp_chain *invert)
{
    size_t bytes = STRIDE * HEIGHT;
    unsigned char *memory = tp_pinned_alloc(context, 2 * FRAMES * bytes, &error);
    CHECK(memory != NULL);
    for (size_t i = 0; i < 2 * FRAMES * bytes; i++)
        memory[i] = i < FRAMES * bytes ? i % 251 : 0;
    tp_image in[FRAMES], out[FRAMES];
    for (int i = 0; i < FRAMES; i++) {
        in[i] = (tp_image){rgb, memory + i * bytes, STRIDE};
        out[i] = (tp_image){rgb, memory + (FRAMES + i) * bytes, STRIDE};
    }
    GUARDED(tp_options, options);
    GUARDED(tp_stats, stats);
    options.value.tile_columns = 2;
    options.value.tile_rows = 4;

    tp_context_cancel(context);
    CHECK(!tp_run_memory(context, invert, in, out, FRAMES, NULL, NULL, &error));
    CHECK(error.status == TP_CANCELLED);
    tp_context_reset(context);
    CHECK(tp_run_memory(context, invert, in, out, FRAMES, &options.value, &stats.value, &error));
    CHECK(stats.value.frames == FRAMES && stats.value.tiles == 8 && stats.value.devices == 1);
    CHECK(stats.value.tile_columns == 2 && is_rgb(stats.value.output));
    for (int i = 0; i < FRAMES; i++)
        check_inverse_and_clear(&in[i], &out[i]);

    tp_stream *stream = tp_stream_open(context, invert, &options.value, &error);
    CHECK(stream != NULL);
    for (int i = 0; i < 2; i++)
        CHECK(tp_stream_push(stream, &in[i], &out[i], &error));
    CHECK(tp_stream_wait(stream, 1, &error));
    check_inverse_and_clear(&in[0], &out[0]);
    CHECK(tp_stream_close(stream, &stats.value, &error) && stats.value.frames == 2);
    check_inverse_and_clear(&in[1], &out[1]);
    CHECK(is_intact(stats.guard));
    tp_pinned_free(context, memory);
}

typedef struct seen {
    int frames, inputs, last_tiles, pixels, compute_spans;
    uint64_t done, total;
} seen;

static void on_message(void *user, const char *message)
{
    (void)user;
    check(false, message, __LINE__);
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    ((seen *)user)->done = done;
    ((seen *)user)->total = total;
}

static void on_span(void *user, const tp_span *span)
{
    CHECK(span->start <= span->end);
    ((seen *)user)->compute_spans += span->lane == TP_LANE_COMPUTE && span->track == 1;
}

static void on_frame(void *user, const tp_frame_info *frame)
{
    CHECK(is_rgb(frame->input) && is_rgb(frame->output) && frame->tile_rows == 4);
    ((seen *)user)->frames |= 1 << frame->number;
}

static void on_input(void *user, const tp_tile *tile)
{
    ((seen *)user)->inputs += tile->frame == 2;
}

static void on_tile(void *user, const tp_tile *tile)
{
    CHECK(tile->frame == 2 && tile->frame_width == WIDTH && tile->frame_height == HEIGHT);
    CHECK(tile->x == 0 && tile->y % (HEIGHT / 4) == 0 && tile->image.stride >= ROW);
    ((seen *)user)->pixels += tile->image.layout.width * tile->image.layout.height;
    ((seen *)user)->last_tiles += tile->last;
}

static bool wants_tiles(void *user, int frame)
{
    (void)user;
    return frame == 2;
}

static void check_files(tp_context *context, const tp_chain *invert)
{
    GUARDED(tp_input_info, info);
    CHECK(tp_probe("rgb/%d.png", NULL, &info.value, &error) && is_intact(info.guard));
    CHECK(is_rgb(info.value.layout) && info.value.is_sequence && info.value.frames == FRAMES);
    CHECK(info.value.first_frame == 1 && info.value.last_frame == FRAMES);

    seen all = {0};
    GUARDED(tp_options, options);
    GUARDED(tp_stats, stats);
    options.value = (tp_options){
        .size = sizeof(tp_options),
        .compression = TP_COMPRESSION(6),
        .tile_columns = 1,
        .tile_rows = 4,
        .user = &all,
        .on_warning = on_message,
        .on_progress = on_progress,
        .on_span = on_span,
        .on_failure = on_message,
        .on_frame = on_frame,
        .on_input = on_input,
        .on_tile = on_tile,
        .wants_tiles = wants_tiles,
    };
    CHECK(tp_run_file(context, invert, "rgb/%d.png", "out/%d.png", &options.value, &stats.value,
                      &error));
    CHECK(stats.value.frames == FRAMES && stats.value.output_bytes > 0 && is_intact(stats.guard));
    CHECK(all.frames == (2 | 4 | 8) && all.inputs == 4 && all.compute_spans == 4 * FRAMES);
    CHECK(all.pixels == WIDTH * HEIGHT && all.last_tiles == 1);
    CHECK(all.done == FRAMES * WIDTH * HEIGHT && all.total >= all.done);
    CHECK(!tp_run_file(context, invert, "gone.png", "out/gone.png", NULL, NULL, &error));
    CHECK(error.status == TP_FAILED && strstr(error.message, "gone.png"));
}

int main(void)
{
    check_lists();
    check_chains();
    tp_context *context = tp_context_create(getenv("TILEPIPE_DEVICE"), &error);
    tp_chain *invert = tp_chain_create(&error);
    CHECK(context && invert && tp_chain_add(invert, "invert", &error));
    const tp_device_info *device = tp_context_device(context, &error);
    CHECK(device && device == tp_context_device_at(context, 0));
    CHECK(!tp_context_device_at(context, 1000));
    check_memory(context, invert);
    check_files(context, invert);
    tp_tile_state state;
    CHECK(tp_context_tiles(context, &state, 1) == 0);
    tp_chain_destroy(invert);
    tp_context_destroy(context);
    return 0;
}
