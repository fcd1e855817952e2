/* Works out the numbers of a relative colorimetric conversion, with Little CMS. */
#ifndef TP_FORMATS_COLOUR_CONVERT_H
#define TP_FORMATS_COLOUR_CONVERT_H

#include "base/conversion.h"
#include "formats/colour/space.h"

/* Fails, with the cause, unless colours can be converted to that space. */
bool tp_check_target(const tp_colour_space *space, bool *is_grey, tp_error *error);

/* For a `grey` or an RGB image. It has no numbers if the spaces are alike. The caller frees them,
 * even if this fails. */
bool tp_conversion_make(tp_conversion *conversion, const tp_colour_space *from,
                        const tp_colour_space *to, bool grey, tp_error *error);

#endif
