#include "formats/png/png.h"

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
    {"tIME", 0, 0, DROPPED},
    {"hIST", 0, 0, DROPPED},
    {"iDOT", 0, 0, DROPPED}, /* Apple's offsets into the compressed data */
    {"fcTL", 0, 0, DROPPED},
    {"fdAT", 0, 0, DROPPED},
};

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

static bool add_item(tp_metadata *metadata, const char *type, unsigned traits, const uint8_t *data,
                     size_t size, const char **reason, tp_error *error)
{
    if (strcmp(type, "pHYs") == 0) {
        metadata->resolution[0] = tp_get_be32(data);
        metadata->resolution[1] = tp_get_be32(data + 4);
        metadata->per_metre = data[8] == 1;
        return true;
    }
    tp_text storage = {0}, chunk = {0};
    tp_item item = {.traits = traits};
    if (!tp_png_read_item(type, data, size, &item, &storage))
        *reason = "it is malformed";
    tp_text_add(&chunk, type);
    if (size)
        tp_text_append(&chunk, (const char *)data, size);
    item.chunk = (uint8_t *)chunk.data;
    item.chunk_size = chunk.length;
    if (item.kind == TP_ITEM_TEXT)
        item.traits |= tp_text_traits(item.data, item.size);
    bool ok = storage.failed || chunk.failed ? tp_no_memory(error)
                                             : *reason || tp_metadata_add(metadata, item, error);
    tp_text_free(&storage);
    tp_text_free(&chunk);
    return ok;
}

static bool keep(tp_decoder *decoder, tp_metadata *metadata, bool late, const char *type,
                 const uint8_t *data, size_t size, tp_error *error)
{
    if (strcmp(type, "acTL") == 0) {
        tp_warn(decoder->observer, "%s: only the still image of an animated PNG is read",
                decoder->name);
        return true;
    }
    const struct kind *kind = find_kind(type);
    if (kind && kind->traits & DROPPED)
        return true;
    const char *reason = kind ? reason_to_drop(kind, decoder, late, data, size) : NULL;
    if (!kind && !(type[3] & LOWER_CASE))
        reason = "it is marked as unsafe to copy";
    bool ok = reason || add_item(metadata, type, kind ? kind->traits & ~RULES : 0, data, size,
                                 &reason, error);
    if (reason)
        tp_warn(decoder->observer, "%s: chunk %s is dropped: %s", decoder->name, type, reason);
    return ok;
}

bool tp_png_keep_chunk(tp_decoder *decoder, bool late, const char *type, const uint8_t *data,
                       size_t size, tp_error *error)
{
    if (!(type[0] & LOWER_CASE))
        return tp_fail(error, "critical chunk %s is unknown or out of place", type);
    return (late && S_ISREG(decoder->input->status.st_mode)) ||
           keep(decoder, late ? &decoder->trailer : &decoder->metadata, late, type, data, size,
                error);
}

/* It stops at anything that looks wrong, and leaves reporting that to the decoder. */
bool tp_png_keep_late_chunks(tp_decoder *decoder, uint32_t length, tp_error *error)
{
    const tp_input *input = decoder->input;
    char head[TP_PNG_HEAD + 1] = "", *type = head + 4;
    bool ok = true;
    for (uint64_t at = input->taken + length + TP_PNG_TAIL;
         ok && tp_input_read_at(input, at, head, TP_PNG_HEAD) == TP_PNG_HEAD;
         at += length + TP_PNG_TAIL) {
        length = tp_get_be32((const uint8_t *)head);
        at += TP_PNG_HEAD;
        if (strcmp(type, "IDAT") == 0 || strcmp(type, "fdAT") == 0)
            continue;
        if (!(type[0] & LOWER_CASE) || !tp_is_chunk_type(type) ||
            length > TP_MIN(TP_METADATA_LIMIT, input->size - at))
            break;
        uint8_t *data = tp_alloc(length, 1, error);
        ok = data && keep(decoder, &decoder->metadata, true, type, data,
                          tp_input_read_at(input, at, data, length), error);
        free(data);
    }
    return ok;
}
