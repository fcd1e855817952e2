/* The worker that answers a change: the visible region first, then the rest of the frame. */
#include "viewer/preview/capture.h"
#include "viewer/preview/stream_preview.h"

#include <stdio.h>

typedef struct tuner {
    view_studio *studio;
    view_shot *whole; /* kept while unfinished, so that a region in between loses no work */
} tuner;

static bool can_crop(const view_studio *studio)
{
    return studio->wish.stage_count < VIEW_MAX_STAGES && !studio->request->options.iterate;
}

static bool is_sequel(const view_studio *studio)
{
    return studio->wish.remembers && view_in_memory(studio);
}

static bool region_serves(const view_studio *studio)
{
    return studio->region.serial == studio->wish.serial &&
           view_holds(studio->region.rect, studio->wish.visible) &&
           studio->region.step <= studio->wish.step;
}

static bool has_frame(const view_studio *studio)
{
    return studio->found && studio->held && studio->held_frame == studio->wish.frame;
}

bool view_wants_region(const view_studio *studio)
{
    const view_wish *wish = &studio->wish;
    const view_shot *overview = view_gallery_overview(&studio->gallery);
    bool settled = studio->settled == wish->serial;
    if (!overview || !wish->visible.width || wish->playing || studio->writing == VIEW_JOB ||
        (settled && studio->problem.status) || region_serves(studio) || is_sequel(studio))
        return false;
    if (view_in_memory(studio) ? !has_frame(studio)
                               : studio->source.once || wish->frame != studio->found_frame)
        return false;
    for (int side = 0; side < 2; side++) {
        const view_sheet *sheet = overview->sheets[side];
        double scale = side == VIEW_BEFORE ? overview->geometry.scale[0] : 1;
        if (sheet && sheet->step > 1 && sheet->step > wish->step * scale)
            return true;
    }
    const view_sheet *after = overview->sheets[VIEW_AFTER];
    size_t all = (size_t)overview->geometry.width * (size_t)overview->geometry.height;
    return !settled && can_crop(studio) && 2 * tp_rect_pixels(wish->visible) < all &&
           !(overview->serial == wish->serial && after &&
             view_cover_holds(&after->cover, wish->visible));
}

static bool wants_whole(const view_studio *studio)
{
    return view_in_memory(studio) && has_frame(studio) && studio->writing != VIEW_JOB &&
           studio->settled != studio->wish.serial;
}

bool view_tuner_is_stale(const view_studio *studio)
{
    return studio->tuned != studio->wish.serial || view_wants_region(studio);
}

/* Somewhat more than is visible, so that a small move needs no new run. */
static tp_rect choose_region(view_studio *studio)
{
    tp_rect rect = studio->wish.visible;
    int x = rect.width / 16, y = rect.height / 16;
    studio->region.serial = studio->wish.serial;
    studio->region.rect =
        (tp_rect){rect.x - x, rect.y - y, rect.width + 2 * x, rect.height + 2 * y};
    studio->region.step = view_in_memory(studio) ? 1 : studio->wish.step;
    studio->region.running = true;
    return studio->region.rect;
}

static bool wants(view_capture *capture, int frame)
{
    return frame == capture->studio->tuned_frame;
}

static void news(view_capture *capture, view_shot *shot)
{
    view_studio *studio = capture->studio;
    if (!shot->serial)
        view_gallery_add(&studio->gallery, shot, studio->tuned);
    if (!shot->complete)
        return;
    view_gallery_tidy(&studio->gallery, shot);
    if (studio->tuned >= studio->settled)
        studio->problem.status = TP_OK;
    capture->enough = !capture->in_place;
}

/* Leaves capture->shots[0] empty if the result is too large to keep. */
static bool prepare_shot(tuner *t, view_capture *capture, view_sheet *input,
                         const tp_geometry *geometry, const tp_layout *made, tp_error *error)
{
    view_studio *studio = t->studio;
    tp_layout output = *made;
    output.width = geometry->width;
    output.height = geometry->height;
    if (view_step_for(&output, studio->budget) > 1)
        return true;
    bool is_region = capture->region.width > 0;
    if (!is_region && t->whole) {
        capture->shots[0] = view_shot_retain(t->whole);
        return true;
    }
    view_shot *shot = capture->shots[0] = view_shot_create(studio->tuned_frame, geometry, error);
    if (!shot)
        return false;
    shot->is_region = is_region;
    shot->sheets[VIEW_BEFORE] = view_sheet_retain(input);
    shot->sheets[VIEW_AFTER] = view_sheet_create(
        &output, is_region ? capture->region : tp_whole_rect(&output), 1, NULL, error);
    if (!is_region && shot->sheets[VIEW_AFTER])
        t->whole = view_shot_retain(shot);
    return shot->sheets[VIEW_AFTER] != NULL;
}

static bool run_in_memory(tuner *t, view_capture *capture, const tp_chain *chain, view_sheet *input,
                          const tp_geometry *geometry, const tp_options *options, tp_error *error)
{
    view_studio *studio = t->studio;
    tp_image output;
    if (!tp_chain_output(chain, &input->frame, options, &output.layout, error))
        return false;
    tp_lock(&studio->monitor);
    bool ok = prepare_shot(t, capture, input, geometry, &output.layout, error);
    const view_shot *shot = capture->shots[0];
    if (ok && !shot) {
        studio->too_large = true;
        studio->found = false;
        ok = tp_false();
        error->status = TP_CANCELLED;
    }
    tp_unlock(&studio->monitor);
    if (!ok)
        return false;
    const view_sheet *after = shot->sheets[VIEW_AFTER];
    output.pixels = (void *)view_sheet_pixel(after, capture->crop.x, capture->crop.y);
    output.stride = after->image.stride;
    return tp_run_memory(capture->context, chain, &input->image, &output, 1, options, NULL, error);
}

/* What remains of the whole frame. Once a region has run, a crop here saves compiling again. */
static tp_rect rest_of_frame(const tuner *t, bool after_region, tp_rect all)
{
    const view_cover *cover = t->whole ? &t->whole->sheets[VIEW_AFTER]->cover : NULL;
    int done =
        cover && cover->count && cover->rects[0].width == all.width ? cover->rects[0].height : 0;
    done = TP_MIN(done, all.height - 1);
    return after_region ? (tp_rect){0, done, all.width, all.height - done} : (tp_rect){0};
}

/* Without the lock. `input` is NULL for a region that is read from the file. */
static bool run(tuner *t, view_capture *capture, tp_chain *chain, view_sheet *input,
                const tp_layout *layout, bool crops, const tp_options *options, tp_error *error)
{
    tp_geometry geometry = {.size = sizeof geometry};
    if (!tp_chain_geometry(chain, capture->stage_count, layout, &geometry, error))
        return false;
    tp_rect all = {0, 0, geometry.width, geometry.height};
    if (capture->region.width) {
        capture->region = view_overlap(capture->region, all);
        if (!capture->region.width) /* the size has changed */
            return true;
        capture->crop = crops ? capture->region : (tp_rect){0};
    } else {
        capture->crop = rest_of_frame(t, crops, all);
    }
    char stage[64];
    tp_rect crop = capture->crop;
    snprintf(stage, sizeof stage, "crop:%d,%d,%d,%d", crop.x, crop.y, crop.width, crop.height);
    if (crop.width && !tp_chain_add(chain, stage, error))
        return false;
    return input ? run_in_memory(t, capture, chain, input, &geometry, options, error)
                 : tp_run_file(capture->context, chain, t->studio->request->input, NULL, options,
                               NULL, error);
}

static void tune(tuner *t, bool is_region)
{
    view_studio *studio = t->studio;
    if (studio->tuned != studio->wish.serial)
        view_shot_release(&t->whole);
    studio->tuned = studio->wish.serial;
    int frame = studio->tuned_frame = studio->wish.frame;
    view_sheet *input = view_in_memory(studio) ? view_sheet_retain(studio->held) : NULL;
    view_capture capture = {studio, studio->tuner.context, .in_place = input != NULL,
                            .wants = input ? NULL : wants, .news = news};
    if (is_region)
        capture.region = choose_region(studio);
    capture.step = studio->region.step;
    bool crops = can_crop(studio) && studio->region.serial == studio->tuned;
    tp_layout layout = input ? input->frame : studio->source.layout;
    tp_options options = view_preview_options(studio);
    if (is_region) /* a grid that was meant for the whole frame */
        options.tile_columns = options.tile_rows = 0;
    if (input) {
        options.has_frames = true;
        options.first_frame = options.last_frame = frame;
    } else {
        view_select_frames(studio, frame, frame, &options);
    }
    view_capture_begin(&capture, &options, false);
    view_worker_begin(&studio->tuner);
    tp_unlock(&studio->monitor);

    tp_error outcome = {0};
    tp_chain *chain = view_make_chain(&capture.stages, &outcome);
    capture.chain = chain;
    if (chain)
        run(t, &capture, chain, input, &layout, crops, &options, &outcome);
    tp_chain_destroy(chain);
    view_sheet_release(input);

    tp_lock(&studio->monitor);
    view_capture_end(&capture, &outcome);
    studio->tuner.busy = studio->region.running = false;
    if (outcome.status == TP_CANCELLED) {
        if (is_region && !capture.enough)
            studio->region.serial = 0;
    } else if (outcome.status || !is_region) {
        view_settle(studio, studio->tuned, outcome.status ? &outcome : NULL);
        view_shot_release(&t->whole);
    }
}

void view_run_tuner(void *shared, int number)
{
    (void)number;
    view_studio *studio = shared;
    tuner t = {studio, NULL};
    view_sequel sequel = {0};
    tp_lock(&studio->monitor);
    while (!studio->closing) {
        bool is_region = view_wants_region(studio);
        if (!is_region && !wants_whole(studio)) {
            tp_wait(&studio->monitor);
            continue;
        }
        if (is_sequel(studio))
            view_sequel_run(&sequel, studio);
        else if (sequel.chain)
            view_sequel_close(&sequel, studio);
        else
            tune(&t, is_region);
        tp_wake_and_unlock(&studio->monitor);
        studio->wake();
        tp_lock(&studio->monitor);
    }
    view_sequel_close(&sequel, studio);
    view_shot_release(&t.whole);
    tp_unlock(&studio->monitor);
}
