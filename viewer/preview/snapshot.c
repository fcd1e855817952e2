#include "viewer/preview/snapshot.h"

#include "base/host.h"

void view_snapshot_clear(view_snapshot *snapshot)
{
    view_composite_clear(&snapshot->composites[VIEW_BEFORE]);
    view_composite_clear(&snapshot->composites[VIEW_AFTER]);
}

void view_snapshot_take(view_snapshot *snapshot, view_state *state)
{
    view_snapshot_clear(snapshot);
    tp_lock(&state->monitor);
    snapshot->now = tp_now();
    const view_render *top = view_cache_composite(&state->cache, snapshot->composites);
    snapshot->render = top ? *top : (view_render){0};
    snapshot->render.buffers[VIEW_BEFORE] = snapshot->render.buffers[VIEW_AFTER] = NULL;
    snapshot->has_result = false;
    for (int i = 0; top && i < state->cache.count; i++) {
        const view_render *render = state->cache.renders[i];
        snapshot->has_result |= render->complete && !render->is_region &&
                                render->buffers[VIEW_AFTER] &&
                                view_same_geometry(&render->geometry, &top->geometry);
    }
    snapshot->input = state->input;
    snapshot->frame = state->request.frame;
    snapshot->serial = state->request.serial;
    snapshot->resolved = state->resolved;
    snapshot->playing = state->request.playing;
    snapshot->writing = state->writing;
    snapshot->busy = state->writing || state->resolved != state->request.serial ||
                     state->previewer.busy || view_wants_region(state) ||
                     (state->player.busy && state->player.dropped);
    snapshot->activity = state->activity;
    snapshot->histogram = state->histogram;
    snapshot->problem = state->problem;
    memcpy(snapshot->notice, state->notice, sizeof snapshot->notice);
    snapshot->noticed_at = state->noticed_at;
    tp_unlock(&state->monitor);
    snapshot->tile_count = snapshot->activity.owner
                               ? tp_context_tiles(snapshot->activity.context, snapshot->tiles,
                                                  TP_COUNT(snapshot->tiles))
                               : 0;
}
