#include "viewer/preview/snapshot.h"

#include "base/host.h"

void view_scene_clear(view_scene *scene)
{
    view_pile_clear(&scene->piles[VIEW_BEFORE]);
    view_pile_clear(&scene->piles[VIEW_AFTER]);
}

void view_scene_take(view_scene *scene, view_studio *studio)
{
    view_scene_clear(scene);
    tp_lock(&studio->monitor);
    scene->now = tp_now();
    const view_shot *top = view_gallery_piles(&studio->gallery, scene->piles);
    scene->shot = top ? *top : (view_shot){0};
    scene->shot.sheets[VIEW_BEFORE] = scene->shot.sheets[VIEW_AFTER] = NULL;
    scene->has_result = false;
    for (int i = 0; top && i < studio->gallery.count; i++) {
        const view_shot *shot = studio->gallery.shots[i];
        scene->has_result |= shot->complete && !shot->is_region && shot->sheets[VIEW_AFTER] &&
                             view_same_geometry(&shot->geometry, &top->geometry);
    }
    scene->source = studio->source;
    scene->frame = studio->wish.frame;
    scene->serial = studio->wish.serial;
    scene->settled = studio->settled;
    scene->playing = studio->wish.playing;
    scene->writing = studio->writing;
    scene->busy = studio->writing || studio->settled != studio->wish.serial || studio->tuner.busy ||
                  view_wants_region(studio) || (studio->player.busy && studio->player.dropped);
    scene->activity = studio->activity;
    scene->problem = studio->problem;
    memcpy(scene->notice, studio->notice, sizeof scene->notice);
    scene->noticed_at = studio->noticed_at;
    tp_unlock(&studio->monitor);
    scene->tile_count =
        scene->activity.owner
            ? tp_context_tiles(scene->activity.context, scene->tiles, TP_COUNT(scene->tiles))
            : 0;
}
