#include "formats/metadata/volume.h"

#include <stdlib.h>
#include <string.h>

bool tp_volume_copy(tp_volume *copy, const tp_volume *volume, tp_error *error)
{
    size_t count = (size_t)volume->channel_count;
    *copy = *volume;
    copy->channels = count ? tp_alloc(count, sizeof *copy->channels, error) : NULL;
    if (copy->channels)
        memcpy(copy->channels, volume->channels, count * sizeof *copy->channels);
    else
        copy->channel_count = 0;
    return copy->channel_count == volume->channel_count;
}

void tp_volume_free(tp_volume *volume)
{
    free(volume->channels);
    *volume = (tp_volume){0};
}
