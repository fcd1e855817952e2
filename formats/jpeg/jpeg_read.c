#include "formats/jpeg/jpeg.h"
#include "formats/metadata/colour.h"

#include <jerror.h>
#include <stdlib.h>
#include <string.h>

typedef struct jpeg_decoder {
    struct jpeg_decompress_struct codec;
    tp_jpeg_trap trap;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    tp_decoder *decoder;
    tp_cmyk cmyk;
    uint8_t *inks; /* a row of CMYK */
    uint8_t buffer[64 * TP_KIB];
} jpeg_decoder;

/* libjpeg only warns of damaged data, and goes on with grey. These few leave the pixels whole. */
static void on_message(j_common_ptr codec, int level)
{
    int code = codec->err->msg_code;
    if (level >= 0 || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL)
        return;
    const jpeg_decoder *state = (jpeg_decoder *)codec;
    bool padding = code == JWRN_EXTRANEOUS_DATA &&
                   (state->codec.input_scan_number == 0 || codec->err->msg_parm.i[0] < 8);
    if (!padding && code != JWRN_ADOBE_XFORM && code != JWRN_BOGUS_ICC)
        codec->err->error_exit(codec);
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    if (codec->err->num_warnings++ == 0)
        tp_warn(state->decoder->observer, "%s: %s", state->decoder->name, message);
}

/* Each scan is a pass over the whole image, so a small file of many could run for hours. */
static void on_progress(j_common_ptr codec)
{
    const int most_scans = 500;
    jpeg_decoder *state = (jpeg_decoder *)codec;
    if (state->codec.input_scan_number > most_scans) {
        tp_fail(state->trap.error, "it has over %d scans", most_scans);
        longjmp(state->trap.jump, 1);
    }
}

static boolean on_fill(j_decompress_ptr codec)
{
    jpeg_decoder *state = (jpeg_decoder *)codec;
    state->source.next_input_byte = state->buffer;
    state->source.bytes_in_buffer =
        tp_input_read(state->decoder->input, state->buffer, sizeof state->buffer);
    if (state->source.bytes_in_buffer == 0) {
        tp_decoder_fail_short(state->decoder, (int)codec->output_scanline, state->trap.error);
        longjmp(state->trap.jump, 1);
    }
    return TRUE;
}

static void on_skip(j_decompress_ptr codec, long count)
{
    while (count > (long)codec->src->bytes_in_buffer) {
        count -= (long)codec->src->bytes_in_buffer;
        on_fill(codec);
    }
    codec->src->next_input_byte += TP_MAX(count, 0);
    codec->src->bytes_in_buffer -= (size_t)TP_MAX(count, 0);
}

static void on_either_end(j_decompress_ptr codec)
{
    (void)codec;
}

static bool starts_with(const struct jpeg_marker_struct *segment, int app, const char *text,
                        size_t size)
{
    return segment->marker == JPEG_APP0 + app && segment->data_length >= size &&
           memcmp(segment->data, text, size) == 0;
}

#define IS(app, text) starts_with(segment, app, text, sizeof(text))
#define KEEP(kind, text)                                                                           \
    tp_metadata_add_block(metadata, kind, data + sizeof(text), size - sizeof(text), error)

static bool keep_segment(tp_decoder *decoder, const struct jpeg_marker_struct *segment,
                         tp_error *error)
{
    tp_metadata *metadata = &decoder->metadata;
    uint8_t *data = segment->data;
    size_t size = segment->data_length;
    if (segment->marker == JPEG_COM)
        return tp_metadata_add_text(metadata, "Comment", data, size, error);
    if (IS(1, TP_JPEG_EXIF))
        return KEEP(TP_ITEM_EXIF, TP_JPEG_EXIF);
    if (IS(1, TP_JPEG_XMP))
        return KEEP(TP_ITEM_XMP, TP_JPEG_XMP);
    if (IS(13, TP_JPEG_PHOTOSHOP))
        return KEEP(TP_ITEM_PHOTOSHOP, TP_JPEG_PHOTOSHOP);
    if (IS(2, "MPF"))
        tp_warn(decoder->observer, "%s: only the first of its pictures is read", decoder->name);
    if (IS(2, "MPF") || IS(2, TP_JPEG_PROFILE))
        return true;
    tp_item item = {
        .kind = TP_ITEM_JPEG_SEGMENT, .code = segment->marker, .data = data, .size = size};
    snprintf(item.name, sizeof item.name, "segment APP%d", segment->marker - JPEG_APP0);
    return tp_metadata_add(metadata, item, error);
}

static bool read_metadata(jpeg_decoder *state, tp_error *error)
{
    j_decompress_ptr codec = &state->codec;
    tp_metadata *metadata = &state->decoder->metadata;
    if (codec->saw_JFIF_marker) {
        double per_unit = codec->density_unit == 1   ? 1 / TP_METRES_PER_INCH
                          : codec->density_unit == 2 ? 100
                                                     : 1;
        metadata->per_metre = per_unit > 1;
        if (metadata->per_metre || codec->X_density != codec->Y_density) {
            metadata->resolution[0] = codec->X_density * per_unit;
            metadata->resolution[1] = codec->Y_density * per_unit;
        }
    }
    JOCTET *profile = NULL;
    unsigned size = 0;
    bool ok = !jpeg_read_icc_profile(codec, &profile, &size) ||
              tp_metadata_add_block(metadata, TP_ITEM_PROFILE, profile, size, error);
    free(profile);
    for (jpeg_saved_marker_ptr segment = codec->marker_list; ok && segment; segment = segment->next)
        ok = keep_segment(state->decoder, segment, error);
    return ok;
}

static bool read_header(jpeg_decoder *state, tp_error *error)
{
    j_decompress_ptr codec = &state->codec;
    tp_decoder *decoder = state->decoder;
    jpeg_create_decompress(codec);
    state->source = (struct jpeg_source_mgr){
        NULL, 0, on_either_end, on_fill, on_skip, jpeg_resync_to_restart, on_either_end};
    state->progress.progress_monitor = on_progress;
    codec->src = &state->source;
    codec->progress = &state->progress;
    for (int app = 1; app < 16; app++) /* 0 and 14 describe the encoding, which is not kept */
        jpeg_save_markers(codec, app == 14 ? JPEG_COM : JPEG_APP0 + app, UINT16_MAX);
    jpeg_read_header(codec, TRUE);

    int components = codec->num_components;
    if (components == 2 || components > 4)
        return tp_fail(error, "JPEG with %d components cannot be read", components);
    decoder->layout = (tp_layout){(int)codec->image_width, (int)codec->image_height,
                                  components == 1 ? 1 : 3, TP_DEPTH_U8, 0};
    uint64_t coefficients = 0;
    for (int c = 0; c < components; c++)
        coefficients += sizeof(JBLOCK) * codec->comp_info[c].width_in_blocks *
                        codec->comp_info[c].height_in_blocks;
    if ((jpeg_has_multiple_scans(codec) &&
         !tp_decoder_may_hold(decoder, coefficients, "progressive or in several scans", error)) ||
        !read_metadata(state, error))
        return false;
    if (components < 4)
        return true;
    if (!tp_cmyk_open(&state->cmyk, &decoder->metadata))
        tp_warn(decoder->observer, "%s: its CMYK profile is damaged, and is not used",
                decoder->name);
    state->inks = tp_alloc(codec->image_width, 4, error);
    return state->inks != NULL;
}

bool tp_jpeg_open_decoder(tp_decoder *decoder, tp_error *error)
{
    jpeg_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    state->decoder = decoder;
    state->codec.err = tp_jpeg_trap_init(&state->trap);
    state->trap.manager.emit_message = on_message;
    state->trap.error = error;
    if (setjmp(state->trap.jump))
        return false;
    return read_header(state, error);
}

static void read_rows(jpeg_decoder *state, const tp_region *region)
{
    j_decompress_ptr codec = &state->codec;
    const tp_layout *layout = &state->decoder->layout;
    if (region->rect.y == 0)
        jpeg_start_decompress(codec);
    for (int i = 0; i < region->rect.height; i++) {
        uint8_t *row = region->pixels + tp_row_bytes(layout) * (size_t)i;
        jpeg_read_scanlines(codec, state->inks ? &state->inks : &row, 1);
        if (!state->inks)
            continue;
        for (int n = 0; n < 4 * layout->width; n++) /* files hold 255 for no ink, after Adobe */
            state->inks[n] = (uint8_t)~state->inks[n];
        tp_cmyk_convert(&state->cmyk, state->inks, layout->width, 4, TP_DEPTH_U8);
        memcpy(row, state->inks, tp_row_bytes(layout));
    }
    if (region->rect.y + region->rect.height == layout->height)
        jpeg_finish_decompress(codec);
}

bool tp_jpeg_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    jpeg_decoder *state = decoder->state;
    state->trap.error = error;
    if (setjmp(state->trap.jump))
        return false;
    read_rows(state, region);
    return true;
}

void tp_jpeg_close_decoder(tp_decoder *decoder)
{
    jpeg_decoder *state = decoder->state;
    jpeg_destroy_decompress(&state->codec);
    tp_cmyk_close(&state->cmyk);
    free(state->inks);
    free(state);
}
