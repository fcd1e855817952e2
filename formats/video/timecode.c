#include "formats/video/timecode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOURS,
    MINUTES,
    SECONDS,
    FRAMES,
    FIELDS
};

static bool parse(const char *text, int rate, int64_t fields[FIELDS], bool *drops)
{
    const int limits[FIELDS] = {24, 60, 60, rate};
    for (int i = 0; i < FIELDS; i++) {
        size_t digits = strspn(text, "0123456789");
        if (digits < 1 || digits > 3 || (fields[i] = strtol(text, NULL, 10)) >= limits[i])
            return false;
        text += digits;
        if (i == FRAMES)
            break;
        if (!*text || !strchr(":;.,", *text))
            return false;
        *drops = *text++ != ':';
    }
    return !*text && (!*drops || rate % 30 == 0);
}

tp_short_text tp_timecode_after(const char *start, int rate, int64_t frames)
{
    tp_short_text result = {""};
    int64_t fields[FIELDS];
    bool drops = false;
    if (rate > 999 || frames < 0 || !parse(start, rate, fields, &drops))
        return result;
    /* Drop-frame counting skips this many numbers at the start of nine minutes in ten. */
    int64_t skipped = drops ? rate / 15 : 0;
    int64_t minute = (int64_t)rate * 60 - skipped, ten_minutes = 10 * minute + skipped;
    int64_t day = ten_minutes * 6 * 24, minutes = 60 * fields[HOURS] + fields[MINUTES];
    int64_t count = (60 * minutes + fields[SECONDS]) * rate + fields[FRAMES] -
                    skipped * (minutes - minutes / 10);
    count = (count + frames % day) % day;
    count += skipped * (9 * (count / ten_minutes) + (count % ten_minutes - skipped) / minute);
    int seconds = (int)(count / rate);
    snprintf(result.text, sizeof result.text, "%02d:%02d:%02d%c%02d", seconds / 3600 % 24,
             seconds / 60 % 60, seconds % 60, drops ? ';' : ':', (int)(count % rate));
    return result;
}

tp_short_text tp_timecode_of_word(uint32_t word)
{
    const uint32_t drops = 0x40, digits = word & 0x3F7F7F3F;
    tp_short_text result;
    snprintf(result.text, sizeof result.text, "%02x:%02x:%02x%c%02x", digits >> 24,
             digits >> 16 & 0xFF, digits >> 8 & 0xFF, word & drops ? ';' : ':', digits & 0xFF);
    return result;
}
