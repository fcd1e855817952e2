#include "app/escape.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    REPLACEMENT = 0xfffd
};

/* Takes one character off the front of *text. */
static uint32_t next_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)(*text)++;
    if (at[0] < 0x80)
        return at[0];
    int more = at[0] >= 0xf0 ? 3 : at[0] >= 0xe0 ? 2 : 1;
    uint32_t code = at[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (at[0] < 0xc0 || at[0] > 0xf4 || code < least[more] || code > 0x10ffff || surrogate)
        return REPLACEMENT;
    *text += more;
    return code;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

static void put_bytes(FILE *file, const char *start, const char *end)
{
    fwrite(start, 1, (size_t)(end - start), file);
}

void app_put_json(FILE *file, const char *text)
{
    fputc('"', file);
    while (*text) {
        const char *start = text;
        uint32_t code = next_character(&text);
        if (is_control(code) || code == '"' || code == '\\' || code == REPLACEMENT)
            fprintf(file, "\\u%04x", code);
        else
            put_bytes(file, start, text);
    }
    fputc('"', file);
}

void app_put_xml(FILE *file, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t code = next_character(&text);
        if (is_control(code) || (code >= REPLACEMENT && code <= 0xffff))
            fprintf(file, "&#%d;", REPLACEMENT); /* XML has no way to write these */
        else if (code == '<' || code == '>' || code == '&' || code == '"')
            fprintf(file, "&#%u;", code);
        else
            put_bytes(file, start, text);
    }
}

void app_put_plain(FILE *file, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t code = next_character(&text);
        if ((is_control(code) && code != '\n' && code != '\t') || code == REPLACEMENT)
            fputc('?', file);
        else
            put_bytes(file, start, text);
    }
}
