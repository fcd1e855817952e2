/* One image of up to five dimensions, in terms that belong to no format: its axes, where it lies
 * and what its channels are called. */
#ifndef TP_FORMATS_METADATA_VOLUME_H
#define TP_FORMATS_METADATA_VOLUME_H

#include "formats/metadata/axes.h"

/* The axes that have a unit. Lengths are in micrometres and times in seconds. */
typedef enum tp_measure_axis {
    TP_MEASURE_X,
    TP_MEASURE_Y,
    TP_MEASURE_Z,
    TP_MEASURE_T,
    TP_MEASURES
} tp_measure_axis;

enum {
    TP_NAME_BYTES = 128,
    TP_MOST_CHANNELS = 1 << 16 /* that have names or colours */
};

/* A zeroed one says nothing. */
typedef struct tp_volume_channel {
    char name[TP_NAME_BYTES];
    bool has_colour;
    uint8_t colour[3];
    double shown[2]; /* the stored values that a viewer shows as black and as full; else equal */
} tp_volume_channel;

/* A zeroed one is empty. */
typedef struct tp_volume {
    /* Of its frames, without ranks. Every size is at least 1. */
    tp_axes axes;
    unsigned named;     /* a bit for each tp_plane_axis that it has even if its size is 1 */
    bool is_open_ended; /* its frames are times, and how many there are shows only at the end */

    /* A frame's pixel has `samples`, of which the first `pixel_channels` are grey or RGB and alpha,
     * as in tp_layout. Sample s of the plane at c is channel c * samples + s. */
    int samples, pixel_channels;
    tp_volume_channel *channels; /* those that it says something about, from the first on */
    int channel_count;

    double step[TP_MEASURES];    /* from sample to sample; 0 if not stated */
    double spacing[TP_MEASURES]; /* the same without a unit, where `step` is 0; 0 if not stated */
    double origin[TP_MEASURES];  /* of the first sample's centre, in the unit of either */
    char name[TP_NAME_BYTES];
} tp_volume;

/* The length of the c axis in a format that has no samples. */
static inline int tp_volume_depth(const tp_volume *volume)
{
    return volume->axes.size[TP_PLANE_C] * volume->samples;
}

static inline tp_plane tp_volume_plane(const tp_volume *volume, int64_t frame)
{
    return tp_plane_of_rank(volume->is_open_ended ? &(tp_axes){0} : &volume->axes, frame);
}

static inline tp_volume_channel tp_channel_at(const tp_volume *volume, int64_t index)
{
    return index < volume->channel_count ? volume->channels[index] : (tp_volume_channel){0};
}

static inline tp_volume tp_volume_without_channels(const tp_volume *volume)
{
    tp_volume rest = *volume;
    rest.channels = NULL;
    rest.channel_count = 0;
    return rest;
}

/* Appends a zeroed one, or returns NULL. */
tp_volume_channel *tp_volume_add_channel(tp_volume *volume, tp_error *error);

/* "red", "green", "blue" or "alpha" for that sample of a pixel with so many channels; else NULL. */
const char *tp_sample_name(int pixel_channels, int sample);

/* Copies as much of a text as fits, as valid UTF-8 with spaces for its control characters. */
void tp_copy_name(char name[TP_NAME_BYTES], const char *text);

/* Free the copy even if this fails. */
bool tp_volume_copy(tp_volume *copy, const tp_volume *volume, tp_error *error);
void tp_volume_free(tp_volume *volume);

#endif
