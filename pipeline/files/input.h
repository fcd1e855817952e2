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
    int64_t first, end;     /* its frames that are selected, from 0; `end` may be INT64_MAX */
    int64_t count;          /* of those, or of a batch's files; -1 if unknown */
    bool is_narrowed;       /* to one image of a pipe, though more were selected */
    /* May be set: true for a frame of the one file that is to be passed over. */
    bool (*is_done)(void *user, int number);
    void *user;

    tp_monitor monitor;
    int64_t position, taken, skipped;
    bool busy, ended;
} tp_job_input;

/* With `selects`, the options' frames and shard apply to the one file. Close it even if this fails.
 */
bool tp_job_input_open(tp_job_input *input, tp_run *run, const tp_listing *listing, bool selects,
                       tp_error *error);
void tp_job_input_close(tp_job_input *input);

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

/* Opens the first frame of a batch's file. The caller has set the first fields of its decoder. */
bool tp_input_frame_open(tp_input_frame *frame, const tp_entry *entry, tp_error *error);

/* Gives no more frames, and ends a read that waits on a pipe. */
void tp_job_input_stop(tp_job_input *input);

/* Says that only the first frame of a batch's file counts, if it has others. */
void tp_input_frame_warn_of_the_rest(const tp_input_frame *frame);

#endif
