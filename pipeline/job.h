/* A job from files to files, and its line: the works that are under way, in order.
 *
 * A work is one frame's passage. Whoever makes it has it admitted, which waits for its turn and for
 * memory, fills its windows and says that it is ready. Works go to the devices in order, and the
 * encoders' threads take them in order, write them and destroy them.
 *
 * A work is either whole, with its frames in memory so that many are decoded and encoded at once,
 * or it streams through row windows and has the line to itself. */
#ifndef TP_PIPELINE_JOB_H
#define TP_PIPELINE_JOB_H

#include "pipeline/intake.h"
#include "pipeline/pool.h"
#include "pipeline/run.h"

/* What an output takes over from the input. */
typedef struct tp_origin {
    tp_image_desc picture;
    const tp_format *format;
    const tp_metadata *metadata;
    bool is_turned;
    const tp_entry *entry;  /* or NULL */
    tp_transform transform; /* by an iteration's passes */
} tp_origin;

typedef struct tp_work {
    tp_frame frame;
    struct tp_job *job;
    tp_first_error outcome;
    bool is_output; /* else it is a step on the way, or there is nothing to do */
    bool streams;
    uint64_t bytes;  /* that it may take while it is whole */
    uint64_t pixels; /* of progress, for a step */

    char *path;              /* of a file of its own */
    tp_container_writer own; /* that file */
    tp_sink sink;            /* without a container if the job writes nothing */
    tp_metadata metadata, trailer;
    tp_change change;
    tp_buffer *input_buffer, *output_buffer;

    /* Under the job's monitor. */
    struct tp_work *next;
    bool has_windows, is_ready, is_planned, is_decoded, has_landed;

    tp_store output, windows[];
} tp_work;

typedef struct tp_job {
    tp_run *run;
    const tp_listing *listing;
    tp_intake intake;
    tp_first_error outcome; /* a failure that ends the job */
    tp_first_error flaw;    /* the first frame that failed, where the others go on */
    atomic_bool ends_run;   /* the failure is not this job's files' */

    /* The output. */
    const tp_format *format;    /* NULL if each input decides, or there is none */
    bool makes_frames;          /* a stack or an iteration, as opposed to one for each input */
    uint64_t worth;             /* of each of its pixels, as progress */
    tp_container_writer shared; /* the one file; without a path if each frame has its own */
    char *shared_path;

    tp_pool pool;
    tp_thread_group encoders;
    tp_monitor monitor;
    tp_work *first, *last, *unsent, *untaken;
    int64_t admitted;
    int outputs, unlanded; /* in the line */
    uint64_t bytes;
    bool is_streaming, is_closed;
    atomic_int threads_each; /* of a frame's codec */
    int64_t made;
} tp_job;

/* ---- line.c ---- */

/* Starts the encoders. Whole frames get `budget` bytes. */
bool tp_line_open(tp_job *job, int64_t frames, uint64_t budget, tp_error *error);

/* Waits for every work. */
void tp_line_close(tp_job *job);

/* As a tp_alarm: fails the job and all its works. */
void tp_job_stop(void *shared, const tp_error *cause);

/* On failure it stops the job. */
tp_work *tp_work_create(tp_job *job, int window_count, int number);

/* For one that has not been admitted. */
void tp_work_destroy(tp_work *work);

/* As a tp_alarm: fails a work for a cause of its own. */
void tp_work_fail(void *shared, const tp_error *cause);

/* Every ticket must come, in any order. From here on the line owns the work. */
void tp_work_admit(tp_work *work, int64_t ticket);

/* Lets an admitted work go to a device. Unless it streams, it is not to be touched again. */
void tp_work_ready(tp_work *work);

/* The same for one that streams, once its sources have ended. */
void tp_work_decoded(tp_work *work);

/* Waits until at most so many works have yet to leave the device. False if the job has failed. */
bool tp_line_await(tp_job *job, int most);

/* ---- work.c ---- */

/* Decides whether a settled work is whole, as one of several may be, and sets its demands. */
void tp_work_size(tp_work *work, bool is_one_of_several);

/* Admits a whole work, gives it memory, decodes `source` (unless NULL) into it and lets it go. Any
 * other windows must be set. */
void tp_work_run_whole(tp_work *work, int64_t ticket, tp_source *source);

/* Admits a work that streams, and returns when its sources have ended. There is one for each
 * window, or NULL where the window is set. */
void tp_work_run_streaming(tp_work *work, int64_t ticket, tp_source *const *sources);

/* The encoder's part: writes the frame, as its rows come. */
void tp_work_encode(tp_work *work, int track);

/* And when it has landed: ends the frame, and its own file. */
void tp_work_finish(tp_work *work);

/* ---- outlet.c ---- */

/* Settles where the job's `frames` (0 if unknown) go. It may narrow the intake. */
bool tp_outlet_open(tp_job *job, int64_t frames, tp_error *error);

/* Commits the shared file, unless the job has failed. */
void tp_outlet_close(tp_job *job);

tp_origin tp_origin_of(const tp_shot *shot);

/* The format that a batch's file gets in a folder. */
const tp_format *tp_outlet_format(const tp_job *job, const tp_format *input, tp_error *error);

/* Makes the work an output: its file, its metadata, the spec's output and the setup. */
bool tp_work_settle(tp_work *work, const tp_origin *origin, const tp_chain *chain,
                    tp_graph_spec *spec, tp_error *error);

/* ---- The kinds of job. Each runs the line to its end; failures go to the job. ---- */

/* Entries that are to be jobs of their own, as they have several frames, are marked in `nested`,
 * which is NULL for such a job. */
void tp_run_sequence(tp_job *job, bool *nested);
void tp_run_stack(tp_job *job);
void tp_run_iteration(tp_job *job);

#endif
