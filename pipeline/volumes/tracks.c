#include "pipeline/volumes/tracks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t frame_at(const tp_tracks *all, int place)
{
    return all->axes ? all->frames[(int64_t)place * all->count + all->track] : all->first + place;
}

static bool open_group(tp_tracks *all, tp_error *error)
{
    const int places = all->axes ? all->axes->size[all->along] : 0;
    all->count = all->axes ? tp_axis_stride(all->axes, all->along) : 1;
    if (!all->tracks) {
        all->next = all->first;
        all->tracks = tp_alloc((size_t)all->count, sizeof *all->tracks, error);
        all->frames = tp_alloc((size_t)all->count * (size_t)places, sizeof *all->frames, error);
        if (!all->tracks || !all->frames)
            return false;
    }
    memset(all->tracks, 0, (size_t)all->count * sizeof *all->tracks);
    all->is_new_group = true;
    all->place = all->track = all->live = 0;
    if (!all->axes) {
        all->tracks->end = (int)TP_MIN(all->end - all->first, TP_UNKNOWN_PLANES);
        all->next = all->end;
        return true;
    }
    const int64_t ranks = (int64_t)all->count * places,
                  group = tp_rank_of_frame(all->axes, all->next) / ranks;
    for (; all->next < all->end; all->next++) {
        const int64_t rank = tp_rank_of_frame(all->axes, all->next) - group * ranks;
        if (rank >= ranks)
            break;
        tp_z_track *track = &all->tracks[rank % all->count];
        const int place = (int)(rank / all->count);
        if (track->end > 0 && place != track->end)
            return tp_fail(error,
                           "page %" PRId64 " has no neighbour before it along the third axis, as a "
                           "plane is missing or repeated",
                           all->next + 1);
        track->begin = track->end > 0 ? track->begin : place;
        track->end = place + 1;
        all->frames[rank] = all->next;
    }
    return true;
}

/* Moves the current track's `wanted` on to the first plane that this step or a later one makes. */
static void seek_wanted(tp_tracks *all)
{
    tp_z_track *track = &all->tracks[all->track];
    const int least = TP_MAX(all->place - all->delay, track->begin);
    if (track->wanted < least) {
        track->wanted = least;
        track->is_sure = false;
    }
    while (!track->is_sure && track->wanted < track->end) {
        const int64_t frame = frame_at(all, track->wanted);
        track->is_sure = frame >= all->wanted_first && frame < all->wanted_end &&
                         all->is_wanted(all->user, frame);
        track->wanted = frame >= all->wanted_end ? track->end : track->wanted + !track->is_sure;
    }
}

bool tp_tracks_advance(tp_tracks *all, bool *ended, tp_error *error)
{
    all->is_new_group = *ended = false;
    for (;;) {
        bool ends_place = all->tracks && ++all->track == all->count;
        if (!all->tracks || (ends_place && all->live == 0)) {
            *ended = all->tracks && all->next >= all->end;
            if (*ended || !open_group(all, error))
                return *ended;
        } else if (ends_place) {
            all->place++;
            all->track = all->live = 0;
        }
        seek_wanted(all);
        const tp_z_track *track = &all->tracks[all->track];
        if (track->wanted >= track->end)
            continue;
        all->live++;
        if (all->place >= track->begin && track->wanted - all->place <= all->delay)
            return true;
    }
}

tp_z_step tp_tracks_step(const tp_tracks *all)
{
    const tp_z_track *track = &all->tracks[all->track];
    return (tp_z_step){.at = all->place - track->begin,
                       .planes = track->end - track->begin,
                       .wanted = track->wanted - track->begin,
                       .track = all->track,
                       .track_count = all->count};
}

int64_t tp_tracks_frame(const tp_tracks *all, int plane)
{
    return frame_at(all, all->tracks[all->track].begin + plane);
}

void tp_tracks_cut(tp_tracks *all, int64_t end)
{
    all->tracks->end = (int)TP_MAX(end - all->first, 0);
}

void tp_tracks_rewind(tp_tracks *all)
{
    tp_tracks_free(all);
    all->tracks = NULL;
    all->frames = NULL;
}

void tp_tracks_free(tp_tracks *all)
{
    free(all->tracks);
    free(all->frames);
}
