#include "formats/metadata/ifd.h"

#include "formats/metadata/metadata.h"

#include <stdlib.h>
#include <string.h>

size_t tp_field_type_bytes(int type)
{
    static const uint8_t bytes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type >= 0 && type < TP_COUNT(bytes) ? bytes[type] : 0;
}

static bool fetch(const tp_ifd_source *source, uint64_t at, void *data, size_t size)
{
    if (at > source->size || size > source->size - at)
        return false;
    if (source->input)
        return tp_input_read_at(source->input, at, data, size) == size;
    memcpy(data, source->bytes + at, size);
    return true;
}

const tp_field *tp_ifd_find(const tp_ifd *ifd, int tag)
{
    for (size_t i = 0; ifd && i < ifd->count; i++) {
        if (ifd->fields[i].tag == tag)
            return &ifd->fields[i];
    }
    return NULL;
}

double tp_ifd_number(const tp_ifd *ifd, int tag, double otherwise)
{
    const tp_field *field = tp_ifd_find(ifd, tag);
    if (!field || field->size == 0 || !field->data)
        return otherwise;
    if (field->type != TIFF_RATIONAL)
        return (double)tp_get(field->data, (int)tp_field_type_bytes(field->type), TP_LITTLE_ENDIAN);
    double under = (double)tp_get(field->data + 4, 4, TP_LITTLE_ENDIAN);
    return under > 0 ? (double)tp_get(field->data, 4, TP_LITTLE_ENDIAN) / under : otherwise;
}

bool tp_ifd_move(tp_ifd *ifd, tp_field *field, tp_error *error)
{
    size_t place = ifd->count; /* fields are kept in the order of their tags */
    while (place > 0 && ifd->fields[place - 1].tag > field->tag)
        place--;
    if (place > 0 && ifd->fields[place - 1].tag == field->tag)
        return true;
    tp_field *fields = tp_grow(ifd->fields, ifd->count, sizeof *fields, error);
    if (!fields)
        return false;
    memmove(fields + place + 1, fields + place, (ifd->count++ - place) * sizeof *fields);
    fields[place] = *field;
    ifd->fields = fields;
    field->data = NULL;
    field->child = NULL;
    return true;
}

bool tp_ifd_add(tp_ifd *ifd, int tag, int type, const void *data, size_t size, tp_error *error)
{
    tp_field field = {.tag = tag, .type = type, .size = size, .data = tp_alloc(size + 1, 1, error)};
    bool ok = field.data && memcpy(field.data, data, size) && tp_ifd_move(ifd, &field, error);
    free(field.data);
    return ok;
}

static bool read_field(tp_ifd_source *source, const uint8_t *entry, uint64_t at, tp_ifd *ifd,
                       tp_error *error)
{
    bool order = source->little_endian;
    int word = source->big ? 8 : 4;
    tp_field field = {.tag = (int)tp_get(entry, 2, order),
                      .type = (int)tp_get(entry + 2, 2, order)};
    uint64_t count = tp_get(entry + 4, word, order), each = tp_field_type_bytes(field.type);
    if (field.tag == TIFFTAG_STRIPOFFSETS || field.tag == TIFFTAG_TILEOFFSETS)
        ifd->chunks = count;
    bool is_list = field.tag == TIFFTAG_STRIPOFFSETS || field.tag == TIFFTAG_STRIPBYTECOUNTS ||
                   field.tag == TIFFTAG_TILEOFFSETS || field.tag == TIFFTAG_TILEBYTECOUNTS;
    if ((is_list && !source->keeps_lists) || each == 0 || count > source->size / each)
        return true;
    field.size = count * each;
    field.at = field.size <= (size_t)word ? at + 4 + word : tp_get(entry + 4 + word, word, order);
    /* Photoshop keeps whole layers in a field, and those must not make the image unreadable. */
    if (!source->keeps_lists && source->spent + field.size > TP_METADATA_LIMIT / 2)
        return tp_ifd_move(ifd, &field, error);
    source->spent += field.size + sizeof field;
    field.data = tp_alloc(field.size + 1, 1, error);
    bool ok = field.data != NULL;
    if (ok && fetch(source, field.at, field.data, field.size)) {
        bool pairs = field.type == TIFF_RATIONAL || field.type == TIFF_SRATIONAL;
        tp_reorder(field.data, field.size, pairs ? 4 : (int)each, order);
        ok = tp_ifd_move(ifd, &field, error);
    }
    free(field.data);
    return ok;
}

static bool read_directory(tp_ifd_source *source, uint64_t at, tp_ifd *ifd, tp_error *error)
{
    int word = source->big ? 8 : 4, head = source->big ? 8 : 2, entry_bytes = 4 + 2 * word;
    uint8_t bytes[20] = {0};
    bool whole = fetch(source, at, bytes, (size_t)head);
    uint64_t count = tp_get(bytes, head, source->little_endian);
    if (!whole || count > TP_MAX_FIELDS)
        return tp_fail(error, "its directory is damaged or lies beyond the end of the file");
    for (at += head; count > 0; count--, at += entry_bytes) {
        if (!fetch(source, at, bytes, (size_t)entry_bytes))
            return tp_fail(error, "its directory is cut short");
        if (!read_field(source, bytes, at, ifd, error)) {
            source->out_of_memory = true;
            return false;
        }
    }
    if (fetch(source, at, bytes, (size_t)word)) {
        ifd->next_at = at;
        ifd->next = tp_get(bytes, word, source->little_endian);
    }
    return true;
}

/* A child that is damaged is left empty, as the image does not depend on it. */
static tp_ifd *read_child(tp_ifd_source *source, const tp_ifd *ifd, int tag)
{
    tp_field *field = (tp_field *)tp_ifd_find(ifd, tag);
    if (!field)
        return NULL;
    double at = tp_ifd_number(ifd, tag, 0);
    field->child = tp_alloc(1, sizeof *field->child, NULL);
    source->out_of_memory |= !field->child;
    if (field->child && at > 0 && at < (double)source->size)
        read_directory(source, (uint64_t)at, field->child, NULL);
    return field->child;
}

bool tp_ifd_read_header(tp_ifd_source *source, uint64_t *first, tp_error *error)
{
    uint8_t header[16] = {0};
    fetch(source, 0, header, TP_MIN(sizeof header, source->size));
    source->little_endian = header[0] == 'I';
    uint64_t version = tp_get(header + 2, 2, source->little_endian);
    source->big = version == TIFF_VERSION_BIG;
    int word = source->big ? 8 : 4;
    *first = tp_get(header + word, word, source->little_endian);
    return source->big || version == TIFF_VERSION_CLASSIC ||
           tp_fail(error, "its header is not TIFF's");
}

bool tp_ifd_read(tp_ifd_source *source, uint64_t offset, tp_ifd *ifd, tp_error *error)
{
    *ifd = (tp_ifd){0};
    if ((offset == 0 && !tp_ifd_read_header(source, &offset, error)) ||
        !read_directory(source, offset, ifd, error))
        return false;
    read_child(source, read_child(source, ifd, TIFFTAG_EXIFIFD), TIFFTAG_INTEROPERABILITYIFD);
    read_child(source, ifd, TIFFTAG_GPSIFD);
    return !source->out_of_memory || tp_no_memory(error);
}

// NOLINTNEXTLINE(misc-no-recursion): two levels at most
void tp_ifd_free(tp_ifd *ifd)
{
    for (size_t i = 0; i < ifd->count; i++) {
        if (ifd->fields[i].child)
            tp_ifd_free(ifd->fields[i].child);
        free(ifd->fields[i].child);
        free(ifd->fields[i].data);
    }
    free(ifd->fields);
    *ifd = (tp_ifd){0};
}

static void put(tp_text *out, int bytes, uint64_t value)
{
    uint8_t data[8];
    tp_put(data, bytes, TP_LITTLE_ENDIAN, value);
    tp_text_append(out, (const char *)data, (size_t)bytes);
}

void tp_ifd_write_header(tp_text *out, bool big, uint64_t first)
{
    tp_text_add(out, TP_LITTLE_ENDIAN ? "II" : "MM");
    put(out, 2, big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC);
    if (big) {
        put(out, 2, sizeof(uint64_t));
        put(out, 2, 0);
    }
    put(out, big ? 8 : 4, first);
}

// NOLINTNEXTLINE(misc-no-recursion): two levels at most
void tp_ifd_write(tp_text *out, uint64_t start, bool big, const tp_ifd *ifd)
{
    int word = big ? 8 : 4;
    put(out, big ? 8 : 2, ifd->count);
    size_t value_at = out->length + 4 + (size_t)word;
    for (size_t i = 0; i < ifd->count; i++) {
        const tp_field *field = &ifd->fields[i];
        put(out, 2, (uint64_t)field->tag);
        put(out, 2, field->child ? (big ? TIFF_LONG8 : TIFF_LONG) : (uint64_t)field->type);
        size_t each = tp_field_type_bytes(field->type);
        put(out, word, field->child ? 1 : field->data && each ? field->size / each : 0);
        put(out, word, 0);
    }
    put(out, word, 0);
    for (size_t i = 0; i < ifd->count && !out->failed; i++, value_at += 4 + 2 * (size_t)word) {
        const tp_field *field = &ifd->fields[i];
        if (!field->child && (!field->data || field->size <= (size_t)word)) {
            if (field->data)
                memcpy(out->data + value_at, field->data, field->size);
            continue;
        }
        tp_put((uint8_t *)out->data + value_at, word, TP_LITTLE_ENDIAN, start + out->length);
        if (field->child)
            tp_ifd_write(out, start, big, field->child);
        else /* offsets must be even, and the data is followed by a zero */
            tp_text_append(out, (const char *)field->data, field->size + field->size % 2);
    }
}
