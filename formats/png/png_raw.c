/* ImageMagick's raw profiles. Such a text has the keyword "Raw profile type NAME", and holds a line
 * with a name, a line with the size in bytes, and lines of hexadecimal digits. */
#include "formats/png/png.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char keyword[] = "Raw profile type ";

enum {
    IPTC_RESOURCE = 1028,
    RESOURCE_HEAD = 12 /* "8BIM", its number, an empty name and its size */
};

static bool decode_digits(const char *text, tp_text *bytes)
{
    const char *line = strchr(text + (*text == '\n'), '\n');
    char *at = NULL;
    unsigned long long size = line ? strtoull(line, &at, 10) : 0;
    if (size == 0 || size > strlen(at) / 2)
        return false;
    for (int byte = 0, digits = 0; *at && bytes->length < size && !bytes->failed; at++) {
        int letter = tolower((uint8_t)*at);
        if (isspace(letter))
            continue;
        if (!isxdigit(letter))
            return false;
        byte = (byte << 4 | (isdigit(letter) ? letter - '0' : letter - 'a' + 10)) & UINT8_MAX;
        if (++digits % 2 == 0)
            tp_text_append(bytes, &(char){(char)byte}, 1);
    }
    return bytes->length == size;
}

/* Takes off the mark that the block has in a JPEG, where there is one. */
static bool strip_mark(tp_text *bytes, const char *mark, size_t size)
{
    if (bytes->length <= size || memcmp(bytes->data, mark, size) != 0)
        return false;
    bytes->length -= size;
    memmove(bytes->data, bytes->data + size, bytes->length + 1);
    return true;
}

#define STRIP(mark) strip_mark(bytes, mark, sizeof(mark))

static void wrap_iptc(tp_text *bytes)
{
    uint8_t head[RESOURCE_HEAD] = {'8', 'B', 'I', 'M'};
    tp_put(head + 4, 2, false, IPTC_RESOURCE);
    tp_put_be32(head + 8, (uint32_t)bytes->length);
    tp_text resource = {0};
    tp_text_append(&resource, (const char *)head, sizeof head);
    tp_text_append(&resource, bytes->data, bytes->length + bytes->length % 2);
    tp_text_free(bytes);
    *bytes = resource;
}

static bool is_named(const char *name, const char *one, const char *other)
{
    return strcasecmp(name, one) == 0 || strcasecmp(name, other) == 0;
}

/* Leaves the block as an item holds it. Returns TP_ITEM_TEXT for one that is not understood. */
static tp_item_kind identify(const char *name, tp_text *bytes)
{
    const size_t icc_header = 128, icc_mark_at = 36;
    if (is_named(name, "icc", "icm"))
        return bytes->length > icc_header && memcmp(bytes->data + icc_mark_at, "acsp", 4) == 0
                   ? TP_ITEM_PROFILE
                   : TP_ITEM_TEXT;
    if (is_named(name, "iptc", "8bim")) {
        STRIP("Photoshop 3.0");
        if (*bytes->data == '\x1c') /* the mark of an IPTC record */
            wrap_iptc(bytes);
        return tp_starts_with(bytes->data, bytes->length, "8BIM") ? TP_ITEM_PHOTOSHOP
                                                                  : TP_ITEM_TEXT;
    }
    if (STRIP("http://ns.adobe.com/xap/1.0/") || strcasecmp(name, "xmp") == 0)
        return TP_ITEM_XMP;
    STRIP("Exif\0");
    bool is_tiff = bytes->length >= 8 &&
                   (memcmp(bytes->data, "II*\0", 4) == 0 || memcmp(bytes->data, "MM\0*", 4) == 0);
    return is_tiff ? TP_ITEM_EXIF : TP_ITEM_TEXT;
}

bool tp_png_read_raw_profile(tp_item *item, tp_text *storage)
{
    static const char *const names[TP_ITEM_KINDS] = {[TP_ITEM_PROFILE] = "the colour profile",
                                                     [TP_ITEM_EXIF] = "EXIF",
                                                     [TP_ITEM_XMP] = "XMP",
                                                     [TP_ITEM_PHOTOSHOP] = "IPTC"};
    if (item->kind != TP_ITEM_TEXT || strncmp(item->name, keyword, strlen(keyword)) != 0)
        return true;
    const char *name = item->name + strlen(keyword);
    if (!is_named(name, "exif", "xmp") && !is_named(name, "icc", "icm") &&
        !is_named(name, "iptc", "8bim") && strcasecmp(name, "APP1") != 0)
        return true;
    if (!decode_digits((const char *)item->data, storage))
        return false;
    tp_item_kind kind = identify(name, storage);
    if (kind == TP_ITEM_TEXT)
        return strcasecmp(name, "APP1") == 0; /* that segment has other uses too */
    *item = (tp_item){.kind = kind,
                      .traits = kind == TP_ITEM_PROFILE ? TP_ESSENTIAL | TP_DEPENDS_ON_MODEL : 0,
                      .data = (uint8_t *)storage->data,
                      .size = storage->length};
    snprintf(item->name, sizeof item->name, "%s", names[kind]);
    return true;
}

/* ---- Photoshop's resources ---- */

typedef struct resource {
    int number;
    size_t start, data, size, end; /* offsets into the item, and the size of the data */
} resource;

/* Moves on to the next one, from a zeroed one to the first. */
static bool next_resource(const tp_item *item, resource *r)
{
    r->start = r->end;
    if (r->start + RESOURCE_HEAD > item->size)
        return false;
    const uint8_t *head = item->data + r->start;
    r->number = head[4] << 8 | head[5];
    r->data = r->start + 6 + ((head[6] + 2U) & ~1U) + 4; /* the name is padded to an even size */
    if (r->data > item->size)
        return false;
    r->size = TP_MIN(tp_get_be32(item->data + r->data - 4), item->size - r->data);
    r->end = TP_MIN(r->data + r->size + r->size % 2, item->size);
    return true;
}

bool tp_png_merge_resources(tp_metadata *metadata, const tp_item *item, tp_error *error)
{
    tp_item *old = tp_metadata_find(metadata, TP_ITEM_PHOTOSHOP, NULL);
    if (!old)
        return tp_metadata_add_block(metadata, TP_ITEM_PHOTOSHOP, item->data, item->size, error);
    uint8_t known[(UINT16_MAX + 1) / 8] = {0}; /* a bit for each number */
    tp_text all = {0};
    for (int i = 0; i < 2; i++) {
        const tp_item *from = i ? item : old;
        for (resource r = {0}; next_resource(from, &r);) {
            if (i && known[r.number / 8] & 1 << r.number % 8)
                continue;
            known[r.number / 8] |= (uint8_t)(1 << r.number % 8);
            tp_text_append(&all, (const char *)from->data + r.start, r.end - r.start);
            tp_text_append(&all, "", all.length % 2);
        }
    }
    tp_metadata_remove(metadata, old);
    bool ok = all.failed
                  ? tp_no_memory(error)
                  : tp_metadata_add_block(metadata, TP_ITEM_PHOTOSHOP, all.data, all.length, error);
    tp_text_free(&all);
    return ok;
}

void tp_png_make_resource_chunk(const tp_item *item, bool iptc, tp_text *chunk)
{
    const size_t line_bytes = 36;
    const uint8_t *data = item->data;
    size_t size = 0;
    for (resource r = {0}; !size && next_resource(item, &r);) {
        if (iptc == (r.number == IPTC_RESOURCE)) {
            data = item->data + (iptc ? r.data : 0);
            size = iptc ? r.size : item->size;
        }
    }
    if (size == 0)
        return;
    const char *name = iptc ? "iptc" : "8bim";
    tp_text_printf(chunk, "tEXt%s%s%c\n%s\n%8zu", keyword, name, 0, name, size);
    for (size_t i = 0; i < size; i++)
        tp_text_printf(chunk, "%s%02x", i % line_bytes ? "" : "\n", data[i]);
    tp_text_add(chunk, "\n");
}
