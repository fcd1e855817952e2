#include "formats/jpeg/jpeg_scan.h"

#include "formats/common/container.h"
#include "formats/jpeg/jpeg.h"

#include <stdlib.h>
#include <string.h>

/* False for a table that libjpeg refuses. */
static bool copy_table(const JHUFF_TBL *table, int most_symbol, tp_huffman_spec *spec)
{
    int count = 0;
    for (int length = 1, codes = 0; table && length <= TP_COUNT(spec->counts); length++) {
        count += spec->counts[length - 1] = table->bits[length];
        codes = 2 * codes + table->bits[length];
        if (codes >= 1 << length || count > TP_COUNT(spec->symbols))
            return false;
    }
    for (int i = 0; i < count; i++) {
        if ((spec->symbols[i] = table->huffval[i]) > most_symbol)
            return false;
    }
    return count > 0;
}

static bool describe_component(j_decompress_ptr codec, int index, tp_jpeg_scan *scan)
{
    const int most_dc_bits = 15;
    const jpeg_component_info *from = codec->cur_comp_info[index];
    struct tp_jpeg_component *to = &scan->components[index];
    bool is_alone = codec->num_components == 1; /* then an MCU is one block, whatever it says */
    to->blocks[0] = is_alone ? 1 : from->h_samp_factor;
    to->blocks[1] = is_alone ? 1 : from->v_samp_factor;
    to->dc_table = from->dc_tbl_no;
    to->ac_table = TP_SCAN_TABLES / 2 + from->ac_tbl_no;
    if (from != &codec->comp_info[index] || from->dc_tbl_no > 1 || from->ac_tbl_no > 1 ||
        from->quant_tbl_no >= NUM_QUANT_TBLS || !codec->quant_tbl_ptrs[from->quant_tbl_no])
        return false;
    memcpy(to->steps, codec->quant_tbl_ptrs[from->quant_tbl_no]->quantval, sizeof to->steps);
    return codec->max_h_samp_factor % to->blocks[0] == 0 &&
           codec->max_v_samp_factor % to->blocks[1] == 0 &&
           copy_table(codec->dc_huff_tbl_ptrs[from->dc_tbl_no], most_dc_bits,
                      &scan->tables[to->dc_table]) &&
           copy_table(codec->ac_huff_tbl_ptrs[from->ac_tbl_no], UINT8_MAX,
                      &scan->tables[to->ac_table]);
}

/* For a codec that has read its header from so many bytes of a stream. */
static bool describe(j_decompress_ptr codec, uint64_t taken, uint64_t size, tp_jpeg_scan *scan)
{
    int count = codec->num_components;
    *scan = (tp_jpeg_scan){
        .width = (int)codec->image_width,
        .height = (int)codec->image_height,
        .component_count = count,
        .is_ycbcr = codec->jpeg_color_space == JCS_YCbCr,
        .mcu = {TP_BLOCK_SIDE * (count == 1 ? 1 : codec->max_h_samp_factor),
                TP_BLOCK_SIDE * (count == 1 ? 1 : codec->max_v_samp_factor)},
        .restart_interval = (int)codec->restart_interval,
        .start = taken - codec->src->bytes_in_buffer,
    };
    scan->most_bytes = size - TP_MIN(scan->start, size);
    bool is_ordinary = (count == 1 || count == 3) && codec->comps_in_scan == count &&
                       codec->data_precision == 8 && !codec->progressive_mode &&
                       !codec->arith_code && codec->Ss == 0 && codec->Se == DCTSIZE2 - 1 &&
                       codec->Ah == 0 && codec->Al == 0;
    for (int c = 0; is_ordinary && c < count; c++)
        is_ordinary = describe_component(codec, c, scan);
    /* A block takes two bits at the least, so a header cannot claim much memory for a small file.
     */
    uint64_t mcus = (uint64_t)tp_mcus_along(scan, 0) * (uint64_t)tp_mcus_along(scan, 1);
    return is_ordinary && tp_mcu_blocks(scan) <= TP_MOST_MCU_BLOCKS &&
           mcus * (uint64_t)tp_mcu_blocks(scan) <= 4 * scan->most_bytes;
}

bool tp_jpeg_describe_scan(const tp_decoder *decoder, tp_jpeg_scan *scan)
{
    return !decoder->reduction.factor && tp_jpeg_describe_full_scan(decoder, scan);
}

bool tp_jpeg_describe_full_scan(const tp_decoder *decoder, tp_jpeg_scan *scan)
{
    const tp_input *input = decoder->input;
    return decoder->format == &tp_jpeg_format && !decoder->container->open_ended &&
           S_ISREG(input->status.st_mode) && tp_input_make_seekable(decoder->input, NULL) &&
           describe(decoder->state, input->taken, input->size, scan);
}

static bool describe_stream(j_decompress_ptr codec, tp_jpeg_stream tables, tp_jpeg_stream stream,
                            tp_jpeg_scan *scan)
{
    jpeg_create_decompress(codec);
    if (tables.size) {
        jpeg_mem_src(codec, tables.bytes, tables.size);
        if (jpeg_read_header(codec, FALSE) != JPEG_HEADER_TABLES_ONLY)
            return false;
    }
    jpeg_mem_src(codec, stream.bytes, stream.size);
    jpeg_read_header(codec, TRUE);
    bool is_sampled = codec->max_h_samp_factor > 1 || codec->max_v_samp_factor > 1;
    return !codec->err->num_warnings && !(codec->num_components == 1 && is_sampled) &&
           describe(codec, stream.size, stream.size, scan);
}

bool tp_jpeg_describe_stream(tp_jpeg_stream tables, tp_jpeg_stream stream, tp_jpeg_scan *scan)
{
    tp_jpeg_trap trap = {0};
    struct jpeg_decompress_struct codec = {.err = tp_jpeg_trap_init(&trap)};
    if (setjmp(trap.jump)) {
        jpeg_destroy_decompress(&codec);
        return false;
    }
    bool is_ordinary = describe_stream(&codec, tables, stream, scan);
    jpeg_destroy_decompress(&codec);
    return is_ordinary;
}

static bool add_restart(const tp_jpeg_scan *scan, tp_scan_data *data, int marker)
{
    if (!scan->restart_interval ||
        marker != JPEG_RST0 + (int)((data->earlier_restarts + data->restart_count) % 8))
        return false;
    uint32_t *restarts = tp_grow(data->restarts, data->restart_count, sizeof *restarts, NULL);
    if (!restarts)
        return false;
    data->restarts = restarts;
    restarts[data->restart_count++] = (uint32_t)data->size;
    return true;
}

/* Takes `count` bytes of the file, which lie just after the data. A 0xff at their end is left for
 * the next call. Any number of 0xff may come before a marker. */
static bool unstuff(const tp_jpeg_scan *scan, tp_scan_data *data, size_t count)
{
    const uint8_t *start = data->bytes + data->size, *end = start + count, *at = start;
    while (at < end && !data->is_complete) {
        const uint8_t *mark = memchr(at, 0xff, (size_t)(end - at)), *code = mark;
        size_t plain = (size_t)((mark ? mark : end) - at);
        memmove(data->bytes + data->size, at, plain);
        data->size += plain;
        at += plain;
        while (code && code < end && *code == 0xff)
            code++;
        if (!code || code == end)
            break;
        if (*code == 0 && code == mark + 1)
            data->bytes[data->size++] = 0xff;
        else if (*code == JPEG_EOI)
            data->is_complete = true;
        else if (!add_restart(scan, data, *code))
            return false;
        at = code + 1;
    }
    data->taken += (uint64_t)(at - start);
    return at > start;
}

bool tp_jpeg_read_scan(const tp_decoder *decoder, const tp_jpeg_scan *scan, tp_scan_data *data,
                       size_t size)
{
    const size_t chunk = 128 * TP_KIB; /* which is still in the cache when it is unstuffed */
    const size_t spare =
        4 * TP_KIB; /* for stuffed bytes and markers, so that few reads are short */
    size_t capacity = TP_MIN(size + spare, data->size + scan->most_bytes - data->taken);
    if (size > 256 * TP_MIB || capacity == 0)
        return false;
    if (capacity > data->capacity) {
        uint8_t *bytes = realloc(data->bytes, capacity);
        if (!bytes)
            return false;
        data->bytes = bytes;
        data->capacity = capacity;
    }
    while (!data->is_complete && data->size < size) {
        size_t count =
            tp_input_read_at(decoder->input, scan->start + data->taken, data->bytes + data->size,
                             TP_MIN(chunk, capacity - data->size));
        if (!unstuff(scan, data, count))
            return false;
    }
    return true;
}

bool tp_jpeg_take_scan(const tp_jpeg_scan *scan, uint8_t *stream, tp_scan_data *data)
{
    *data = (tp_scan_data){0};
    data->bytes = stream + scan->start;
    return unstuff(scan, data, scan->most_bytes) && data->is_complete;
}

void tp_scan_data_drop(tp_scan_data *data, size_t size)
{
    size_t dropped = 0;
    while (dropped < data->restart_count && data->restarts[dropped] <= size)
        dropped++;
    for (size_t i = dropped; i < data->restart_count; i++)
        data->restarts[i - dropped] = data->restarts[i] - (uint32_t)size;
    data->restart_count -= dropped;
    data->earlier_restarts += dropped;
    memmove(data->bytes, data->bytes + size, data->size - size);
    data->size -= size;
}

void tp_scan_data_free(tp_scan_data *data)
{
    free(data->bytes);
    free(data->restarts);
    *data = (tp_scan_data){0};
}

bool tp_jpeg_end_scan(const tp_decoder *decoder, const tp_jpeg_scan *scan, const tp_scan_data *data,
                      tp_error *error)
{
    bool ok = tp_jpeg_skip_to_end(decoder, scan->start + data->taken, error);
    return tp_input_check(decoder->input, ok, error);
}
