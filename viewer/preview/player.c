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
    view_render *claimed; /* the requested frame, until it is complete */
    unsigned serial;      /* of the request that it answers */
    int newest;           /* the last frame that the run has come to */
} player;

bool view_player_is_stale(const view_state *state)
{
    const view_request *request = &state->request;
    if (state->input.read_once)
        return false;
    if (state->player_run.copies != view_in_memory(state) ||
        (!state->player_run.copies && state->player_run.chain_version != request->chain_version))
        return true;
    bool can_jump = !request->remembers && !state->args->options.iterate;
    return !state->found &&
           (request->frame <= state->player_run.passed ||
            (request->backwards && state->input.has_gaps) ||
            (can_jump && TP_MIN(request->frame, view_end_of(&state->input)) - LONGEST_SKIP >
                             state->player_run.passed));
}

static bool is_dropped(view_state *state)
{
    state->player.dropped |= state->closing || view_player_is_stale(state);
    return state->player.dropped;
}

static bool wants(view_capture *capture, int frame)
{
    view_state *state = capture->state;
    ((player *)capture)->newest = frame;
    if (is_dropped(state))
        return false;
    if (frame < state->request.frame)
        state->player_run.passed = TP_MAX(state->player_run.passed, frame);
    return frame >= state->request.frame;
}

/* Frames overlap on the device. True if no earlier one in flight could answer the request. */
static bool is_next(const view_capture *capture, const view_render *render)
{
    for (int i = 0; i < VIEW_MAX_IN_FLIGHT; i++) {
        const view_render *other = capture->renders[i];
        if (other && other->frame < render->frame && other->frame >= capture->state->request.frame)
            return false;
    }
    return true;
}

static void claim(player *p, view_render *render)
{
    view_state *state = p->capture.state;
    state->found = true;
    state->request.frame = state->found_frame = render->frame;
    state->player_run.passed = TP_MAX(state->player_run.passed, render->frame);
    view_render_release(&p->claimed);
    p->claimed = view_render_retain(render);
    p->serial = state->request.serial;
    if (!p->capture.copies || state->cache.count == 0)
        view_cache_add(&state->cache, render, p->serial);
    pthread_cond_broadcast(&state->monitor.changed);
}

static void fail_to_read_again(view_state *state)
{
    tp_error error;
    tp_error_set(&error, TP_FAILED,
                 "%s cannot be read again, and %s. To tune it, give it as a file and without "
                 "--in-place.",
                 strcmp(state->args->input, "-") == 0 ? "Standard input" : state->args->input,
                 state->too_large ? "is too large to keep in memory"
                                  : "these settings need all of it");
    view_resolve(state, state->request.serial, &error);
    state->found = true;
    state->request.playing = false;
}

static void deliver(player *p)
{
    view_state *state = p->capture.state;
    if (!p->capture.copies) {
        view_cache_drop_hidden(&state->cache, p->claimed);
        view_resolve(state, p->serial, NULL);
    } else if (!view_hold(state, p->claimed)) {
        state->found = false; /* it is too large, so the chain has to run on the file */
    }
    view_render_release(&p->claimed);
}

static void on_update(view_capture *capture, view_render *render)
{
    player *p = (player *)capture;
    view_state *state = capture->state;
    if (render->complete && p->claimed && render->frame > p->claimed->frame) {
        tp_error error;
        tp_error_set(&error, TP_FAILED, "Frame %d cannot be read. %s", p->claimed->frame,
                     state->notice);
        view_resolve(state, p->serial, &error);
        view_render_release(&p->claimed);
    }
    while (render != p->claimed && !is_dropped(state) && render->frame >= state->request.frame) {
        if (!state->found && state->input.read_once &&
            state->request.frame <= state->player_run.passed)
            fail_to_read_again(state);
        else if (!state->found && (render->complete || is_next(capture, render)))
            claim(p, render);
        else if (render->complete)
            tp_wait(&state->monitor);
        else
            break;
    }
    if (render->complete && render == p->claimed)
        deliver(p);
    if (render->complete)
        state->player_run.passed = TP_MAX(state->player_run.passed, render->frame);
    capture->stop = !p->claimed && is_dropped(state);
}

/* The input has ended before the requested frame, so the request moves to its last one. */
static void stay_at_the_end(view_state *state, const player *p)
{
    view_request *request = &state->request;
    request->playing = false;
    request->frame = p->newest;
    state->found = request->frame == state->found_frame &&
                   (p->capture.copies || state->player_run.chain_version == request->chain_version);
    if (state->found && !p->capture.copies)
        view_resolve(state, request->serial, NULL);
}

static void conclude(player *p, const tp_error *outcome, int start)
{
    view_state *state = p->capture.state;
    view_input_info *input = &state->input;
    bool any = p->newest != INT_MIN;
    bool unanswered =
        p->claimed || (!state->found && state->request.frame > state->player_run.passed);
    if (is_dropped(state) || outcome->status == TP_CANCELLED) {
        state->found &= !p->claimed;
    } else if (!any && !input->counted && start > TP_MAX(input->seen, input->first)) {
        /* The guess was too high, so the next run starts earlier. */
        input->likely = TP_MAX(1, start - 1 - (start - input->seen) / 4);
    } else if (unanswered && (outcome->status || !any)) {
        view_resolve(state, state->request.serial,
                     outcome->status ? outcome : &(tp_error){TP_FAILED, "There is no such frame."});
        state->found = true;
        state->request.playing = false;
    } else if (any && !outcome->status) {
        input->last = p->newest;
        input->counted = true;
        if (unanswered)
            stay_at_the_end(state, p);
    }
    view_render_release(&p->claimed);
}

/* Moves a request for a missing number to the frame before it. Drops the lock meanwhile. */
static void step_over_gap(view_state *state)
{
    unsigned serial = state->request.serial;
    tp_options options = view_preview_options(state);
    tp_input_info info = {.size = sizeof info};
    view_select_frames(state, state->input.first, state->request.frame, &options);
    tp_unlock(&state->monitor);
    bool known = tp_probe(state->args->input, &options, &info, NULL) && info.frames > 0;
    tp_lock(&state->monitor);
    if (serial != state->request.serial)
        return;
    state->request.backwards = false;
    if (known)
        state->request.frame = TP_MIN(state->request.frame, info.last_frame);
}

static void play(view_state *state)
{
    view_worker *worker = &state->player;
    player p = {
        .capture = {state, worker->context, .copies = view_in_memory(state), .wants = wants,
                    .on_update = on_update},
        .newest = INT_MIN,
    };
    tp_options options = view_preview_options(state);
    if (p.capture.copies) {
        options.linear = options.raw = options.has_nodata = false;
        options.depth = TP_DEPTH_SAME;
        options.channels = 0;
    }
    int start = TP_MIN(state->request.frame, view_end_of(&state->input));
    state->player_run.copies = p.capture.copies;
    state->player_run.input_consumed = state->input.read_once;
    state->player_run.chain_version = state->request.chain_version;
    start = view_select_frames(state, start, state->input.last, &options);
    state->player_run.passed = start - 1;
    view_capture_begin(&p.capture, &options, p.capture.copies && state->cache.count > 0);
    const view_levels levels = view_usable_levels(state);
    view_worker_begin(worker);
    tp_unlock(&state->monitor);

    tp_error outcome = {0};
    tp_chain *chain = view_make_chain(&p.capture.stages, &outcome);
    if (chain)
        view_capture_file(&p.capture, chain, &levels, false, &options, &outcome);
    tp_chain_destroy(chain);

    tp_lock(&state->monitor);
    view_capture_end(&p.capture, &outcome);
    conclude(&p, &outcome, start);
    worker->busy = false;
}

void view_run_player(void *shared, int number)
{
    (void)number;
    view_state *state = shared;
    tp_lock(&state->monitor);
    while (!state->closing) {
        bool region_first =
            !view_in_memory(state) && (state->region.running || view_wants_region(state));
        if (state->found || state->writing == VIEW_JOB || region_first) {
            tp_wait(&state->monitor);
            continue;
        }
        if (state->player_run.input_consumed)
            fail_to_read_again(state);
        else if (state->request.backwards && state->input.has_gaps)
            step_over_gap(state);
        else
            play(state);
        tp_wake_and_unlock(&state->monitor);
        state->wake();
        tp_lock(&state->monitor);
    }
    tp_unlock(&state->monitor);
}
