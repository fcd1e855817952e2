/* Finds an animation's frames. The list ends at the first damage that may have cost one. */
#include "formats/deflate/deflate.h"
#include "formats/png/apng.h"

#include <string.h>

enum {
    MOST_FRAMES = 1 << 20
};

bool tp_apng_is_announced(tp_input *input)
{
    uint8_t head[TP_PNG_HEAD];
    tp_png_chunk chunk = {0};
    for (size_t at = TP_PNG_SIGNATURE_BYTES;
         at < TP_METADATA_LIMIT && tp_input_look(input, at, head, sizeof head) == sizeof head &&
         tp_png_parse_head(head, &chunk) && strcmp(chunk.type, "IDAT") != 0 &&
         strcmp(chunk.type, "IEND") != 0;
         at += TP_PNG_HEAD + (size_t)chunk.size + TP_PNG_TAIL) {
        if (strcmp(chunk.type, "acTL") == 0 || strcmp(chunk.type, "fcTL") == 0)
            return true;
    }
    return false;
}

typedef struct scan {
    const tp_input *input;
    tp_apng_list *list;
    uint64_t at;        /* of the current chunk's data */
    uint32_t size[2];   /* of the canvas */
    uint32_t sequence;  /* the number that is due */
    tp_apng_frame next; /* the frame whose fcTL has come, */
    bool awaits_data;   /* and nothing else yet */
    bool past_idat;
    uint8_t data[TP_APNG_FCTL_BYTES + TP_PNG_TAIL];
} scan;

/* Reads a chunk that must have that size and a right CRC. */
static bool read_sound(scan *s, const tp_png_chunk *chunk, size_t size)
{
    return chunk->size == size &&
           tp_input_read_at(s->input, s->at, s->data, size + TP_PNG_TAIL) == size + TP_PNG_TAIL &&
           tp_crc32(tp_crc32(0, (const uint8_t *)chunk->type, 4), s->data, size) ==
               tp_get_be32(s->data + size);
}

/* Returns what is wrong with it, or NULL. */
static const char *take_control(scan *s, const tp_png_chunk *chunk)
{
    if (s->awaits_data)
        return "it has no image data";
    if (!read_sound(s, chunk, TP_APNG_FCTL_BYTES))
        return "its fcTL chunk is cut short or fails its CRC checksum";
    const uint8_t *data = s->data;
    if (tp_get_be32(data) != s->sequence++)
        return "a chunk of the animation is missing or out of order";
    uint64_t width = tp_get_be32(data + 4), height = tp_get_be32(data + 8);
    uint64_t x = tp_get_be32(data + 12), y = tp_get_be32(data + 16);
    if (!width || !height || x + width > s->size[0] || y + height > s->size[1] ||
        (!s->past_idat && (width != s->size[0] || height != s->size[1])))
        return "its rectangle does not fit the image";
    if (data[24] > TP_APNG_RESTORE || data[25] > 1)
        return "it has an unknown way to dispose or blend";
    int over = (int)tp_get(data + 20, 2, false), under = (int)tp_get(data + 22, 2, false);
    s->next = (tp_apng_frame){.rect = {(int)x, (int)y, (int)width, (int)height},
                              .delay = {over ? over : 1, !over   ? 10
                                                         : under ? under
                                                                 : 100},
                              .disposal = data[24],
                              .blends = data[25]};
    s->awaits_data = true;
    return NULL;
}

static bool take_data(scan *s, const tp_png_chunk *chunk, bool is_idat, tp_error *error)
{
    tp_apng_list *list = s->list;
    if (!is_idat) {
        bool continues = list->count > 0 && !list->frames[list->count - 1].in_idat;
        if (chunk->size < TP_APNG_SEQUENCE_BYTES || !s->past_idat ||
            !(s->awaits_data || continues) ||
            tp_input_read_at(s->input, s->at, s->data, 4) < TP_APNG_SEQUENCE_BYTES ||
            tp_get_be32(s->data) != s->sequence++) {
            list->damage = "a chunk of the animation is missing or out of order";
            return true;
        }
    }
    bool starts_frame = s->awaits_data && !(is_idat && s->past_idat);
    s->past_idat = true;
    if (!starts_frame)
        return true;
    if (list->count == MOST_FRAMES)
        return tp_fail(error, "the animation is over the limit of %d frames", MOST_FRAMES);
    tp_apng_frame *frames = tp_grow(list->frames, list->count, sizeof *frames, error);
    if (!frames)
        return false;
    s->next.in_idat = is_idat;
    s->next.data_at = s->at;
    s->next.data_size = chunk->size;
    s->awaits_data = false;
    frames[list->count++] = s->next;
    list->frames = frames;
    return true;
}

static bool take_chunk(scan *s, const tp_png_chunk *chunk, tp_error *error)
{
    tp_apng_list *list = s->list;
    bool is_idat = strcmp(chunk->type, "IDAT") == 0;
    if (is_idat || strcmp(chunk->type, "fdAT") == 0)
        return take_data(s, chunk, is_idat, error);
    if (strcmp(chunk->type, "fcTL") == 0) {
        list->damage = take_control(s, chunk);
    } else if (strcmp(chunk->type, "IHDR") == 0 && s->at == TP_PNG_SIGNATURE_BYTES + TP_PNG_HEAD &&
               read_sound(s, chunk, TP_PNG_IHDR_BYTES)) {
        s->size[0] = TP_MIN(tp_get_be32(s->data), INT32_MAX);
        s->size[1] = TP_MIN(tp_get_be32(s->data + 4), INT32_MAX);
    } else if (strcmp(chunk->type, "acTL") == 0 && !list->has_control &&
               read_sound(s, chunk, TP_APNG_ACTL_BYTES)) {
        list->has_control = true;
        list->declared = tp_get_be32(s->data);
        list->plays = tp_get_be32(s->data + 4);
    }
    return true;
}

bool tp_apng_scan(const tp_input *input, tp_apng_list *list, tp_error *error)
{
    scan s = {.input = input, .list = list, .at = TP_PNG_SIGNATURE_BYTES};
    uint8_t head[TP_PNG_HEAD];
    tp_png_chunk chunk;
    while (!list->damage && tp_input_read_at(input, s.at, head, sizeof head) == sizeof head &&
           tp_png_parse_head(head, &chunk)) {
        s.at += TP_PNG_HEAD;
        if (strcmp(chunk.type, "IEND") == 0) {
            list->has_end = read_sound(&s, &chunk, 0);
            list->has_trailer = list->has_end && s.at + TP_PNG_TAIL < input->size;
            break;
        }
        if (!take_chunk(&s, &chunk, error))
            return false;
        s.at += (uint64_t)chunk.size + TP_PNG_TAIL;
    }
    if (!list->damage && (s.awaits_data || list->count < list->declared))
        list->damage = list->has_end ? "the file ends without it" : "the file is cut short";
    return true;
}
