#include "app/values.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Reads digits, and returns what follows them or, if they are not a positive number, NULL. */
static const char *read_count(const char *text, int *count)
{
    char *end = NULL;
    long long value = isdigit((unsigned char)*text) ? strtoll(text, &end, 10) : 0;
    *count = (int)TP_MIN(value, INT32_MAX);
    return value > 0 ? end : NULL;
}

bool app_read_tiles(const char *text, tp_options *to, tp_error *error)
{
    to->tile_columns = 1;
    const char *rest = read_count(text, &to->tile_rows);
    if (rest && tolower((unsigned char)*rest) == 'x') {
        to->tile_columns = to->tile_rows;
        rest = read_count(rest + 1, &to->tile_rows);
    }
    return (rest && !*rest) ||
           tp_misuse(error, "--tiles takes N or CxR, each at least 1, as in 8 or 4x3; not '%s'",
                     text);
}

bool app_read_size(const char *name, const char *text, uint64_t *bytes, tp_error *error)
{
    static const char units[] = "KMGT";
    char number[32];
    size_t digits = strspn(text, "0123456789.");
    snprintf(number, sizeof number, "%.*s", (int)digits, text);
    const char *rest = text + digits;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    rest += unit ? 1 + (rest[1] == 'i') : 0;
    double value;
    if (tp_parse_number(number, &value) && (!*rest || strcasecmp(rest, "B") == 0)) {
        *bytes = (uint64_t)fmin(ldexp(value, unit ? 10 * (int)(unit - units + 1) : 0), 0x1p60);
        if (*bytes > 0)
            return true;
    }
    return tp_misuse(error, "%s takes a size such as 512M or 2G, not '%s'", name, text);
}

bool app_read_count(const char *name, const char *text, int *count, tp_error *error)
{
    const char *rest = read_count(text, count);
    return (rest && !*rest) ||
           tp_misuse(error, "%s takes a whole number from 1, not '%s'", name, text);
}

bool app_read_level(const char *text, tp_options *to, tp_error *error)
{
    to->level = 0;
    const char *rest = strcmp(text, "0") == 0 ? "" : read_count(text, &to->level);
    return (rest && !*rest) ||
           tp_misuse(error, "--level takes a whole number from 0, not '%s'", text);
}

bool app_read_kappa(const char *text, tp_options *to, tp_error *error)
{
    return (tp_parse_number(text, &to->kappa) && to->kappa > 0) ||
           tp_misuse(error, "--kappa must be a number above 0, not '%s'", text);
}

bool app_read_nodata(const char *text, tp_options *to, tp_error *error)
{
    to->has_nodata = true;
    to->nodata = NAN;
    return strcasecmp(text, "nan") == 0 || tp_parse_number(text, &to->nodata) ||
           tp_misuse(error, "--nodata takes a number or nan, not '%s'", text);
}

/* Unlike a count, a frame's number may be 0. */
static const char *read_frame(const char *text, int *number)
{
    read_count(text, number);
    return isdigit((unsigned char)*text) ? text + strspn(text, "0123456789") : NULL;
}

bool app_read_frames(const char *text, tp_options *to, tp_error *error)
{
    const char *rest = read_frame(text, &to->first_frame);
    to->has_frames = true;
    to->last_frame = to->first_frame;
    if (rest && strcmp(rest, "-") == 0) {
        to->last_frame = INT32_MAX;
        return true;
    }
    if (rest && *rest == '-')
        rest = read_frame(rest + 1, &to->last_frame);
    return (rest && !*rest && to->first_frame <= to->last_frame) ||
           tp_misuse(error, "--frames takes N, A-B or A-, as in 7 or 10-20; not '%s'", text);
}

bool app_read_fps(const char *text, tp_options *to, tp_error *error)
{
    const char *rest = read_count(text, &to->fps[0]);
    if (rest && (*rest == '/' || *rest == ':') && (rest = read_count(rest + 1, &to->fps[1])) &&
        !*rest)
        return true;
    double rate;
    if (!tp_parse_number(text, &rate) || rate < 0.001 || rate > 100000)
        return tp_misuse(error, "--fps takes a rate such as 25, 29.97 or 30000/1001, not '%s'",
                         text);
    /* 23.976, 29.97 and 59.94 are how people write NTSC's rates. */
    double whole = round(rate * 1.001);
    bool is_ntsc = whole >= 24 && fmod(whole, 6) == 0 && fabs(rate - whole / 1.001) < 0.005;
    to->fps[0] = (int)round(1000 * (is_ntsc ? whole : rate));
    to->fps[1] = is_ntsc ? 1001 : 1000;
    for (int factor = 2; factor <= 5; factor += 3) {
        while (to->fps[0] % factor == 0 && to->fps[1] % factor == 0) {
            to->fps[0] /= factor;
            to->fps[1] /= factor;
        }
    }
    return true;
}

bool app_read_matrix(const char *text, tp_options *to, tp_error *error)
{
    const char *rest = read_count(text, &to->matrix);
    return (rest && !*rest && (to->matrix == 601 || to->matrix == 709 || to->matrix == 2020)) ||
           tp_misuse(error, "--matrix takes 601, 709 or 2020, not '%s'", text);
}
