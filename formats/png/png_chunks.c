#include "formats/png/png.h"

#include "formats/deflate/deflate.h"

#include <stdlib.h>
#include <string.h>

enum {
    DROPPED = 1 << 8,   /* false once the file is written again, or warned about elsewhere */
    REPEATS = 1 << 9,   /* may occur more than once */
    ANYWHERE = 1 << 10, /* may follow the pixels */
    NAMED = 1 << 11,    /* starts with a keyword */
    RULES = DROPPED | REPEATS | ANYWHERE | NAMED,
    UNBOUNDED = INT32_MAX,
    LOWER_CASE = 0x20
};

static const struct kind {
    char type[5];
    size_t least, most; /* bytes */
    unsigned traits;
} kinds[] = {
    {"iCCP", 4, UNBOUNDED, TP_ESSENTIAL | TP_DEPENDS_ON_MODEL | NAMED},
    {"sRGB", 1, 1, TP_ESSENTIAL},
    {"gAMA", 4, 4, TP_ESSENTIAL},
    {"cHRM", 32, 32, TP_ESSENTIAL},
    {"cICP", 4, 4, TP_ESSENTIAL},
    {"mDCV", 24, 24, TP_ESSENTIAL},
    {"cLLI", 8, 8, TP_DEPENDS_ON_SAMPLES},
    {"sBIT", 1, 4, TP_DEPENDS_ON_SAMPLES},
    {"sPLT", 3, UNBOUNDED, TP_DEPENDS_ON_SAMPLES | REPEATS | NAMED},
    {"pCAL", 12, UNBOUNDED, TP_ESSENTIAL | NAMED},
    {"oFFs", 9, 9, TP_DEPENDS_ON_SIZE},
    {"sCAL", 4, UNBOUNDED, TP_DEPENDS_ON_SIZE},
    {"sTER", 1, 1, TP_DEPENDS_ON_SIZE},
    {"pHYs", 9, 9, 0},
    {"bKGD", 1, 6, 0},
    {"eXIf", 4, UNBOUNDED, ANYWHERE},
    {"tEXt", 2, UNBOUNDED, REPEATS | ANYWHERE | NAMED},
    {"zTXt", 3, UNBOUNDED, REPEATS | ANYWHERE | NAMED},
    {"iTXt", 6, UNBOUNDED, REPEATS | ANYWHERE | NAMED},
    {"tRNS", 0, UNBOUNDED, 0}, /* the header takes it, unless it comes too late */
    {"tIME", 0, 0, DROPPED},
    {"hIST", 0, 0, DROPPED},
    {"iDOT", 0, 0, DROPPED}, /* Apple's offsets into the compressed data */
    {"acTL", 0, 0, DROPPED},
    {"fcTL", 0, 0, DROPPED},
    {"fdAT", 0, 0, DROPPED},
};

bool tp_png_parse_head(const uint8_t head[TP_PNG_HEAD], tp_png_chunk *chunk)
{
    *chunk = (tp_png_chunk){.size = tp_get_be32(head)};
    memcpy(chunk->type, head + 4, 4);
    return chunk->size <= INT32_MAX && tp_is_chunk_type(chunk->type);
}

size_t tp_png_finish_chunk(uint8_t *chunk, const char *type, size_t size)
{
    tp_put_be32(chunk, (uint32_t)size);
    memcpy(chunk + 4, type, 4);
    tp_put_be32(chunk + TP_PNG_HEAD + size, tp_crc32(0, chunk + 4, 4 + size));
    return TP_PNG_HEAD + size + TP_PNG_TAIL;
}

/* The chunk's data is followed by its CRC, which gives way to a zero. */
static void check_crc(tp_png_chunk *chunk)
{
    uint32_t crc = tp_crc32(0, (const uint8_t *)chunk->type, 4);
    chunk->intact =
        tp_crc32(crc, chunk->data, chunk->size) == tp_get_be32(chunk->data + chunk->size);
    chunk->data[chunk->size] = 0;
}

bool tp_png_read_body(tp_input *input, tp_png_chunk *chunk, bool *cut, tp_error *error)
{
    size_t size = (size_t)chunk->size + TP_PNG_TAIL;
    *cut = input->seekable && input->taken + size > input->size;
    if (*cut) {
        tp_input_seek(input, input->size);
        return true;
    }
    if (chunk->size > TP_METADATA_LIMIT) { /* or else its length is damaged */
        *cut = tp_input_read(input, NULL, TP_METADATA_LIMIT) < TP_METADATA_LIMIT;
        return *cut || tp_fail(error, "chunk %s is over the limit of %zu MiB", chunk->type,
                               TP_METADATA_LIMIT / TP_MIB);
    }
    chunk->data = tp_alloc(size, 1, error);
    if (!chunk->data)
        return false;
    *cut = tp_input_read(input, chunk->data, size) < size;
    check_crc(chunk);
    return true;
}

void tp_png_warn_dropped(const tp_decoder *decoder, const char *type, const char *reason)
{
    tp_warn(decoder->observer, "%s: chunk %s is dropped: %s", decoder->name, type, reason);
}

static const struct kind *find_kind(const char *type)
{
    for (int i = 0; i < TP_COUNT(kinds); i++) {
        if (strcmp(kinds[i].type, type) == 0)
            return &kinds[i];
    }
    return NULL;
}

static bool has_keyword(const uint8_t *data, size_t size)
{
    const size_t longest = 79;
    return data[0] && memchr(data, 0, TP_MIN(size, longest + 1));
}

static bool has_chunk(const tp_metadata *metadata, const char *type)
{
    for (size_t i = 0; i < metadata->count; i++) {
        if (metadata->items[i].chunk && memcmp(metadata->items[i].chunk, type, 4) == 0)
            return true;
    }
    return false;
}

/* Why a known chunk must not be passed on, or NULL. */
static const char *reason_to_drop(const struct kind *kind, const tp_decoder *decoder, bool late,
                                  const uint8_t *data, size_t size)
{
    if (size < kind->least || size > kind->most ||
        (kind->traits & NAMED && !has_keyword(data, size)))
        return "it is malformed";
    if (late && !(kind->traits & ANYWHERE))
        return "it must come before the image data";
    if (!(kind->traits & REPEATS) &&
        (has_chunk(&decoder->metadata, kind->type) || has_chunk(&decoder->trailer, kind->type)))
        return "it is the second of its kind";
    return NULL;
}

/* A file has one profile, one EXIF and one XMP. PNG's own chunk wins over a raw profile, which is
 * the item without a chunk. ImageMagick writes both, and that needs no warning. */
static bool add_block(tp_decoder *decoder, tp_metadata *metadata, tp_item item, const char **reason,
                      tp_error *error)
{
    tp_item *own = tp_metadata_find(metadata, item.kind, NULL);
    const tp_item *other = own ? own : tp_metadata_find(&decoder->metadata, item.kind, NULL);
    if (!other)
        return tp_metadata_add(metadata, item, error);
    if (other->size != item.size || memcmp(other->data, item.data, item.size) != 0)
        tp_warn(decoder->observer, "%s: it states %s twice, and one is dropped", decoder->name,
                item.name);
    else if (item.chunk && other->chunk)
        *reason = "it is the second of its kind";
    if (!own || own->chunk || !item.chunk)
        return true;
    tp_metadata_remove(metadata, own);
    return tp_metadata_add(metadata, item, error);
}

static bool add_item(tp_decoder *decoder, tp_metadata *metadata, tp_item item, const char **reason,
                     tp_error *error)
{
    if (item.kind == TP_ITEM_PROFILE && metadata == &decoder->trailer) {
        *reason = "a profile on a pipe must come before the image data";
        return true;
    }
    if (item.kind == TP_ITEM_TEXT)
        item.traits |= tp_text_traits(item.data, item.size);
    if (item.kind == TP_ITEM_TEXT || item.kind == TP_ITEM_PNG_CHUNK)
        return tp_metadata_add(metadata, item, error);
    return item.kind == TP_ITEM_PHOTOSHOP ? tp_png_merge_resources(metadata, &item, error)
                                          : add_block(decoder, metadata, item, reason, error);
}

static bool add_chunk(tp_decoder *decoder, tp_metadata *metadata, const tp_png_chunk *chunk,
                      unsigned traits, const char **reason, tp_error *error)
{
    if (strcmp(chunk->type, "pHYs") == 0) {
        if (metadata->resolution[0] > 0) {
            *reason = "it is the second of its kind";
            return true;
        }
        metadata->resolution[0] = tp_get_be32(chunk->data);
        metadata->resolution[1] = tp_get_be32(chunk->data + 4);
        metadata->per_metre = chunk->data[8] == 1;
        return true;
    }
    tp_text storage = {0}, raw = {0}, whole = {0};
    tp_text_add(&whole, chunk->type);
    tp_text_append(&whole, (const char *)chunk->data, chunk->size);
    tp_item item = {.traits = traits, .chunk = (uint8_t *)whole.data, .chunk_size = whole.length};
    if (!tp_png_read_item(chunk->type, chunk->data, chunk->size, &item, &storage) ||
        (!storage.failed && !tp_png_read_raw_profile(&item, &raw)))
        *reason = "it is malformed";
    bool ok = storage.failed || raw.failed || whole.failed
                  ? tp_no_memory(error)
                  : *reason || add_item(decoder, metadata, item, reason, error);
    tp_text_free(&storage);
    tp_text_free(&raw);
    tp_text_free(&whole);
    return ok;
}

static bool keep(tp_decoder *decoder, tp_metadata *metadata, bool late, const tp_png_chunk *chunk,
                 tp_error *error)
{
    const char *type = chunk->type, *reason = NULL;
    const struct kind *kind = find_kind(type);
    bool animates =
        strcmp(type, "acTL") == 0 || strcmp(type, "fcTL") == 0 || strcmp(type, "fdAT") == 0;
    if (animates && decoder->format != &tp_apng_format)
        tp_warn(decoder->observer,
                "%s: only the still image of this animated PNG is read, as its animation is "
                "incomplete or follows another image",
                decoder->name);
    if (animates || (kind && kind->traits & DROPPED && chunk->intact))
        return true;
    if (!chunk->intact)
        reason = "it fails its CRC checksum";
    else if (kind)
        reason = reason_to_drop(kind, decoder, late, chunk->data, chunk->size);
    else if (!(type[3] & LOWER_CASE))
        reason = "it is marked as unsafe to copy";
    bool ok = reason ||
              add_chunk(decoder, metadata, chunk, kind ? kind->traits & ~RULES : 0, &reason, error);
    if (reason)
        tp_png_warn_dropped(decoder, type, reason);
    return ok;
}

bool tp_png_keep_chunk(tp_decoder *decoder, bool late, const tp_png_chunk *chunk, tp_error *error)
{
    if (tp_is_critical_chunk(chunk->type))
        return tp_fail(error, "critical chunk %s is unknown or out of place", chunk->type);
    return (late && decoder->input->seekable) ||
           keep(decoder, late ? &decoder->trailer : &decoder->metadata, late, chunk, error);
}

/* It stops at anything that looks wrong, and leaves reporting that to the decoder. */
bool tp_png_keep_late_chunks(tp_decoder *decoder, uint32_t length, tp_error *error)
{
    const tp_input *input = decoder->input;
    uint8_t head[TP_PNG_HEAD];
    tp_png_chunk chunk = {0};
    bool ok = true;
    for (uint64_t at = input->taken + length + TP_PNG_TAIL;
         ok && tp_input_read_at(input, at, head, sizeof head) == sizeof head &&
         tp_png_parse_head(head, &chunk) && strcmp(chunk.type, "IEND") != 0;
         at += (uint64_t)chunk.size + TP_PNG_TAIL) {
        at += TP_PNG_HEAD;
        if (tp_is_critical_chunk(chunk.type) ||
            (strcmp(chunk.type, "fdAT") == 0 && decoder->format == &tp_apng_format))
            continue;
        size_t size = (size_t)chunk.size + TP_PNG_TAIL;
        if (chunk.size > TP_METADATA_LIMIT || at + size > input->size)
            break;
        chunk.data = tp_alloc(size, 1, error);
        if (!chunk.data)
            return false;
        tp_input_read_at(input, at, chunk.data, size);
        check_crc(&chunk);
        ok = keep(decoder, &decoder->metadata, true, &chunk, error);
        free(chunk.data);
    }
    return ok;
}
