/* Colour conversions and profiles, through Little CMS. */
#ifndef TP_FORMATS_METADATA_COLOUR_H
#define TP_FORMATS_METADATA_COLOUR_H

#include "formats/metadata/metadata.h"

/* Turns CMYK into sRGB. A zeroed one uses the plain formula. Threads may share one. */
typedef struct tp_cmyk {
    void *transform;
} tp_cmyk;

/* Takes any profile out of `metadata` and uses it. False if that profile is damaged. */
bool tp_cmyk_open(tp_cmyk *cmyk, tp_metadata *metadata);
void tp_cmyk_close(tp_cmyk *cmyk);

/* In place: each pixel's first four samples (0 for no ink) become three, and the rest move up. */
void tp_cmyk_convert(const tp_cmyk *cmyk, uint8_t *row, int width, int samples, tp_depth depth);

/* For a format without PNG's sRGB, gAMA and cHRM chunks: replaces them with a profile. */
bool tp_profile_from_chunks(tp_metadata *metadata, bool grey, tp_error *error);

#endif
