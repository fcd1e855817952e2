#include "formats/video/timecode.h"
#include "fuzz.h"

#include <string.h>

/* A byte for the rate, then the text. Two steps must come to the same timecode as one. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char text[32] = "";
    if (size < 1)
        return 0;
    memcpy(text, data + 1, TP_MIN(size - 1, sizeof text - 1));
    int64_t frames = (int64_t)size * 997;
    tp_short_text halfway = tp_timecode_after(text, data[0], frames);
    if (strcmp(tp_timecode_after(halfway.text, data[0], frames).text,
               tp_timecode_after(text, data[0], 2 * frames).text) != 0)
        abort();
    return 0;
}
