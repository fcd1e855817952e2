#include "formats/fits/fits_cards.h"

#include "formats/metadata/metadata.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    KEYWORD_BYTES = 8,
    VALUE_AT = 10
};

tp_card_text tp_format_keyword(const char *format, ...)
{
    tp_card_text keyword;
    va_list args;
    va_start(args, format);
    vsnprintf(keyword.text, sizeof keyword.text, format, args);
    va_end(args);
    return keyword;
}

static void trim(char *text)
{
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' ';)
        text[--end] = '\0';
}

tp_card_text tp_card_keyword(const char *card)
{
    tp_card_text keyword = {""};
    memcpy(keyword.text, card, KEYWORD_BYTES);
    trim(keyword.text);
    return keyword;
}

/* Returns where the value ends. */
static int read_value(const char *card, char *value)
{
    int at = VALUE_AT;
    while (at < TP_CARD_BYTES && card[at] == ' ')
        at++;
    bool is_string = at < TP_CARD_BYTES && card[at] == '\'';
    for (at += is_string; at < TP_CARD_BYTES; at++) {
        if (card[at] == (is_string ? '\'' : '/') &&
            !(is_string && ++at < TP_CARD_BYTES && card[at] == '\''))
            break;
        *value++ = card[at];
    }
    return at;
}

tp_card_text tp_card_value(const char *card)
{
    tp_card_text value = {""};
    if (card && card[KEYWORD_BYTES] == '=')
        read_value(card, value.text);
    trim(value.text);
    return value;
}

static bool matches(const char *keyword, const char *pattern)
{
    for (; *pattern && *pattern != ' '; pattern++) {
        size_t digits = *pattern == '#' ? strspn(keyword, "0123456789") : 0;
        if (*pattern == '*')
            return true;
        if (*pattern == '?')
            keyword += *keyword >= 'A' && *keyword <= 'Z';
        else if (digits)
            keyword += digits;
        else if (*pattern == '#' || *keyword++ != *pattern)
            return false;
    }
    return !*keyword;
}

bool tp_card_matches(const char *card, const char *patterns)
{
    tp_card_text keyword = tp_card_keyword(card);
    for (const char *at = patterns; at; at = strchr(at, ' ')) {
        at += *at == ' ';
        if (matches(keyword.text, at))
            return true;
    }
    return false;
}

static void pad_keyword(char padded[KEYWORD_BYTES], const char *keyword)
{
    memset(padded, ' ', KEYWORD_BYTES);
    memcpy(padded, keyword, strnlen(keyword, KEYWORD_BYTES));
}

char *tp_cards_find(const tp_cards *cards, const char *keyword)
{
    char padded[KEYWORD_BYTES];
    pad_keyword(padded, keyword);
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        if (memcmp(tp_card_at(cards, i), padded, KEYWORD_BYTES) == 0)
            return tp_card_at(cards, i);
    }
    return NULL;
}

tp_card_text tp_cards_value(const tp_cards *cards, const char *keyword)
{
    return tp_card_value(tp_cards_find(cards, keyword));
}

bool tp_cards_say(const tp_cards *cards, const char *keyword, const char *value)
{
    return strcmp(tp_cards_value(cards, keyword).text, value) == 0;
}

bool tp_cards_have(const tp_cards *cards, const char *patterns)
{
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        if (tp_card_matches(tp_card_at(cards, i), patterns))
            return true;
    }
    return false;
}

double tp_cards_number(const tp_cards *cards, const char *keyword, double otherwise)
{
    tp_card_text value = tp_cards_value(cards, keyword);
    char *exponent = strpbrk(value.text, "Dd"); /* as Fortran writes a double */
    if (exponent)
        *exponent = 'E';
    double number;
    return tp_parse_number(value.text, &number) ? number : otherwise;
}

void tp_cards_set(tp_cards *cards, const char *keyword, const char *value)
{
    char *old = tp_cards_find(cards, keyword);
    char line[3 * TP_CARD_BYTES];
    const char *comment = NULL;
    if (old && old[KEYWORD_BYTES] == '=') {
        int end = read_value(old, line);
        comment = memchr(old + end, '/', (size_t)(TP_CARD_BYTES - end));
    }
    int length =
        snprintf(line, sizeof line, "%-8.8s= %*.70s %.*s", keyword, *value == '\'' ? -20 : 20,
                 value, comment ? (int)(old + TP_CARD_BYTES - comment) : 0, comment ? comment : "");
    memset(line + length, ' ', sizeof line - (size_t)length);
    if (old)
        memcpy(old, line, TP_CARD_BYTES);
    else
        tp_text_append(cards, line, TP_CARD_BYTES);
}

void tp_cards_set_string(tp_cards *cards, const char *keyword, const char *string)
{
    if (!tp_cards_say(cards, keyword, string))
        tp_cards_set(cards, keyword, TP_KEY("'%-8s'", string));
}

void tp_cards_set_whole(tp_cards *cards, const char *keyword, int64_t number)
{
    tp_card_text value = tp_format_keyword("%" PRId64, number);
    if (!tp_cards_say(cards, keyword, value.text))
        tp_cards_set(cards, keyword, value.text);
}

void tp_cards_set_real(tp_cards *cards, const char *keyword, double number)
{
    if (tp_cards_number(cards, keyword, number ? 0 : 1) == number)
        return;
    tp_short_text digits = tp_number_text(number ? number : 0);
    char *exponent = strchr(digits.text, 'e');
    if (exponent)
        *exponent++ = '\0';
    tp_cards_set(cards, keyword,
                 TP_KEY("%s%s%s%s", digits.text, strchr(digits.text, '.') ? "" : ".0",
                        exponent ? "E" : "", exponent ? exponent : ""));
}

void tp_card_rename(char *card, const char *keyword)
{
    pad_keyword(card, keyword);
}

void tp_cards_move_up(tp_cards *cards, const char *keyword, size_t place)
{
    char *card = tp_cards_find(cards, keyword), held[TP_CARD_BYTES];
    if (!card || (size_t)(card - cards->data) <= place * TP_CARD_BYTES)
        return;
    char *to = tp_card_at(cards, place);
    memcpy(held, card, sizeof held);
    memmove(to + sizeof held, to, (size_t)(card - to));
    memcpy(to, held, sizeof held);
}

static void sift(tp_cards *cards, const char *patterns, bool keeps_matches, tp_text *lost)
{
    size_t kept = 0;
    bool stays = true;
    for (size_t i = 0; i < tp_card_count(cards); i++) {
        const char *card = tp_card_at(cards, i);
        if (!tp_card_matches(card, "CONTINUE")) {
            stays = tp_card_matches(card, patterns) == keeps_matches;
            if (!stays && lost)
                tp_list_name(lost, tp_card_keyword(card).text);
        }
        if (stays)
            memmove(tp_card_at(cards, kept++), card, TP_CARD_BYTES);
    }
    cards->length = kept * TP_CARD_BYTES;
}

void tp_cards_remove(tp_cards *cards, const char *patterns, tp_text *lost)
{
    sift(cards, patterns, false, lost);
}

void tp_cards_keep_only(tp_cards *cards, const char *patterns)
{
    sift(cards, patterns, true, NULL);
}
