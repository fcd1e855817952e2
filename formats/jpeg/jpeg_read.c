#include "formats/jpeg/jpeg_fast.h"
#include "formats/jpeg/jpeg_source.h"
#include "formats/metadata/colour.h"
#include "formats/metadata/exif.h"

#include <jerror.h>
#include <stdlib.h>
#include <string.h>

typedef enum read_position {
    BETWEEN_SEGMENTS,
    IN_SCAN, /* or just after its data */
    AFTER_IMAGE
} read_position;

typedef struct jpeg_decoder {
    struct jpeg_decompress_struct codec;
    tp_jpeg_trap trap;
    void (*report_error)(j_common_ptr codec); /* the trap's own */
    tp_jpeg_source source;
    struct jpeg_progress_mgr progress;
    read_position position;
    tp_decoder *decoder;
    tp_jpeg_fast *fast; /* while it decodes, libjpeg stays at the start of the scan */
    tp_cmyk cmyk;
    uint8_t *inks; /* a row of CMYK */
} jpeg_decoder;

static void warn(const jpeg_decoder *state, const char *what)
{
    tp_warn(state->decoder->observer, "%s: %s", state->decoder->name, what);
}

/* Once the input has run out, that is the cause of whatever libjpeg finds wrong. */
static void on_error(j_common_ptr codec)
{
    jpeg_decoder *state = (jpeg_decoder *)codec;
    if (!state->source.ran_out || codec->err->msg_code == JERR_OUT_OF_MEMORY)
        state->report_error(codec);
    tp_decoder_fail_short(state->decoder, (int)state->codec.output_scanline, state->trap.error);
    longjmp(state->trap.jump, 1);
}

/* libjpeg traces each segment that it reads. */
static void follow_trace(jpeg_decoder *state, int code)
{
    if (code == JTRC_MISC_MARKER && state->codec.input_scan_number > 0)
        warn(state, TP_JPEG_LATE_SEGMENT);
    if (code == JTRC_SOS_PARAMS)
        state->position = IN_SCAN;
    else if (code == JTRC_DHT || code == JTRC_DQT || code == JTRC_DRI || code == JTRC_MISC_MARKER)
        state->position = BETWEEN_SEGMENTS;
}

/* libjpeg only warns of damaged data, and goes on with grey. These few leave the pixels whole. */
static void on_message(j_common_ptr codec, int level)
{
    jpeg_decoder *state = (jpeg_decoder *)codec;
    int code = codec->err->msg_code;
    if (level >= 0) {
        follow_trace(state, code);
    } else if (code == JWRN_EXTRANEOUS_DATA) {
        tp_jpeg_source_judge_skipped(&state->codec, (unsigned)codec->err->msg_parm.i[0],
                                     state->position == IN_SCAN);
    } else if (code == JWRN_JFIF_MAJOR) {
        warn(state, "its JFIF version is unknown");
    } else if (code == JWRN_NOT_SEQUENTIAL) {
        warn(state, "a scan's header has invalid parameters, which are ignored");
    } else if (code == JWRN_ADOBE_XFORM) {
        warn(state, "its Adobe colour transform is unknown, and is taken as the usual one");
    } else if (code != JWRN_BOGUS_ICC) { /* tp_jpeg_read_segments looks into that */
        on_error(codec);
    }
}

/* libjpeg gives a component its table when the first scan of it starts. */
static bool has_every_component(j_decompress_ptr codec)
{
    for (int c = 0; c < codec->num_components; c++) {
        if (!codec->comp_info[c].quant_table || (codec->coef_bits && codec->coef_bits[c][0] < 0))
            return false;
    }
    return true;
}

static bool has_every_scan(j_decompress_ptr codec)
{
    for (int c = 0; codec->coef_bits && c < codec->num_components; c++) {
        for (int k = 0; k < DCTSIZE2; k++) {
            if (codec->coef_bits[c][k] != 0)
                return false;
        }
    }
    return has_every_component(codec);
}

static void finish_input(jpeg_decoder *state)
{
    if (state->position != AFTER_IMAGE)
        tp_jpeg_source_finish(&state->codec, state->position == IN_SCAN);
    state->position = AFTER_IMAGE;
}

/* Each scan is a pass over the whole image, so a small file of many could run for hours. After the
 * last, libjpeg is kept from reading on, as it would fail at junk that looks like a marker. */
static void on_progress(j_common_ptr common)
{
    const int most_scans = 500;
    jpeg_decoder *state = (jpeg_decoder *)common;
    j_decompress_ptr codec = &state->codec;
    if (codec->input_scan_number > most_scans) {
        tp_fail(state->trap.error, "it has over %d scans", most_scans);
        longjmp(state->trap.jump, 1);
    }
    if (state->position == IN_SCAN && codec->input_iMCU_row >= codec->total_iMCU_rows &&
        has_every_scan(codec))
        finish_input(state);
}

/* The standard lets an encoder leave out the finer scans, but then the file has its end marker. */
static void accept_missing_scans(jpeg_decoder *state)
{
    if (state->source.ran_out || !has_every_component(&state->codec)) {
        tp_fail(state->trap.error, "image data ends after scan %d, which is not the last",
                state->codec.input_scan_number);
        longjmp(state->trap.jump, 1);
    }
    warn(state, "it ends without the scans that hold its finest detail");
    state->codec.unread_marker = JPEG_EOI;
    finish_input(state);
}

static bool read_header(jpeg_decoder *state, tp_error *error)
{
    j_decompress_ptr codec = &state->codec;
    tp_decoder *decoder = state->decoder;
    jpeg_create_decompress(codec);
    tp_jpeg_source_attach(&state->source, codec, decoder);
    state->progress.progress_monitor = on_progress;
    codec->progress = &state->progress;
    for (int app = 1; app < 16; app++) /* 0 and 14 describe the encoding, which is not kept */
        jpeg_save_markers(codec, app == 14 ? JPEG_COM : JPEG_APP0 + app, UINT16_MAX);
    jpeg_read_header(codec, TRUE);
    if (!codec->arith_code &&
        !codec->dc_huff_tbl_ptrs[codec->cur_comp_info[0]->dc_tbl_no % NUM_HUFF_TBLS])
        warn(state, "it has no Huffman tables, so the standard ones are used");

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
        !tp_jpeg_read_segments(codec, decoder, error))
        return false;
    if (components < 4)
        return true;
    tp_exif_state_colour(&decoder->metadata, true);
    if (!tp_cmyk_open(&state->cmyk, &decoder->metadata))
        tp_warn(decoder->observer, "%s: its CMYK profile is damaged, and is not used",
                decoder->name);
    state->inks = tp_alloc(codec->image_width, 4, error);
    return state->inks != NULL;
}

/* libjpeg has other scales too, but only these have vectorised transforms. */
static int reduce(tp_decoder *decoder, int most)
{
    j_decompress_ptr codec = decoder->state;
    codec->scale_num = 1;
    codec->scale_denom = most >= 8 ? 8 : most >= 4 ? 4 : 2;
    return (int)codec->scale_denom;
}

bool tp_jpeg_open_decoder(tp_decoder *decoder, tp_error *error)
{
    jpeg_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    state->decoder = decoder;
    decoder->reduce = reduce;
    state->codec.err = tp_jpeg_trap_init(&state->trap);
    state->report_error = state->trap.manager.error_exit;
    state->trap.manager.error_exit = on_error;
    state->trap.manager.emit_message = on_message;
    state->trap.error = error;
    if (setjmp(state->trap.jump))
        return false;
    return read_header(state, error);
}

/* If libjpeg takes over in the middle, the rows above the region pass through its first row. */
static void read_rows(jpeg_decoder *state, const tp_region *region)
{
    j_decompress_ptr codec = &state->codec;
    const tp_layout *layout = &state->decoder->layout;
    if (codec->output_scanline == 0) {
        jpeg_start_decompress(codec); /* which reads all the scans, if there are several */
        if (!has_every_scan(codec))
            accept_missing_scans(state);
    }
    for (int i = (int)codec->output_scanline - region->rect.y; i < region->rect.height; i++) {
        uint8_t *row = region->pixels + tp_row_bytes(layout) * (size_t)TP_MAX(i, 0);
        jpeg_read_scanlines(codec, state->inks ? &state->inks : &row, 1);
        if (!state->inks)
            continue;
        for (int n = 0; n < 4 * layout->width; n++) /* files hold 255 for no ink, after Adobe */
            state->inks[n] = (uint8_t)~state->inks[n];
        tp_cmyk_convert(&state->cmyk, state->inks, layout->width, 4, TP_DEPTH_U8);
        memcpy(row, state->inks, tp_row_bytes(layout));
    }
    if (region->rect.y + region->rect.height == layout->height) {
        finish_input(state);
        jpeg_abort_decompress(codec); /* frees the coefficients */
    }
}

static bool decode_plainly(jpeg_decoder *state, const tp_region *region, tp_error *error)
{
    state->trap.error = error;
    if (setjmp(state->trap.jump))
        return false;
    read_rows(state, region);
    return true;
}

bool tp_jpeg_decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    jpeg_decoder *state = decoder->state;
    if (region->rect.y == 0)
        state->fast = tp_jpeg_fast_open(decoder);
    bool is_decoded = state->fast && tp_jpeg_fast_decode(state->fast, region);
    if (is_decoded && region->rect.y + region->rect.height < decoder->layout.height)
        return true;
    uint64_t end = is_decoded ? tp_jpeg_fast_end(state->fast) : 0;
    tp_jpeg_fast_close(state->fast);
    state->fast = NULL;
    return is_decoded ? tp_jpeg_skip_to_end(decoder, end, error)
                      : decode_plainly(state, region, error);
}

bool tp_jpeg_skip_to_end(const tp_decoder *decoder, uint64_t offset, tp_error *error)
{
    jpeg_decoder *state = decoder->state;
    state->trap.error = error;
    if (setjmp(state->trap.jump))
        return false;
    tp_input_seek(decoder->input, offset);
    state->source.manager.bytes_in_buffer = 0;
    state->codec.unread_marker = JPEG_EOI;
    finish_input(state);
    return true;
}

void tp_jpeg_close_decoder(tp_decoder *decoder)
{
    jpeg_decoder *state = decoder->state;
    tp_jpeg_fast_close(state->fast);
    jpeg_destroy_decompress(&state->codec);
    tp_cmyk_close(&state->cmyk);
    free(state->inks);
    free(state);
}
