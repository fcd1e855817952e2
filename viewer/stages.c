#include "viewer/stages.h"

#include <math.h>
#include <stdio.h>

const char *view_next_stage(const tp_text *stages, const char *stage)
{
    size_t at = stage ? (size_t)(stage - stages->data) + strlen(stage) + 1 : 0;
    return at < stages->length ? stages->data + at : NULL;
}

void view_copy_stages(tp_text *to, const tp_text *from)
{
    tp_text_free(to);
    tp_text_append(to, tp_text_string(from), from->length);
    to->failed |= from->failed;
}

tp_chain *view_make_chain(const tp_text *stages, tp_rect region, tp_error *error)
{
    tp_chain *chain = tp_chain_create(error);
    bool ok = chain && (!stages->failed || tp_no_memory(error));
    for (const char *stage = NULL; ok && (stage = view_next_stage(stages, stage));)
        ok = tp_chain_add(chain, stage, error);
    if (ok && region.width) {
        char crop[64];
        snprintf(crop, sizeof crop, "crop:%d,%d,%d,%d", region.x, region.y, region.width,
                 region.height);
        ok = tp_chain_add(chain, crop, error);
    }
    if (ok)
        return chain;
    tp_chain_destroy(chain);
    return NULL;
}

static bool is_filter(const char *stage, const char *name)
{
    return strcspn(stage, ":") == strlen(name) && strncmp(stage, name, strlen(name)) == 0;
}

static bool follow_stage(view_geometry *geometry, const char *stage, tp_error *error)
{
    tp_layout from = {geometry->width, geometry->height, 1, TP_DEPTH_U8, 0}, to;
    tp_chain *chain = tp_chain_create(error);
    bool ok = chain && tp_chain_add(chain, stage, error) &&
              tp_chain_output(chain, &from, NULL, &to, error);
    for (int axis = 0; ok && axis < 2; axis++) {
        tp_parameter start = {.size = sizeof start};
        if (is_filter(stage, "resize"))
            geometry->scale[axis] *=
                axis ? (double)from.height / to.height : (double)from.width / to.width;
        else if (tp_chain_parameter(chain, 0, axis, &start))
            geometry->origin[axis] += geometry->scale[axis] * start.value;
    }
    if (ok) {
        geometry->width = to.width;
        geometry->height = to.height;
    }
    tp_chain_destroy(chain);
    return ok;
}

bool view_find_geometry(const tp_text *stages, const tp_layout *input, view_geometry *geometry,
                        tp_error *error)
{
    *geometry = (view_geometry){input->width, input->height, .scale = {1, 1}};
    for (const char *stage = NULL; (stage = view_next_stage(stages, stage));) {
        if ((is_filter(stage, "crop") || is_filter(stage, "resize")) &&
            !follow_stage(geometry, stage, error))
            return false;
    }
    return true;
}

bool view_same_geometry(const view_geometry *a, const view_geometry *b)
{
    return a->width == b->width && a->height == b->height && a->origin[0] == b->origin[0] &&
           a->origin[1] == b->origin[1] && a->scale[0] == b->scale[0] && a->scale[1] == b->scale[1];
}

tp_rect view_input_under(const view_geometry *geometry, tp_rect output)
{
    const double *origin = geometry->origin, *scale = geometry->scale;
    int x = (int)(origin[0] + scale[0] * output.x), y = (int)(origin[1] + scale[1] * output.y);
    return (tp_rect){x, y, (int)ceil(origin[0] + scale[0] * (output.x + output.width)) - x,
                     (int)ceil(origin[1] + scale[1] * (output.y + output.height)) - y};
}
