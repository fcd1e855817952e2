#include "formats/jpeg/jpeg_source.h"

#include "formats/common/container.h"

#include <string.h>

enum {
    START_OF_IMAGE = 0xd8,
    LAST_RESTART = JPEG_RST0 + 7,
    LAST_APP = JPEG_APP0 + 15,
    HUFFMAN_TABLES = 0xc4,
    NUMBER_OF_LINES = 0xdc
};

static void warn(const tp_jpeg_source *source, const char *what)
{
    tp_warn(source->decoder->observer, "%s: %s", source->decoder->name, what);
}

/* It takes only what the input has buffered, so that a pipe is not waited on for the next image,
 * and what is not used can be given back. */
static bool refill(tp_jpeg_source *source)
{
    tp_input *input = source->decoder->input;
    uint8_t *start = source->buffer + TP_JPEG_HISTORY;
    memmove(source->buffer, source->buffer + source->filled, TP_JPEG_HISTORY);
    size_t size = source->ran_out ? 0 : tp_input_read(input, start, 1);
    size += size ? tp_input_read(input, start + 1, input->end - input->at) : 0;
    source->manager.next_input_byte = start;
    source->manager.bytes_in_buffer = source->filled = size;
    return size > 0;
}

static void give_back(tp_jpeg_source *source, size_t count)
{
    tp_input *input = source->decoder->input;
    count = source->ran_out ? 0 : TP_MIN(count, input->at);
    input->at -= count;
    input->taken -= count;
}

/* libjpeg looks ahead of the last block, so it needs a marker there. It complains if that comes
 * too soon, except with arithmetic coding, where any marker may stand for a run of zeros. */
static boolean on_fill(j_decompress_ptr codec)
{
    tp_jpeg_source *source = (tp_jpeg_source *)codec->src;
    if (refill(source))
        return TRUE;
    bool may_be_whole = !source->ran_out && codec->input_scan_number > 0 && !codec->arith_code &&
                        !source->decoder->input->failure;
    source->ran_out = true;
    if (!may_be_whole)
        codec->err->error_exit((j_common_ptr)codec);
    tp_put(source->buffer + TP_JPEG_HISTORY, 2, false, 0xff00 | JPEG_EOI);
    source->manager.bytes_in_buffer = source->filled = 2;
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

void tp_jpeg_source_attach(tp_jpeg_source *source, j_decompress_ptr codec, tp_decoder *decoder)
{
    source->manager = (struct jpeg_source_mgr){
        NULL, 0, on_either_end, on_fill, on_skip, jpeg_resync_to_restart, on_either_end};
    source->decoder = decoder;
    codec->src = &source->manager;
}

static void fail_corrupt(j_decompress_ptr codec, const char *sign)
{
    tp_jpeg_trap *trap = (tp_jpeg_trap *)codec->err;
    tp_fail(trap->error, "JPEG: Corrupt JPEG data: %s", sign);
    longjmp(trap->jump, 1);
}

static void refuse_zero_fill(j_decompress_ptr codec, const uint8_t *first_unread)
{
    if (tp_jpeg_is_zero_filled(first_unread))
        fail_corrupt(codec, "the end of a scan is overwritten with zeros");
}

static void judge(j_decompress_ptr codec, const uint8_t *end, size_t count, bool after_scan)
{
    tp_jpeg_source *source = (tp_jpeg_source *)codec->src;
    if (after_scan && !tp_jpeg_is_padding(codec, end, count))
        fail_corrupt(codec, "a scan has more data than its blocks take");
    if (count > 0 && !source->warned_of_padding) {
        warn(source, "it has extraneous bytes before a marker, which are skipped");
        source->warned_of_padding = true;
    }
}

void tp_jpeg_source_judge_skipped(j_decompress_ptr codec, size_t count, bool after_scan)
{
    if (after_scan && count > 0 && count <= TP_JPEG_LOOKBACK)
        refuse_zero_fill(codec, codec->src->next_input_byte - count);
    judge(codec, codec->src->next_input_byte, count, after_scan);
}

/* EOF at the end of the input. */
static int next_byte(tp_jpeg_source *source)
{
    if (source->manager.bytes_in_buffer == 0 && !refill(source)) {
        source->ran_out = true;
        return EOF;
    }
    source->manager.bytes_in_buffer--;
    return *source->manager.next_input_byte++;
}

/* Any number of 0xff may come before a marker. One before a zero is data. */
static int next_marker(j_decompress_ptr codec, bool after_scan)
{
    tp_jpeg_source *source = (tp_jpeg_source *)codec->src;
    size_t skipped = 0, fill = 0;
    int byte = next_byte(source);
    if (after_scan && byte != EOF)
        refuse_zero_fill(codec, codec->src->next_input_byte - 1);
    for (; byte != EOF && (fill == 0 || byte == 0 || byte == 0xff); byte = next_byte(source)) {
        skipped += byte == 0xff ? 0 : fill + 1;
        fill = byte == 0xff ? fill + 1 : 0;
    }
    size_t after = fill + (byte != EOF);
    bool in_history = after <= TP_JPEG_LONGEST_MARKER;
    judge(codec, codec->src->next_input_byte - (in_history ? after : 0), skipped,
          after_scan && in_history);
    return byte;
}

static void skip_segment(tp_jpeg_source *source)
{
    int high = next_byte(source), length = 256 * high + next_byte(source);
    while (length > 2 && next_byte(source) != EOF)
        length--;
}

/* Returns the marker that ends the image: its own, the start of another image, or EOF. */
static int find_end(j_decompress_ptr codec, bool after_scan)
{
    tp_jpeg_source *source = (tp_jpeg_source *)codec->src;
    int marker = codec->unread_marker ? codec->unread_marker : next_marker(codec, after_scan);
    while (marker != EOF && marker != JPEG_EOI && marker != START_OF_IMAGE) {
        bool is_metadata = marker == JPEG_COM || (marker >= JPEG_APP0 && marker <= LAST_APP);
        if (is_metadata)
            warn(source, TP_JPEG_LATE_SEGMENT);
        if (is_metadata || marker == HUFFMAN_TABLES || marker == NUMBER_OF_LINES)
            skip_segment(source);
        else if (marker < JPEG_RST0 || marker > LAST_RESTART)
            judge(codec, NULL, 2, false);
        marker = next_marker(codec, false);
    }
    return source->ran_out ? EOF : marker;
}

/* Zeros and 0xff, with which cameras fill a file to a round size, are no trailer. */
static void warn_of_trailer(tp_jpeg_source *source)
{
    while (refill(source)) {
        const uint8_t *data = source->manager.next_input_byte;
        size_t size = source->filled, at = 0;
        while (at < size && (data[at] == 0 || data[at] == 0xff))
            at++;
        if (at == size)
            continue;
        warn(source, data[at] == START_OF_IMAGE
                         ? "the trailer after its image is dropped: a gain map or another picture"
                     : memmem(data, size, "ftyp", 4)
                         ? "the trailer after its image is dropped: a video clip"
                         : "the trailer after its image is dropped: data of an unknown kind");
        return;
    }
}

void tp_jpeg_source_finish(j_decompress_ptr codec, bool after_scan)
{
    tp_jpeg_source *source = (tp_jpeg_source *)codec->src;
    const tp_input *input = source->decoder->input;
    int marker = find_end(codec, after_scan);
    if (marker != JPEG_EOI && !input->failure)
        warn(source, "it has no end marker, but its pixels are all there");
    give_back(source, source->manager.bytes_in_buffer + (marker == START_OF_IMAGE ? 2 : 0));
    /* What follows an MPF index is a gain map or another view, and no further frame. */
    bool more_may_follow = source->decoder->container->open_ended;
    for (jpeg_saved_marker_ptr m = codec->marker_list; m; m = m->next)
        more_may_follow &=
            !(m->marker == JPEG_APP0 + 2 && tp_starts_with(m->data, m->data_length, "MPF"));
    if (!more_may_follow)
        warn_of_trailer(source);
    tp_series_image_read(source->decoder, more_may_follow);
    codec->unread_marker = JPEG_EOI;
}
