#include "viewer/preview/stream_preview.h"

void view_stream_preview_close(view_stream_preview *preview, view_state *state)
{
    if (!preview->chain)
        return;
    tp_unlock(&state->monitor);
    tp_stream_close(preview->stream, NULL, NULL);
    tp_chain_destroy(preview->chain);
    *preview = (view_stream_preview){0};
    tp_lock(&state->monitor);
}

/* Takes over the caller's reference to `input`. */
static view_render *run_frame(view_stream_preview *preview, view_pixel_buffer *input,
                              const tp_options *options, tp_error *error)
{
    tp_geometry geometry = {.size = sizeof geometry};
    tp_layout output;
    view_render *render = NULL;
    if (preview->stream &&
        tp_chain_geometry(preview->chain, tp_chain_length(preview->chain), &input->frame, &geometry,
                          error) &&
        tp_chain_output(preview->chain, &input->frame, options, &output, error))
        render = view_render_create(preview->frame, &geometry, error);
    if (!render) {
        view_buffer_release(input);
        return NULL;
    }
    view_pixel_buffer *after = view_buffer_create(&output, tp_whole_rect(&output), 1, NULL, error);
    render->buffers[VIEW_BEFORE] = input;
    render->buffers[VIEW_AFTER] = after;
    if (after)
        view_buffer_inherit_colours(after, input);
    render->complete = after &&
                       tp_stream_push(preview->stream, &input->image, &after->image, error) &&
                       tp_stream_wait(preview->stream, ++preview->pushed, error);
    if (render->complete)
        view_coverage_add(&after->coverage, after->rect);
    else
        view_render_release(&render);
    return render;
}

void view_stream_preview_run(view_stream_preview *preview, view_state *state)
{
    unsigned serial = state->request.serial;
    if (preview->chain && preview->chain_version != state->request.chain_version) {
        view_stream_preview_close(preview,
                                  state); /* it drops the lock, so the caller looks again */
        return;
    }
    if (preview->chain && preview->frame == state->held_frame) { /* the input has ended */
        view_resolve(state, serial, NULL);
        return;
    }
    tp_text stages = {0};
    view_copy_stages(&stages, &state->request.stages);
    view_pixel_buffer *input = view_buffer_retain(state->held);
    tp_options options = view_preview_options(state);
    options.has_frames = true;
    options.first_frame = preview->frame = state->held_frame;
    options.last_frame = state->input.last;
    preview->chain_version = state->request.chain_version;
    if (!preview->chain)
        tp_context_reset(state->previewer.context);
    tp_unlock(&state->monitor);

    tp_error error = {0};
    if (!preview->chain && (preview->chain = view_make_chain(&stages, &error)))
        preview->stream =
            tp_stream_open(state->previewer.context, preview->chain, &options, &error);
    view_render *render = run_frame(preview, input, &options, &error);
    tp_text_free(&stages);

    tp_lock(&state->monitor);
    if (render) {
        view_cache_add(&state->cache, render, serial);
        view_cache_drop_hidden(&state->cache, render);
    }
    if (render || error.status != TP_CANCELLED)
        view_resolve(state, serial, render ? NULL : &error);
    if (!render)
        view_stream_preview_close(preview, state);
    view_render_release(&render);
}
