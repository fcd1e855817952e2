/* The option select: lists such as "c=4,3,2", "c=DAPI" or "z=10-20". */
#ifndef TP_FORMATS_SELECT_SELECTION_H
#define TP_FORMATS_SELECT_SELECTION_H

#include "formats/metadata/volume.h"

/* Refuses what is wrong whatever the input is. The rest takes options that have passed this. */
bool tp_check_selection(const tp_options *options, tp_error *error);

/* What follows the sign for that axis, or NULL. */
const char *tp_selected_list(const tp_options *options, tp_plane_axis axis);

/* From 0, or -1 if none is selected. */
int tp_selected_series(const tp_options *options);

/* Places along an axis, from 0. Zero is an empty list. */
typedef struct tp_places {
    int *at;
    int count;
} tp_places;

/* For an axis of `size` places, whose names, if it has any, are those of the channels of `names`.
 * Free `at` even if this fails. */
bool tp_resolve_list(const char *list, tp_plane_axis axis, int size, const tp_volume *names,
                     tp_places *places, tp_error *error);

/* Whether a list of z or t is one range that runs upwards. `end` is INT64_MAX if it has none. */
bool tp_list_is_run(const char *list, int64_t *first, int64_t *end);

/* Whether it has a range without an end, so that it cannot be resolved without the axis's size. */
bool tp_list_is_open(const char *list);

#endif
