/* Profiles, EXIF, XMP and text as PNG's chunks hold them. */
#include "formats/png/png.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

static const char xmp_keyword[] = "XML:com.adobe.xmp";

static bool inflate_all(const uint8_t *data, size_t size, tp_text *out)
{
    z_stream stream = {.next_in = (uint8_t *)data, .avail_in = (uInt)size};
    int code = inflateInit(&stream);
    while (code == Z_OK && out->length < TP_METADATA_LIMIT / 4) {
        uint8_t block[16 * TP_KIB];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        code = inflate(&stream, Z_NO_FLUSH);
        tp_text_append(out, (const char *)block, sizeof block - stream.avail_out);
    }
    inflateEnd(&stream);
    out->failed |= code == Z_MEM_ERROR;
    return code == Z_STREAM_END;
}

static void append_latin1(tp_text *utf8, const uint8_t *text, size_t size)
{
    tp_text_add(utf8, "");
    for (size_t i = 0; i < size; i++) {
        char pair[2] = {(char)(0xc0 | text[i] >> 6), (char)(0x80 | (text[i] & 0x3f))};
        tp_text_append(utf8, text[i] < 0x80 ? (const char *)text + i : pair,
                       text[i] < 0x80 ? 1 : 2);
    }
}

/* What follows the keyword of an iCCP or a text chunk. */
static bool read_body(const char *type, const uint8_t *at, const uint8_t *end, tp_text *storage)
{
    bool packed = type[0] != 't', latin1 = type[1] != 'C' && type[0] != 'i';
    if (packed && end - at < 2)
        return false;
    if (strcmp(type, "iTXt") == 0) { /* a flag, a method, a language and a translated keyword */
        packed = *at;
        at += 2;
        for (int i = 0; i < 2 && at; i++) {
            at = memchr(at, 0, (size_t)(end - at));
            at = at ? at + 1 : NULL;
        }
    } else {
        at += packed;
    }
    tp_text plain = {0};
    bool ok = at && (!packed || inflate_all(at, (size_t)(end - at), &plain));
    size_t size = !ok ? 0 : packed ? plain.length : (size_t)(end - at);
    const uint8_t *text = ok && !packed ? at : (const uint8_t *)tp_text_string(&plain);
    if (latin1)
        append_latin1(storage, text, size);
    else
        tp_text_append(storage, (const char *)text, size);
    storage->failed |= plain.failed;
    tp_text_free(&plain);
    return ok;
}

bool tp_png_read_item(const char *type, const uint8_t *data, size_t size, tp_item *item,
                      tp_text *storage)
{
    bool profile = strcmp(type, "iCCP") == 0, exif = strcmp(type, "eXIf") == 0;
    static const char jpeg_mark[] = "Exif\0";
    if (exif && size > sizeof jpeg_mark && memcmp(data, jpeg_mark, sizeof jpeg_mark) == 0) {
        data += sizeof jpeg_mark; /* some programs copy it along with a JPEG's EXIF */
        size -= sizeof jpeg_mark;
        item->chunk = NULL;
        item->chunk_size = 0;
    }
    item->kind = exif ? TP_ITEM_EXIF : TP_ITEM_PNG_CHUNK;
    item->data = (uint8_t *)data;
    item->size = size;
    snprintf(item->name, sizeof item->name, "%s", exif ? "EXIF" : type);
    if (!profile && strcmp(type, "tEXt") != 0 && strcmp(type, "zTXt") != 0 &&
        strcmp(type, "iTXt") != 0)
        return true;
    const char *keyword = (const char *)data;
    bool xmp = strcmp(keyword, xmp_keyword) == 0;
    tp_text name = {0};
    append_latin1(&name, data, strlen(keyword));
    snprintf(item->name, sizeof item->name, "%s",
             profile ? "the colour profile"
             : xmp   ? "XMP"
                     : tp_text_string(&name));
    storage->failed |= name.failed;
    tp_text_free(&name);
    bool ok = read_body(type, data + strlen(keyword) + 1, data + size, storage);
    item->kind = profile ? TP_ITEM_PROFILE : xmp ? TP_ITEM_XMP : TP_ITEM_TEXT;
    item->data = (uint8_t *)tp_text_string(storage);
    item->size = storage->length;
    return ok;
}

/* Other formats do not say how their text is encoded. What is not UTF-8 is taken as Latin-1. */
static bool needs_utf8(const uint8_t *text)
{
    bool wide = false;
    while (*text) {
        int more = *text < 0x80                   ? 0
                   : *text < 0xc2 || *text > 0xf4 ? -1
                   : *text < 0xe0                 ? 1
                   : *text < 0xf0                 ? 2
                                                  : 3;
        wide |= more > 0;
        for (text++; more != 0; more--) {
            if (more < 0 || (*text++ & 0xc0) != 0x80)
                return false;
        }
    }
    return wide;
}

static void append_deflated(tp_text *chunk, const tp_item *item)
{
    size_t start = chunk->length;
    uLongf size = compressBound(item->size);
    tp_text_printf(chunk, "%*s", (int)size, "");
    chunk->failed = chunk->failed ||
                    compress((uint8_t *)chunk->data + start, &size, item->data, item->size) != Z_OK;
    chunk->length = start + size;
}

void tp_png_make_chunk(const tp_item *item, tp_text *chunk)
{
    const char *data = (const char *)item->data;
    size_t size = item->size;
    if (item->chunk) {
        data = (const char *)item->chunk;
        size = item->chunk_size;
    } else if (item->kind == TP_ITEM_PROFILE) {
        tp_text_printf(chunk, "iCCPICC profile%c%c", 0, 0);
        append_deflated(chunk, item);
        return;
    } else if (item->kind == TP_ITEM_XMP || item->kind == TP_ITEM_TEXT) {
        const char *keyword = item->kind == TP_ITEM_XMP ? xmp_keyword : item->name;
        bool international = item->kind == TP_ITEM_XMP || needs_utf8(item->data);
        tp_text_printf(chunk, "%s%s", international ? "iTXt" : "tEXt", keyword);
        tp_text_append(chunk, "\0\0\0\0", international ? 5 : 1);
        size = strlen(data);
    } else {
        tp_text_add(chunk, item->kind == TP_ITEM_EXIF ? "eXIf" : item->name);
    }
    tp_text_append(chunk, data, size);
}
