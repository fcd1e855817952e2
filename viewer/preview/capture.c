#include "viewer/preview/capture.h"

#include "base/host.h"

#include <stdio.h>

static void on_warning(void *user, const char *message)
{
    view_capture *capture = user;
    if (!capture->in_place) /* each move of a slider would repeat it */
        view_notice(capture->studio, "%s", message);
}

static void on_failure(void *user, const char *message)
{
    view_notice(((view_capture *)user)->studio, "%s", message);
}

static void on_progress(void *user, uint64_t done, uint64_t total)
{
    view_capture *capture = user;
    view_studio *studio = capture->studio;
    tp_lock(&studio->monitor);
    if (!studio->source.likely && capture->first_pixels && total > capture->first_pixels)
        studio->source.likely =
            (int)TP_MIN(studio->source.first - 1 + total / capture->first_pixels, INT32_MAX);
    if (studio->activity.owner == user) {
        studio->activity.done = done;
        studio->activity.total = total;
    }
    tp_unlock(&studio->monitor);
}

static void on_span(void *user, const tp_span *span)
{
    view_capture *capture = user;
    view_activity *activity = &capture->studio->activity;
    tp_lock(&capture->studio->monitor);
    if (activity->owner == capture && span->lane != TP_LANE_START)
        activity->spans[activity->span_count++ % VIEW_MAX_SPANS] = (struct view_span){
            span->lane, span->track, capture->began + span->start, capture->began + span->end};
    tp_unlock(&capture->studio->monitor);
}

static view_sheet *make_sheet(view_capture *capture, const tp_layout *frame, tp_rect region,
                              double scale)
{
    if (!capture->region.width)
        return view_sheet_create(frame, tp_whole_rect(frame),
                                 view_step_for(frame, capture->studio->budget),
                                 &capture->studio->stock, &capture->failure);
    return view_sheet_create(frame, view_overlap(region, tp_whole_rect(frame)),
                             TP_MAX(1, (int)(capture->step * scale)), &capture->studio->stock,
                             &capture->failure);
}

static bool has_one_input(const view_capture *capture)
{
    return capture->studio->request->options.iterate || capture->studio->request->options.stack;
}

/* It has no sheet for the result yet. */
static view_shot *start_shot(view_capture *capture, int frame, const tp_layout *input)
{
    tp_geometry geometry = {.size = sizeof geometry};
    if (!tp_chain_geometry(capture->chain, capture->stage_count, input, &geometry,
                           &capture->failure))
        return NULL;
    view_shot *shot = view_shot_create(frame, &geometry, &capture->failure);
    if (!shot)
        return NULL;
    shot->is_region = capture->region.width > 0;
    view_sheet *before =
        capture->still ? view_sheet_retain(capture->still)
                       : make_sheet(capture, input, view_input_under(&geometry, capture->region),
                                    TP_MIN(geometry.scale[0], geometry.scale[1]));
    shot->sheets[VIEW_BEFORE] = before;
    if (!before)
        view_shot_release(&shot);
    else if (has_one_input(capture) && !capture->still)
        capture->still = view_sheet_retain(before);
    return shot;
}

static view_shot *make_shot(view_capture *capture, const tp_frame_info *frame)
{
    view_shot *shot = start_shot(capture, frame->number, &frame->input);
    if (!shot || capture->copies)
        return shot;
    tp_layout output = frame->output;
    output.width = shot->geometry.width;
    output.height = shot->geometry.height;
    shot->sheets[VIEW_AFTER] = make_sheet(capture, &output, capture->region, 1);
    if (!shot->sheets[VIEW_AFTER])
        view_shot_release(&shot);
    return shot;
}

static view_shot **find_shot(view_capture *capture, int frame)
{
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++) {
        if (capture->shots[i] && capture->shots[i]->frame == frame)
            return &capture->shots[i];
    }
    return NULL;
}

/* A frame whose file is damaged never ends, so the oldest gives way. */
static void follow(view_capture *capture, view_shot *shot)
{
    view_shot **place = capture->shots;
    for (view_shot **other = place; *place && other < capture->shots + VIEW_MAX_IN_FLIGHT;
         other++) {
        if (!*other || (*other)->frame < (*place)->frame)
            place = other;
    }
    view_shot_release(place);
    *place = shot;
}

static void unlock_and_obey(view_capture *capture)
{
    bool is_job = capture->context == capture->studio->request->context; /* goes on unseen */
    bool ends = capture->enough || (capture->failure.status && !is_job);
    tp_unlock(&capture->studio->monitor);
    if (ends)
        tp_context_cancel(capture->context);
}

static void on_frame(void *user, const tp_frame_info *frame)
{
    view_capture *capture = user;
    view_studio *studio = capture->studio;
    const tp_device_info *device = tp_context_device_at(capture->context, 0);
    tp_lock(&studio->monitor);
    if (studio->activity.owner == capture && device) {
        studio->activity.frames++;
        snprintf(studio->activity.device, sizeof studio->activity.device, "%s", device->name);
    }
    studio->source.layout = frame->input;
    studio->source.seen = TP_MAX(studio->source.seen, frame->number);
    if (frame->number == studio->source.first && !capture->region.width && !capture->in_place)
        capture->first_pixels = tp_image_pixels(&frame->output);
    studio->source.is_sequence |= studio->source.once && frame->number > studio->source.first;
    bool wanted = capture->wants && capture->wants(capture, frame->number);
    tp_unlock(&studio->monitor);

    view_shot *shot = capture->in_place ? capture->shots[0]
                      : wanted          ? make_shot(capture, frame)
                                        : NULL;
    tp_lock(&studio->monitor);
    if (shot) {
        shot->tiled = capture->crop.width ? capture->crop : tp_whole_rect(&frame->output);
        shot->tile_columns = frame->tile_columns;
        shot->tile_rows = frame->tile_rows;
        if (!capture->in_place)
            follow(capture, shot);
        if (capture->news)
            capture->news(capture, shot);
    }
    unlock_and_obey(capture);
}

static bool wants_tiles(void *user, int frame)
{
    return find_shot(user, frame) || has_one_input(user);
}

/* Copies without the lock, and returns with it. */
static void keep_and_lock(view_capture *capture, view_sheet *sheet, const tp_tile *tile,
                          tp_rect origin)
{
    tp_rect place = {origin.x + tile->x, origin.y + tile->y, tile->image.layout.width,
                     tile->image.layout.height};
    if (!capture->in_place)
        view_sheet_store(sheet, &tile->image, place);
    tp_lock(&capture->studio->monitor);
    view_cover_add(&sheet->cover, view_overlap(place, sheet->rect));
}

/* The input of an iteration or a stack comes long before any frame, so it is shown meanwhile. */
static void start_still(view_capture *capture, const tp_tile *tile)
{
    view_studio *studio = capture->studio;
    tp_layout input = tile->image.layout;
    input.width = tile->frame_width;
    input.height = tile->frame_height;
    view_shot *shot = start_shot(capture, tile->frame, &input);
    tp_lock(&studio->monitor);
    studio->source.layout = input;
    if (shot && studio->gallery.count == 0)
        view_gallery_add(&studio->gallery, shot, 0);
    view_shot_release(&shot);
    unlock_and_obey(capture);
}

static void on_input(void *user, const tp_tile *tile)
{
    view_capture *capture = user;
    if (has_one_input(capture) && !capture->still)
        start_still(capture, tile);
    view_shot **shot = find_shot(capture, tile->frame);
    view_sheet *sheet = shot ? (*shot)->sheets[VIEW_BEFORE] : capture->still;
    if (!sheet || view_cover_holds(&sheet->cover, sheet->rect))
        return;
    keep_and_lock(capture, sheet, tile, (tp_rect){0});
    tp_unlock(&capture->studio->monitor);
}

static void on_tile(void *user, const tp_tile *tile)
{
    view_capture *capture = user;
    view_shot **place = find_shot(capture, tile->frame);
    if (!place)
        return;
    view_shot *shot = *place;
    keep_and_lock(capture, shot->sheets[capture->copies ? VIEW_BEFORE : VIEW_AFTER], tile,
                  capture->crop);
    shot->complete = tile->last;
    if (capture->news)
        capture->news(capture, shot);
    if (tile->last)
        view_shot_release(place);
    unlock_and_obey(capture);
}

void view_capture_begin(view_capture *capture, tp_options *options, bool quiet)
{
    view_studio *studio = capture->studio;
    if (!capture->copies) {
        view_copy_stages(&capture->stages, &studio->wish.stages);
        capture->stage_count = studio->wish.stage_count;
    }
    options->user = capture;
    options->on_warning = on_warning;
    options->on_failure = on_failure;
    options->on_progress = on_progress;
    options->on_span = quiet ? NULL : on_span;
    options->on_frame = on_frame;
    options->wants_tiles = wants_tiles;
    options->on_input = capture->wants && !capture->copies ? on_input : NULL;
    options->on_tile = capture->wants || capture->in_place ? on_tile : NULL;
    capture->began = tp_now();
    view_activity *activity = &studio->activity;
    if (quiet || (studio->writing && capture->context != studio->writer.context &&
                  capture->context != studio->request->context))
        return;
    activity->owner = capture;
    activity->context = capture->context;
    activity->began = capture->began;
    activity->done = activity->total = 0;
    activity->frames = 0;
    if (!studio->wish.playing)
        activity->span_count = 0;
}

void view_capture_end(view_capture *capture, tp_error *outcome)
{
    view_activity *activity = &capture->studio->activity;
    if (activity->owner == capture) {
        activity->owner = NULL;
        activity->ended = tp_now();
    }
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++)
        view_shot_release(&capture->shots[i]);
    view_sheet_release(capture->still);
    tp_text_free(&capture->stages);
    if (capture->failure.status)
        *outcome = capture->failure;
}
