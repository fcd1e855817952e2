/* A FITS header: cards of 80 characters, each with a keyword in its first 8. */
#ifndef TP_FORMATS_FITS_FITS_CARDS_H
#define TP_FORMATS_FITS_FITS_CARDS_H

#include "base/text.h"

enum {
    TP_CARD_BYTES = 80,
    TP_FITS_BLOCK = 2880 /* headers and data are padded to a multiple of this */
};

/* The cards before END. As with any text, running out of memory is checked once, at the end. */
typedef tp_text tp_cards;

typedef struct tp_card_text {
    char text[TP_CARD_BYTES + 1];
} tp_card_text;

static inline size_t tp_card_count(const tp_cards *cards)
{
    return cards->length / TP_CARD_BYTES;
}

static inline char *tp_card_at(const tp_cards *cards, size_t index)
{
    return cards->data + index * TP_CARD_BYTES;
}

/* Makes a keyword such as NAXIS3. The result lasts to the end of the statement. */
tp_card_text tp_format_keyword(const char *format, ...) TP_PRINTF(1);
#define TP_KEY(...) (tp_format_keyword(__VA_ARGS__).text)

tp_card_text tp_card_keyword(const char *card);

/* A string without its quotes, or any other value as it is written. Empty if there is none. */
tp_card_text tp_card_value(const char *card);

/* Patterns are parted by spaces. In one, # stands for a number, ? for a letter or nothing, and a
 * last * for any rest. */
bool tp_card_matches(const char *card, const char *patterns);

/* The first card with that keyword, or NULL; and its value. */
char *tp_cards_find(const tp_cards *cards, const char *keyword);
tp_card_text tp_cards_value(const tp_cards *cards, const char *keyword);
bool tp_cards_say(const tp_cards *cards, const char *keyword, const char *value);
bool tp_cards_have(const tp_cards *cards, const char *patterns);

/* `otherwise` if the card is missing or holds no finite number. */
double tp_cards_number(const tp_cards *cards, const char *keyword, double otherwise);

/* These keep a card's place and comment, and all of one that has the value already. A new card goes
 * last. A string must be our own, as quotes in it are not doubled. */
void tp_cards_set(tp_cards *cards, const char *keyword, const char *value);
void tp_cards_set_string(tp_cards *cards, const char *keyword, const char *string);
void tp_cards_set_whole(tp_cards *cards, const char *keyword, int64_t number);
void tp_cards_set_real(tp_cards *cards, const char *keyword, double number);

void tp_card_rename(char *card, const char *keyword);

/* Moves the card, if there is one, up to that place. */
void tp_cards_move_up(tp_cards *cards, const char *keyword, size_t place);

/* Removing lists the keywords in `lost`, unless that is NULL. A long string's CONTINUE cards share
 * the fate of its first. */
void tp_cards_remove(tp_cards *cards, const char *patterns, tp_text *lost);
void tp_cards_keep_only(tp_cards *cards, const char *patterns);

#endif
