#include "pipeline/pile.h"

#include "base/temporary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static tp_short_text describe(const tp_image_desc *picture)
{
    static const char *const depths[] = {"", "8", "16", "s16", "f32"};
    static const char *const channels[] = {"", "grey", "greya", "rgb", "rgba"};
    tp_short_text text;
    snprintf(text.text, sizeof text.text, "%s%s at depth %s",
             picture->yuv.bits ? "YUV" : channels[picture->layout.channels],
             picture->layout.bands ? " with bands" : "", depths[picture->layout.depth]);
    return text;
}

static bool check_alike(const tp_pile *pile, const tp_shot *shot, tp_error *error)
{
    const tp_image_desc *first = &pile->origin.picture, picture = tp_desc_of(&shot->source.decoder);
    tp_layout a = tp_seen(&picture), b = tp_seen(first);
    if (tp_same_desc(&picture, first))
        return true;
    if (a.width != b.width || a.height != b.height)
        tp_fail(error, "it is %dx%d, but the stack's first frame is %dx%d", a.width, a.height,
                b.width, b.height);
    else if (!tp_same_layout(&a, &b) || !picture.yuv.bits != !first->yuv.bits)
        tp_fail(error, "it is %s, but the stack's first frame is %s", describe(&picture).text,
                describe(first).text);
    else
        tp_fail(error, "its %s differs from that of the stack's first frame",
                first->yuv.bits ? "kind of YUV" : "nodata");
    if (!shot->entry)
        tp_error_prefix(error, "frame %d", shot->number);
    return tp_fail_in(error, "%s", shot->source.decoder.name);
}

/* Checks a batch's file, which may hold so many bytes of its image at once. */
static bool try_file(const tp_pile *pile, size_t index, uint64_t bytes, bool *is_video,
                     tp_error *error)
{
    tp_options options = pile->job->run->options;
    options.on_warning = NULL;
    options.memory = bytes;
    tp_observer quiet;
    tp_observer_init(&quiet, &options);
    tp_listing one = {.is_batch = true, .entries = &pile->job->listing->entries[index], .count = 1};
    tp_intake intake;
    tp_shot shot = {0};
    bool ended, ok = tp_intake_open(&intake, &one, false, &quiet, error) &&
                     tp_intake_take(&intake, &shot, 1, 1, &ended, error) &&
                     check_alike(pile, &shot, error);
    *is_video = shot.own.is_video;
    tp_shot_close(&intake, &shot);
    return ok;
}

/* Looks at every header of a batch. A file that opens only with room for a whole image would hold
 * it for as long as it stayed open, and limits how many can be spooled at once. */
static bool survey(tp_pile *pile, tp_error *error)
{
    tp_job *job = pile->job;
    uint64_t memory = job->run->options.memory;
    for (size_t i = 0; i < job->listing->count && !job->outcome.failed; i++) {
        bool is_video, may_stay = i < (size_t)pile->most_open;
        bool streams = may_stay && try_file(pile, i, TP_MIN(TP_MIB, memory), &is_video, error);
        while (!streams &&
               !try_file(pile, i, memory / (uint64_t)pile->spoolers, &is_video, error)) {
            if (pile->spoolers == 1)
                return false;
            pile->spoolers /= 2;
        }
        if (may_stay)
            pile->must_spool[i] = !streams || is_video;
    }
    return true;
}

static int count_most_open(const tp_job *job)
{
    const uint64_t decoder_bytes = 4 * TP_MIB; /* its buffers and its share of rows, about */
    struct rlimit files = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &files);
    uint64_t most = TP_MIN(files.rlim_cur / 8, job->run->options.memory / 4 / decoder_bytes);
    most = TP_MIN(most, job->listing->is_batch ? job->listing->count : 1);
    return (int)TP_CLAMP(most, 1, TP_MOST_OPEN_LAYERS);
}

static bool take(tp_pile *pile, tp_shot *shot, bool *ended, tp_error *error)
{
    tp_job *job = pile->job;
    int threads = job->run->options.threads;
    int64_t count = job->intake.count < 0 ? threads : job->intake.count;
    return tp_intake_take(&job->intake, shot, (int)TP_DIV_UP(threads, count),
                          pile->most_open + job->run->seconds.count, ended, error);
}

bool tp_pile_open(tp_pile *pile, tp_job *job, tp_error *error)
{
    *pile = (tp_pile){.job = job, .most_open = count_most_open(job), .monitor = TP_MONITOR};
    if (job->intake.count > TP_MAX_LAYERS &&
        job->intake.container.frames + job->listing->is_batch > 0)
        return tp_fail(error, "the stack is over the limit of %d frames", TP_MAX_LAYERS);
    pile->shots = tp_alloc((size_t)pile->most_open, sizeof *pile->shots, error);
    pile->must_spool = tp_alloc((size_t)pile->most_open, sizeof *pile->must_spool, error);
    bool ended = false;
    if (!pile->shots || !pile->must_spool || !take(pile, pile->shots, &ended, error))
        return false;
    if (ended)
        return tp_first_error_check(&job->outcome, error) && tp_fail(error, "there is no frame");
    pile->origin = tp_origin_of(pile->shots);
    pile->origin.entry = NULL;
    pile->number = pile->shots->number;
    pile->count = 1;
    tp_shot_warn_of_the_rest(pile->shots);
    if (!tp_metadata_copy(&pile->metadata, pile->origin.metadata, error))
        return false;
    pile->origin.metadata = &pile->metadata;
    pile->must_spool[0] = job->intake.count != 1;
    pile->spoolers = job->intake.container.serial ? 1 : job->run->options.threads;
    return job->intake.count == 1 || !job->listing->is_batch || survey(pile, error);
}

static bool write_spool(int spool, uint64_t offset, const uint8_t *from, size_t bytes,
                        tp_error *error)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t put = pwrite(spool, from + done, bytes - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return tp_fail(
                error, "cannot keep the stack's frames in a temporary file: %s; TMPDIR says where",
                strerror(errno));
        done += (size_t)TP_MAX(put, 0);
    }
    return true;
}

static uint64_t frame_pixels(const tp_pile *pile)
{
    tp_layout seen = tp_seen(&pile->origin.picture);
    return tp_image_pixels(&seen);
}

static bool spool_frame(tp_pile *pile, tp_shot *shot, tp_error *error)
{
    tp_decoder *decoder = &shot->source.decoder;
    tp_lock(&pile->monitor);
    if (!pile->has_spool)
        pile->has_spool = (pile->spool = tp_open_temporary(error)) >= 0;
    bool ok = pile->has_spool;
    tp_unlock(&pile->monitor);
    size_t row = tp_row_bytes(&decoder->layout);
    uint64_t offset = (uint64_t)shot->ticket * tp_image_bytes(&decoder->layout);
    uint8_t *band = ok ? tp_alloc((size_t)decoder->block_rows, row, error) : NULL;
    ok = band != NULL;
    for (int y = 0; ok && y < decoder->layout.height; y += decoder->block_rows) {
        tp_region piece = {
            .rect = {0, y, 0, TP_MIN(decoder->block_rows, decoder->layout.height - y)},
            .stride = row};
        for (; ok && piece.rect.x < decoder->layout.width; piece.rect.x += decoder->block_width) {
            piece.rect.width = TP_MIN(decoder->block_width, decoder->layout.width - piece.rect.x);
            piece.pixels = band + tp_pixel_bytes(&decoder->layout) * piece.rect.x;
            ok = tp_decode(decoder, &piece, error) || tp_fail_in(error, "%s", decoder->name);
        }
        ok = ok && tp_first_error_check(&pile->job->outcome, error) &&
             write_spool(pile->spool, offset + row * (size_t)y, band,
                         row * (size_t)piece.rect.height, error);
    }
    free(band);
    if (ok)
        tp_advance(&pile->job->run->observer, frame_pixels(pile));
    tp_shot_close(&pile->job->intake, shot);
    return ok;
}

/* Opens the next frame in its place among the pile's shots or, beyond those, in *shot. */
static bool take_next(tp_pile *pile, tp_shot **shot, bool *ended, tp_error *error)
{
    bool ok = true;
    tp_lock(&pile->monitor); /* so that those with a place come in its order */
    int place = pile->placed;
    if (place < pile->most_open) {
        *shot = &pile->shots[pile->placed++];
        (*shot)->source.track = place;
        ok = place == 0 || take(pile, *shot, ended, error);
    }
    tp_unlock(&pile->monitor);
    ok = ok && (place < pile->most_open || take(pile, *shot, ended, error));
    if (!ok || *ended || place == 0)
        return ok;
    tp_shot_warn_of_the_rest(*shot);
    return check_alike(pile, *shot, error) &&
           (++pile->count <= TP_MAX_LAYERS ||
            tp_fail(error, "the stack is over the limit of %d frames", TP_MAX_LAYERS));
}

static void fill(void *shared, int number)
{
    tp_pile *pile = shared;
    tp_error error;
    bool ok = true;
    (void)number;
    for (bool ended = false; ok && !ended;) {
        tp_shot passing = {0}, *shot = &passing;
        ok = take_next(pile, &shot, &ended, &error);
        if (ok && !ended && (shot == &passing || pile->must_spool[shot->ticket]))
            ok = spool_frame(pile, shot, &error);
        tp_shot_close(&pile->job->intake, &passing);
    }
    if (!ok)
        tp_job_stop(pile->job, &error);
}

/* A frame counts as progress when it is spooled, and again when it is combined. */
static void expect(const tp_pile *pile)
{
    tp_run *run = pile->job->run;
    const tp_intake *intake = &pile->job->intake;
    int64_t frames = tp_intake_estimate(intake), spooled = frames;
    for (int i = 0; intake->listing->is_batch && i < pile->most_open; i++)
        spooled -= !pile->must_spool[i];
    int64_t later = run->options.iterate ? run->options.iterate : frames;
    tp_expect(&run->observer, frames ? frame_pixels(pile) * (uint64_t)(spooled + later) : 0);
}

bool tp_pile_fill(tp_pile *pile)
{
    if (pile->job->intake.count != 1) {
        expect(pile);
        tp_run_parallel(pile->job->run->observer.pool, pile->spoolers, fill, pile);
    }
    return !pile->job->outcome.failed;
}

void tp_pile_run(tp_pile *pile, tp_work *work, int64_t ticket, tp_source *others, int other_count)
{
    const tp_layout *layout = &pile->origin.picture.layout;
    tp_error error;
    tp_source **sources =
        tp_alloc((size_t)work->frame.task.window_count, sizeof(tp_source *), &error);
    if (!sources) {
        tp_job_stop(pile->job, &error);
        tp_work_destroy(work);
        return;
    }
    for (int i = 0; i < other_count; i++)
        sources[1 + i] = &others[i];
    for (int frame = 0; frame < pile->count; frame++) {
        int window = frame ? other_count + frame : 0;
        if (frame < pile->most_open && !pile->must_spool[frame])
            sources[window] = &pile->shots[frame].source;
        else
            work->windows[window] =
                tp_spooled_window(layout, pile->spool, (uint64_t)frame * tp_image_bytes(layout));
    }
    tp_work_run_streaming(work, ticket, sources);
    free(sources);
}

void tp_pile_close(tp_pile *pile)
{
    for (int i = 0; pile->shots && i < pile->most_open; i++)
        tp_shot_close(&pile->job->intake, &pile->shots[i]);
    if (pile->has_spool)
        close(pile->spool);
    tp_metadata_free(&pile->metadata);
    free(pile->shots);
    free(pile->must_spool);
}
