/* The JSON files of a store. Those of the arrays have no text of the user's. */
#include "formats/zarr/ngff.h"
#include "formats/zarr/write/image.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void add_numbers(tp_text *text, const int64_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        tp_text_printf(text, "%s%" PRId64, i ? ", " : "[", numbers[i]);
    tp_text_add(text, "]");
}

static void add_fill(tp_text *text, const tp_zarr_array *array)
{
    uint64_t bits;
    memcpy(&bits, array->fill, sizeof bits);
    double value = tp_sample_value(bits, array->depth);
    if (array->depth == TP_DEPTH_U64)
        tp_text_printf(text, "%" PRIu64, bits);
    else if (!tp_is_float(array->depth))
        tp_text_printf(text, "%" PRId64,
                       array->depth == TP_DEPTH_S64 ? (int64_t)bits : (int64_t)value);
    else
        tp_text_add(text, isnan(value)      ? "\"NaN\""
                          : isfinite(value) ? tp_number_text(value).text
                          : value > 0       ? "\"Infinity\""
                                            : "\"-Infinity\"");
}

/* A fill value alone does not say that it means nodata. */
static void add_attributes(tp_text *text, const tp_zarr_image *image)
{
    tp_text_add(text, image->has_nodata ? "{\"nodata\": " : "{");
    if (image->has_nodata)
        add_fill(text, &image->array);
    tp_text_add(text, "}");
}

static int stated_level(const tp_zarr_codec *codec)
{
    return codec->level < 0 ? 1 : codec->level;
}

static void add_version_2(tp_text *text, const tp_zarr_array *array)
{
    const tp_zarr_codec *codec = &array->codec;
    size_t bytes = tp_sample_bytes(array->depth);
    tp_text_add(text, "  \"chunks\": ");
    add_numbers(text, array->chunk, array->rank);
    tp_text_printf(text, ",\n  \"dtype\": \"%c%c%zu\",\n  \"compressor\": ", bytes > 1 ? '<' : '|',
                   tp_is_float(array->depth)            ? 'f'
                   : tp_is_signed_integer(array->depth) ? 'i'
                                                        : 'u',
                   bytes);
    if (codec->compressor == TP_ZARR_NONE)
        tp_text_add(text, "null");
    else if (codec->compressor == TP_ZARR_BLOSC)
        tp_text_printf(text,
                       "{\"id\": \"blosc\", \"cname\": \"zstd\", \"clevel\": %d, \"shuffle\": 1, "
                       "\"blocksize\": 0}",
                       codec->level);
    else
        tp_text_printf(text, "{\"id\": \"%s\", \"level\": %d}",
                       codec->compressor == TP_ZARR_GZIP ? "gzip" : "zstd", stated_level(codec));
    tp_text_add(text, ",\n  \"filters\": null,\n  \"order\": \"C\",\n"
                      "  \"dimension_separator\": \"/\"");
}

#define BYTES_CODEC "{\"name\": \"bytes\", \"configuration\": {\"endian\": \"little\"}}"

static void add_chunk_codecs(tp_text *text, const tp_zarr_codec *codec)
{
    tp_text_add(text, "[" BYTES_CODEC);
    if (codec->compressor == TP_ZARR_BLOSC)
        tp_text_printf(text,
                       ", {\"name\": \"blosc\", \"configuration\": {\"cname\": \"zstd\", "
                       "\"clevel\": %d, \"shuffle\": \"shuffle\", \"typesize\": %d, "
                       "\"blocksize\": 0}}",
                       codec->level, codec->sample_bytes);
    else if (codec->compressor != TP_ZARR_NONE)
        tp_text_printf(text, ", {\"name\": \"%s\", \"configuration\": {\"level\": %d%s}}",
                       codec->compressor == TP_ZARR_GZIP ? "gzip" : "zstd", stated_level(codec),
                       codec->has_checksum ? ", \"checksum\": true" : "");
    tp_text_add(text, "]");
}

static void add_version_3(tp_text *text, const tp_zarr_image *image, const tp_zarr_array *array)
{
    tp_text_printf(text, "  \"node_type\": \"array\",\n  \"data_type\": \"%s%zu\",\n",
                   tp_is_float(array->depth)            ? "float"
                   : tp_is_signed_integer(array->depth) ? "int"
                                                        : "uint",
                   8 * image->sample_bytes);
    tp_text_add(text, "  \"chunk_grid\": {\"name\": \"regular\", \"configuration\": "
                      "{\"chunk_shape\": ");
    add_numbers(text, array->shard, array->rank);
    tp_text_add(text, "}},\n  \"chunk_key_encoding\": {\"name\": \"default\", \"configuration\": "
                      "{\"separator\": \"/\"}},\n  \"codecs\": ");
    if (array->is_sharded) {
        tp_text_add(text,
                    "[{\"name\": \"sharding_indexed\", \"configuration\": {\"chunk_shape\": ");
        add_numbers(text, array->chunk, array->rank);
        tp_text_add(text, ", \"codecs\": ");
    }
    add_chunk_codecs(text, &array->codec);
    if (array->is_sharded)
        tp_text_add(text, ", \"index_codecs\": [" BYTES_CODEC ", {\"name\": \"crc32c\"}], "
                          "\"index_location\": \"end\"}}]");
    for (int d = 0; d < array->rank; d++)
        tp_text_printf(text, "%s\"%s\"", d ? ", " : ",\n  \"dimension_names\": [", array->names[d]);
    tp_text_add(text, "],\n  \"attributes\": ");
    add_attributes(text, image);
}

void tp_zarr_array_document(const tp_zarr_image *image, int level, tp_text *text)
{
    tp_zarr_array array = tp_zarr_level_array(image, level);
    tp_text_printf(text, "{\n  \"zarr_format\": %d,\n  \"shape\": ", array.version);
    add_numbers(text, array.shape, array.rank);
    tp_text_add(text, ",\n  \"fill_value\": ");
    add_fill(text, &array);
    tp_text_add(text, ",\n");
    if (array.version == 2)
        add_version_2(text, &array);
    else
        add_version_3(text, image, &array);
    tp_text_add(text, "\n}\n");
}

/* Frees the text. A level of -1 is the group. */
static bool put(tp_partial *partial, int level, const char *name, tp_text *text, tp_error *error)
{
    char path[32];
    snprintf(path, sizeof path, "%d/%s", level, name);
    bool ok = text->failed ? tp_no_memory(error)
                           : tp_partial_put(partial, level < 0 ? name : path, text->data,
                                            text->length, error);
    tp_text_free(text);
    return ok;
}

bool tp_zarr_write_documents(const tp_zarr_image *image, const tp_volume *volume,
                             tp_partial *partial, tp_error *error)
{
    bool is_old = image->array.version == 2, ok = true;
    tp_text text = {0};
    for (int level = 0; ok && level < image->level_count; level++) {
        tp_zarr_array_document(image, level, &text);
        ok = put(partial, level, is_old ? ".zarray" : "zarr.json", &text, error);
        if (ok && is_old && image->has_nodata) {
            add_attributes(&text, image);
            ok = put(partial, level, ".zattrs", &text, error);
        }
    }
    const tp_ngff_output group = {volume, image->array.depth, image->level_count,
                                  image->halver.method == TP_PYRAMID_NEAREST, image->array.version};
    ok = ok && tp_ngff_write(&group, &text, error) &&
         put(partial, -1, is_old ? ".zattrs" : "zarr.json", &text, error);
    if (ok && is_old) {
        tp_text_add(&text, "{\"zarr_format\": 2}\n");
        ok = put(partial, -1, ".zgroup", &text, error);
    }
    tp_text_free(&text);
    return ok;
}
