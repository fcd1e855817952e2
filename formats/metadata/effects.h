/* What a change does to a picture, in the terms that decide which of its tags stay true. */
#ifndef TP_FORMATS_METADATA_EFFECTS_H
#define TP_FORMATS_METADATA_EFFECTS_H

#include "formats/metadata/metadata.h"

#include <math.h>

enum {
    TP_REWRITES_FILE = 1, /* as every change does */
    TP_CHANGES_PIXELS = 2,
    TP_CHANGES_TYPE = 4, /* channels or depth */
    TP_MOVES_PIXELS = 8, /* so coordinates in pixels become false */
    TP_REFRAMES = 16, /* by a crop, a pad or a turn, so fractions of the sides become false too */
    TP_TURNS = 32,    /* or mirrors */
    TP_PADS = 64      /* the output reaches past the input; only known if it is not turned */
};

static inline int tp_side(const tp_layout *layout, int axis)
{
    return axis ? layout->height : layout->width;
}

/* Which of the file's axes becomes this axis of the upright image, and whether it runs backwards.
 * Orientations are TIFF's. */
static inline int tp_stored_axis(int orientation, int axis)
{
    return orientation >= 5 ? !axis : axis;
}

static inline bool tp_is_reversed(int orientation, int axis)
{
    int place = (orientation - 1) % 4;
    return orientation > 1 && (axis ? place >= 2 : place == 1 || place == 2);
}

static inline unsigned tp_change_effects(const tp_change *change, int orientation)
{
    const tp_layout *from = &change->from, *to = &change->to;
    unsigned effects = TP_REWRITES_FILE;
    const tp_transform *t = &change->transform;
    if (orientation > 1 || tp_transform_turns(t))
        effects |= TP_TURNS | TP_REFRAMES | TP_MOVES_PIXELS;
    for (int axis = 0; axis < 2; axis++) {
        /* How much of the input lies past the output's end, in the output's pixels. */
        double spare = (tp_side(from, axis) - t->origin[axis]) * t->scale[axis] - tp_side(to, axis);
        if (t->origin[axis] != 0 || fabs(spare) > 1e-3)
            effects |= TP_REFRAMES | TP_MOVES_PIXELS;
        if (!tp_transform_turns(t) && (t->origin[axis] < -1e-3 || spare < -1e-3))
            effects |= TP_PADS;
        if (tp_side(from, axis) != tp_side(to, axis))
            effects |= TP_MOVES_PIXELS;
    }
    if (from->channels != to->channels || from->depth != to->depth)
        effects |= TP_CHANGES_TYPE;
    return effects | (!change->same_samples || effects & TP_MOVES_PIXELS ? TP_CHANGES_PIXELS : 0);
}

/* tp_metadata_adapt removes an item that has been left empty. */
static inline void tp_item_clear(tp_item *item)
{
    tp_item_changed(item);
    item->data[0] = 0;
    item->size = 0;
}

#endif
