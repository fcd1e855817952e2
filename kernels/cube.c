#include "kernels/cube.h"

#include "base/input.h"
#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    HEAD = 8,
    MOST_WORDS = 5 /* one more than any line that is read may have */
};

static const int largest_size[2] = {65536, 256};

typedef struct cube {
    int sizes[2]; /* 1D, 3D */
    double low[2][3], high[2][3];
    float *floats;
    size_t entries, expected;
} cube;

/* Words stand between blanks, so a comma in one can only be a decimal comma. */
static bool read_numbers(char **words, int given, int wanted, double *numbers, tp_error *error)
{
    if (given != wanted)
        return tp_fail(error, "this line needs %d number%s", wanted, wanted > 1 ? "s" : "");
    for (int i = 0; i < wanted; i++) {
        char *comma = strchr(words[i], ',');
        if (comma && isdigit((unsigned char)comma[1]))
            *comma = '.';
        if (!tp_parse_number(words[i], &numbers[i]) || fabs(numbers[i]) > FLT_MAX)
            return tp_fail(error, "'%s' is not a number", words[i]);
    }
    return true;
}

static bool read_size(cube *c, int table, char **words, int count, tp_error *error)
{
    double size;
    if (c->floats || c->sizes[table])
        return tp_fail(error, "%s must come once, before the entries", words[0]);
    if (!read_numbers(words + 1, count - 1, 1, &size, error))
        return false;
    if (size < 2 || size > largest_size[table] || size != floor(size))
        return tp_fail(error, "%s must be a whole number from 2 to %d", words[0],
                       largest_size[table]);
    c->sizes[table] = (int)size;
    c->expected += (size_t)(table ? size * size * size : size);
    return true;
}

/* Other keywords, such as TITLE, change no colour. */
static bool read_keyword(cube *c, char **words, int count, tp_error *error)
{
    bool is_min = strcasecmp(words[0], "DOMAIN_MIN") == 0;
    double numbers[3];
    if (is_min || strcasecmp(words[0], "DOMAIN_MAX") == 0) {
        if (!read_numbers(words + 1, count - 1, 3, numbers, error))
            return false;
        for (int table = 0; table < 2; table++)
            memcpy(is_min ? c->low[table] : c->high[table], numbers, sizeof numbers);
    }
    for (int table = 0; table < 2; table++) {
        if (strcasecmp(words[0], table ? "LUT_3D_SIZE" : "LUT_1D_SIZE") == 0)
            return read_size(c, table, words, count, error);
        if (strcasecmp(words[0], table ? "LUT_3D_INPUT_RANGE" : "LUT_1D_INPUT_RANGE") != 0)
            continue;
        if (!read_numbers(words + 1, count - 1, 2, numbers, error))
            return false;
        for (int channel = 0; channel < 3; channel++) {
            c->low[table][channel] = numbers[0];
            c->high[table][channel] = numbers[1];
        }
    }
    return true;
}

static bool read_entry(cube *c, char **words, int count, tp_error *error)
{
    double rgb[3];
    if (!c->expected)
        return tp_fail(error, "LUT_3D_SIZE or LUT_1D_SIZE must come before the entries");
    if (c->entries == c->expected)
        return tp_fail(error, "there are more than the %zu entries that its size needs",
                       c->expected);
    if (!c->floats)
        c->floats = tp_alloc(2 * HEAD + 3 * c->expected, sizeof *c->floats, error);
    if (!c->floats || !read_numbers(words, count, 3, rgb, error))
        return false;
    for (int channel = 0; channel < 3; channel++)
        c->floats[2 * HEAD + 3 * c->entries + channel] = (float)rgb[channel];
    c->entries++;
    return true;
}

static bool read_line(cube *c, char *line, tp_error *error)
{
    char *words[MOST_WORDS];
    int count = 0;
    for (line = strsep(&line, "#"); line && count < MOST_WORDS;) {
        words[count] = strsep(&line, " \t");
        count += *words[count] != '\0';
    }
    if (count == 0)
        return true;
    bool number = !isalpha((unsigned char)*words[0]) || strcasecmp(words[0], "nan") == 0 ||
                  strcasecmp(words[0], "inf") == 0;
    return number ? read_entry(c, words, count, error) : read_keyword(c, words, count, error);
}

static bool fill_heads(cube *c, tp_error *error)
{
    if (!c->expected)
        return tp_fail(error, "not a .cube table: it has no LUT_3D_SIZE or LUT_1D_SIZE");
    if (!c->floats || c->entries < c->expected)
        return tp_fail(error, "it ends after %zu of its %zu entries", c->entries, c->expected);
    for (int table = 0; table < 2; table++) {
        float *head = c->floats + table * HEAD;
        head[0] = (float)c->sizes[table];
        for (int channel = 0; channel < 3; channel++) {
            double span = c->high[table][channel] - c->low[table][channel];
            if (span < 1e-30)
                return tp_fail(error, "its domain's maximum must be above its minimum");
            head[2 + channel] = (float)c->low[table][channel];
            head[5 + channel] = (float)((c->sizes[table] - 1) / span);
        }
    }
    return true;
}

float *tp_read_cube(const char *path, size_t *count, tp_error *error)
{
    const size_t longest_file = 1024 * TP_MIB; /* 64 bytes a line at the largest size */
    char *text = tp_read_text_file(path, longest_file, error), *rest = text;
    cube c = {.high = {{1, 1, 1}, {1, 1, 1}}};
    bool ok = text != NULL;
    for (int line = 1; ok && rest; line++)
        ok = read_line(&c, strsep(&rest, "\n"), error) || tp_fail_in(error, "%s:%d", path, line);
    ok = ok && (fill_heads(&c, error) || tp_fail_in(error, "%s", path));
    free(text);
    *count = 2 * HEAD + 3 * c.expected;
    if (ok)
        return c.floats;
    free(c.floats);
    return NULL;
}
