/* Which of a job's frames follow each other along the third axis, and in which order its steps
 * (tp_z_step) come.
 *
 * A track is a run of planes along that axis. In a hyperstack several may take turns, such as the
 * channels, and those are a group. Its steps go place by place, and within a place track by track,
 * which is the order of the file. So outputs come in that order too. */
#ifndef TP_PIPELINE_VOLUMES_TRACKS_H
#define TP_PIPELINE_VOLUMES_TRACKS_H

#include "formats/metadata/axes.h"
#include "tiling/frame.h"

typedef struct tp_z_track {
    int begin, end; /* its places along the axis */
    int wanted;     /* no place before this is wanted any more, */
    bool is_sure;   /* and this one is */
} tp_z_track;

/* Set the first fields, and leave the rest zero. */
typedef struct tp_tracks {
    int64_t first, end; /* the frames that are seen; `end` may be INT64_MAX */
    int64_t wanted_first, wanted_end;
    bool (*is_wanted)(void *user, int64_t frame); /* is asked of frames in that range */
    void *user;
    const tp_axes *axes; /* NULL if all frames are one track */
    tp_plane_axis along;
    int delay;

    int count;          /* in a group */
    tp_z_track *tracks; /* of the current group */
    int64_t *frames;    /* of each place and track, if there are axes */
    int64_t next;       /* the first frame of the next group */
    int place, track;   /* of the current step */
    int live;           /* tracks that had a plane to make at this place */
    bool is_new_group;
} tp_tracks;

/* Moves on to the next step that some wanted plane depends on, or sets *ended. */
bool tp_tracks_advance(tp_tracks *all, bool *ended, tp_error *error);

/* The current step, without its numbers. */
tp_z_step tp_tracks_step(const tp_tracks *all);

/* The frame of the current track's plane, which counts from the track's beginning. */
int64_t tp_tracks_frame(const tp_tracks *all, int plane);

/* For an input of unknown length: says that it has no frames from `end` on. */
void tp_tracks_cut(tp_tracks *all, int64_t end);

/* Starts again with the first group. */
void tp_tracks_rewind(tp_tracks *all);

void tp_tracks_free(tp_tracks *all);

#endif
