#include "formats/common/container.h"
#include "formats/common/series.h"
#include "formats/png/apng.h"

#include <stdlib.h>

typedef struct png_decoder {
    tp_png_header header;
    bool finished;
    tp_png_rows *fast;
    tp_png_stream *stream; /* with the unpacker, for the other layouts */
    tp_png_unpacker *unpacker;
} png_decoder;

bool tp_png_open_container(tp_container *container, tp_error *error)
{
    if (S_ISREG(container->status.st_mode) &&
        !tp_input_make_seekable(container->state->input, error))
        return false;
    return tp_apng_open(container, error) &&
           (container->format == &tp_apng_format ||
            tp_series_open(container, tp_png_format.recognise, error));
}

bool tp_png_open_decoder(tp_decoder *decoder, tp_error *error)
{
    png_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state || !tp_png_read_header(decoder, &state->header, error))
        return false;
    const tp_png_header *header = &state->header;
    decoder->layout = header->layout;
    if (!tp_png_fit_significant_bits(decoder, header, error))
        return false;
    if (header->bits >= 8 && !(header->colour_type & TP_PNG_PALETTE) && !header->keyed &&
        !header->interlaced) {
        state->fast = tp_png_rows_open(decoder, header->idat_size, error);
        return state->fast != NULL;
    }
    decoder->order = header->interlaced ? TP_ORDER_WHOLE : TP_ORDER_ROWS;
    if (header->interlaced &&
        !tp_decoder_may_hold(decoder, tp_image_bytes(&decoder->layout), "interlaced", error))
        return false;
    state->stream = tp_png_stream_open(decoder, "IDAT", header->idat_size, error);
    state->unpacker =
        state->stream ? tp_png_unpacker_open(decoder, header, state->stream, error) : NULL;
    return state->unpacker != NULL;
}

bool tp_png_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    png_decoder *state = decoder->state;
    int y = region->rect.y, rows = region->rect.height;
    bool last = y + rows == decoder->layout.height;
    bool ok =
        state->fast
            ? tp_png_rows_read(state->fast, region->pixels, y, rows, error)
            : tp_png_unpacker_read(state->unpacker, region->pixels, rows, error) &&
                  (!last || tp_png_stream_finish(state->stream,
                                                 tp_png_unpacker_verified(state->unpacker), error));
    state->finished = ok && last;
    return ok;
}

void tp_png_close_decoder(tp_decoder *decoder)
{
    png_decoder *state = decoder->state;
    if (!state->finished) /* the inflating thread may be waiting on a pipe */
        decoder->input->stopped = true;
    tp_png_rows_close(state->fast);
    tp_png_unpacker_close(state->unpacker);
    tp_png_stream_close(state->stream);
    free(state);
}
