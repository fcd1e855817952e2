#include "formats/zarr/array.h"

#include "base/bytes.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

/* Zarr 3 gives a codec, a grid and the like as a name with a configuration, or as a name alone. */
static const char *name_of(const json_t *part)
{
    return json_is_string(part) ? json_string_value(part) : tp_json_text(part, "name");
}

static const json_t *configuration_of(const json_t *part)
{
    return json_object_get(part, "configuration");
}

static bool read_sizes(const json_t *object, const char *key, int rank, int64_t *sizes,
                       tp_error *error)
{
    const json_t *list = json_object_get(object, key);
    bool ok = json_array_size(list) == (size_t)rank;
    for (int d = 0; ok && d < rank; d++) {
        sizes[d] = json_integer_value(json_array_get(list, (size_t)d));
        ok = sizes[d] >= 1 && sizes[d] <= INT32_MAX;
    }
    return ok || tp_fail(error, "'%s' must be %d whole numbers from 1 to %d", key, rank, INT32_MAX);
}

/* ---- Samples ---- */

static bool read_type(tp_zarr_array *array, const char *name, tp_error *error)
{
    static const struct {
        const char *names[2]; /* in Zarr 2, after the byte order; and in Zarr 3 */
        tp_depth depth;
    } types[] = {
        {{"b1", "bool"}, TP_DEPTH_U8},     {{"u1", "uint8"}, TP_DEPTH_U8},
        {{"i1", "int8"}, TP_DEPTH_S8},     {{"u2", "uint16"}, TP_DEPTH_U16},
        {{"i2", "int16"}, TP_DEPTH_S16},   {{"u4", "uint32"}, TP_DEPTH_U32},
        {{"i4", "int32"}, TP_DEPTH_S32},   {{"u8", "uint64"}, TP_DEPTH_U64},
        {{"i8", "int64"}, TP_DEPTH_S64},   {{"f2", "float16"}, TP_DEPTH_F16},
        {{"f4", "float32"}, TP_DEPTH_F32}, {{"f8", "float64"}, TP_DEPTH_F64},
    };
    bool has_order = array->version == 2 && strspn(name, "<>|") == 1;
    array->big_endian = *name == '>';
    for (int i = 0; i < TP_COUNT(types); i++) {
        if (is(name + has_order, types[i].names[!has_order])) {
            array->depth = types[i].depth;
            array->is_bool = i == 0;
            return true;
        }
    }
    return tp_fail(error,
                   "the data type '%.40s' cannot be read; it must be bool, an integer or a float",
                   name);
}

/* A float's bits in hexadecimal, or a whole number that is too large for Jansson. */
static bool read_digits(const char *text, tp_depth depth, uint64_t *bits)
{
    bool is_hexadecimal = strncmp(text, "0x", 2) == 0;
    if (is_hexadecimal ? strlen(text) != 2 + 2 * tp_sample_bytes(depth)
                       : depth != TP_DEPTH_U64 || !strspn(text, "0123456789"))
        return false;
    char *end;
    errno = 0;
    *bits = strtoull(text, &end, is_hexadecimal ? 16 : 10);
    return !errno && !*end;
}

static bool read_number(const json_t *value, double *number)
{
    const char *text = json_string_value(value);
    *number = json_is_true(value) ? 1 : json_number_value(value);
    if (!text)
        return json_is_number(value) || json_is_boolean(value);
    *number = is(text, "NaN") ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return is(text, "NaN") || is(text + (*text == '-' || *text == '+'), "Infinity") ||
           tp_parse_number(text, number);
}

bool tp_zarr_sample_read(const json_t *value, tp_depth depth, uint8_t sample[8])
{
    uint64_t bits = 0;
    double number;
    if (!json_is_string(value) || !read_digits(json_string_value(value), depth, &bits)) {
        if (!read_number(value, &number) || !(tp_is_float(depth) || tp_is_sample(number, depth)))
            return false;
        bits = json_is_integer(value) && !tp_is_float(depth) ? (uint64_t)json_integer_value(value)
                                                             : tp_sample_bits(number, depth);
    }
    tp_put(sample, (int)tp_sample_bytes(depth), TP_LITTLE_ENDIAN, bits);
    return true;
}

/* ---- Codecs ---- */

static bool refuse_codec(const char *name, tp_error *error)
{
    return tp_fail(error,
                   "the codec '%.40s' cannot be read; those that can are gzip, zlib, zstd, "
                   "blosc, crc32c, bytes, transpose and sharding_indexed",
                   name);
}

static bool refuse_place(const char *name, tp_error *error)
{
    return tp_fail(error, "the codec '%.40s' cannot be read at its place among the others", name);
}

static bool add_byte_codec(tp_zarr_codec *codec, const char *name, tp_error *error)
{
    static const char *const compressors[] = {[TP_ZARR_GZIP] = "gzip",
                                              [TP_ZARR_ZLIB] = "zlib",
                                              [TP_ZARR_ZSTD] = "zstd",
                                              [TP_ZARR_BLOSC] = "blosc"};
    const char *prefix = "numcodecs.";
    const char *own = name + (tp_starts_with(name, strlen(name), prefix) ? strlen(prefix) : 0);
    int found = TP_COUNT(compressors) - 1;
    while (found && !is(own, compressors[found]))
        found--;
    if (!found && !is(own, "crc32c"))
        return refuse_codec(name, error);
    if (codec->has_crc32c || (found && codec->compressor))
        return refuse_place(name, error);
    if (found)
        codec->compressor = (tp_zarr_compressor)found;
    codec->has_crc32c = !found;
    return true;
}

/* Applies each transposition at the start of the list, and counts them in *count. */
static bool read_transposes(const json_t *codecs, int rank, int *order, size_t *count,
                            tp_error *error)
{
    for (*count = 0; is(name_of(json_array_get(codecs, *count)), "transpose"); ++*count) {
        const json_t *list =
            json_object_get(configuration_of(json_array_get(codecs, *count)), "order");
        int before[TP_ZARR_MAX_RANK];
        unsigned taken = 0;
        memcpy(before, order, sizeof before);
        for (int d = 0; d < rank; d++) {
            const json_t *item = json_array_get(list, (size_t)d);
            int64_t from = json_is_integer(item) ? json_integer_value(item) : -1;
            if (json_array_size(list) != (size_t)rank || from < 0 || from >= rank ||
                taken & 1U << from)
                return tp_fail(error, "the order of a transpose must name each dimension once");
            taken |= 1U << from;
            order[d] = before[from];
        }
    }
    return true;
}

/* Reads the codecs from number `first` on, which turn samples into bytes and compress those. */
static bool read_byte_codecs(const json_t *codecs, size_t first, bool *big_endian,
                             tp_zarr_codec *codec, tp_error *error)
{
    const json_t *bytes = json_array_get(codecs, first);
    if (!bytes)
        return tp_fail(error, "its codecs lack 'bytes'");
    if (is(name_of(bytes), "sharding_indexed"))
        return tp_fail(error, "shards within shards cannot be read");
    if (!is(name_of(bytes), "bytes"))
        return add_byte_codec(codec, name_of(bytes), error) && refuse_place(name_of(bytes), error);
    const char *endian = tp_json_text(configuration_of(bytes), "endian");
    *big_endian = is(endian, "big");
    bool ok = *big_endian || !*endian || is(endian, "little") ||
              tp_fail(error, "the byte order '%.40s' is not known", endian);
    for (size_t i = first + 1; ok && i < json_array_size(codecs); i++)
        ok = add_byte_codec(codec, name_of(json_array_get(codecs, i)), error);
    return ok;
}

/* The chunks' shape and the index are in the order that the transpositions so far have made. */
static bool read_sharding(tp_zarr_array *array, const json_t *sharding, tp_error *error)
{
    int64_t chunk[TP_ZARR_MAX_RANK] = {1, 1, 1, 1, 1};
    tp_zarr_codec index = {0};
    if (!read_sizes(sharding, "chunk_shape", array->rank, chunk, error))
        return false;
    if (!read_byte_codecs(json_object_get(sharding, "index_codecs"), 0, &array->index_big_endian,
                          &index, error))
        return tp_fail_in(error, "the shards' index");
    const char *location = tp_json_text(sharding, "index_location");
    array->is_sharded = array->index_is_transposed = true;
    array->index_at_start = is(location, "start");
    array->index_has_crc32c = index.has_crc32c;
    if (index.compressor || !(array->index_at_start || !*location || is(location, "end")))
        return tp_fail(error,
                       "the shards' index must be uncompressed, at their start or their end");
    for (int i = 0; i < array->rank; i++) {
        int d = array->index_order[i] = array->order[i];
        array->chunk[d] = chunk[i];
        if (array->shard[d] % chunk[i] != 0)
            return tp_fail(error, "its shards are not a whole number of chunks");
    }
    return true;
}

static bool read_codecs(tp_zarr_array *array, const json_t *codecs, tp_error *error)
{
    size_t at;
    if (!read_transposes(codecs, array->rank, array->order, &at, error))
        return false;
    if (is(name_of(json_array_get(codecs, at)), "sharding_indexed")) {
        if (at + 1 < json_array_size(codecs))
            return refuse_place(name_of(json_array_get(codecs, at + 1)), error);
        const json_t *sharding = configuration_of(json_array_get(codecs, at));
        codecs = json_object_get(sharding, "codecs");
        if (!read_sharding(array, sharding, error) ||
            !read_transposes(codecs, array->rank, array->order, &at, error))
            return false;
    }
    return read_byte_codecs(codecs, at, &array->big_endian, &array->codec, error);
}

/* ---- The two versions ---- */

static bool read_separator(tp_zarr_array *array, const char *text, tp_error *error)
{
    array->separator = (char)(*text ? *text : array->has_key_prefix ? '/' : '.');
    return !*text || is(text, "/") || is(text, ".") ||
           tp_fail(error, "the separator in its chunks' names must be '/' or '.', not '%.40s'",
                   text);
}

static bool read_version_2(tp_zarr_array *array, const json_t *root, tp_error *error)
{
    const json_t *compressor = json_object_get(root, "compressor");
    const json_t *filter = json_array_get(json_object_get(root, "filters"), 0);
    const char *order = tp_json_text(root, "order");
    if (filter)
        return tp_fail(error, "the filter '%.40s' cannot be read", tp_json_text(filter, "id"));
    if (!is(order, "C") && !is(order, "F"))
        return tp_fail(error, "'order' must be C or F");
    for (int d = 0; is(order, "F") && d < array->rank; d++)
        array->order[d] = array->rank - 1 - d;
    bool ok = read_type(array,
                        json_is_array(json_object_get(root, "dtype")) ? "structured"
                                                                      : tp_json_text(root, "dtype"),
                        error) &&
              read_sizes(root, "chunks", array->rank, array->chunk, error) &&
              read_separator(array, tp_json_text(root, "dimension_separator"), error) &&
              (!compressor || json_is_null(compressor) ||
               add_byte_codec(&array->codec, tp_json_text(compressor, "id"), error));
    memcpy(array->shard, array->chunk, sizeof array->shard);
    return ok;
}

/* A further member may change what the chunks mean, unless it says that it does not. */
static bool check_members(const json_t *root, tp_error *error)
{
    static const char *const known[] = {"zarr_format",     "node_type",           "shape",
                                        "data_type",       "chunk_grid",          "codecs",
                                        "fill_value",      "chunk_key_encoding",  "attributes",
                                        "dimension_names", "storage_transformers"};
    const json_t *transformer = json_array_get(json_object_get(root, "storage_transformers"), 0);
    if (transformer)
        return tp_fail(error, "the storage transformer '%.40s' cannot be read",
                       name_of(transformer));
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)root, key, member)
    {
        bool passes = json_is_false(json_object_get(member, "must_understand"));
        for (int i = 0; i < TP_COUNT(known); i++)
            passes |= is(key, known[i]);
        if (!passes)
            return tp_fail(error, "the extension '%.40s' cannot be read", key);
    }
    return true;
}

static bool read_version_3(tp_zarr_array *array, const json_t *root, tp_error *error)
{
    const json_t *grid = json_object_get(root, "chunk_grid");
    const json_t *keys = json_object_get(root, "chunk_key_encoding");
    if (!is(name_of(grid), "regular"))
        return tp_fail(error, "the chunk grid '%.40s' cannot be read", name_of(grid));
    array->has_key_prefix = is(name_of(keys), "default");
    if (!array->has_key_prefix && !is(name_of(keys), "v2"))
        return tp_fail(error, "the chunk key encoding '%.40s' cannot be read", name_of(keys));
    if (!check_members(root, error) ||
        !read_type(array, name_of(json_object_get(root, "data_type")), error) ||
        !read_separator(array, tp_json_text(configuration_of(keys), "separator"), error) ||
        !read_sizes(configuration_of(grid), "chunk_shape", array->rank, array->shard, error))
        return false;
    memcpy(array->chunk, array->shard, sizeof array->chunk);
    return read_codecs(array, json_object_get(root, "codecs"), error);
}

static bool check_limits(const tp_zarr_array *array, tp_error *error)
{
    double bytes = (double)tp_sample_bytes(array->depth), in_shard = 1, in_all = 1;
    for (int d = 0; d < array->rank; d++) {
        bytes *= (double)array->chunk[d];
        in_shard *= (double)array->shard[d] / (double)array->chunk[d];
        in_all *= ceil((double)array->shape[d] / (double)array->chunk[d]);
    }
    if (bytes > TP_ZARR_MAX_CHUNK_BYTES)
        return tp_fail(error, "its chunks are over the limit of %s",
                       tp_size_text(TP_ZARR_MAX_CHUNK_BYTES).text);
    if (in_shard > TP_ZARR_MAX_SHARD_CHUNKS)
        return tp_fail(error, "its shards are over the limit of %d chunks",
                       TP_ZARR_MAX_SHARD_CHUNKS);
    return in_all <= exp2(TP_ZARR_MAX_CHUNKS_LOG2) ||
           tp_fail(error, "it is over the limit of 2^%d chunks", TP_ZARR_MAX_CHUNKS_LOG2);
}

bool tp_zarr_array_read(tp_zarr_array *array, const json_t *root, const json_t *attributes,
                        tp_error *error)
{
    int64_t version = json_integer_value(json_object_get(root, "zarr_format"));
    size_t rank = json_array_size(json_object_get(root, "shape"));
    if (version != 2 && version != 3)
        return tp_fail(error, "'zarr_format' must be 2 or 3");
    if (rank < 2 || rank > TP_ZARR_MAX_RANK)
        return tp_fail(error, "an image has from 2 to %d dimensions, but it has %zu",
                       TP_ZARR_MAX_RANK, rank);
    *array = (tp_zarr_array){.version = (int)version, .rank = (int)rank, .order = {0, 1, 2, 3, 4}};
    if (!read_sizes(root, "shape", array->rank, array->shape, error) ||
        !(version == 2 ? read_version_2 : read_version_3)(array, root, error))
        return false;
    const json_t *fill = json_object_get(root, "fill_value");
    if (fill && !json_is_null(fill) && !tp_zarr_sample_read(fill, array->depth, array->fill))
        return tp_fail(error, "its fill value is not a value of its data type");
    const json_t *names = json_object_get(root, "dimension_names");
    if (!json_is_array(names))
        names = json_object_get(attributes, "_ARRAY_DIMENSIONS"); /* xarray's */
    for (size_t d = 0; d < rank && json_array_size(names) == rank; d++)
        snprintf(array->names[d], sizeof array->names[d], "%s", name_of(json_array_get(names, d)));
    return check_limits(array, error);
}
