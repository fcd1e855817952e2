/* Keeps an output's colour tags true: states the colour space in the way that its format can, and
 * converts the colours where it cannot. */
#ifndef TP_PIPELINE_FILES_RECOLOUR_H
#define TP_PIPELINE_FILES_RECOLOUR_H

#include "pipeline/core/encoding.h"
#include "pipeline/files/job.h"

/* For an input that is `image`: may give `output` a conversion or other channels, and may point
 * *metadata at `copy`, a corrected one. Free `copy` even if this fails. */
bool tp_recolour(tp_job *job, const tp_encoding *encoding, const tp_image_desc *image,
                 tp_image_desc *output, const tp_metadata **metadata, tp_metadata *copy,
                 tp_error *error);

/* Gives BT.709's matrix to a video that is converted from BT.2020. Players take BT.2020's matrix
 * for a sign of its primaries. */
void tp_match_matrix(const tp_job *job, tp_yuv *output);

/* For a preview: finds the frame's `screen_conversions`. `input` and `output` describe the two
 * images. A space that cannot be converted is shown as it is. */
void tp_find_screen_colours(tp_run *run, tp_frame *frame, const tp_metadata *input,
                            const tp_metadata *output);

#endif
