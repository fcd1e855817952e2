/* Reads OpenEXR: any strip of chunks, on any thread. */
#include "formats/common/container.h"
#include "formats/common/series.h"
#include "formats/exr/exr.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_LIMIT (1024 * TP_MIB)

typedef struct exr_decoder {
    tp_exr_image image;
    tp_exr_reader *reader;
    int shift[2]; /* where the decoder's first pixel is, from the data window's */
    atomic_bool has_rounded;
} exr_decoder;

static bool recognise(const uint8_t *start, size_t size)
{
    return tp_starts_with(start, size, TP_EXR_MAGIC);
}

static bool open_container(tp_container *container, tp_error *error)
{
    if (S_ISREG(container->status.st_mode) && strcmp(container->state->path, "-") != 0)
        return tp_input_make_seekable(container->state->input, error);
    return tp_series_count(container, recognise, tp_exr_find_end, error);
}

const tp_container_format tp_exr_hooks = {.open = open_container};

static void choose_samples(tp_decoder *decoder, tp_exr_image *image)
{
    bool has_alpha = tp_has_alpha(&image->layout);
    decoder->metadata.form.premultiplied =
        has_alpha && (decoder->keeps_form || decoder->keeps_premultiplied);
    image->straightens = has_alpha && !decoder->metadata.form.premultiplied;
    bool halves =
        !image->straightens && (decoder->takes_halves || decoder->kept_depths & 1U << TP_DEPTH_F16);
    for (int i = 0; i < image->count; i++)
        halves &= image->channels[i].type == TP_EXR_HALF;
    image->layout.depth = halves ? TP_DEPTH_F16 : TP_DEPTH_F32;
    decoder->layout = image->layout;
    decoder->metadata.film.is_linear = true;
    decoder->metadata.film.exr_compression = (int)image->compression;
}

static bool choose_window(tp_decoder *decoder, exr_decoder *exr, tp_error *error)
{
    tp_film *film = &decoder->metadata.film;
    if (!decoder->shows_display || !film->has_windows)
        return true;
    const int far = 2 * TP_MAX_HEIGHT; /* windows so far apart do not meet */
    exr->shift[0] = TP_CLAMP(film->display.x - film->origin[0], -far, far);
    exr->shift[1] = TP_CLAMP(film->display.y - film->origin[1], -far, far);
    film->origin[0] = film->display.x;
    film->origin[1] = film->display.y;
    film->sides[0] = decoder->layout.width = film->display.width;
    film->sides[1] = decoder->layout.height = film->display.height;
    film->has_windows = false;
    return tp_size_check(film->display.width, film->display.height, error);
}

/* The table of chunks is checked first, so that a false size costs nothing. */
static bool check_size(const tp_decoder *decoder, const tp_exr_image *image, tp_error *error)
{
    const uint64_t least = 8 + 8 + 1; /* an entry in the table, a chunk's header, and its data */
    int64_t chunks =
        tp_block_count(tp_whole_rect(&image->layout), image->chunk[0], image->chunk[1]);
    uint64_t rest = decoder->input->size - decoder->input->taken;
    return (uint64_t)chunks * least <= rest ||
           tp_fail(error, "the file is cut short or damaged: it is too small for %dx%d pixels",
                   image->layout.width, image->layout.height);
}

/* Each thread holds a chunk as it is stored, as it is decoded, and twice more on the way. */
static bool choose_blocks(tp_decoder *decoder, const tp_exr_image *image, tp_error *error)
{
    int rows = image->chunk[1];
    uint64_t chunk = (uint64_t)image->chunk[0] * (uint64_t)rows * TP_MAX(image->pixel_bytes, 8);
    uint64_t each = 4 * chunk + 2 * (size_t)image->chunk[0] * (size_t)image->count * sizeof(float);
    uint64_t strip = tp_row_bytes(&decoder->layout) * (uint64_t)rows;
    if (chunk > CHUNK_LIMIT || TP_MAX(each, strip) > decoder->whole_limit)
        return tp_fail(error, "one of its chunks needs %s; the limit is %s",
                       tp_size_text(TP_MAX(each, strip)).text,
                       tp_size_text(TP_MIN(decoder->whole_limit, 4 * CHUNK_LIMIT)).text);
    decoder->order = TP_ORDER_ANY;
    decoder->row_step = rows;
    decoder->block_rows =
        TP_MAX(tp_rows_in(decoder->strip_bytes, &decoder->layout) / rows, 1) * rows;
    decoder->threads =
        (int)TP_CLAMP(decoder->whole_limit / 4 / (each + strip), 1, (uint64_t)decoder->threads);
    decoder->held_bytes = each * (uint64_t)decoder->threads;
    return true;
}

static bool note_the_unread(const tp_decoder *decoder, const tp_exr_image *image, tp_error *error)
{
    const char *what = image->flags & TP_EXR_MULTIPART ? "parts"
                       : image->has_levels             ? "levels"
                                                       : NULL;
    if (what && decoder->observer->options->in_place)
        return tp_fail(error, "only the first of its %s is read; write to another name", what);
    if (what)
        tp_warn(decoder->observer, "%s: only the first of its %s is read", decoder->name, what);
    return true;
}

bool tp_exr_open_decoder(tp_decoder *decoder, tp_error *error)
{
    exr_decoder *exr = decoder->state = tp_alloc(1, sizeof *exr, error);
    if (!exr || !tp_exr_read_header(&exr->image, decoder, error) ||
        !check_size(decoder, &exr->image, error) ||
        !tp_exr_arrange_channels(&exr->image, &decoder->metadata, error))
        return false;
    choose_samples(decoder, &exr->image);
    return choose_window(decoder, exr, error) &&
           tp_exr_reader_open(&exr->reader, &exr->image, decoder, error) &&
           choose_blocks(decoder, &exr->image, error) &&
           note_the_unread(decoder, &exr->image, error);
}

static tp_rect chunks_around(const tp_exr_image *image, tp_rect rect)
{
    const int x = rect.x - rect.x % image->chunk[0], y = rect.y - rect.y % image->chunk[1];
    const tp_rect whole = {x, y,
                           TP_DIV_UP(rect.x + rect.width - x, image->chunk[0]) * image->chunk[0],
                           TP_DIV_UP(rect.y + rect.height - y, image->chunk[1]) * image->chunk[1]};
    return tp_overlap(whole, tp_whole_rect(&image->layout));
}

bool tp_exr_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    exr_decoder *exr = decoder->state;
    const tp_exr_image *image = &exr->image;
    const size_t pixel = tp_pixel_bytes(&image->layout);
    tp_rect wanted = region->rect;
    wanted.x += exr->shift[0];
    wanted.y += exr->shift[1];
    const tp_rect there = tp_overlap(wanted, tp_whole_rect(&image->layout));
    for (size_t y = 0; memcmp(&there, &wanted, sizeof there) != 0 && y < (size_t)wanted.height; y++)
        memset(region->pixels + region->stride * y, 0, pixel * (size_t)wanted.width);
    if (!there.width)
        return true;

    /* After a line of floats comes one of pixels, for a chunk whose lines are not wanted whole. */
    const size_t samples = (size_t)image->chunk[0] * (size_t)image->count;
    float *floats = tp_alloc(samples * sizeof *floats + (size_t)image->chunk[0] * pixel, 1, error);
    bool ok = floats != NULL, exact = true;
    const tp_rect chunks = chunks_around(image, there);
    for (int64_t i = 0; ok && i < tp_block_count(chunks, image->chunk[0], image->chunk[1]); i++) {
        const tp_rect rect = tp_block_rect(chunks, image->chunk[0], image->chunk[1], i);
        const tp_rect part = tp_overlap(rect, there);
        const uint8_t *lines = tp_exr_read_chunk(exr->reader, region->thread, rect, error);
        const size_t width = (size_t)rect.width;
        ok = lines != NULL;
        for (int y = part.y; ok && y < part.y + part.height; y++) {
            uint8_t *to = region->pixels + region->stride * (size_t)(y - wanted.y) +
                          pixel * (size_t)(part.x - wanted.x);
            uint8_t *line = part.width == rect.width ? to : (uint8_t *)(floats + samples);
            exact &= tp_exr_unpack(image, lines + image->pixel_bytes * width * (size_t)(y - rect.y),
                                   width, floats, line);
            if (line != to)
                memcpy(to, line + pixel * (size_t)(part.x - rect.x), pixel * (size_t)part.width);
        }
    }
    free(floats);
    if (!exact && !atomic_exchange(&exr->has_rounded, true))
        tp_warn(decoder->observer, "%s: its integers over 16777216 are rounded to floats",
                decoder->name);
    return ok;
}

void tp_exr_close_decoder(tp_decoder *decoder)
{
    exr_decoder *exr = decoder->state;
    tp_exr_reader_close(exr->reader);
    free(exr->image.channels);
    free(exr);
}
