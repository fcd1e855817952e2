/* Chooses a page's strips or tiles and their codec, from the input and the user's settings. */
#include "formats/common/pyramids.h"
#include "formats/common/settings.h"
#include "formats/pyramid/halve.h"
#include "formats/tiff/tiff.h"

#include <strings.h>

/* In the order of TP_TIFF_CODECS. */
static const int compressions[] = {COMPRESSION_NONE, COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE,
                                   COMPRESSION_ZSTD, COMPRESSION_JPEG};

enum {
    USUAL_TILE = 256,
    COG_TILE = 512,
    USUAL_QUALITY = 90,
    JPEG_ROW_STEP = 16,
    MOST_JPEG_ROWS = 4096
};

const tp_setting tp_tiff_settings[] = {
    {"tile", TP_SETTING_SIDES, .high = 4096, .step = 16},
    {"predictor", TP_SETTING_CHOICE, .choices = "none|horizontal|float|1|2|3"},
    {0}};

void tp_tiff_narrow(const char *codec, tp_format *format)
{
    if (strcasecmp(codec, "jpeg") != 0)
        return;
    format->name = "TIFF with JPEG";
    format->depths = 1 << TP_DEPTH_U8;
    format->channels = 1 << 1 | 1 << 3;
    format->holds &= ~(unsigned)(TP_HOLDS_BANDS | TP_HOLDS_FORM);
}

/* The input's tiles, unless TIFF forbids their size or they are too large to be of use. */
static int tile_side(int wanted)
{
    return wanted % 16 == 0 && wanted <= TP_TIFF_USUAL_TILE_LIMIT ? wanted : USUAL_TILE;
}

static bool needs_tiles(const tp_layout *layout, tp_pyramid halving)
{
    return halving != TP_PYRAMID_NONE && TP_MAX(layout->width, layout->height) > USUAL_TILE;
}

/* The sides are 0 for strips. */
static void choose_tile(const tp_encoder *encoder, const tp_metadata *metadata, tp_pyramid halving,
                        int tile[2])
{
    for (int i = 0; i < 2; i++) {
        tile[i] = encoder->format == &tp_cog_format ? COG_TILE : tile_side(metadata->tile[i]);
        if (!tile[i] && needs_tiles(&encoder->layout, halving))
            tile[i] = USUAL_TILE;
    }
    tp_setting_sides(encoder, "tile", tile);
}

tp_tiff_chunks tp_tiff_choose_chunks(const tp_encoder *encoder, const tp_metadata *metadata)
{
    tp_pyramid halving = tp_pyramid_method(encoder, metadata);
    int tile[2];
    choose_tile(encoder, metadata, halving, tile);
    int codec = tp_codec_or(encoder, -1), predictor = tp_setting_or(encoder, "predictor", -1);
    bool tiled = tile[0] > 0, compressed = encoder->compression != TP_COMPRESSION(0);
    tp_tiff_chunks chunks = {
        .layout = encoder->layout,
        .width = tiled ? tile[0] : encoder->layout.width,
        .rows = tiled ? tile[1] : encoder->block_rows,
        .tiled = tiled,
        .has_mask = metadata->has_mask,
        .is_cog = encoder->format == &tp_cog_format,
        .levels = 1,
        .halving = halving,
    };
    if (tiled && halving != TP_PYRAMID_NONE)
        chunks.levels = tp_level_count(chunks.layout.width, chunks.layout.height, tile[0], tile[1]);
    chunks.layout.bands -= metadata->has_mask;
    /* ImageJ reads four colour samples of 16 bits only if they are not compressed. */
    if (!encoder->compression && predictor < 0 && metadata->is_uncompressed &&
        tp_is_deep_colour_in_strips(&chunks) && chunks.layout.channels + chunks.layout.bands == 4)
        compressed = false;
    chunks.compression = codec >= 0   ? compressions[codec]
                         : compressed ? COMPRESSION_ADOBE_DEFLATE
                                      : COMPRESSION_NONE;
    chunks.compressed = chunks.compression != COMPRESSION_NONE;
    if (chunks.compression == COMPRESSION_JPEG) {
        chunks.quality = encoder->quality ? encoder->quality : USUAL_QUALITY;
        chunks.sampling = tp_is_grey(&chunks.layout) ? 0 : 1 + (chunks.quality < USUAL_QUALITY);
        chunks.rows = TP_MIN(TP_DIV_UP(chunks.rows, JPEG_ROW_STEP) * JPEG_ROW_STEP, MOST_JPEG_ROWS);
    }
    /* ImageJ ignores the predictor of deflated strips, and shows noise. It opens no tiles at all.
     */
    bool predicts = chunks.compressed && !chunks.quality && (tiled || encoder->compression) &&
                    chunks.layout.depth == TP_DEPTH_U8 && !metadata->form.indexed;
    predictor = predictor < 0 ? predicts : predictor % 3;
    chunks.predictor = predictor ? PREDICTOR_NONE + predictor : 0;
    chunks.by_libtiff = chunks.compression == COMPRESSION_ADOBE_DEFLATE
                            ? chunks.predictor && chunks.layout.depth != TP_DEPTH_U8
                            : chunks.compressed && !chunks.quality;
    chunks.predicted = chunks.predictor && !chunks.by_libtiff;
    return chunks;
}

bool tp_tiff_check_chunks(const tp_tiff_chunks *chunks, const tp_metadata *metadata,
                          tp_error *error)
{
    const tp_layout *layout = &chunks->layout;
    if (!chunks->tiled && chunks->is_cog)
        return tp_misuse(error, "a COG needs tiles; set their size, or write a plain TIFF");
    if (!chunks->tiled && needs_tiles(layout, chunks->halving))
        return tp_misuse(error, "levels need tiles; set their size, or the option pyramid to none");
    if (chunks->predictor && (!chunks->compressed || chunks->quality))
        return tp_misuse(error, "a predictor needs the codec lzw, deflate or zstd");
    if (chunks->predictor == PREDICTOR_FLOATINGPOINT && !tp_is_float(layout->depth))
        return tp_misuse(error, "the float predictor is not for depth %s; use horizontal",
                         tp_depth_name(layout->depth));
    if (chunks->quality && (layout->depth != TP_DEPTH_U8 || tp_has_alpha(layout) || layout->bands ||
                            metadata->form.indexed || metadata->form.photometric))
        return tp_misuse(error, "JPEG holds only grey or RGB of depth 8; state the format, so that "
                                "the image is converted");
    return !chunks->by_libtiff || TIFFIsCODECConfigured((uint16_t)chunks->compression) ||
           tp_fail(error, "libtiff here cannot write TIFF compression %d", chunks->compression);
}
