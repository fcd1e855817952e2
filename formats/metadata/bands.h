/* Which of a file's bands each band of the output comes from, and what its values stand for.
 * Here a band is any sample of a pixel, colour and alpha included, counted from 0. */
#ifndef TP_FORMATS_METADATA_BANDS_H
#define TP_FORMATS_METADATA_BANDS_H

#include "formats/metadata/metadata.h"

enum {
    TP_MAX_SAMPLES = TP_MAX_BANDS + 5 /* four inks and alpha come before the further bands */
};

/* As warnings call it. */
#define TP_CALIBRATION_NAME "the scale and offset"

/* A stored value times `scale`, plus `offset`, is a physical value in `unit`. */
typedef struct tp_calibration {
    bool stated;
    double scale, offset; /* not finite if the file's text is no number */
    const char *unit;     /* may be NULL */
} tp_calibration;

/* Sets the part that `name` stands for, in any case: "scale", "offset" or "unittype". It keeps
 * `text`. False for any other name. */
bool tp_calibration_set(tp_calibration *calibration, const char *name, const char *text);
bool tp_same_calibration(const tp_calibration *a, const tp_calibration *b);

/* Where an output band comes from. */
typedef struct tp_band_source {
    int first, count; /* the file's bands; none for an added alpha */
    bool is_mixed;    /* it is not one band of the file, so it has none's name */
    /* If `is_linear`, a copy turns the file's value v into v * gain + bias. */
    bool is_linear;
    double gain, bias;
} tp_band_source;

tp_band_source tp_source_of_band(const tp_metadata *metadata, const tp_change *change, int band);

static inline bool tp_keeps_values(const tp_band_source *source)
{
    return !source->is_mixed && source->is_linear && source->gain == 1 && source->bias == 0;
}

/* The calibration of an output band, from those of all the file's bands. If none can be true, it
 * is not stated, and is named in `lost`. */
tp_calibration tp_calibration_follow(const tp_calibration stored[TP_MAX_SAMPLES],
                                     const tp_band_source *source, const tp_change *change,
                                     tp_text *lost);

#endif
