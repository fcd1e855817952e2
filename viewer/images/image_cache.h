/* The image cache: the renders on the screen. A new one fills in over the older ones, which are
 * dropped once it hides them. The preview state's lock guards the cache and its renders. */
#ifndef TP_VIEWER_IMAGES_IMAGE_CACHE_H
#define TP_VIEWER_IMAGES_IMAGE_CACHE_H

#include "viewer/chain/stages.h"
#include "viewer/images/pixel_buffer.h"

enum {
    VIEW_BEFORE,
    VIEW_AFTER,
    VIEW_MAX_RENDERS = 5
};

/* A render: one frame, or a region of it, before and after one version of the chain. */
typedef struct view_render {
    int references;
    int frame;
    unsigned serial; /* of the request that it answers */
    bool is_region, complete;
    bool is_written; /* its result is in the samples of the job's output */
    double added_at;
    tp_geometry geometry;
    view_pixel_buffer *buffers[2]; /* before and after; either may be missing */
    tp_rect tiled;                 /* the part of the output that the tiles divide */
    int tile_columns, tile_rows;
    int level;  /* of the pyramid that it was made from */
    int factor; /* how many of the output's pixels lie across one that was computed */
} view_render;

view_render *view_render_create(int frame, const tp_geometry *geometry, tp_error *error);
view_render *view_render_retain(view_render *render);

/* Drops a reference if *render is not NULL, and sets *render to NULL. */
void view_render_release(view_render **render);

typedef struct view_image_cache {
    view_render *renders[VIEW_MAX_RENDERS]; /* from the bottom up */
    int count;
} view_image_cache;

void view_cache_add(view_image_cache *cache, view_render *render, unsigned serial);

/* Drops the renders that `render`, which is complete, hides. */
void view_cache_drop_hidden(view_image_cache *cache, const view_render *render);

/* Drops the unfinished renders of a request that has failed, but never the bottom one. */
void view_cache_drop_unfinished(view_image_cache *cache, unsigned serial);

/* The newest render of a whole frame, or NULL. */
view_render *view_cache_overview(const view_image_cache *cache);

void view_cache_clear(view_image_cache *cache);

/* The before or the after side of all renders at one moment. It can be read without a lock. */
typedef struct view_composite {
    struct view_layer {
        view_pixel_buffer *buffer;
        view_coverage coverage;
    } layers[VIEW_MAX_RENDERS]; /* from the top down */
    int count;
    tp_geometry geometry; /* where the output lies in these buffers' frames */
} view_composite;

/* Fills both composites, which must be empty, and returns the top render or NULL. */
const view_render *view_cache_composite(const view_image_cache *cache,
                                        view_composite composites[2]);
void view_composite_clear(view_composite *composite);

#endif
