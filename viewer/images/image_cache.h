/* The pictures on show. New ones fill in over older ones, which go once they are hidden. */
#ifndef TP_VIEWER_IMAGES_IMAGE_CACHE_H
#define TP_VIEWER_IMAGES_IMAGE_CACHE_H

#include "viewer/chain/stages.h"
#include "viewer/images/pixel_buffer.h"

enum {
    VIEW_BEFORE,
    VIEW_AFTER,
    VIEW_MAX_RENDERS = 5
};

/* One frame with one set of settings, or a region of it. The studio's lock guards it. */
typedef struct view_render {
    int references;
    int frame;
    unsigned serial; /* of the wish that it answers */
    bool is_region, complete;
    double added_at;
    tp_geometry geometry;
    view_pixel_buffer *buffers[2]; /* before and after; either may be missing */
    tp_rect tiled;                 /* the part of the output that the tiles divide */
    int tile_columns, tile_rows;
} view_render;

view_render *view_render_create(int frame, const tp_geometry *geometry, tp_error *error);
view_render *view_render_retain(view_render *render);

/* Accepts NULL, and leaves it. */
void view_render_release(view_render **render);

typedef struct view_image_cache {
    view_render *renders[VIEW_MAX_RENDERS]; /* from the bottom up */
    int count;
} view_image_cache;

void view_cache_add(view_image_cache *cache, view_render *render, unsigned serial);

/* Takes down what a complete shot hides. */
void view_cache_drop_hidden(view_image_cache *cache, const view_render *render);

/* Takes down the unfinished shots of a wish that has failed, unless there is no other picture. */
void view_cache_drop_unfinished(view_image_cache *cache, unsigned serial);

/* The newest shot of a whole frame, or NULL. */
view_render *view_cache_overview(const view_image_cache *cache);

void view_cache_clear(view_image_cache *cache);

/* One side of the pictures as it was at one moment, to be read without a lock. */
typedef struct view_composite {
    struct view_layer {
        view_pixel_buffer *buffer;
        view_coverage coverage;
    } layers[VIEW_MAX_RENDERS]; /* from the top down */
    int count;
    tp_geometry geometry; /* of its frames under the output */
} view_composite;

/* Fills both piles, which must be empty, and returns the top shot or NULL. */
const view_render *view_cache_composite(const view_image_cache *cache,
                                        view_composite composites[2]);
void view_composite_clear(view_composite *composite);

#endif
