/* Colour spaces: what a file says that its samples mean, and how to say that in another file. */
#ifndef TP_FORMATS_COLOUR_SPACE_H
#define TP_FORMATS_COLOUR_SPACE_H

#include "formats/metadata/metadata.h"

/* Numbers of ITU-T H.273. */
enum {
    TP_PRIMARIES_BT709 = 1,
    TP_PRIMARIES_BT2020 = 9,
    TP_PRIMARIES_P3 = 12,
    TP_TRANSFER_BT709 = 1,
    TP_TRANSFER_LINEAR = 8,
    TP_TRANSFER_SRGB = 13,
    TP_TRANSFER_PQ = 16,
    TP_TRANSFER_HLG = 18,
    TP_CICP_UNSPECIFIED = 2
};

#define TP_CICP_SRGB ((tp_cicp){TP_PRIMARIES_BT709, TP_TRANSFER_SRGB})

/* It is an ICC profile, or else numbers. Zero is an untagged image, which counts as sRGB. */
typedef struct tp_colour_space {
    const uint8_t *profile; /* not owned */
    size_t profile_size;

    tp_cicp cicp;
    double gamma;     /* a pure power, in place of the transfer; or 0 */
    double points[8]; /* x and y of white, red, green and blue, in place of the primaries; or 0 */
    double black, white; /* the samples for those in narrow range, as shares of 1; or both 0 */
    double peak;         /* of the display that PQ was mastered on, in cd/m2; or 0 */
} tp_colour_space;

static inline bool tp_same_cicp(tp_cicp a, tp_cicp b)
{
    return a.primaries == b.primaries && a.transfer == b.transfer;
}

static inline bool tp_is_hdr(tp_cicp cicp)
{
    return cicp.transfer == TP_TRANSFER_PQ || cicp.transfer == TP_TRANSFER_HLG;
}

/* True for the tags of everyday video, BT.709 and BT.601, whose stills pass for sRGB. */
bool tp_is_ordinary_video(tp_cicp cicp);

bool tp_same_space(const tp_colour_space *a, const tp_colour_space *b);

/* "srgb", "p3", "adobergb" or "rec2020". False for any other name. */
bool tp_space_named(const char *name, tp_colour_space *space);

/* Those H.273 primaries as a space's `points`, or NULL if the number is unknown. */
const double *tp_primaries_points(int code);

/* The functions below pass profiles as Little CMS's handles, which the caller closes. */

/* NULL if the profile is damaged or neither RGB nor grey, or if the numbers are unknown. A profile
 * that is made of numbers is `grey` or RGB as asked, and for HDR describes the linear light. */
void *tp_space_open(const tp_colour_space *space, bool grey);

/* True if the colours of a `grey` or an RGB image can be converted from that space. */
bool tp_space_fits(const tp_colour_space *space, bool grey);

/* True if it converts by curves and a matrix alone, and not by a table. */
bool tp_profile_is_matrix(void *profile);

/* A matrix profile's XYZ of red, green and blue, as columns. False if a tag is missing. */
bool tp_profile_colorants(void *profile, double columns[3][3]);

/* A profile for the same greys, which is `grey` or else has sRGB's primaries. NULL on failure. */
void *tp_profile_of_greys(void *profile, bool grey);

/* The H.273 numbers that mean the same, whatever a profile calls itself. Zero if there are none. */
tp_cicp tp_space_cicp(const tp_colour_space *space);

#endif
