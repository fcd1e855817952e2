/* An OME-TIFF whose planes lie in several files, as one container. */
#ifndef TP_FORMATS_SELECT_SET_H
#define TP_FORMATS_SELECT_SET_H

#include "formats/common/container.h"

enum {
    TP_MOST_SET_PLANES = 1 << 22
};

/* For a container that was opened with `reads_set`, before any frame: if its file is one of a set,
 * it becomes the whole set. Each other file is opened when a frame needs it. `path` must last. */
bool tp_join_set(tp_container *container, const char *path, tp_error *error);

/* Whether `path` leads to one of the set's other files, or to its companion. The container may be
 * no set, or a selection of one. */
bool tp_is_in_set(const tp_container *container, const char *path);

#endif
