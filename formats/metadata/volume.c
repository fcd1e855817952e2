#include "formats/metadata/volume.h"

#include <stdlib.h>
#include <string.h>

tp_volume_channel *tp_volume_add_channel(tp_volume *volume, tp_error *error)
{
    tp_volume_channel *channels =
        tp_grow(volume->channels, (size_t)volume->channel_count, sizeof *channels, error);
    if (!channels)
        return NULL;
    volume->channels = channels;
    channels[volume->channel_count] = (tp_volume_channel){0};
    return &channels[volume->channel_count++];
}

const char *tp_sample_name(int pixel_channels, int sample)
{
    static const char *const names[] = {"red", "green", "blue"};
    if (pixel_channels % 2 == 0 && sample == pixel_channels - 1)
        return "alpha";
    return pixel_channels >= 3 && sample < 3 ? names[sample] : NULL;
}

/* The length of the character at `at` if XML and JSON can both hold it, or else 0. */
static size_t character_bytes(const uint8_t *at)
{
    static const uint32_t least[] = {0, ' ', 0x80, 0x800, 0x10000};
    size_t bytes = *at < 0x80 ? 1 : *at < 0xc0 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t code = bytes == 1 ? *at : *at & 0xffU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    bool is_valid = code >= least[bytes] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 &&
                    (code & ~1U) != 0xfffe;
    return is_valid ? bytes : 0;
}

void tp_copy_name(char name[TP_NAME_BYTES], const char *text)
{
    size_t length = 0;
    while (text[length]) {
        size_t bytes = character_bytes((const uint8_t *)text + length);
        if (length + TP_MAX(bytes, 1) >= TP_NAME_BYTES)
            break;
        memcpy(name + length, bytes ? text + length : " ", TP_MAX(bytes, 1));
        length += TP_MAX(bytes, 1);
    }
    name[length] = '\0';
}

bool tp_volume_copy(tp_volume *copy, const tp_volume *volume, tp_error *error)
{
    *copy = tp_volume_without_channels(volume);
    for (int i = 0; i < volume->channel_count; i++) {
        tp_volume_channel *channel = tp_volume_add_channel(copy, error);
        if (!channel)
            return false;
        *channel = volume->channels[i];
    }
    return true;
}

void tp_volume_free(tp_volume *volume)
{
    free(volume->channels);
    *volume = (tp_volume){0};
}
