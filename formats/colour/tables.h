/* A profile's tables, as steps of a conversion. Each keeps its own grid, since another one would
 * blur the creases at the edge of a gamut. */
#ifndef TP_FORMATS_COLOUR_TABLES_H
#define TP_FORMATS_COLOUR_TABLES_H

#include "base/conversion.h"

/* `profile` is a cmsHPROFILE for RGB, whose tables have not been read yet. */
bool tp_has_table(void *profile, bool is_target);

/* A source's steps end with, and a target's start from, X, Y and Z. If the profile works in Lab,
 * they are Lab's roots of those instead, less 4 / 29 so that black is 0. */
bool tp_add_table(tp_conversion *conversion, void *profile, bool is_target, float *index,
                  tp_error *error);

#endif
