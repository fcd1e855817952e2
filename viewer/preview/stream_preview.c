#include "viewer/preview/stream_preview.h"

void view_sequel_close(view_sequel *sequel, view_studio *studio)
{
    if (!sequel->chain)
        return;
    tp_unlock(&studio->monitor);
    tp_stream_close(sequel->stream, NULL, NULL);
    tp_chain_destroy(sequel->chain);
    *sequel = (view_sequel){0};
    tp_lock(&studio->monitor);
}

/* Takes `input` over. */
static view_shot *render(view_sequel *sequel, view_sheet *input, const tp_options *options,
                         tp_error *error)
{
    tp_geometry geometry = {.size = sizeof geometry};
    tp_layout output;
    view_shot *shot = NULL;
    if (sequel->stream &&
        tp_chain_geometry(sequel->chain, tp_chain_length(sequel->chain), &input->frame, &geometry,
                          error) &&
        tp_chain_output(sequel->chain, &input->frame, options, &output, error))
        shot = view_shot_create(sequel->frame, &geometry, error);
    if (!shot) {
        view_sheet_release(input);
        return NULL;
    }
    view_sheet *after = view_sheet_create(&output, tp_whole_rect(&output), 1, NULL, error);
    shot->sheets[VIEW_BEFORE] = input;
    shot->sheets[VIEW_AFTER] = after;
    shot->complete = after && tp_stream_push(sequel->stream, &input->image, &after->image, error) &&
                     tp_stream_wait(sequel->stream, ++sequel->pushed, error);
    if (shot->complete)
        view_cover_add(&after->cover, after->rect);
    else
        view_shot_release(&shot);
    return shot;
}

void view_sequel_run(view_sequel *sequel, view_studio *studio)
{
    unsigned serial = studio->wish.serial;
    if (sequel->chain && sequel->edition != studio->wish.edition) {
        view_sequel_close(sequel,
                          studio); /* the wish may move meanwhile, so the caller looks again */
        return;
    }
    if (sequel->chain && sequel->frame == studio->held_frame) { /* the input has ended */
        view_settle(studio, serial, NULL);
        return;
    }
    tp_text stages = {0};
    view_copy_stages(&stages, &studio->wish.stages);
    view_sheet *input = view_sheet_retain(studio->held);
    tp_options options = view_preview_options(studio);
    options.has_frames = true;
    options.first_frame = sequel->frame = studio->held_frame;
    options.last_frame = studio->source.last;
    sequel->edition = studio->wish.edition;
    if (!sequel->chain)
        tp_context_reset(studio->tuner.context);
    tp_unlock(&studio->monitor);

    tp_error error = {0};
    if (!sequel->chain && (sequel->chain = view_make_chain(&stages, &error)))
        sequel->stream = tp_stream_open(studio->tuner.context, sequel->chain, &options, &error);
    view_shot *shot = render(sequel, input, &options, &error);
    tp_text_free(&stages);

    tp_lock(&studio->monitor);
    if (shot) {
        view_gallery_add(&studio->gallery, shot, serial);
        view_gallery_tidy(&studio->gallery, shot);
    }
    if (shot || error.status != TP_CANCELLED)
        view_settle(studio, serial, shot ? NULL : &error);
    if (!shot)
        view_sequel_close(sequel, studio);
    view_shot_release(&shot);
}
