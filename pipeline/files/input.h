/* A job's input frames, one after the other: the files of a batch, or the frames of one file. */
#ifndef TP_PIPELINE_FILES_INPUT_H
#define TP_PIPELINE_FILES_INPUT_H

#include "pipeline/core/run.h"
#include "pipeline/paths/routing.h"

/* One of them. Zero is a closed one. */
typedef struct tp_input_frame {
    int64_t sequence; /* its place among those taken, from 0 */
    int number;
    const tp_entry *entry;  /* of a batch, or NULL */
    tp_container container; /* that entry's file */
    tp_decoder decoder;
    bool holds_container; /* the one file can give no other frame until this is closed */
} tp_input_frame;

/* Zero is a closed one. */
typedef struct tp_job_input {
    tp_run *run;
    const tp_listing *listing;
    const char *name;       /* of the one file */
    tp_container container; /* that file */
    uint64_t reserved;      /* from the budget, for its cache */
    int64_t first, end;     /* its frames that are selected, from 0; `end` may be INT64_MAX */
    int64_t range[2];       /* that tp_select has left to the job, or zero */
    int64_t count;          /* of those, or of a batch's files; -1 if unknown */
    bool is_narrowed;       /* to one image of a pipe, though more were selected */
    /* May be set: true for a frame, or a batch's file, that is to be passed over. */
    bool (*is_done)(void *user, int number);
    void *user;

    /* If set, it gives these frames of the one file, or of each file of a batch in turn. Those
     * files must have the planes of `model`. */
    const int64_t *picks;
    int64_t pick_count;
    const tp_container *model;

    tp_monitor monitor;
    int64_t position, taken, skipped;
    bool busy, ended;
} tp_job_input;

/* With `selects`, the options' frames and shard apply to the one file. Close it even if this fails.
 */
bool tp_job_input_open(tp_job_input *input, tp_run *run, const tp_listing *listing, bool selects,
                       tp_error *error);
void tp_job_input_close(tp_job_input *input);

/* As tp_select_frames, for the one file, where a selected range counts as the option frames. */
bool tp_job_input_select(const tp_job_input *input, const tp_options *options, int64_t *first,
                         int64_t *end, tp_error *error);

/* About how many frames it gives; 0 if nothing tells. */
static inline int64_t tp_job_input_estimate(const tp_job_input *input)
{
    return input->count < 0 ? TP_MAX(input->container.estimate - input->first, 0) : input->count;
}

/* Opens the next frame, or sets *ended. Any thread may call it. A frame that fails has a sequence
 * number too. Close the frame in every case, and soon, as the next may have to wait for that. */
bool tp_job_input_take(tp_job_input *input, tp_input_frame *frame, int threads, int sharers,
                       bool *ended, tp_error *error);
void tp_input_frame_close(tp_job_input *input, tp_input_frame *frame);

/* Starts again, with those `picks`. No frame may be open. */
void tp_job_input_pick(tp_job_input *input, const tp_container *model, const int64_t *picks,
                       int64_t count);

/* The file of a batch's frame with that sequence number. */
const tp_entry *tp_job_input_entry(const tp_job_input *input, int64_t sequence);

/* Opens a batch's frame with that sequence number, which is a file's first unless frames are
 * picked. The caller has set the first fields of its decoder. */
bool tp_input_frame_open(const tp_job_input *input, tp_input_frame *frame, int64_t sequence,
                         tp_error *error);

/* Opens any frame of a file of pages, and leaves the container's position as it is. */
bool tp_open_page(tp_container *container, int64_t index, tp_decoder *decoder, tp_error *error);

/* Gives no more frames, and ends a read that waits on a pipe. */
void tp_job_input_stop(tp_job_input *input);

/* Says that only the first frame of a batch's file counts, if it has others. */
void tp_input_frame_warn_of_the_rest(const tp_job_input *input, const tp_input_frame *frame);

#endif
