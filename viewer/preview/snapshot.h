/* A copy of the preview state at one moment, so that drawing needs no lock. */
#ifndef TP_VIEWER_PREVIEW_SNAPSHOT_H
#define TP_VIEWER_PREVIEW_SNAPSHOT_H

#include "viewer/preview/state.h"

typedef struct view_snapshot {
    double now;
    view_composite composites[2]; /* before and after */
    view_render render; /* the top one, without buffers; `references` is 0 if there is none */
    bool has_result;    /* some whole frame is complete */
    view_input_info input;
    int frame;
    unsigned serial, resolved;
    bool playing;
    bool busy; /* a worker has work, so the state will change by itself */
    view_writing writing;
    view_activity activity;
    tp_tile_state tiles[32];
    int tile_count;
    view_histogram histogram;
    tp_error problem;
    char notice[sizeof((view_state *)0)->notice];
    double noticed_at;
} view_snapshot;

/* Replaces the snapshot's contents. Zero is an empty snapshot. */
void view_snapshot_take(view_snapshot *snapshot, view_state *state);
void view_snapshot_clear(view_snapshot *snapshot);

#endif
