/* Every container but FFmpeg's, and the way of its metadata into the formats that hold some. */
#include "formats/common/series.h"
#include "formats/fits/fits.h"
#include "formats/microscopy/description.h"
#include "formats/registry.h"
#include "formats/select/view.h"
#include "formats/video/y4m.h"
#include "fuzz.h"

/* The image's size chooses a resize, a quarter turn or an oblique one. */
static tp_transform some_transform(const tp_decoder *decoder)
{
    static const tp_transform transforms[] = {{.origin = {1, 2}, .scale = {0.5, 3}},
                                              {.origin = {-1, 2}, .skew = {-0.5, 3}},
                                              {{1, 2}, {0.8, 0.8}, {-0.6, 0.6}}};
    return transforms[(decoder->layout.width + decoder->layout.height) % TP_COUNT(transforms)];
}

static void write_header(const tp_decoder *decoder, const char *format)
{
    tp_pending_files pending = {.monitor = TP_MONITOR};
    tp_options options = {0};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    tp_container_writer out = {.format = tp_format_for_output(format, "", NULL, NULL),
                               .path = "fuzzed",
                               .pending = &pending,
                               .observer = &observer,
                               .planned = 1};
    tp_encoder encoder = {
        .format = out.format,
        .layout = {1, 1, 3, out.format->depths & 1U << TP_DEPTH_U8 ? TP_DEPTH_U8 : TP_DEPTH_F32, 0},
        .block_rows = 1,
    };
    tp_change change = {decoder->layout, encoder.layout, some_transform(decoder), .gain = 257};
    tp_metadata metadata;
    tp_text lost = {0};
    if (tp_metadata_copy(&metadata, &decoder->metadata, NULL)) {
        metadata.has_mask = false; /* the encoder's pixel has none */
        tp_metadata_adapt(&metadata, &change, &lost);
        tp_fits_adapt(&metadata, &(tp_fits_job){&change, 1, decoder->index, .count = 1}, &lost,
                      NULL);
        if (tp_container_begin_frame(&out, &encoder, &metadata, NULL))
            tp_container_end_frame(&out, &encoder, NULL, NULL);
    }
    tp_text_free(&lost);
    tp_metadata_free(&metadata);
    tp_encoder_close(&encoder);
    tp_container_writer_close(&out);
}

static void describe_plane(const tp_decoder *decoder, const tp_dialect *dialect)
{
    const tp_axes *axes = &decoder->container->axes;
    tp_plane plane = tp_plane_of_rank(axes, tp_rank_of_frame(axes, decoder->index));
    const tp_part part = {.series = plane.series,
                          .count = 1,
                          .frame = decoder->index,
                          .has_axes = true,
                          .start = {plane.at[0], plane.at[1], plane.at[2]},
                          .size = {1, 1, 1},
                          .change = {.from = decoder->layout,
                                     .to = {1, 1, 1, TP_DEPTH_U8, 0},
                                     .transform = some_transform(decoder),
                                     .strip = decoder->index == 2},
                          .gain = 2};
    tp_metadata metadata = {0};
    tp_text lost = {0};
    const tp_item *picture = tp_metadata_find(&decoder->metadata, TP_ITEM_PICTURE, NULL);
    if (picture)
        tp_metadata_add(&metadata, *picture, NULL);
    dialect->write(&(tp_rewrite){decoder->container->description, &part, 1, &metadata, &lost},
                   NULL);
    tp_text_free(&lost);
    tp_metadata_free(&metadata);
}

static bool needs_ffmpeg(const char *path)
{
    tp_input *input = tp_input_open(path, NULL);
    const tp_format *format = input ? tp_format_of_input(input, NULL) : NULL;
    tp_input_close(input);
    return format && format->is_video && format != &tp_y4m_format;
}

/* One that holds all the input, which a pipe of the usual size does. */
static const char *as_pipe(const uint8_t *data, size_t size, int *fd)
{
    static char path[32];
    int ends[2];
    if (pipe(ends) != 0 || write(ends[1], data, size) != (ssize_t)size)
        abort();
    close(ends[1]);
    snprintf(path, sizeof path, "/proc/self/fd/%d", *fd = ends[0]);
    return path;
}

static void read_frame(tp_decoder *decoder, size_t choice)
{
    tp_error error;
    if (choice % 11 == 10)
        tp_decoder_use_level(decoder, (const int[]){1, 1});
    size_t bytes = tp_image_bytes(&decoder->layout);
    uint8_t *pixels = bytes <= decoder->whole_limit ? malloc(bytes) : NULL;
    if (pixels)
        tp_decode_whole(decoder, pixels, &error);
    free(pixels);
    const tp_description *description = decoder->container->description;
    if (description)
        describe_plane(decoder, choice % 2 ? description->dialect : &tp_ome_dialect);
    if (decoder->metadata.count)
        write_header(decoder, (const char *[]){"png", "jpeg", "tiff"}[choice % 3]);
    if (decoder->metadata.film.dpx_bits || decoder->metadata.film.is_linear ||
        decoder->format->is_physical)
        write_header(decoder, decoder->format->name);
}

/* The input's size chooses how it is read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int most_frames = 8;
    const char *path = as_file(data, size);
    if (needs_ffmpeg(path))
        return 0;
    int fd = -1;
    if (size % 5 == 0 && size <= 32 * TP_KIB)
        path = as_pipe(data, size, &fd);
    static const char *const selections[][3] = {{"c=2,1", "z=1-"}, {"t=2,1,1"}, {"series=2"}};
    tp_options options = {.select = size % 11 < 3 ? selections[size % 11] : NULL};
    tp_observer observer;
    tp_observer_init(&observer, &options);
    const tp_decoder settings = {.name = "",
                                 .observer = &observer,
                                 .threads = 1,
                                 .strip_bytes = 4 * TP_KIB,
                                 .whole_limit = TP_MIB,
                                 .raw = size % 2,
                                 .level =
                                     size > 0 && (*data == 'I' || *data == 'M') && size % 13 < 4,
                                 .kept_depths = size % 4 < 2 ? TP_ALL_DEPTHS : 0,
                                 .keeps_form = size % 4 < 2,
                                 .shows_display = size % 8 < 4};
    tp_error error;
    tp_container container;
    bool ok = tp_open_file(&container, path, &settings, &error), ended = false;
    bool counted = ok && tp_container_count(&container, &error);
    if (ok && container.open_ended) {
        tp_series_allow_more(&container);
        counted = false;
    }
    ok = ok && tp_select(&container, path, NULL, &error);
    for (int i = 0; ok && !ended && i < most_frames; i++) {
        tp_decoder decoder = settings;
        bool wanted = (size_t)i != 1 + size % 7;
        ok = tp_container_next(&container, wanted ? &decoder : NULL, &ended, &error);
        if (ok && counted && ended != (i == container.frames))
            abort();
        if (ok && wanted && !ended)
            read_frame(&decoder, size);
        tp_decoder_close(&decoder);
    }
    tp_container_close(&container);
    if (fd >= 0)
        close(fd);
    return 0;
}
