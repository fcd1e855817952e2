#include "formats/png.h"

#include <string.h>

enum {
    DROPPED = 1 << 8,   /* false once the file is written again, or warned about elsewhere */
    REPEATS = 1 << 9,   /* may occur more than once */
    ANYWHERE = 1 << 10, /* may follow the pixels */
    NAMED = 1 << 11,    /* starts with a keyword */
    RULES = DROPPED | REPEATS | ANYWHERE | NAMED,
    UNBOUNDED = INT32_MAX
};

static const struct kind {
    char type[5];
    size_t least, most; /* bytes */
    unsigned traits;
} kinds[] = {
    {"iCCP", 4, UNBOUNDED, TP_DEFINES_COLOUR | TP_DEPENDS_ON_MODEL | NAMED},
    {"sRGB", 1, 1, TP_DEFINES_COLOUR},
    {"gAMA", 4, 4, TP_DEFINES_COLOUR},
    {"cHRM", 32, 32, TP_DEFINES_COLOUR},
    {"cICP", 4, 4, TP_DEFINES_COLOUR},
    {"mDCV", 24, 24, TP_DEFINES_COLOUR},
    {"cLLI", 8, 8, TP_DEPENDS_ON_SAMPLES},
    {"sBIT", 1, 4, TP_DEPENDS_ON_SAMPLES},
    {"sPLT", 3, UNBOUNDED, TP_DEPENDS_ON_SAMPLES | REPEATS | NAMED},
    {"pCAL", 12, UNBOUNDED, TP_DEPENDS_ON_SAMPLES | NAMED},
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

/* Why a known chunk must not be passed on, or NULL. */
static const char *flaw(const struct kind *kind, const tp_reader *reader, bool late,
                        const uint8_t *data, size_t size)
{
    if (size < kind->least || size > kind->most ||
        (kind->traits & NAMED && !has_keyword(data, size)))
        return "it is malformed";
    if (late && !(kind->traits & ANYWHERE))
        return "it must come before the image data";
    if (!(kind->traits & REPEATS) && (tp_metadata_find(&reader->metadata, kind->type) ||
                                      tp_metadata_find(&reader->trailer, kind->type)))
        return "it is the second of its kind";
    return NULL;
}

bool tp_png_keep_chunk(tp_reader *reader, bool late, const char *type, const uint8_t *data,
                       size_t size, tp_error *error)
{
    const int lower_case = 0x20;
    if (!(type[0] & lower_case))
        return tp_fail(error, "critical chunk %s is unknown or out of place", type);
    if (strcmp(type, "acTL") == 0) {
        tp_warn(reader->observer, "%s: only the still image of an animated PNG is read",
                reader->name);
        return true;
    }
    const struct kind *kind = find_kind(type);
    if (kind && kind->traits & DROPPED)
        return true;
    const char *reason = kind ? flaw(kind, reader, late, data, size) : NULL;
    if (!kind && !(type[3] & lower_case))
        reason = "it is marked as unsafe to copy";
    if (reason) {
        tp_warn(reader->observer, "%s: chunk %s is dropped: %s", reader->name, type, reason);
        return true;
    }
    tp_metadata *metadata = late ? &reader->trailer : &reader->metadata;
    if (metadata->bytes + size > TP_PNG_METADATA_LIMIT)
        return tp_fail(error, "its metadata is over the limit of %zu MiB",
                       TP_PNG_METADATA_LIMIT / TP_MIB);
    if (strcmp(type, "pHYs") == 0) {
        metadata->resolution[0] = tp_get_be32(data);
        metadata->resolution[1] = tp_get_be32(data + 4);
        metadata->per_metre = data[8] == 1;
        return true;
    }
    return tp_metadata_add(metadata, type, kind ? kind->traits & ~RULES : 0, data, size, error);
}
