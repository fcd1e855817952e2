/* What all readers share, turning an image upright included. */
#include "formats/reeling.h"

#include <stdlib.h>
#include <string.h>

typedef struct tp_reading {
    tp_reader stored;  /* the format's own reader, which sees the image as the file has it */
    uint8_t *whole;    /* only for an image that must be turned */
    tp_reel *own_reel; /* if it was opened by its path */
} tp_reading;

bool tp_reader_may_hold(const tp_reader *reader, uint64_t bytes, const char *why, tp_error *error)
{
    return bytes <= reader->whole_limit ||
           tp_fail(error, "it is %s, so it must be decoded whole, which needs %s; --memory is %s",
                   why, tp_size_text(bytes).text, tp_size_text(reader->whole_limit).text);
}

uint8_t *tp_reader_alloc_whole(const tp_reader *reader, const char *why, tp_error *error)
{
    size_t bytes = tp_image_bytes(&reader->layout);
    return tp_reader_may_hold(reader, bytes, why, error) ? tp_alloc(bytes, 1, error) : NULL;
}

bool tp_reader_fail_short(const tp_reader *reader, int rows, tp_error *error)
{
    if (reader->input->failure)
        return tp_fail(error, "cannot read: %s", strerror(reader->input->failure));
    if (reader->layout.height == 0)
        return tp_fail(error, "the file ends before its image data");
    if (rows < reader->layout.height)
        return tp_fail(error, "image data ends at row %d of %d", rows, reader->layout.height);
    return tp_fail(error, "the file is cut short after its last row");
}

static void choose_bands(tp_reader *reader)
{
    if (!reader->band_rows)
        reader->band_rows = tp_rows_in(reader->band_bytes, &reader->layout);
    reader->parts = TP_MAX(reader->parts, 1);
}

static bool swaps_axes(int orientation)
{
    return orientation >= 5;
}

static bool stand_upright(tp_reader *reader, tp_reading *reading, tp_error *error)
{
    const tp_reader *stored = &reading->stored;
    reader->layout = stored->layout;
    reader->band_rows = 0;
    reader->parts = 1;
    reader->concurrent = reader->records_spans = false;
    if (swaps_axes(stored->orientation)) {
        reader->layout.width = stored->layout.height;
        reader->layout.height = stored->layout.width;
        reader->metadata.resolution[0] = stored->metadata.resolution[1];
        reader->metadata.resolution[1] = stored->metadata.resolution[0];
    }
    if (tp_size_check(reader->layout.width, reader->layout.height, error))
        reading->whole = tp_reader_alloc_whole(stored, "rotated or mirrored", error);
    return reading->whole != NULL;
}

bool tp_reader_open_frame(tp_reader *reader, tp_reel *reel, tp_error *error)
{
    tp_reading *reading = reader->reading = tp_alloc(1, sizeof *reading, error);
    if (!reading)
        return false;
    tp_reader *stored = &reading->stored;
    reader->reel = reel;
    reader->input = reel->state->input;
    reader->format = reel->format;
    *stored = *reader;
    if (!reader->format->open_reader(stored, error))
        return false;
    choose_bands(stored);
    *reader = *stored;
    if (!tp_metadata_copy(&reader->metadata, &stored->metadata, error))
        return false;
    int stated = tp_metadata_take_orientation(&reader->metadata);
    if (reader->metadata.starved)
        return tp_no_memory(error);
    reader->orientation = stored->orientation = stored->orientation ? stored->orientation : stated;
    if (reader->orientation > 1 && !stand_upright(reader, reading, error))
        return false;
    choose_bands(reader);
    return true;
}

bool tp_reader_open(tp_reader *reader, const char *path, tp_error *error)
{
    tp_reel *reel = tp_alloc(1, sizeof *reel, error);
    if (!reel)
        return false;
    bool ended;
    bool ok = tp_reel_open(reel, path, reader, error) &&
              (!reel->is_video || tp_fail(error, "is a video, where one image is needed")) &&
              tp_reel_next(reel, reader, &ended, error);
    if (ok && reel->frames > 1)
        tp_warn(reader->observer, "%s: only the first of its %s is read", reader->name,
                reel->fps[0] ? "frames" : "pages");
    if (reader->reading) {
        reader->reading->own_reel = reel;
    } else {
        tp_reel_close(reel);
        free(reel);
    }
    return ok;
}

static bool read_bands(tp_reader *reader, uint8_t *pixels,
                       bool (*read)(tp_reader *, const tp_piece *, tp_error *), tp_error *error)
{
    for (int y = 0; y < reader->layout.height; y += reader->band_rows) {
        tp_piece piece = {pixels + tp_row_bytes(&reader->layout) * (size_t)y, y,
                          TP_MIN(reader->band_rows, reader->layout.height - y), 0, 0};
        for (; piece.part < reader->parts; piece.part++) {
            if (!read(reader, &piece, error))
                return false;
        }
    }
    return true;
}

static void turn(const tp_reader *reader, const tp_piece *piece)
{
    const tp_layout *stored = &reader->reading->stored.layout;
    int orientation = reader->orientation;
    size_t pixel = tp_pixel_bytes(stored), row = tp_row_bytes(&reader->layout);
    ptrdiff_t steps[2] = {(ptrdiff_t)pixel, (ptrdiff_t)tp_row_bytes(stored)}; /* in the file */
    const bool reversed[2] = {orientation == 2 || orientation == 3 || orientation >= 7,
                              orientation == 3 || orientation == 4 || orientation == 6 ||
                                  orientation == 7};
    const uint8_t *corner = reader->reading->whole;
    for (int axis = 0; axis < 2; axis++) {
        if (reversed[axis]) {
            corner += steps[axis] * ((axis ? stored->height : stored->width) - 1);
            steps[axis] = -steps[axis];
        }
    }
    ptrdiff_t across = steps[swaps_axes(orientation)], down = steps[!swaps_axes(orientation)];
    const int columns = 64; /* at a time, so that a turned band's reads stay in the cache */
    for (int left = 0; left < reader->layout.width; left += columns) {
        for (int y = 0; y < piece->rows; y++) {
            for (int x = left; x < TP_MIN(left + columns, reader->layout.width); x++)
                memcpy(piece->pixels + row * (size_t)y + pixel * (size_t)x,
                       corner + down * (piece->y + y) + across * x, pixel);
        }
    }
}

bool tp_reader_read(tp_reader *reader, const tp_piece *piece, tp_error *error)
{
    tp_reader *stored = &reader->reading->stored;
    uint8_t *whole = reader->reading->whole;
    bool ok = whole ? piece->y > 0 || read_bands(stored, whole, stored->format->read, error)
                    : stored->format->read(stored, piece, error);
    if (ok && whole)
        turn(reader, piece);
    return tp_input_check(reader->input, ok, error);
}

bool tp_reader_read_whole(tp_reader *reader, uint8_t *pixels, tp_error *error)
{
    return read_bands(reader, pixels, tp_reader_read, error);
}

tp_metadata *tp_reader_trailer(tp_reader *reader)
{
    return &reader->reading->stored.trailer;
}

void tp_reader_close(tp_reader *reader)
{
    if (reader->input && !reader->format->reel) /* it may have threads that wait on a pipe */
        reader->input->stopped = true;
    tp_reading *reading = reader->reading;
    if (reading) {
        tp_reader *stored = &reading->stored;
        if (stored->state && stored->format->close_reader)
            stored->format->close_reader(stored);
        else
            free(stored->state);
        tp_metadata_free(&stored->metadata);
        tp_metadata_free(&stored->trailer);
        if (reading->own_reel)
            tp_reel_close(reading->own_reel);
        free(reading->own_reel);
        free(reading->whole);
        free(reading);
    }
    tp_metadata_free(&reader->metadata);
    *reader = (tp_reader){0};
}
