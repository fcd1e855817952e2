/* The worker that reads the input. One run serves frame after frame: when the next one is ready and
 * not yet wanted, its callback waits, and back-pressure stops the decoder. */
#include "viewer/preview/capture.h"

#include <limits.h>

/* Frames. To get further ahead than this, a new run is quicker than passing over them. */
enum {
    LONGEST_SKIP = 64
};

typedef struct player {
    view_capture capture;
    view_shot *claimed; /* the wish's frame, until it is complete */
    unsigned serial;    /* of that wish */
    int newest;         /* the last frame that the run has come to */
} player;

bool view_player_is_stale(const view_studio *studio)
{
    const view_wish *wish = &studio->wish;
    if (studio->source.once)
        return false;
    if (studio->reel.copies != view_in_memory(studio) ||
        (!studio->reel.copies && studio->reel.edition != wish->edition))
        return true;
    bool can_jump = !wish->remembers && !studio->request->options.iterate;
    return !studio->found &&
           (wish->frame <= studio->reel.passed || (wish->backwards && studio->source.has_gaps) ||
            (can_jump && TP_MIN(wish->frame, view_end_of(&studio->source)) - LONGEST_SKIP >
                             studio->reel.passed));
}

static bool is_dropped(view_studio *studio)
{
    studio->player.dropped |= studio->closing || view_player_is_stale(studio);
    return studio->player.dropped;
}

static bool wants(view_capture *capture, int frame)
{
    view_studio *studio = capture->studio;
    ((player *)capture)->newest = frame;
    if (is_dropped(studio))
        return false;
    if (frame < studio->wish.frame)
        studio->reel.passed = TP_MAX(studio->reel.passed, frame);
    return frame >= studio->wish.frame;
}

/* Frames start while earlier ones are still on the device. */
static bool is_next(const view_capture *capture, const view_shot *shot)
{
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++) {
        const view_shot *other = capture->shots[i];
        if (other && other->frame < shot->frame && other->frame >= capture->studio->wish.frame)
            return false;
    }
    return true;
}

static void claim(player *p, view_shot *shot)
{
    view_studio *studio = p->capture.studio;
    studio->found = true;
    studio->wish.frame = studio->found_frame = shot->frame;
    studio->reel.passed = TP_MAX(studio->reel.passed, shot->frame);
    view_shot_release(&p->claimed);
    p->claimed = view_shot_retain(shot);
    p->serial = studio->wish.serial;
    if (!p->capture.copies || studio->gallery.count == 0)
        view_gallery_add(&studio->gallery, shot, p->serial);
    pthread_cond_broadcast(&studio->monitor.changed);
}

static void fail_to_read_again(view_studio *studio)
{
    tp_error error;
    tp_error_set(
        &error, TP_FAILED,
        "%s cannot be read again, and %s. To tune it, give it as a file and without "
        "--in-place.",
        strcmp(studio->request->input, "-") == 0 ? "Standard input" : studio->request->input,
        studio->too_large ? "is too large to keep in memory" : "these settings need all of it");
    view_settle(studio, studio->wish.serial, &error);
    studio->found = true;
    studio->wish.playing = false;
}

static void deliver(player *p)
{
    view_studio *studio = p->capture.studio;
    if (!p->capture.copies) {
        view_gallery_tidy(&studio->gallery, p->claimed);
        view_settle(studio, p->serial, NULL);
    } else if (!view_hold(studio, p->claimed)) {
        studio->found = false; /* it is too large, so the chain has to run on the file */
    }
    view_shot_release(&p->claimed);
}

static void news(view_capture *capture, view_shot *shot)
{
    player *p = (player *)capture;
    view_studio *studio = capture->studio;
    if (shot->complete && p->claimed && shot->frame > p->claimed->frame) {
        tp_error error;
        tp_error_set(&error, TP_FAILED, "Frame %d cannot be read. %s", p->claimed->frame,
                     studio->notice);
        view_settle(studio, p->serial, &error);
        view_shot_release(&p->claimed);
    }
    while (shot != p->claimed && !is_dropped(studio) && shot->frame >= studio->wish.frame) {
        if (!studio->found && studio->source.once && studio->wish.frame <= studio->reel.passed)
            fail_to_read_again(studio);
        else if (!studio->found && (shot->complete || is_next(capture, shot)))
            claim(p, shot);
        else if (shot->complete)
            tp_wait(&studio->monitor);
        else
            break;
    }
    if (shot->complete && shot == p->claimed)
        deliver(p);
    if (shot->complete)
        studio->reel.passed = TP_MAX(studio->reel.passed, shot->frame);
    capture->enough = !p->claimed && is_dropped(studio);
}

/* The input has ended before the wish's frame, so the wish becomes its last one. */
static void stay_at_the_end(view_studio *studio, const player *p)
{
    view_wish *wish = &studio->wish;
    wish->playing = false;
    wish->frame = p->newest;
    studio->found = wish->frame == studio->found_frame &&
                    (p->capture.copies || studio->reel.edition == wish->edition);
    if (studio->found && !p->capture.copies)
        view_settle(studio, wish->serial, NULL);
}

static void conclude(player *p, const tp_error *outcome, int start)
{
    view_studio *studio = p->capture.studio;
    view_source *source = &studio->source;
    bool any = p->newest != INT_MIN;
    bool unanswered = p->claimed || (!studio->found && studio->wish.frame > studio->reel.passed);
    if (is_dropped(studio) || outcome->status == TP_CANCELLED) {
        studio->found &= !p->claimed;
    } else if (!any && !source->counted && start > TP_MAX(source->seen, source->first)) {
        /* The guess was too high, so the next run starts earlier. */
        source->likely = TP_MAX(1, start - 1 - (start - source->seen) / 4);
    } else if (unanswered && (outcome->status || !any)) {
        view_settle(studio, studio->wish.serial,
                    outcome->status ? outcome : &(tp_error){TP_FAILED, "There is no such frame."});
        studio->found = true;
        studio->wish.playing = false;
    } else if (any && !outcome->status) {
        source->last = p->newest;
        source->counted = true;
        if (unanswered)
            stay_at_the_end(studio, p);
    }
    view_shot_release(&p->claimed);
}

/* Moves a wish for a number that lies in a gap to the frame before it. Drops the lock meanwhile. */
static void step_over_gap(view_studio *studio)
{
    unsigned serial = studio->wish.serial;
    tp_options options = view_preview_options(studio);
    tp_input_info info = {.size = sizeof info};
    view_select_frames(studio, studio->source.first, studio->wish.frame, &options);
    tp_unlock(&studio->monitor);
    bool known = tp_probe(studio->request->input, &options, &info, NULL) && info.frames > 0;
    tp_lock(&studio->monitor);
    if (serial != studio->wish.serial)
        return;
    studio->wish.backwards = false;
    if (known)
        studio->wish.frame = TP_MIN(studio->wish.frame, info.last_frame);
}

static void play(view_studio *studio)
{
    view_worker *worker = &studio->player;
    player p = {
        .capture = {studio, worker->context, .copies = view_in_memory(studio), .wants = wants,
                    .news = news},
        .newest = INT_MIN,
    };
    tp_options options = view_preview_options(studio);
    if (p.capture.copies) {
        options.linear = options.raw = options.has_nodata = false;
        options.depth = TP_DEPTH_SAME;
        options.channels = 0;
    }
    int start = TP_MIN(studio->wish.frame, view_end_of(&studio->source));
    studio->reel.copies = p.capture.copies;
    studio->reel.spent = studio->source.once;
    studio->reel.edition = studio->wish.edition;
    start = view_select_frames(studio, start, studio->source.last, &options);
    studio->reel.passed = start - 1;
    view_capture_begin(&p.capture, &options, p.capture.copies && studio->gallery.count > 0);
    view_worker_begin(worker);
    tp_unlock(&studio->monitor);

    tp_error outcome = {0};
    tp_chain *chain = view_make_chain(&p.capture.stages, &outcome);
    p.capture.chain = chain;
    if (chain)
        tp_run_file(worker->context, chain, studio->request->input, NULL, &options, NULL, &outcome);
    tp_chain_destroy(chain);

    tp_lock(&studio->monitor);
    view_capture_end(&p.capture, &outcome);
    conclude(&p, &outcome, start);
    worker->busy = false;
}

void view_run_player(void *shared, int number)
{
    (void)number;
    view_studio *studio = shared;
    tp_lock(&studio->monitor);
    while (!studio->closing) {
        bool region_first =
            !view_in_memory(studio) && (studio->region.running || view_wants_region(studio));
        if (studio->found || studio->writing == VIEW_JOB || region_first) {
            tp_wait(&studio->monitor);
            continue;
        }
        if (studio->reel.spent)
            fail_to_read_again(studio);
        else if (studio->wish.backwards && studio->source.has_gaps)
            step_over_gap(studio);
        else
            play(studio);
        tp_wake_and_unlock(&studio->monitor);
        studio->wake();
        tp_lock(&studio->monitor);
    }
    tp_unlock(&studio->monitor);
}
