/* Makes a container present only the planes and samples that the option select names. Its frames,
 * axes and layouts are then those of the selection, and its description stays the file's.
 *
 *   selection.c   reading the lists
 *   view.c        which of the file's frames are presented, and opening them
 *   samples.c     picking among the samples of a pixel
 *   set.c         the files of an OME set as one container
 */
#ifndef TP_FORMATS_SELECT_VIEW_H
#define TP_FORMATS_SELECT_VIEW_H

#include "formats/common/container.h"
#include "formats/microscopy/description.h"

/* For an open container, before any frame. `path` must last, and is NULL if the file cannot be
 * opened again. If `range` is given, one range of a video's or an animation's frames is left to the
 * caller, who can keep their times and sound: it is set to the first of them and the end. */
bool tp_select(tp_container *container, const char *path, int64_t range[2], tp_error *error);

/* How many series its file has, whether or not one is selected. */
int tp_count_series(const tp_container *container);

/* Which frame, and which plane, of the file that frame of the container is. */
int64_t tp_frame_in_file(const tp_container *container, int64_t frame);
tp_plane tp_plane_in_file(const tp_container *container, int64_t frame);

/* Turns a part whose series, starts and frame are the container's into one of the file. */
void tp_part_in_file(const tp_container *container, tp_part *part);

/* Whether some of a pixel's samples were not picked. */
bool tp_leaves_out_samples(const tp_picked *picked);

/* ---- Between its parts ---- */

/* Applies the selection of c to a frame that has just been opened. */
bool tp_pick_samples(tp_decoder *decoder, tp_error *error);

#endif
