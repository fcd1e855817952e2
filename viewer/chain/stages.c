#include "viewer/chain/stages.h"

#include <math.h>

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

tp_chain *view_make_chain(const tp_text *stages, tp_error *error)
{
    tp_chain *chain = tp_chain_create(error);
    bool ok = chain && (!stages->failed || tp_no_memory(error));
    for (const char *stage = NULL; ok && (stage = view_next_stage(stages, stage));)
        ok = tp_chain_add(chain, stage, error);
    if (ok)
        return chain;
    tp_chain_destroy(chain);
    return NULL;
}

bool view_same_geometry(const tp_geometry *a, const tp_geometry *b)
{
    return a->width == b->width && a->height == b->height && a->origin[0] == b->origin[0] &&
           a->origin[1] == b->origin[1] && a->scale[0] == b->scale[0] && a->scale[1] == b->scale[1];
}

tp_rect view_input_under(const tp_geometry *geometry, tp_rect output)
{
    const double *origin = geometry->origin, *scale = geometry->scale;
    int x = (int)(origin[0] + scale[0] * output.x), y = (int)(origin[1] + scale[1] * output.y);
    return (tp_rect){x, y, (int)ceil(origin[0] + scale[0] * (output.x + output.width)) - x,
                     (int)ceil(origin[1] + scale[1] * (output.y + output.height)) - y};
}
