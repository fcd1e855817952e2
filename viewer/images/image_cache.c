#include "viewer/images/image_cache.h"

#include "base/host.h"

#include <stdlib.h>

/* Seconds. A picture that is ready sooner appears in one piece, so that video does not tear. */
static const double shown_in_parts_after = 0.12;

view_render *view_render_create(int frame, const tp_geometry *geometry, tp_error *error)
{
    view_render *render = tp_alloc(1, sizeof *render, error);
    if (render)
        *render =
            (view_render){.references = 1, .frame = frame, .geometry = *geometry, .factor = 1};
    return render;
}

view_render *view_render_retain(view_render *render)
{
    render->references++;
    return render;
}

void view_render_release(view_render **render)
{
    if (*render && --(*render)->references == 0) {
        view_buffer_release((*render)->buffers[VIEW_BEFORE]);
        view_buffer_release((*render)->buffers[VIEW_AFTER]);
        free(*render);
    }
    *render = NULL;
}

static void remove_at(view_image_cache *cache, int place)
{
    view_render_release(&cache->renders[place]);
    for (cache->count--; place < cache->count; place++)
        cache->renders[place] = cache->renders[place + 1];
}

/* A region has at least as much detail as the whole frame of the same request. */
static bool lies_over(const view_render *a, const view_render *b)
{
    return a->serial > b->serial || (a->serial == b->serial && a->is_region && !b->is_region);
}

void view_cache_add(view_image_cache *cache, view_render *render, unsigned serial)
{
    render->serial = serial;
    render->added_at = tp_now();
    if (cache->count == VIEW_MAX_RENDERS) { /* spare a complete bottom render, and the overview */
        int oldest = cache->renders[0]->complete && !cache->renders[0]->is_region;
        remove_at(cache, oldest + (cache->renders[oldest] == view_cache_overview(cache)));
    }
    int place = cache->count++;
    for (; place > 0 && lies_over(cache->renders[place - 1], render); place--)
        cache->renders[place] = cache->renders[place - 1];
    cache->renders[place] = view_render_retain(render);
}

void view_cache_drop_hidden(view_image_cache *cache, const view_render *render)
{
    bool exact = render->buffers[VIEW_AFTER]->step == 1 &&
                 (!render->buffers[VIEW_BEFORE] || render->buffers[VIEW_BEFORE]->step == 1);
    bool is_cached = false;
    for (int i = 0; i < cache->count; i++)
        is_cached |= cache->renders[i] == render;
    for (int i = cache->count - 1; is_cached && i >= 0; i--) {
        const view_render *other = cache->renders[i];
        bool hidden = render->is_region
                          ? other->is_region && view_contains(render->tiled, other->tiled)
                          : exact || !lies_over(other, render);
        if (other != render && other->serial <= render->serial && hidden)
            remove_at(cache, i);
    }
}

void view_cache_drop_unfinished(view_image_cache *cache, unsigned serial)
{
    for (int i = cache->count - 1; i > 0; i--) {
        if (cache->renders[i]->serial == serial && !cache->renders[i]->complete)
            remove_at(cache, i);
    }
}

view_render *view_cache_overview(const view_image_cache *cache)
{
    for (int i = cache->count - 1; i >= 0; i--) {
        if (!cache->renders[i]->is_region)
            return cache->renders[i];
    }
    return NULL;
}

void view_cache_clear(view_image_cache *cache)
{
    while (cache->count > 0)
        remove_at(cache, cache->count - 1);
}

static bool is_ready(const view_render *render)
{
    const view_pixel_buffer *after = render->buffers[VIEW_AFTER];
    return render->complete || (after && after->coverage.count > 0 &&
                                tp_now() - render->added_at > shown_in_parts_after);
}

const view_render *view_cache_composite(const view_image_cache *cache, view_composite composites[2])
{
    const view_render *top = NULL;
    for (int i = cache->count - 1; i >= 0; i--) {
        const view_render *render = cache->renders[i];
        if (i > 0 && !is_ready(render))
            continue;
        top = top ? top : render;
        for (int side = 0; side < 2 && view_same_geometry(&render->geometry, &top->geometry);
             side++) {
            view_pixel_buffer *buffer = view_buffer_retain(render->buffers[side]);
            if (buffer)
                composites[side].layers[composites[side].count++] =
                    (struct view_layer){buffer, buffer->coverage};
        }
    }
    tp_geometry none = {0};
    composites[VIEW_BEFORE].geometry = top ? top->geometry : none;
    composites[VIEW_AFTER].geometry = top ? (tp_geometry){.width = top->geometry.width,
                                                          .height = top->geometry.height,
                                                          .scale = {1, 1}}
                                          : none;
    return top;
}

void view_composite_clear(view_composite *composite)
{
    while (composite->count > 0)
        view_buffer_release(composite->layers[--composite->count].buffer);
}
