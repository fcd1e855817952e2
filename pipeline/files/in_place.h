/* Writing in place: refusing to replace an input with a file that lacks some of its frames or
 * bands, or its inks, mask, georeferencing or sound. Stacking and stating the channels ask for such
 * a loss. Selecting frames does not, as it says which to filter, and not which to keep. */
#ifndef TP_PIPELINE_FILES_IN_PLACE_H
#define TP_PIPELINE_FILES_IN_PLACE_H

#include "pipeline/files/output.h"

/* Checks a frame that has been given its encoding, before anything of it is written. `output` is
 * what its file will hold. */
bool tp_check_in_place(const tp_job *job, const tp_frame *frame, const tp_origin *origin,
                       const tp_image_desc *output, tp_error *error);

/* A pattern takes one frame of each file of a batch. This refuses the whole job if that would lose
 * others, so that a sequence is not left half filtered. */
bool tp_check_pattern_in_place(tp_run *run, const tp_listing *listing, tp_error *error);

#endif
