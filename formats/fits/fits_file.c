/* Walks a file's header and data units (HDUs) up to its first image. */
#include "formats/fits/fits.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MOST_CARDS = 100000 /* in all the headers up to the image's */
};

/* These describe their own HDU, so the primary header does not hand them on to an extension. */
#define STRUCTURE                                                                                  \
    "SIMPLE BITPIX NAXIS NAXIS# EXTEND GROUPS PCOUNT GCOUNT NEXTEND BSCALE BZERO BLANK CHECKSUM "  \
    "DATASUM EXTNAME EXTVER"

/* Those of the table that holds a compressed image. */
#define COMPRESSION                                                                                \
    "BITPIX NAXIS NAXIS# TFIELDS TTYPE# TFORM# TUNIT# THEAP ZIMAGE ZCMPTYPE ZTILE# ZNAME# ZVAL# "  \
    "ZMASKCMP ZQUANTIZ ZDITHER0 ZSIMPLE ZTENSION ZEXTEND ZBLOCKED ZPCOUNT ZGCOUNT ZHECKSUM "       \
    "ZDATASUM ZSCALE ZZERO ZBLANK"

typedef struct walk {
    const tp_input *input;
    uint64_t at;
    int cards_left;
} walk;

static bool read_header(walk *w, tp_cards *cards, tp_error *error)
{
    for (bool ended = false; !ended; w->at += TP_FITS_BLOCK) {
        char block[TP_FITS_BLOCK];
        if (tp_input_read_at(w->input, w->at, block, sizeof block) != sizeof block)
            return tp_fail(error, "the file ends inside a header");
        w->cards_left -= TP_FITS_BLOCK / TP_CARD_BYTES;
        if (w->cards_left < 0)
            return tp_fail(error, "its header has no end within the limit of %d cards", MOST_CARDS);
        for (size_t i = 0; i < sizeof block; i++) /* FITS allows nothing else */
            block[i] = block[i] >= ' ' && block[i] <= '~' ? block[i] : ' ';
        for (char *card = block; card < block + sizeof block && !ended; card += TP_CARD_BYTES) {
            ended = memcmp(card, "END     ", 8) == 0;
            if (!ended)
                tp_text_append(cards, card, TP_CARD_BYTES);
        }
    }
    return !cards->failed || tp_no_memory(error);
}

static bool parse_whole(const tp_cards *cards, const char *keyword, int64_t *number)
{
    tp_card_text value = tp_cards_value(cards, keyword);
    char *end;
    errno = 0;
    *number = strtoll(value.text, &end, 10);
    if (*end == '.')
        end += 1 + strspn(end + 1, "0");
    return *value.text && !*end && !errno;
}

static bool read_whole(const tp_cards *cards, const char *keyword, int64_t low, int64_t high,
                       int64_t *number, tp_error *error)
{
    if (parse_whole(cards, keyword, number) && *number >= low && *number <= high)
        return true;
    tp_card_text value = tp_cards_value(cards, keyword);
    return tp_fail(error, "the header is damaged: %s is %s", keyword,
                   *value.text ? value.text : "missing");
}

static bool read_bitpix(const tp_cards *cards, int *bitpix, tp_error *error)
{
    int64_t bits;
    if (!read_whole(cards, "BITPIX", -64, 64, &bits, error))
        return false;
    *bitpix = (int)bits;
    return bits == 8 || bits == 16 || llabs(bits) == 32 || llabs(bits) == 64 ||
           tp_fail(error, "the header is damaged: BITPIX is %d", *bitpix);
}

/* Of the data that follows a header, without its padding. */
static bool count_bytes(const tp_cards *cards, uint64_t *bytes, tp_error *error)
{
    const int64_t most = (int64_t)1 << 58;
    int bitpix;
    int64_t axes, side, heap = 0, groups = 1;
    if (!read_bitpix(cards, &bitpix, error) || !read_whole(cards, "NAXIS", 0, 999, &axes, error))
        return false;
    bool has_groups = tp_cards_say(cards, "GROUPS", "T") && tp_cards_say(cards, "NAXIS1", "0");
    if ((has_groups || tp_cards_find(cards, "XTENSION")) && tp_cards_find(cards, "PCOUNT") &&
        (!read_whole(cards, "PCOUNT", 0, most, &heap, error) ||
         !read_whole(cards, "GCOUNT", 0, most, &groups, error)))
        return false;
    int64_t count = axes > 0;
    for (int i = has_groups; i < axes; i++) {
        if (!read_whole(cards, TP_KEY("NAXIS%d", i + 1), 0, most, &side, error))
            return false;
        count = side && count > most / side ? most : count * side;
    }
    count += heap;
    *bytes = (uint64_t)(groups && count > most / groups ? most : count * groups) *
             (uint64_t)(abs(bitpix) / 8);
    return true;
}

bool tp_fits_says_rgb(const tp_cards *cards)
{
    if (!tp_cards_say(cards, "CTYPE3", ""))
        return tp_cards_say(cards, "CTYPE3", "RGB");
    return tp_cards_say(cards, "COLORSPC", "RGB") || tp_cards_say(cards, "CSPACE", "RGB") ||
           strncasecmp(tp_cards_value(cards, "PROGRAM").text, "Siril", 5) == 0;
}

bool tp_fits_describe(tp_fits_image *image, tp_error *error)
{
    const tp_cards *cards = &image->cards;
    int64_t axes, planes = 1;
    if (!read_bitpix(cards, &image->bitpix, error) ||
        !read_whole(cards, "NAXIS", 1, 999, &axes, error))
        return false;
    if (axes > TP_FITS_MOST_AXES)
        return tp_fail(error, "its %d axes are over the limit of %d", (int)axes, TP_FITS_MOST_AXES);
    image->axes = (int)axes;
    for (int i = 0; i < TP_FITS_MOST_AXES; i++) {
        image->size[i] = 1;
        if (i < axes &&
            !read_whole(cards, TP_KEY("NAXIS%d", i + 1), 1, INT64_MAX, &image->size[i], error))
            return false;
        if (i >= 2 && image->size[i] > TP_MAX_PLANES / planes)
            return tp_fail(error, "it is over the limit of %d planes", TP_MAX_PLANES);
        planes *= i >= 2 ? image->size[i] : 1;
    }
    image->channels = image->size[2] == 3 && tp_fits_says_rgb(cards) ? 3 : 1;
    image->top_down = strcasecmp(tp_cards_value(cards, "ROWORDER").text, "TOP-DOWN") == 0;
    image->scale = tp_cards_number(cards, "BSCALE", tp_cards_say(cards, "BSCALE", "") ? 1 : NAN);
    image->zero = tp_cards_number(cards, "BZERO", tp_cards_say(cards, "BZERO", "") ? 0 : NAN);
    if (isnan(image->scale) || isnan(image->zero))
        return tp_fail(error, "the header is damaged: BSCALE or BZERO is no number");
    int64_t most = image->bitpix == 8 ? UINT8_MAX : INT64_MAX >> (64 - abs(image->bitpix));
    image->has_blank = image->bitpix > 0 && parse_whole(cards, "BLANK", &image->blank) &&
                       image->blank <= most && image->blank >= (image->bitpix == 8 ? 0 : -most - 1);
    return tp_size_check(image->size[0], image->size[1], error);
}

void tp_fits_set_axes(tp_cards *cards, int axes, const int64_t *size)
{
    tp_cards_set_whole(cards, "NAXIS", axes);
    tp_cards_move_up(cards, "SIMPLE", 0);
    tp_cards_move_up(cards, "BITPIX", 1);
    tp_cards_move_up(cards, "NAXIS", 2);
    for (int i = 0; i <= TP_FITS_MOST_AXES; i++) {
        tp_card_text keyword = tp_format_keyword("NAXIS%d", i + 1);
        if (i < axes) {
            tp_cards_set_whole(cards, keyword.text, size[i]);
            tp_cards_move_up(cards, keyword.text, 3 + (size_t)i);
        } else if (tp_cards_find(cards, keyword.text)) {
            tp_cards_remove(cards, keyword.text, NULL);
        }
    }
}

/* Turns the header of a compressed image's table into the image's own, and checks its tiles. */
static bool describe_compressed(tp_fits_image *image, tp_error *error)
{
    tp_cards *cards = &image->cards;
    int64_t rows, blank, tiles = 1;
    bool has_blank = parse_whole(cards, "ZBLANK", &blank);
    if (!read_whole(cards, "NAXIS2", 1, INT64_MAX, &rows, error))
        return false;
    for (int i = 0; i < TP_FITS_MOST_AXES; i++) {
        tp_card_text keyword = tp_format_keyword("ZTILE%d", i + 1);
        image->tile[i] = i > 0; /* without the cards, a tile is a row */
        if (tp_cards_find(cards, keyword.text) &&
            !read_whole(cards, keyword.text, 1, INT32_MAX, &image->tile[i], error))
            return false;
    }
    image->method = tp_cards_value(cards, "ZCMPTYPE");
    if (strncmp(image->method.text, "RICE", 4) == 0 && tp_cards_find(cards, "ZVAL1") &&
        !read_whole(cards, "ZVAL1", 1, INT16_MAX, &(int64_t){0}, error)) /* CFITSIO divides by it */
        return false;
    image->is_quantised = tp_cards_find(cards, "ZSCALE");
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        const char *card = tp_card_at(cards, i);
        image->is_quantised |=
            tp_card_matches(card, "TTYPE#") && strcasecmp(tp_card_value(card).text, "ZSCALE") == 0;
    }
    tp_cards_remove(cards, COMPRESSION, NULL);
    if (tp_cards_say(cards, "EXTNAME", "COMPRESSED_IMAGE"))
        tp_cards_remove(cards, "EXTNAME", NULL);
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        char *card = tp_card_at(cards, i);
        if (tp_card_matches(card, "ZBITPIX ZNAXIS ZNAXIS#"))
            tp_card_rename(card, tp_card_keyword(card).text + 1);
    }
    if (has_blank && tp_cards_number(cards, "BITPIX", 0) > 0 && !tp_cards_find(cards, "BLANK"))
        tp_cards_set_whole(cards, "BLANK", blank);
    if (!tp_fits_describe(image, error))
        return false;
    for (int i = 0; i < TP_FITS_MOST_AXES; i++) {
        image->tile[i] = image->tile[i] ? image->tile[i] : image->size[i];
        int64_t along = TP_DIV_UP(image->size[i], image->tile[i]);
        tiles = tiles > INT64_MAX / along ? INT64_MAX : tiles * along;
    }
    return tiles == rows ||
           tp_fail(error, "the header is damaged: its tiles do not fill the image");
}

static int compare_keywords(const void *a, const void *b)
{
    return memcmp(a, b, 8);
}

/* An empty primary HDU describes the observation, so its cards go with the image. */
static bool inherit(tp_cards *cards, tp_cards *primary, tp_error *error)
{
    size_t count = tp_card_count(cards);
    char *sorted = tp_alloc(count, TP_CARD_BYTES, error);
    if (!sorted)
        return false;
    qsort(memcpy(sorted, cards->data, cards->length), count, TP_CARD_BYTES, compare_keywords);
    tp_cards_remove(primary, STRUCTURE, NULL);
    bool is_new = true;
    for (size_t i = 0; i < tp_card_count(primary); i++) {
        const char *card = tp_card_at(primary, i);
        if (!tp_card_matches(card, "CONTINUE"))
            is_new =
                card[8] != '=' || !bsearch(card, sorted, count, TP_CARD_BYTES, compare_keywords);
        if (is_new)
            tp_text_append(cards, card, TP_CARD_BYTES);
    }
    free(sorted);
    return true;
}

static bool take_image(const walk *w, tp_fits_image *image, tp_cards *primary, uint64_t bytes,
                       tp_error *error)
{
    tp_cards *cards = &image->cards;
    bool is_compressed = tp_cards_say(cards, "ZIMAGE", "T") && image->unit > 1;
    if (is_compressed && w->at + bytes > w->input->size)
        return tp_fail(error, "the file ends inside its compressed image");
    if (primary->length && !tp_cards_say(cards, "INHERIT", "F") && !inherit(cards, primary, error))
        return false;
    if (!(is_compressed ? describe_compressed(image, error) : tp_fits_describe(image, error)))
        return false;
    image->start = w->at;
    tp_cards_remove(cards, "XTENSION PCOUNT GCOUNT INHERIT NEXTEND", NULL);
    if (!tp_cards_say(cards, "SIMPLE", "T"))
        tp_cards_set(cards, "SIMPLE", "T");
    tp_fits_set_axes(cards, image->axes, image->size);
    return !cards->failed || tp_no_memory(error);
}

static bool is_image(const tp_cards *cards, int unit)
{
    if (unit == 1)
        return !tp_cards_say(cards, "NAXIS1", "0"); /* which marks random groups */
    return tp_cards_say(cards, "XTENSION", "IMAGE") ||
           (tp_cards_say(cards, "XTENSION", "BINTABLE") && tp_cards_say(cards, "ZIMAGE", "T"));
}

static bool starts_with(const tp_input *input, uint64_t at, const char *text)
{
    char start[16];
    return tp_starts_with(start, tp_input_read_at(input, at, start, sizeof start), text);
}

bool tp_fits_find_image(const tp_input *input, tp_fits_image *image, bool *has_more,
                        tp_error *error)
{
    walk w = {input, 0, MOST_CARDS};
    tp_cards primary = {0}, *cards = &image->cards;
    bool ok = true;
    *has_more = false;
    for (image->unit = 1; ok; image->unit++) {
        uint64_t bytes = 0;
        ok = read_header(&w, cards, error) && count_bytes(cards, &bytes, error);
        uint64_t next = w.at + TP_DIV_UP(bytes, TP_FITS_BLOCK) * TP_FITS_BLOCK;
        if (ok && bytes && is_image(cards, image->unit)) {
            *has_more |=
                starts_with(input, next, "XTENSION=") || starts_with(input, next, "SIMPLE");
            ok = take_image(&w, image, &primary, bytes, error);
            break;
        }
        *has_more |= bytes > 0;
        if (image->unit == 1 && !bytes)
            primary = *cards;
        else
            tp_text_free(cards);
        *cards = (tp_cards){0};
        w.at = next;
        if (ok && !starts_with(input, next, "XTENSION="))
            ok = tp_fail(error, next > input->size ? "the file ends before any image"
                                : *has_more        ? "it holds no image, but only tables"
                                                   : "it holds no image, but only headers");
    }
    tp_text_free(&primary);
    return ok;
}
