#include "formats/pnm/pnm.h"

#include "formats/common/container.h"
#include "formats/common/series.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ---- Decoding ---- */

typedef struct pnm_decoder {
    char kind; /* the letter or digit after the P */
    int maximum;
    bool little_endian;
    uint64_t data_at; /* of a PFM's rows */
    tp_text *comments;
} pnm_decoder;

typedef struct word {
    char text[40];
} word;

static int next_byte(tp_input *input)
{
    uint8_t byte;
    return tp_input_read(input, &byte, 1) ? byte : -1;
}

/* The next byte that is not in a comment; a comment reads as the end of its line. */
static int next_outside_comments(tp_decoder *decoder)
{
    const size_t longest = 64 * TP_KIB;
    tp_text *comments = ((pnm_decoder *)decoder->state)->comments;
    int byte = next_byte(decoder->input);
    if (byte != '#')
        return byte;
    for (bool first = true; (byte = next_byte(decoder->input)) > 0 && byte != '\n' && byte != '\r';
         first = false) {
        if (!comments || comments->length > longest)
            continue;
        if (first && comments->length)
            tp_text_add(comments, "\n");
        if (!first || byte != ' ')
            tp_text_append(comments, &(char){(char)byte}, 1);
    }
    return byte;
}

/* Takes the one blank after it too. Empty at the end of the file. */
static word next_word(tp_decoder *decoder, size_t longest)
{
    word w = {""};
    for (size_t length = 0; length < longest;) {
        int byte = next_outside_comments(decoder);
        if (byte < 0 || (isspace(byte) && length > 0))
            break;
        if (!isspace(byte))
            w.text[length++] = byte ? (char)byte : '?';
    }
    return w;
}

static word next(tp_decoder *decoder)
{
    return next_word(decoder, sizeof(word) - 1);
}

/* -1 for what is not a whole number. */
static int64_t whole(word w)
{
    return *w.text && !w.text[strspn(w.text, "0123456789")] ? strtoll(w.text, NULL, 10) : -1;
}

typedef struct pnm_header {
    int64_t width, height, samples, maximum;
    bool alpha;
    double scale;
} pnm_header;

static void read_pam_header(tp_decoder *decoder, pnm_header *h)
{
    bool typed = false;
    for (word key = next(decoder); strcmp(key.text, "ENDHDR") != 0; key = next(decoder)) {
        word value = next(decoder);
        int64_t *field = strcmp(key.text, "WIDTH") == 0    ? &h->width
                         : strcmp(key.text, "HEIGHT") == 0 ? &h->height
                         : strcmp(key.text, "DEPTH") == 0  ? &h->samples
                         : strcmp(key.text, "MAXVAL") == 0 ? &h->maximum
                                                           : NULL;
        if (field) {
            *field = whole(value);
        } else if (strcmp(key.text, "TUPLTYPE") == 0) {
            typed = true;
            h->alpha = strstr(value.text, "_ALPHA") != NULL;
        } else {
            h->width = -1;
            return;
        }
    }
    if (h->samples > 4 || (typed && h->alpha != (h->samples % 2 == 0)))
        h->samples = 0; /* such as CMYK */
}

static bool read_header(tp_decoder *decoder, pnm_decoder *state, tp_error *error)
{
    char kind = state->kind = next_word(decoder, 2).text[1];
    bool floats = kind == 'f' || kind == 'F';
    pnm_header h = {-1, -1, strchr("36F", kind) ? 3 : 1, 1, false, 1};
    if (kind == '7') {
        read_pam_header(decoder, &h);
    } else {
        h.width = whole(next(decoder));
        h.height = whole(next(decoder));
        if (floats && !tp_parse_number(next(decoder).text, &h.scale))
            h.scale = 0;
        if (strchr("2356", kind))
            h.maximum = whole(next(decoder));
    }
    if (h.width < 0 || h.height < 0 || h.maximum < 1 || h.maximum > UINT16_MAX || h.scale == 0)
        return tp_fail(error, "its PNM header is damaged or cut short");
    if (h.samples < 1)
        return tp_fail(error, "only a PAM of grey or RGB, with or without alpha, can be read");
    if (!tp_size_check(h.width, h.height, error))
        return false;
    state->maximum = (int)h.maximum;
    state->little_endian = h.scale < 0;
    decoder->layout = (tp_layout){(int)h.width, (int)h.height, (int)h.samples,
                                  floats                  ? TP_DEPTH_F32
                                  : h.maximum > UINT8_MAX ? TP_DEPTH_U16
                                                          : TP_DEPTH_U8,
                                  0};
    return true;
}

static bool open_decoder(tp_decoder *decoder, tp_error *error)
{
    pnm_decoder *state = decoder->state = tp_alloc(1, sizeof *state, error);
    if (!state)
        return false;
    tp_text comments = {0};
    state->comments = &comments;
    bool ok = read_header(decoder, state, error) && (!comments.failed || tp_no_memory(error)) &&
              (!comments.length || tp_metadata_add_text(&decoder->metadata, "Comment",
                                                        comments.data, comments.length, error));
    state->comments = NULL;
    state->data_at = decoder->input->taken;
    tp_text_free(&comments);
    return ok;
}

/* Leaves the file's counts in `row`, with 1 for white in a bitmap. Returns -1 if a value is bad,
 * else whether the row was all there. */
static int read_counts(tp_decoder *decoder, uint8_t *row, size_t count)
{
    const pnm_decoder *state = decoder->state;
    tp_depth depth = decoder->layout.depth;
    if (state->kind >= '5') {
        size_t size = count * tp_sample_bytes(depth);
        bool complete = tp_input_read(decoder->input, row, size) == size;
        tp_reorder(row, depth == TP_DEPTH_U16 ? size : 0, 2, false);
        return complete;
    }
    if (state->kind == '4') {
        size_t size = TP_DIV_UP(count, 8);
        bool complete = tp_input_read(decoder->input, row, size) == size;
        for (size_t i = count; complete && i-- > 0;)
            row[i] = !(row[i / 8] >> (7 - i % 8) & 1);
        return complete;
    }
    for (size_t i = 0; i < count; i++) {
        word w = state->kind == '1' ? next_word(decoder, 1) : next(decoder);
        if (whole(w) < 0 || whole(w) > state->maximum)
            return *w.text ? -1 : 0;
        tp_set_sample(row, i, depth, (double)(state->kind == '1' ? !whole(w) : whole(w)));
    }
    return 1;
}

static bool read_row(tp_decoder *decoder, uint8_t *row, int y, tp_error *error)
{
    const pnm_decoder *state = decoder->state;
    const tp_layout *layout = &decoder->layout;
    size_t size = tp_row_bytes(layout), count = (size_t)layout->width * (size_t)layout->channels;
    if (layout->depth == TP_DEPTH_F32) {
        uint64_t at = state->data_at + size * (size_t)(layout->height - 1 - y);
        if (tp_input_read_at(decoder->input, at, row, size) < size)
            return tp_decoder_fail_short(
                decoder, (int)((decoder->input->size - state->data_at) / size), error);
        tp_reorder(row, size, 4, state->little_endian);
        return true;
    }
    int result = read_counts(decoder, row, count);
    uint32_t top = (uint32_t)tp_full_scale(layout->depth), maximum = (uint32_t)state->maximum;
    for (size_t i = 0; result > 0 && maximum != top && i < count; i++) {
        uint32_t value = (uint32_t)tp_sample_at(row, i, layout->depth);
        uint32_t scaled = (value * top + maximum / 2) / maximum;
        bool alpha = tp_has_alpha(layout) && (i + 1) % (size_t)layout->channels == 0;
        if (value > maximum)
            result = -1;
        else if (!decoder->raw || alpha)
            tp_set_sample(row, i, layout->depth, scaled);
    }
    if (result < 0)
        return tp_fail(error, "row %d has a value that is not a number from 0 to %u", y, maximum);
    return result > 0 || tp_decoder_fail_short(decoder, y, error);
}

static bool decode(tp_decoder *decoder, const tp_region *region, tp_error *error)
{
    for (int i = 0; i < region->rect.height; i++) {
        if (!read_row(decoder, region->pixels + tp_row_bytes(&decoder->layout) * (size_t)i,
                      region->rect.y + i, error))
            return false;
    }
    if (region->rect.y + region->rect.height == decoder->layout.height)
        tp_series_image_read(decoder, true);
    return true;
}

/* ---- Several images ---- */

static bool is_one_of(const uint8_t *start, size_t size, const char *kinds)
{
    return size >= 3 && start[0] == 'P' && start[1] && strchr(kinds, start[1]) &&
           (isspace(start[2]) || start[2] == '#');
}

static bool recognise_any(const uint8_t *start, size_t size)
{
    return is_one_of(start, size, "1234567fF");
}

/* PFM's rows run from the bottom up, so it does not stream. */
static bool recognise_streaming(const uint8_t *start, size_t size)
{
    return is_one_of(start, size, "1234567");
}

/* Plain samples have no fixed size. They end at the next P that is not in a comment. */
static uint64_t find_plain_end(tp_input *input)
{
    uint8_t block[4 * TP_KIB];
    bool in_comment = false;
    for (size_t got; (got = tp_input_read(input, block, sizeof block)) > 0;) {
        if (!in_comment && !memchr(block, '#', got) && !memchr(block, 'P', got))
            continue;
        for (size_t i = 0; i < got; i++) {
            if (block[i] == 'P' && !in_comment)
                return input->taken - got + i;
            in_comment = block[i] == '#' || (in_comment && block[i] != '\n' && block[i] != '\r');
        }
    }
    return input->taken;
}

static uint64_t find_end(tp_input *input)
{
    pnm_decoder state = {0};
    tp_decoder decoder = {.input = input, .state = &state};
    tp_error ignored; /* opening the image says it */
    if (!read_header(&decoder, &state, &ignored))
        return input->size;
    if (state.kind < '4')
        return find_plain_end(input);
    const tp_layout *layout = &decoder.layout;
    uint64_t row = state.kind == '4' ? TP_DIV_UP((size_t)layout->width, 8) : tp_row_bytes(layout);
    return input->taken + row * (uint64_t)layout->height;
}

static bool open_container(tp_container *container, tp_error *error)
{
    const tp_input *input = container->state->input;
    return S_ISREG(input->status.st_mode) || container->format == &tp_pfm_format
               ? tp_series_count(container, recognise_any, find_end, error)
               : tp_series_open(container, recognise_streaming, error);
}

static const tp_container_format hooks = {.open = open_container};

/* ---- Encoding ---- */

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
    state->data_at = encoder->output->written + header.length;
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
        .open_decoder = open_decoder, .decode = decode, .open_encoder = open_encoder,              \
        .append = append, .container = &hooks                                                      \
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
