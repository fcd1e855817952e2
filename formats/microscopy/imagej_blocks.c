#include "formats/microscopy/imagej_blocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    TAG_SIZES = 50838,
    TAG_BYTES = 50839,

    /* Each is four letters, read as a big-endian number. */
    MAGIC = 0x494a494a,      /* IJIJ */
    INFO = 0x696e666f,       /* info */
    LABELS = 0x6c61626c,     /* labl: one for each plane */
    PROPERTIES = 0x70726f70, /* prop */
    RANGES = 0x72616e67,     /* rang: one block, with two doubles for each channel */
    LUTS = 0x6c757473        /* luts: one for each channel */
};

/* Selections, overlays and plots are bytes that do not depend on the file's order. */
static int value_bytes(uint32_t code)
{
    return code == RANGES ? 8 : code == INFO || code == LABELS || code == PROPERTIES ? 2 : 1;
}

static bool index_blocks(tp_imagej_blocks *blocks, const tp_field *sizes, size_t total, bool order)
{
    size_t count = sizes->size / 4, end = 0, next = 1;
    for (size_t i = 0; i < count; i++)
        blocks->ends[i] = end += tp_get(sizes->data + 4 * i, 4, TP_LITTLE_ENDIAN);
    size_t header = blocks->ends[0];
    if (end > total || header < 4 || (header - 4) / 8 > TP_IMAGEJ_MAX_TYPES ||
        tp_get(blocks->data, 4, order) != MAGIC)
        return false;
    for (size_t at = 4; at + 8 <= header; at += 8) {
        struct tp_imagej_type type = {(uint32_t)tp_get(blocks->data + at, 4, order), next,
                                      tp_get(blocks->data + at + 4, 4, order)};
        if (type.count > count - next)
            return false;
        for (; next < type.first + type.count; next++)
            tp_reorder(blocks->data + blocks->ends[next - 1],
                       blocks->ends[next] - blocks->ends[next - 1], value_bytes(type.code), order);
        blocks->types[blocks->type_count++] = type;
    }
    return true;
}

bool tp_imagej_blocks_read(tp_imagej_blocks *blocks, const tp_described_file *file, tp_error *error)
{
    const tp_field *sizes = tp_ifd_find(file->first, TAG_SIZES);
    const tp_field *bytes = tp_ifd_find(file->first, TAG_BYTES);
    if (!sizes && !bytes)
        return true;
    if (sizes && bytes && sizes->data && bytes->data && sizes->type == TIFF_LONG && sizes->size) {
        blocks->data = tp_alloc(bytes->size + 1, 1, error);
        blocks->ends = tp_alloc(sizes->size / 4, sizeof *blocks->ends, error);
        if (!blocks->data || !blocks->ends)
            return false;
        memcpy(blocks->data, bytes->data, bytes->size);
        if (index_blocks(blocks, sizes, bytes->size, file->little_endian))
            return true;
    }
    blocks->type_count = 0;
    tp_warn(file->observer,
            "%s: ImageJ's labels, LUTs and overlays are damaged or too large, and are dropped",
            file->name);
    return true;
}

void tp_imagej_blocks_free(tp_imagej_blocks *blocks)
{
    free(blocks->data);
    free(blocks->ends);
}

bool tp_imagej_has_notes(const tp_imagej_blocks *blocks)
{
    bool found = false;
    for (int i = 0; i < blocks->type_count; i++)
        found |= blocks->types[i].code != LUTS && blocks->types[i].code != RANGES;
    return found;
}

bool tp_imagej_range(const tp_imagej_blocks *blocks, int channel, double range[2])
{
    for (int i = 0; channel >= 0 && i < blocks->type_count; i++) {
        const struct tp_imagej_type *type = &blocks->types[i];
        size_t at = blocks->ends[type->first - 1] + 2 * sizeof *range * (size_t)channel;
        if (type->code == RANGES && type->count > 0 &&
            at + 2 * sizeof *range <= blocks->ends[type->first]) {
            memcpy(range, blocks->data + at, 2 * sizeof *range);
            return true;
        }
    }
    return false;
}

/* NULL if there is no such block. */
static const uint8_t *find_block(const tp_imagej_blocks *blocks, uint32_t code, int64_t index,
                                 size_t *size)
{
    for (int i = 0; i < blocks->type_count; i++) {
        const struct tp_imagej_type *type = &blocks->types[i];
        if (type->code == code && (size_t)index < type->count) {
            const size_t *ends = &blocks->ends[type->first + (size_t)index - 1];
            *size = ends[1] - ends[0];
            return blocks->data + ends[0];
        }
    }
    *size = 0;
    return NULL;
}

/* A label is UTF-16, and its first line is the name. */
static void name_by_label(const uint8_t *label, size_t size, char *name)
{
    char text[TP_NAME_BYTES + 4] = "";
    size_t length = 0;
    for (size_t at = 0; at + 2 <= size && length < TP_NAME_BYTES; at += 2) {
        unsigned code = (unsigned)tp_get(label + at, 2, TP_LITTLE_ENDIAN);
        if (code == '\n')
            break;
        int further = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
        text[length++] = (char)(further ? 0xff80U >> further | code >> 6 * further : code);
        while (further-- > 0)
            text[length++] = (char)(0x80 | (code >> 6 * further & 0x3f));
    }
    tp_copy_name(name, text);
}

void tp_imagej_describe_channel(const tp_imagej_blocks *blocks, int index, const int64_t frames[2],
                                tp_volume_channel *channel)
{
    const size_t entries = 256;
    size_t size, last_size;
    const uint8_t *lut = find_block(blocks, LUTS, index, &size);
    channel->has_colour = lut && size == 3 * entries;
    for (size_t i = 0; channel->has_colour && i < 3; i++)
        channel->colour[i] = lut[(i + 1) * entries - 1];
    const uint8_t *label = find_block(blocks, LABELS, frames[0], &size);
    const uint8_t *last = find_block(blocks, LABELS, frames[1], &last_size);
    if (label && last && size == last_size && memcmp(label, last, size) == 0)
        name_by_label(label, size, channel->name);
}

double tp_imagej_displayed(const tp_part *part, double value)
{
    return (value - (part->change.from.depth == TP_DEPTH_S16 ? TP_IMAGEJ_BIAS : 0)) * part->gain +
           (part->change.to.depth == TP_DEPTH_S16 ? TP_IMAGEJ_BIAS : 0);
}

bool tp_imagej_add_tag(const tp_rewrite *rewrite, int tag, int type, const void *data, size_t size,
                       tp_error *error)
{
    tp_item item = {.kind = TP_ITEM_TIFF_TAG,
                    .name = "ImageJ's tags",
                    .code = tag,
                    .type = type,
                    .data = (uint8_t *)data,
                    .size = size};
    return tp_metadata_add(rewrite->metadata, item, error);
}

typedef struct writer {
    tp_text header, body, sizes;
} writer;

static void add_word(tp_text *text, size_t value)
{
    tp_text_append(text, (const char *)&(uint32_t){(uint32_t)value}, 4);
}

/* Copies `count` of a type's blocks: those of the part's channels or of its pages, or else the
 * first ones. It stops at one that the type lacks, but for a label, which is then empty. */
static void copy_blocks(writer *w, const tp_imagej_blocks *blocks,
                        const struct tp_imagej_type *type, const tp_part *part, size_t count)
{
    size_t copied = 0;
    for (; copied < count; copied++) {
        size_t i = type->code == LUTS     ? (size_t)tp_part_place(part, TP_PLANE_C, (int)copied)
                   : type->code == LABELS ? (size_t)tp_part_frame(part, (int64_t)copied)
                                          : copied;
        if (i >= type->count && (type->code != LABELS || !part->frames))
            break;
        const size_t *ends = &blocks->ends[type->first + TP_MIN(i, type->count) - 1];
        size_t size = i < type->count ? ends[1] - ends[0] : 0;
        tp_text_append(&w->body, (const char *)blocks->data + ends[0], size);
        add_word(&w->sizes, size);
    }
    if (copied > 0) {
        add_word(&w->header, type->code);
        add_word(&w->header, copied);
    }
}

static void write_ranges(writer *w, const tp_imagej_blocks *blocks, const tp_part *part)
{
    double range[2];
    int count = 0;
    for (; !part->change.rescales && count < part->size[TP_PLANE_C] &&
           tp_imagej_range(blocks, tp_part_place(part, TP_PLANE_C, count), range);
         count++) {
        const double shown[2] = {tp_imagej_displayed(part, range[0]),
                                 tp_imagej_displayed(part, range[1])};
        tp_text_append(&w->body, (const char *)shown, sizeof shown);
    }
    if (count > 0) {
        add_word(&w->header, RANGES);
        add_word(&w->header, 1);
        add_word(&w->sizes, (size_t)count * sizeof range);
    }
}

static void write_type(writer *w, const tp_imagej_blocks *blocks, const struct tp_imagej_type *type,
                       const tp_rewrite *rewrite)
{
    const tp_part *part = rewrite->parts;
    const tp_change *change = &part->change;
    int channel = part->start[TP_PLANE_C];
    bool has_channels = channel >= 0 &&
                        tp_samples_of(&change->from) == tp_samples_of(&change->to) &&
                        !rewrite->metadata->picked.count;
    bool is_whole = tp_part_is_whole(part, rewrite->description);
    if (type->code == RANGES) {
        if (has_channels)
            write_ranges(w, blocks, part);
    } else if (type->code == LUTS) {
        if (has_channels)
            copy_blocks(w, blocks, type, part, (size_t)part->size[TP_PLANE_C]);
        else
            tp_list_name(rewrite->lost, "ImageJ's LUTs");
    } else if (change->strip) {
        return;
    } else if (type->code == LABELS) {
        if (part->frame >= 0)
            copy_blocks(w, blocks, type, part, (size_t)part->count);
        else
            tp_list_name(rewrite->lost, "ImageJ's labels of the planes");
    } else if (type->code == INFO || type->code == PROPERTIES ||
               (is_whole && !tp_part_moves_pixels(part))) {
        copy_blocks(w, blocks, type, part, type->count);
    } else {
        tp_list_name(rewrite->lost, "ImageJ's ROIs and overlays");
    }
}

bool tp_imagej_blocks_write(const tp_imagej_blocks *blocks, const tp_rewrite *rewrite,
                            tp_error *error)
{
    writer w = {0};
    add_word(&w.header, MAGIC);
    add_word(&w.sizes, 0); /* the header's, once that is known */
    for (int i = 0; i < blocks->type_count; i++)
        write_type(&w, blocks, &blocks->types[i], rewrite);
    size_t header = w.header.length;
    tp_text_append(&w.header, tp_text_string(&w.body), w.body.length);
    bool ok = !(w.header.failed || w.body.failed || w.sizes.failed) || tp_no_memory(error);
    if (ok && header > 4) {
        tp_put((uint8_t *)w.sizes.data, 4, TP_LITTLE_ENDIAN, header);
        ok =
            tp_imagej_add_tag(rewrite, TAG_SIZES, TIFF_LONG, w.sizes.data, w.sizes.length, error) &&
            tp_imagej_add_tag(rewrite, TAG_BYTES, TIFF_BYTE, w.header.data, w.header.length, error);
    }
    tp_text_free(&w.header);
    tp_text_free(&w.body);
    tp_text_free(&w.sizes);
    return ok;
}
