#include "viewer/images/image_cache.h"

#include "base/host.h"

#include <stdlib.h>

/* Seconds. A picture that is ready sooner appears in one piece, so that video does not tear. */
static const double shown_in_parts_after = 0.12;

view_shot *view_shot_create(int frame, const tp_geometry *geometry, tp_error *error)
{
    view_shot *shot = tp_alloc(1, sizeof *shot, error);
    if (shot)
        *shot = (view_shot){.users = 1, .frame = frame, .geometry = *geometry};
    return shot;
}

view_shot *view_shot_retain(view_shot *shot)
{
    shot->users++;
    return shot;
}

void view_shot_release(view_shot **shot)
{
    if (*shot && --(*shot)->users == 0) {
        view_sheet_release((*shot)->sheets[VIEW_BEFORE]);
        view_sheet_release((*shot)->sheets[VIEW_AFTER]);
        free(*shot);
    }
    *shot = NULL;
}

static void take_down(view_gallery *gallery, int place)
{
    view_shot_release(&gallery->shots[place]);
    for (gallery->count--; place < gallery->count; place++)
        gallery->shots[place] = gallery->shots[place + 1];
}

/* A region has at least as much detail as the whole frame of the same wish. */
static bool lies_over(const view_shot *a, const view_shot *b)
{
    return a->serial > b->serial || (a->serial == b->serial && a->is_region && !b->is_region);
}

void view_gallery_add(view_gallery *gallery, view_shot *shot, unsigned serial)
{
    shot->serial = serial;
    shot->shown_at = tp_now();
    if (gallery->count == VIEW_MAX_SHOTS) { /* the oldest goes, but for two that fill the frame */
        int oldest = gallery->shots[0]->complete && !gallery->shots[0]->is_region;
        take_down(gallery, oldest + (gallery->shots[oldest] == view_gallery_overview(gallery)));
    }
    int place = gallery->count++;
    for (; place > 0 && lies_over(gallery->shots[place - 1], shot); place--)
        gallery->shots[place] = gallery->shots[place - 1];
    gallery->shots[place] = view_shot_retain(shot);
}

void view_gallery_tidy(view_gallery *gallery, const view_shot *shot)
{
    bool exact = shot->sheets[VIEW_AFTER]->step == 1 &&
                 (!shot->sheets[VIEW_BEFORE] || shot->sheets[VIEW_BEFORE]->step == 1);
    bool on_show = false;
    for (int i = 0; i < gallery->count; i++)
        on_show |= gallery->shots[i] == shot;
    for (int i = gallery->count - 1; on_show && i >= 0; i--) {
        const view_shot *other = gallery->shots[i];
        bool hidden = shot->is_region ? other->is_region && view_holds(shot->tiled, other->tiled)
                                      : exact || !lies_over(other, shot);
        if (other != shot && other->serial <= shot->serial && hidden)
            take_down(gallery, i);
    }
}

void view_gallery_withdraw(view_gallery *gallery, unsigned serial)
{
    for (int i = gallery->count - 1; i > 0; i--) {
        if (gallery->shots[i]->serial == serial && !gallery->shots[i]->complete)
            take_down(gallery, i);
    }
}

view_shot *view_gallery_overview(const view_gallery *gallery)
{
    for (int i = gallery->count - 1; i >= 0; i--) {
        if (!gallery->shots[i]->is_region)
            return gallery->shots[i];
    }
    return NULL;
}

void view_gallery_clear(view_gallery *gallery)
{
    while (gallery->count > 0)
        take_down(gallery, gallery->count - 1);
}

static bool is_ready(const view_shot *shot)
{
    const view_sheet *after = shot->sheets[VIEW_AFTER];
    return shot->complete ||
           (after && after->cover.count > 0 && tp_now() - shot->shown_at > shown_in_parts_after);
}

const view_shot *view_gallery_piles(const view_gallery *gallery, view_pile piles[2])
{
    const view_shot *top = NULL;
    for (int i = gallery->count - 1; i >= 0; i--) {
        const view_shot *shot = gallery->shots[i];
        if (i > 0 && !is_ready(shot))
            continue;
        top = top ? top : shot;
        for (int side = 0; side < 2 && view_same_geometry(&shot->geometry, &top->geometry);
             side++) {
            view_sheet *sheet = view_sheet_retain(shot->sheets[side]);
            if (sheet)
                piles[side].layers[piles[side].count++] = (struct view_layer){sheet, sheet->cover};
        }
    }
    tp_geometry none = {0};
    piles[VIEW_BEFORE].geometry = top ? top->geometry : none;
    piles[VIEW_AFTER].geometry = top ? (tp_geometry){.width = top->geometry.width,
                                                     .height = top->geometry.height,
                                                     .scale = {1, 1}}
                                     : none;
    return top;
}

void view_pile_clear(view_pile *pile)
{
    while (pile->count > 0)
        view_sheet_release(pile->layers[--pile->count].sheet);
}
