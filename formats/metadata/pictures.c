#include "formats/metadata/pictures.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

const char *tp_picture_word(tp_picture_kind kind)
{
    return kind == TP_PICTURE_LABEL ? "label" : "macro";
}

const char *tp_picture_ome_id(tp_picture_kind kind)
{
    return kind == TP_PICTURE_LABEL ? "Image:SlideLabel" : "Image:SlideMacro";
}

/* The word starts the second line, after the name of the scanner's library, or the only one. */
tp_picture_kind tp_picture_named(const tp_ifd *ifd)
{
    const tp_field *field = tp_ifd_find(ifd, TIFFTAG_IMAGEDESCRIPTION);
    const char *text = field && field->data ? (const char *)field->data : "";
    const char *line = strchr(text, '\n') ? strchr(text, '\n') + 1 : text;
    tp_picture_kind kind = TP_PICTURE_LABEL;
    while (kind < TP_PICTURE_KINDS &&
           strncasecmp(line, tp_picture_word(kind), strlen(tp_picture_word(kind))) != 0)
        kind++;
    return kind;
}

void tp_picture_lists(const tp_ifd *ifd, const tp_field **offsets, const tp_field **sizes)
{
    bool is_tiled = tp_ifd_find(ifd, TIFFTAG_TILEWIDTH);
    *offsets = tp_ifd_find(ifd, is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS);
    *sizes = tp_ifd_find(ifd, is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS);
}

/* Whether a tag says how to decode and show the pixels. Others might point into the file. */
static bool is_carried(int tag)
{
    static const int tags[] = {
        TIFFTAG_IMAGEWIDTH,   TIFFTAG_IMAGELENGTH,      TIFFTAG_BITSPERSAMPLE,
        TIFFTAG_COMPRESSION,  TIFFTAG_PHOTOMETRIC,      TIFFTAG_FILLORDER,
        TIFFTAG_ORIENTATION,  TIFFTAG_SAMPLESPERPIXEL,  TIFFTAG_ROWSPERSTRIP,
        TIFFTAG_PLANARCONFIG, TIFFTAG_PREDICTOR,        TIFFTAG_COLORMAP,
        TIFFTAG_TILEWIDTH,    TIFFTAG_TILELENGTH,       TIFFTAG_EXTRASAMPLES,
        TIFFTAG_JPEGTABLES,   TIFFTAG_YCBCRSUBSAMPLING, TIFFTAG_REFERENCEBLACKWHITE,
        TIFFTAG_ICCPROFILE};
    bool found = false;
    for (int i = 0; i < TP_COUNT(tags); i++)
        found |= tag == tags[i];
    return found;
}

static bool is_list(const tp_field *field)
{
    return field && field->data && field->size > 0 &&
           (field->type == TIFF_SHORT || field->type == TIFF_LONG || field->type == TIFF_LONG8);
}

static size_t count_of(const tp_field *list)
{
    return list->size / tp_field_type_bytes(list->type);
}

static uint64_t value_of(const tp_field *list, size_t index)
{
    size_t each = tp_field_type_bytes(list->type);
    return tp_get(list->data + index * each, (int)each, TP_LITTLE_ENDIAN);
}

/* Sets the size of all its strips or tiles. */
static bool check(const tp_ifd *ifd, uint64_t file_size, size_t *total, tp_error *error)
{
    const tp_field *offsets, *sizes;
    tp_picture_lists(ifd, &offsets, &sizes);
    bool ok = is_list(offsets) && is_list(sizes) && count_of(offsets) == count_of(sizes);
    const int tags[] = {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH};
    for (int i = 0; i < TP_COUNT(tags); i++)
        ok &= tp_ifd_number(ifd, tags[i], 0) >= 1 && tp_ifd_number(ifd, tags[i], 0) <= INT32_MAX;
    double samples = tp_ifd_number(ifd, TIFFTAG_SAMPLESPERPIXEL, 1);
    *total = 0;
    for (size_t i = 0; ok && i < count_of(sizes); i++) {
        uint64_t offset = value_of(offsets, i), size = value_of(sizes, i);
        ok = offset <= file_size && size <= file_size - offset;
        if (ok && size > TP_PICTURE_LIMIT - *total)
            return tp_fail(error, "it is over the limit of %zu MiB", TP_PICTURE_LIMIT / TP_MIB);
        *total += size;
    }
    if (!ok)
        return tp_fail(error, "it is damaged");
    return (tp_ifd_number(ifd, TIFFTAG_BITSPERSAMPLE, 1) == 8 && samples >= 1 && samples <= 4 &&
            tp_ifd_number(ifd, TIFFTAG_COMPRESSION, 0) != COMPRESSION_OJPEG) ||
           tp_fail(error, "it is not an ordinary picture of 8 bits");
}

static bool gather(const tp_input *input, const tp_ifd *from, size_t total, tp_ifd *to,
                   tp_error *error)
{
    const tp_field *offsets, *sizes;
    tp_picture_lists(from, &offsets, &sizes);
    uint8_t *bytes = tp_alloc(total + 1, 1, error), *next = bytes;
    uint32_t *lengths = bytes ? tp_alloc(count_of(sizes), sizeof *lengths, error) : NULL;
    bool ok = lengths != NULL;
    for (size_t i = 0; ok && i < count_of(sizes); next += lengths[i++]) {
        lengths[i] = (uint32_t)value_of(sizes, i);
        ok = tp_input_read_at(input, value_of(offsets, i), next, lengths[i]) == lengths[i] ||
             tp_fail(error, "it cannot be read");
    }
    ok = ok && tp_ifd_add(to, offsets->tag, TIFF_UNDEFINED, bytes, total, error) &&
         tp_ifd_add(to, sizes->tag, TIFF_LONG, lengths, count_of(sizes) * sizeof *lengths, error);
    free(lengths);
    free(bytes);
    return ok;
}

static bool add_item(tp_metadata *metadata, const tp_ifd *ifd, tp_picture_kind kind,
                     tp_error *error)
{
    tp_text file = {0};
    tp_ifd_write_header(&file, false, 8);
    tp_ifd_write(&file, 0, false, ifd);
    tp_item item = {TP_ITEM_PICTURE, .code = (int)kind, .data = (uint8_t *)file.data,
                    .size = file.length};
    snprintf(item.name, sizeof item.name, "the slide's %s picture", tp_picture_word(kind));
    bool ok = file.failed ? tp_no_memory(error) : tp_metadata_add(metadata, item, error);
    tp_text_free(&file);
    return ok;
}

bool tp_picture_read(tp_metadata *metadata, tp_ifd_source source, uint64_t at, tp_picture_kind kind,
                     bool *is_unfit, tp_error *error)
{
    tp_ifd read, kept = {0};
    size_t total = 0;
    bool ok = tp_ifd_read(&source, at, &read, error);
    bool is_small = source.spent <= TP_PICTURE_LIMIT && read.chunks <= TP_MIB;
    for (size_t i = 0; i < read.count; i++)
        is_small &= read.fields[i].data != NULL;
    ok = ok && (is_small || tp_fail(error, "its tags are too large"));
    if (ok) { /* again with its lists, now that their size is known */
        tp_ifd_free(&read);
        source.keeps_lists = true;
        ok = tp_ifd_read(&source, at, &read, error) && check(&read, source.size, &total, error);
    }
    *is_unfit = !ok && !source.out_of_memory;
    bool is_named = tp_picture_named(&read) == kind;
    char name[16];
    size_t length = (size_t)snprintf(name, sizeof name, "\n%s", tp_picture_word(kind));
    ok = ok && gather(source.input, &read, total, &kept, error) &&
         (is_named ||
          tp_ifd_add(&kept, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, name, length + 1, error));
    for (size_t i = 0; ok && i < read.count; i++) {
        tp_field *field = &read.fields[i];
        if (is_carried(field->tag) || field->tag == TIFFTAG_IMAGEDESCRIPTION)
            ok = tp_ifd_move(&kept, field, error);
    }
    ok = ok && add_item(metadata, &kept, kind, error);
    tp_ifd_free(&read);
    tp_ifd_free(&kept);
    return ok;
}

bool tp_picture_open(const tp_item *item, tp_ifd *ifd, tp_error *error)
{
    tp_ifd_source source = {.bytes = item->data, .size = item->size, .keeps_lists = true};
    return tp_ifd_read(&source, 0, ifd, error);
}
