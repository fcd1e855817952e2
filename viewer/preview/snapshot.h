/* The studio as it was at one moment, so that drawing needs no lock. */
#ifndef TP_VIEWER_PREVIEW_SNAPSHOT_H
#define TP_VIEWER_PREVIEW_SNAPSHOT_H

#include "viewer/preview/state.h"

typedef struct view_scene {
    double now;
    view_pile piles[2]; /* before and after */
    view_shot shot;     /* the top one, without its sheets; `users` is 0 if there is none */
    bool has_result;    /* some whole frame is complete */
    view_source source;
    int frame;
    unsigned serial, settled;
    bool playing;
    bool busy; /* a worker has work, so the scene will change by itself */
    view_writing writing;
    view_activity activity;
    tp_tile_state tiles[32];
    int tile_count;
    tp_error problem;
    char notice[sizeof((view_studio *)0)->notice];
    double noticed_at;
} view_scene;

/* Replaces the scene; zero is an empty one. */
void view_scene_take(view_scene *scene, view_studio *studio);
void view_scene_clear(view_scene *scene);

#endif
