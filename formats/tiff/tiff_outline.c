#include "formats/tiff/tiff_outline.h"

/* Holds the first hundred fields, and often their values. */
typedef struct window {
    const tp_ifd_source *source;
    uint64_t at;
    size_t size;
    uint8_t bytes[2 * TP_KIB];
} window;

/* 0 for one beyond the end of the file. */
static uint64_t number_at(const window *w, uint64_t at, int bytes)
{
    uint8_t own[8] = {0};
    if (at >= w->at && at - w->at <= w->size && (size_t)bytes <= w->size - (at - w->at))
        memcpy(own, w->bytes + (at - w->at), (size_t)bytes);
    else if (tp_input_read_at(w->source->input, at, own, (size_t)bytes) != (size_t)bytes)
        return 0;
    return tp_get(own, bytes, w->source->little_endian);
}

static void note_tag(tp_tiff_outline *outline, int tag)
{
    outline->may_describe_file |= tag == TIFFTAG_IMAGEDESCRIPTION || tag == TP_TAG_METAMORPH_PLANES;
    outline->link.is_tiled |= tag == TIFFTAG_TILEWIDTH;
    outline->is_map |= tag == TP_TAG_PIXEL_SCALE || tag == TP_TAG_TIE_POINTS ||
                       tag == TP_TAG_TRANSFORMATION || tag == TP_TAG_GDAL_METADATA ||
                       tag == TP_TAG_GDAL_NODATA || tag == TP_TAG_RPC;
}

static void note_integers(const window *w, tp_tiff_outline *outline, int tag, tp_tiff_values values)
{
    tp_tiff_link *link = &outline->link;
    if (tag == TIFFTAG_TILEOFFSETS || tag == TIFFTAG_TILEBYTECOUNTS)
        outline->tile_lists[tag - TIFFTAG_TILEOFFSETS] = values;
    if (tag == TIFFTAG_SUBIFD)
        outline->subs = values;
    if (tag > TIFFTAG_PHOTOMETRIC && tag != TIFFTAG_SAMPLESPERPIXEL &&
        tag != TIFFTAG_PLANARCONFIG && tag != TIFFTAG_SAMPLEFORMAT)
        return;
    uint64_t first = number_at(w, values.at, values.bytes);
    uint16_t small = (uint16_t)TP_MIN(first, UINT16_MAX);
    switch (tag) {
    case TIFFTAG_SUBFILETYPE:
        link->flags |= (uint32_t)first;
        break;
    case TIFFTAG_OSUBFILETYPE:
        link->flags |= first == OFILETYPE_REDUCEDIMAGE ? FILETYPE_REDUCEDIMAGE : 0;
        break;
    case TIFFTAG_IMAGEWIDTH:
    case TIFFTAG_IMAGELENGTH:
        outline->sides[tag - TIFFTAG_IMAGEWIDTH] = values;
        link->sides[tag - TIFFTAG_IMAGEWIDTH] = (uint32_t)TP_MIN(first, UINT32_MAX);
        break;
    case TIFFTAG_BITSPERSAMPLE:
        link->bits = small;
        break;
    case TIFFTAG_COMPRESSION:
        outline->compression = small;
        break;
    case TIFFTAG_PHOTOMETRIC:
        outline->photometric = small;
        break;
    case TIFFTAG_SAMPLESPERPIXEL:
        link->samples = small;
        break;
    case TIFFTAG_PLANARCONFIG:
        outline->is_planar = first == PLANARCONFIG_SEPARATE;
        break;
    case TIFFTAG_SAMPLEFORMAT:
        link->format = small;
        break;
    default:
        break;
    }
}

static bool is_unsigned(uint64_t type)
{
    return type == TIFF_BYTE || type == TIFF_SHORT || type == TIFF_LONG || type == TIFF_LONG8 ||
           type == TIFF_IFD || type == TIFF_IFD8;
}

tp_tiff_outline tp_tiff_outline_of(const tp_ifd_source *source, uint64_t at)
{
    int word = source->big ? 8 : 4, head = source->big ? 8 : 2, entry = 4 + 2 * word;
    tp_tiff_outline outline = {.link = {at, .samples = 1, .bits = 1, .format = SAMPLEFORMAT_UINT},
                               .compression = COMPRESSION_NONE,
                               .photometric = -1};
    window w = {source, at, 0, {0}};
    w.size = tp_input_read_at(source->input, at, w.bytes, sizeof w.bytes);
    uint64_t fields = number_at(&w, at, head), size = (uint64_t)head + fields * (uint64_t)entry;
    if (fields == 0 || fields > TP_MAX_FIELDS || at > source->size || size > source->size - at)
        return outline;
    outline.bytes = size;
    outline.next = number_at(&w, at + size, word);
    /* Backwards, so that the first of two fields with one tag counts, as it does for libtiff. */
    for (size_t i = TP_MIN(fields, (sizeof w.bytes - (size_t)head) / (size_t)entry); i-- > 0;) {
        uint64_t field = at + (uint64_t)head + i * (uint64_t)entry;
        uint64_t type = number_at(&w, field + 2, 2);
        int tag = (int)number_at(&w, field, 2);
        tp_tiff_values values = {field + 4 + (uint64_t)word, number_at(&w, field + 4, word),
                                 (int)tp_field_type_bytes((int)type)};
        note_tag(&outline, tag);
        if (!is_unsigned(type) || values.count == 0)
            continue;
        if (values.count > (uint64_t)(word / values.bytes))
            values.at = number_at(&w, values.at, word);
        note_integers(&w, &outline, tag, values);
    }
    uint32_t flags = outline.link.flags;
    outline.link.kind = flags & FILETYPE_MASK           ? TP_TIFF_MASK
                        : flags & FILETYPE_REDUCEDIMAGE ? TP_TIFF_LEVEL
                                                        : TP_TIFF_PAGE;
    return outline;
}

tp_ifd_source tp_tiff_source(const tp_input *input)
{
    tp_ifd_source source = {.input = input, .size = input->size};
    tp_ifd_read_header(&source, &(uint64_t){0}, NULL);
    return source;
}
