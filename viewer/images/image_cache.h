/* The pictures on show. New ones fill in over older ones, which go once they are hidden. */
#ifndef TP_VIEWER_IMAGES_IMAGE_CACHE_H
#define TP_VIEWER_IMAGES_IMAGE_CACHE_H

#include "viewer/chain/stages.h"
#include "viewer/images/pixel_buffer.h"

enum {
    VIEW_BEFORE,
    VIEW_AFTER,
    VIEW_MAX_SHOTS = 5
};

/* One frame with one set of settings, or a region of it. The studio's lock guards it. */
typedef struct view_shot {
    int users;
    int frame;
    unsigned serial; /* of the wish that it answers */
    bool is_region, complete;
    double shown_at;
    tp_geometry geometry;
    view_sheet *sheets[2]; /* before and after; either may be missing */
    tp_rect tiled;         /* the part of the output that the tiles divide */
    int tile_columns, tile_rows;
} view_shot;

view_shot *view_shot_create(int frame, const tp_geometry *geometry, tp_error *error);
view_shot *view_shot_retain(view_shot *shot);

/* Accepts NULL, and leaves it. */
void view_shot_release(view_shot **shot);

typedef struct view_gallery {
    view_shot *shots[VIEW_MAX_SHOTS]; /* from the bottom up */
    int count;
} view_gallery;

void view_gallery_add(view_gallery *gallery, view_shot *shot, unsigned serial);

/* Takes down what a complete shot hides. */
void view_gallery_tidy(view_gallery *gallery, const view_shot *shot);

/* Takes down the unfinished shots of a wish that has failed, unless there is no other picture. */
void view_gallery_withdraw(view_gallery *gallery, unsigned serial);

/* The newest shot of a whole frame, or NULL. */
view_shot *view_gallery_overview(const view_gallery *gallery);

void view_gallery_clear(view_gallery *gallery);

/* One side of the pictures as it was at one moment, to be read without a lock. */
typedef struct view_pile {
    struct view_layer {
        view_sheet *sheet;
        view_cover cover;
    } layers[VIEW_MAX_SHOTS]; /* from the top down */
    int count;
    tp_geometry geometry; /* of its frames under the output */
} view_pile;

/* Fills both piles, which must be empty, and returns the top shot or NULL. */
const view_shot *view_gallery_piles(const view_gallery *gallery, view_pile piles[2]);
void view_pile_clear(view_pile *pile);

#endif
