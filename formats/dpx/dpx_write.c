/* Writes DPX, under the input's header if it had one. */
#include "formats/common/container.h"
#include "formats/common/series.h"
#include "formats/common/settings.h"
#include "formats/dpx/dpx.h"

#include <math.h>
#include <stdlib.h>

typedef struct dpx_encoder {
    tp_dpx_rows rows;
    size_t pitch;
    uint8_t header[];
} dpx_encoder;

static uint32_t get(const dpx_encoder *dpx, int at, int bytes)
{
    return (uint32_t)tp_get(dpx->header + at, bytes, dpx->rows.little_endian);
}

static void put(dpx_encoder *dpx, int at, int bytes, uint64_t value)
{
    tp_put(dpx->header + at, bytes, dpx->rows.little_endian, value);
}

/* A number that is not defined has all its bits set, and such a text is empty. */
static void start_header(dpx_encoder *dpx, const tp_film *film)
{
    static const struct {
        int at, bytes;
    } numbers[] = {{TP_DPX_KEY, 4},     {TP_DPX_LOW_CODE, 16},    {TP_DPX_OFFSET, 24},
                   {TP_DPX_BORDER, 24}, {1712, 20} /* of film */, {1920, 11} /* of television */,
                   {1932, 40}};
    const int element_bytes = 72, element_numbers = 40;
    for (int i = 0; i < TP_COUNT(numbers); i++)
        memset(dpx->header + numbers[i].at, 0xff, (size_t)numbers[i].bytes);
    for (int i = 0, at = TP_DPX_SECOND_ELEMENT; i < 7; i++, at += element_bytes)
        memset(dpx->header + at, 0xff, (size_t)element_numbers);
    memcpy(dpx->header, "SDPX", sizeof "SDPX");
    memcpy(dpx->header + TP_DPX_VERSION, "V2.0", sizeof "V2.0");
    put(dpx, TP_DPX_IMAGE_AT, 4, TP_DPX_HEADER_BYTES);
    put(dpx, TP_DPX_ELEMENT_AT, 4, TP_DPX_HEADER_BYTES);
    put(dpx, TP_DPX_DITTO, 4, 1);
    put(dpx, TP_DPX_SECTION_SIZES, 4, TP_DPX_GENERIC_BYTES);
    put(dpx, TP_DPX_SECTION_SIZES + 4, 4, TP_DPX_HEADER_BYTES - TP_DPX_GENERIC_BYTES);
    put(dpx, TP_DPX_ELEMENTS, 2, 1);
    put(dpx, TP_DPX_ASPECT, 4, 1);
    put(dpx, TP_DPX_ASPECT + 4, 4, 1);
    dpx->header[TP_DPX_TRANSFER] = film->dpx_transfer;
    dpx->header[TP_DPX_COLORIMETRY] = film->dpx_colorimetry;
}

static int choose_bits(const tp_encoder *encoder, const tp_film *film)
{
    int asked = tp_setting_or(encoder, "bits", -1);
    int most = encoder->layout.depth == TP_DEPTH_U8 ? 8 : 16;
    if (asked >= 0)
        return (const int[]){10, 12, 16}[asked];
    if (encoder->container->observer->options->depth || film->dpx_bits == 8)
        return most;
    return film->dpx_bits ? film->dpx_bits : encoder->input_depth == TP_DEPTH_U16 ? 16 : 10;
}

/* The codes of the reference levels scale with the samples. */
static void change_bits(dpx_encoder *dpx, int bits)
{
    double old_top = (1 << dpx->header[TP_DPX_BITS]) - 1, top = (1 << bits) - 1;
    for (int at = TP_DPX_LOW_CODE; at <= TP_DPX_HIGH_CODE && !dpx->rows.raw; at += 8) {
        if (old_top > 0 && get(dpx, at, 4) <= old_top)
            put(dpx, at, 4, (uint32_t)lround(get(dpx, at, 4) * top / old_top));
    }
    dpx->header[TP_DPX_BITS] = (uint8_t)bits;
    put(dpx, TP_DPX_PACKING, 2, bits % 8 ? TP_DPX_FILLED_A : TP_DPX_PACKED);
}

static void describe_samples(dpx_encoder *dpx, const tp_layout *layout, int bits)
{
    uint8_t *descriptor = dpx->header + TP_DPX_DESCRIPTOR;
    if (layout->channels > 1)
        *descriptor = layout->channels == 3 ? TP_DPX_RGB : TP_DPX_RGBA;
    else if (*descriptor >= TP_DPX_RGB || !dpx->header[TP_DPX_BITS])
        *descriptor = TP_DPX_LUMA;
    if (bits != dpx->header[TP_DPX_BITS])
        change_bits(dpx, bits);
    uint32_t packing = get(dpx, TP_DPX_PACKING, 2);
    dpx->rows.bits = bits;
    dpx->rows.packing = packing <= TP_DPX_FILLED_B ? (tp_dpx_packing)packing : TP_DPX_PACKED;
    dpx->rows.is_grey = layout->channels == 1;
    dpx->rows.samples = (size_t)layout->width * (size_t)layout->channels;
}

/* Rows like the input's keep its padding. Others end on a word, and state the padding for that:
 * FFmpeg takes it for granted, and OpenImageIO goes by the header. */
static void describe_padding(dpx_encoder *dpx, const tp_item *kept)
{
    size_t bytes = tp_dpx_row_bytes(&dpx->rows);
    bool alike = kept && (size_t)kept->type == bytes;
    dpx->pitch = alike ? (size_t)kept->code : TP_DIV_UP(bytes, 4) * 4;
    if (!alike)
        put(dpx, TP_DPX_ROW_PADDING, 4, dpx->pitch - bytes);
    if (get(dpx, TP_DPX_IMAGE_PADDING, 4) != TP_DPX_UNDEFINED)
        put(dpx, TP_DPX_IMAGE_PADDING, 4, 0);
}

/* The offset says where the image was cut from its original, so only a crop or a pad within the
 * original can keep it. */
static void describe_geometry(dpx_encoder *dpx, const tp_layout *layout,
                              const tp_metadata *metadata)
{
    const tp_transform *transform = &metadata->film.transform;
    put(dpx, TP_DPX_WIDTH, 4, (uint32_t)layout->width);
    put(dpx, TP_DPX_HEIGHT, 4, (uint32_t)layout->height);
    if (metadata->orientation > 1)
        put(dpx, TP_DPX_ORIENTATION, 2, 0);
    if (metadata->film.moved) {
        bool cut = metadata->orientation <= 1 && !tp_transform_turns(transform) &&
                   transform->scale[0] == 1 && transform->scale[1] == 1;
        for (int axis = 0; axis < 2; axis++) {
            double old = get(dpx, TP_DPX_OFFSET + 4 * axis, 4), now = old + transform->origin[axis];
            bool known = cut && now >= 0 && fmax(old, now) < TP_DPX_UNDEFINED;
            put(dpx, TP_DPX_OFFSET + 4 * axis, 4, known ? (uint32_t)now : TP_DPX_UNDEFINED);
        }
        memset(dpx->header + TP_DPX_CENTRE, 0xff, 8);
        memset(dpx->header + TP_DPX_BORDER, 0xff, 8);
    }
    double aspect = tp_pixel_aspect(metadata);
    bool is_stale = metadata->film.moved && tp_transform_is_oblique(transform);
    if ((metadata->resolution[0] > 0 || is_stale) &&
        fabs(aspect * get(dpx, TP_DPX_ASPECT + 4, 4) / get(dpx, TP_DPX_ASPECT, 4) - 1) > 1e-9) {
        int fraction[2];
        tp_nearest_fraction(aspect, fraction);
        put(dpx, TP_DPX_ASPECT, 4, (uint32_t)fraction[0]);
        put(dpx, TP_DPX_ASPECT + 4, 4, (uint32_t)fraction[1]);
    }
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    const tp_item *kept = tp_metadata_find(metadata, TP_ITEM_DPX_HEADER, NULL);
    size_t size = kept ? kept->size : TP_DPX_HEADER_BYTES;
    dpx_encoder *dpx = encoder->state = tp_alloc(1, sizeof *dpx + size, error);
    if (!dpx)
        return false;
    if (kept)
        memcpy(dpx->header, kept->data, size);
    else
        start_header(dpx, &metadata->film);
    dpx->rows.little_endian = *dpx->header == 'X';
    dpx->rows.raw = encoder->container->observer->options->raw;
    describe_samples(dpx, &encoder->layout, choose_bits(encoder, &metadata->film));
    describe_padding(dpx, kept);
    describe_geometry(dpx, &encoder->layout, metadata);
    uint64_t total = size + dpx->pitch * (size_t)encoder->layout.height;
    if (total >= TP_DPX_UNDEFINED)
        return tp_fail(error, "a DPX file is limited to 4 GiB, and this one needs %s",
                       tp_size_text(total).text);
    put(dpx, TP_DPX_FILE_SIZE, 4, total);
    return tp_output_write(encoder->output, dpx->header, size, error);
}

/* One row of 16-bit samples, and after it a block of stored rows. */
static void *create_scratch(const tp_encoder *encoder, tp_error *error)
{
    const dpx_encoder *dpx = encoder->state;
    return tp_alloc(1, dpx->pitch * (size_t)encoder->block_rows + 2 * dpx->rows.samples, error);
}

static bool encode(const tp_encoder *encoder, void *scratch, const tp_region *region,
                   tp_error *error)
{
    const dpx_encoder *dpx = encoder->state;
    const tp_dpx_rows rows = dpx->rows;
    uint16_t *wide = scratch;
    uint8_t *stored = (uint8_t *)(wide + rows.samples);
    bool widens = encoder->layout.depth == TP_DEPTH_U8 && rows.bits > 8;
    (void)error;
    for (size_t y = 0; y < (size_t)region->rect.height; y++) {
        const uint8_t *row = region->pixels + region->stride * y;
        for (size_t i = 0; widens && i < rows.samples; i++)
            wide[i] = (uint16_t)(row[i] * (rows.raw ? 1 : 257));
        tp_dpx_pack(&rows, widens ? (const void *)wide : row, stored + dpx->pitch * y);
    }
    return true;
}

static bool append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    const dpx_encoder *dpx = encoder->state;
    return tp_output_write(encoder->output, (uint16_t *)scratch + dpx->rows.samples,
                           dpx->pitch * (size_t)region->rect.height, error);
}

const tp_format tp_dpx_format = {
    .name = "dpx",
    .extensions = {"dpx"},
    .depths = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    .channels = 1 << 1 | 1 << 3 | 1 << 4,
    .holds = 1 << TP_ITEM_DPX_HEADER | TP_HOLDS_ASPECT,
    .container = &tp_series_hooks,
    .signatures = {"SDPX", "XPDS"},
    .settings = (const tp_setting[]){{"bits", TP_SETTING_CHOICE, .choices = "10|12|16"}, {0}},
    .open_decoder = tp_dpx_open_decoder,
    .decode = tp_dpx_decode,
    .open_encoder = open_encoder,
    .create_scratch = create_scratch,
    .encode = encode,
    .append = append,
    .destroy_scratch = free,
};
