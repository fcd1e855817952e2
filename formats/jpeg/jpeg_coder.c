#include "formats/jpeg/jpeg_coder.h"

#include <stdlib.h>
#include <string.h>

enum {
    START_OF_FRAME = 0xc0,
    START_OF_SCAN = 0xda,
    RESTART_INTERVAL = 0xdd,
    /* The segments that define the tables of luma, or of chroma. */
    STEPS_BYTES = 69,
    CODES_BYTES = 216
};

static void set_up(j_compress_ptr codec, const tp_jpeg_settings *settings)
{
    jpeg_create_compress(codec);
    codec->image_width = (JDIMENSION)settings->width;
    codec->input_components = settings->channels;
    codec->in_color_space = settings->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, settings->quality, TRUE);
    codec->write_JFIF_header = FALSE;
    codec->comp_info[0].h_samp_factor = settings->sampling[0];
    codec->comp_info[0].v_samp_factor = settings->sampling[1];
    if (settings->is_progressive)
        jpeg_simple_progression(codec);
}

/* ---- Tables ---- */

typedef struct jpeg_tables {
    uint16_t steps[2][DCTSIZE2];
    /* A start marker, the steps of both kinds, their codes, and an end marker. */
    uint8_t segments[2 * (STEPS_BYTES + CODES_BYTES) + 16];
} jpeg_tables;

static bool find_tables(const tp_jpeg_settings *settings, jpeg_tables *found, tp_error *error)
{
    tp_jpeg_trap trap = {.error = error};
    struct jpeg_compress_struct codec = {.err = tp_jpeg_trap_init(&trap)};
    if (setjmp(trap.jump)) {
        jpeg_destroy_compress(&codec);
        return false;
    }
    set_up(&codec, settings);
    for (int kind = 0; kind < 2; kind++)
        memcpy(found->steps[kind], codec.quant_tbl_ptrs[kind]->quantval, sizeof *found->steps);
    uint8_t *start = found->segments;
    unsigned long size = sizeof found->segments;
    jpeg_mem_dest(&codec, &start, &size);
    jpeg_write_tables(&codec);
    jpeg_destroy_compress(&codec);
    return true;
}

static void add_bytes(tp_jpeg_header *header, const uint8_t *bytes, size_t size)
{
    memcpy(header->bytes + header->size, bytes, size);
    header->size += size;
}

static void add_segment(tp_jpeg_header *header, int marker, const uint8_t *data, size_t size)
{
    add_bytes(header, (uint8_t[]){0xff, (uint8_t)marker, 0, (uint8_t)(2 + size)}, 4);
    add_bytes(header, data, size);
}

/* It is the header that libjpeg would write, without the cost of starting to compress. */
bool tp_jpeg_make_header(const tp_jpeg_settings *settings, int height, int interval_rows,
                         tp_jpeg_header *header, tp_error *error)
{
    jpeg_tables tables;
    if (!find_tables(settings, &tables, error))
        return false;
    uint8_t count = (uint8_t)settings->channels;
    int across = settings->sampling[0], down = settings->sampling[1];
    /* Each component has a number, its sampling in the frame, and the numbers of its tables. */
    uint8_t frame[] = {8, 0, 0,    0, 0, count, 1, (uint8_t)(across << 4 | down),
                       0, 2, 0x11, 1, 3, 0x11,  1};
    tp_put(frame + 1, 2, false, (uint64_t)height);
    tp_put(frame + 3, 2, false, (uint64_t)settings->width);
    int mcus = interval_rows / (DCTSIZE * down) * TP_DIV_UP(settings->width, DCTSIZE * across);
    uint8_t scan[10] = {count, 1, 0, 2, 0x11, 3, 0x11};
    memcpy(scan + 1 + 2 * count, (uint8_t[]){0, DCTSIZE2 - 1, 0}, 3); /* every coefficient */

    size_t kinds = count == 1 ? 1 : 2;
    header->size = 0;
    add_bytes(header, tables.segments + 2, kinds * STEPS_BYTES);
    add_segment(header, START_OF_FRAME, frame, 6 + 3 * count);
    add_bytes(header, tables.segments + 2 + 2 * STEPS_BYTES, kinds * CODES_BYTES);
    if (mcus)
        add_segment(header, RESTART_INTERVAL, (uint8_t[]){(uint8_t)(mcus >> 8), (uint8_t)mcus}, 2);
    add_segment(header, START_OF_SCAN, scan, 4 + 2 * count);
    return true;
}

bool tp_jpeg_describe_coding(const tp_jpeg_settings *settings, tp_packing *packing)
{
    jpeg_tables tables;
    if (settings->sampling[0] != settings->sampling[1] || settings->is_progressive ||
        settings->width > JPEG_MAX_DIMENSION || !find_tables(settings, &tables, NULL))
        return false;
    packing->kind = TP_PACK_JPEG;
    packing->subsamples = settings->sampling[1] == 2;
    memcpy(packing->steps, tables.steps, sizeof packing->steps);
    return true;
}

/* ---- Scans ---- */

static void reset_buffer(tp_jpeg_coder *coder)
{
    if (coder->file != coder->buffer)
        free(coder->file);
    coder->file = coder->buffer;
    coder->size = coder->capacity;
}

void tp_jpeg_coder_close(tp_jpeg_coder *coder)
{
    jpeg_destroy_compress(&coder->codec);
    reset_buffer(coder);
    free(coder->buffer);
}

/* A row that must be widened is put together after the file's buffer. */
static JSAMPROW row_at(tp_jpeg_coder *coder, const tp_region *region, int y)
{
    uint8_t *row = region->pixels + region->stride * (size_t)TP_MIN(y, region->rect.height - 1);
    if (region->rect.width == coder->settings.width)
        return row;
    size_t pixel = (size_t)coder->settings.channels, used = pixel * (size_t)region->rect.width;
    uint8_t *wide = memcpy(coder->buffer + coder->capacity, row, used);
    for (size_t i = used; i < pixel * (size_t)coder->settings.width; i++)
        wide[i] = wide[i - pixel];
    return wide;
}

static tp_packed code_rows(tp_jpeg_coder *coder, const tp_region *region, int rows)
{
    j_compress_ptr codec = &coder->codec;
    reset_buffer(coder);
    jpeg_mem_dest(codec, &coder->file, &coder->size);
    codec->image_height = (JDIMENSION)rows;
    jpeg_start_compress(codec, TRUE);
    for (int y = 0; y < rows; y++)
        jpeg_write_scanlines(codec, &(JSAMPROW){row_at(coder, region, y)}, 1);
    jpeg_finish_compress(codec);

    const uint8_t *scan = coder->file + 2, *end = coder->file + coder->size - 2;
    for (int marker = 0; !codec->scan_info && marker != START_OF_SCAN;
         scan += 2 + tp_get(scan + 2, 2, false))
        marker = scan[1];
    return (tp_packed){.bytes = scan, .size = (size_t)(end - scan)};
}

bool tp_jpeg_code(tp_jpeg_coder *coder, const tp_region *region, int rows, tp_packed *scan,
                  tp_error *error)
{
    coder->trap.error = error;
    if (setjmp(coder->trap.jump))
        return false;
    if (!coder->buffer) {
        size_t row_bytes = (size_t)coder->settings.width * (size_t)coder->settings.channels;
        coder->capacity = 2 * (row_bytes + 64) * (size_t)coder->usual_rows + 4 * TP_KIB;
        coder->buffer = tp_alloc(coder->capacity + row_bytes, 1, error);
        if (!coder->buffer)
            return false;
        coder->codec.err = tp_jpeg_trap_init(&coder->trap);
        set_up(&coder->codec, &coder->settings);
    }
    *scan = code_rows(coder, region, rows);
    return true;
}
