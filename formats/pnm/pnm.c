/* The encoder, and the descriptors of the formats. */
#include "formats/pnm/pnm.h"

#include <ctype.h>
#include <string.h>

typedef struct pnm_encoder {
    uint64_t data_at;
    uint8_t row[];
} pnm_encoder;

/* Each line of a text gets its own '#', so no text can become part of the header. */
static void add_comment(tp_text *header, const tp_item *item)
{
    bool plain = strcmp(item->name, "Comment") == 0;
    tp_text text = {0};
    tp_text_printf(&text, "%s%s%s", plain ? "" : item->name, plain ? "" : ": ", item->data);
    for (char *rest = text.data; rest;)
        tp_text_printf(header, "# %s\n", strsep(&rest, "\r\n"));
    header->failed |= text.failed;
    tp_text_free(&text);
}

static bool open_encoder(tp_encoder *encoder, const tp_metadata *metadata, tp_error *error)
{
    static const char *const tuples[] = {"GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"};
    const tp_layout *layout = &encoder->layout;
    const tp_format *format = encoder->format;
    pnm_encoder *state = encoder->state = tp_alloc(sizeof *state + tp_row_bytes(layout), 1, error);
    if (!state || (format == &tp_pfm_format && !tp_output_make_seekable(encoder->output, error)))
        return false;
    const char *kinds = format == &tp_pfm_format   ? "fF"
                        : format == &tp_pam_format ? "77"
                        : format == &tp_pbm_format ? "44"
                                                   : "56";
    int maximum = (int)tp_full_scale(layout->depth);
    tp_text header = {0};
    tp_text_printf(&header, "P%c\n", kinds[!tp_is_grey(layout)]);
    for (size_t i = 0; i < metadata->count; i++)
        add_comment(&header, &metadata->items[i]);
    if (format == &tp_pam_format)
        tp_text_printf(&header, "WIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL %d\nTUPLTYPE %s\nENDHDR\n",
                       layout->width, layout->height, layout->channels, maximum,
                       tuples[layout->channels - 1]);
    else
        tp_text_printf(&header, "%d %d\n", layout->width, layout->height);
    if (format == &tp_pfm_format)
        tp_text_add(&header, TP_LITTLE_ENDIAN ? "-1.0\n" : "1.0\n");
    else if (*kinds == '5')
        tp_text_printf(&header, "%d\n", maximum);
    state->data_at = header.length;
    return tp_output_write_text(encoder->output, &header, error);
}

static bool append_row(tp_encoder *encoder, const uint8_t *row, int y, tp_error *error)
{
    pnm_encoder *state = encoder->state;
    size_t size = tp_row_bytes(&encoder->layout);
    if (encoder->format == &tp_pfm_format) /* from the bottom up */
        return tp_output_write_at(encoder->output,
                                  state->data_at + size * (size_t)(encoder->layout.height - 1 - y),
                                  row, size, error);
    if (encoder->format != &tp_pbm_format) {
        tp_reorder(memcpy(state->row, row, size), size, 2, false);
        return tp_output_write(encoder->output, state->row, size, error);
    }
    bool lost_greys = false;
    memset(state->row, 0, TP_DIV_UP(size, 8));
    for (size_t x = 0; x < size; x++) {
        state->row[x / 8] |= (uint8_t)((row[x] < 128) << (7 - x % 8));
        lost_greys |= row[x] != 0 && row[x] != UINT8_MAX;
    }
    if (lost_greys)
        tp_list_name(&encoder->dropped, "shades of grey");
    return tp_output_write(encoder->output, state->row, TP_DIV_UP(size, 8), error);
}

static bool append(tp_encoder *encoder, void *scratch, const tp_region *region, tp_error *error)
{
    (void)scratch;
    size_t size = tp_row_bytes(&encoder->layout);
    if (encoder->layout.depth == TP_DEPTH_U8 && encoder->format != &tp_pbm_format)
        return tp_output_write(encoder->output, region->pixels, size * (size_t)region->rect.height,
                               error);
    for (int i = 0; i < region->rect.height; i++) {
        if (!append_row(encoder, region->pixels + size * (size_t)i, region->rect.y + i, error))
            return false;
    }
    return true;
}

static bool is_one_of(const uint8_t *start, size_t size, const char *kinds)
{
    return size >= 3 && start[0] == 'P' && start[1] && strchr(kinds, start[1]) &&
           (isspace(start[2]) || start[2] == '#');
}

static bool recognise_pnm(const uint8_t *start, size_t size)
{
    return is_one_of(start, size, "123456");
}

static bool recognise_pam(const uint8_t *start, size_t size)
{
    return is_one_of(start, size, "7");
}

static bool recognise_pfm(const uint8_t *start, size_t size)
{
    return is_one_of(start, size, "fF");
}

#define FORMAT(extension, its_depths, its_channels, its_metadata, recogniser)                      \
    {                                                                                              \
        .name = (extension), .extensions = {extension}, .depths = (its_depths),                    \
        .channels = (its_channels), .holds = (its_metadata), .recognise = (recogniser),            \
        .open_decoder = tp_pnm_open_decoder, .decode = tp_pnm_decode,                              \
        .open_encoder = open_encoder, .append = append                                             \
    }

enum {
    WHOLE = 1 << TP_DEPTH_U8 | 1 << TP_DEPTH_U16,
    GREY = 1 << 1,
    RGB = 1 << 3,
    TEXT = 1 << TP_ITEM_TEXT
};

const tp_format tp_pbm_format = FORMAT("pbm", 1 << TP_DEPTH_U8, GREY, TEXT, NULL);
const tp_format tp_pgm_format = FORMAT("pgm", WHOLE, GREY, TEXT, NULL);
const tp_format tp_ppm_format = FORMAT("ppm", WHOLE, RGB, TEXT, NULL);
const tp_format tp_pnm_format = FORMAT("pnm", WHOLE, GREY | RGB, TEXT, recognise_pnm);
const tp_format tp_pam_format = FORMAT("pam", WHOLE, TP_ANY_CHANNELS, TEXT, recognise_pam);
const tp_format tp_pfm_format = FORMAT("pfm", 1 << TP_DEPTH_F32, GREY | RGB, 0, recognise_pfm);
