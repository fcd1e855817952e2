/* Memory to memory. Every such run is a stream: images.c makes one of known length, and arrays.c
 * one of an array's planes. */
#ifndef TP_PIPELINE_MEMORY_STREAM_H
#define TP_PIPELINE_MEMORY_STREAM_H

#include "pipeline/core/aux_inputs.h"
#include "pipeline/core/scheduler.h"

struct tp_stream {
    tp_run run;
    tp_aux_inputs aux;
    tp_scheduler scheduler;
    uint64_t pushed;
    bool starts_pass; /* which has another graph than the one before */

    /* What holds for all its frames. Zero is whole images, each on its own. */
    bool has_neighbours; /* and the next two, as in tp_graph_spec */
    int round;
    tp_rect part; /* that is made, or in a round from 1 counted */
    tp_rect held; /* the part of `whole` that each input is */
    tp_layout whole;
    tp_counting counting;
};

/* A stream whose run has failed is still to be closed. Without a context it reads no pixels. */
tp_stream *tp_stream_begin(tp_context *context, const tp_chain *chain, const tp_options *options,
                           tp_error *error);

/* The chain for whole inputs of that layout, with its default output. Release it. */
tp_compiled_chain *tp_stream_compile(tp_stream *stream, const tp_layout *input, tp_error *error);

/* The number of the frame with that index, from 0. */
int tp_stream_number(const tp_stream *stream, uint64_t index);

/* Pushes one image or, for a stack, its `count` layers. A failure stops the queue. */
bool tp_stream_push_layers(tp_stream *stream, const tp_image *inputs, size_t count,
                           const tp_image *outputs, tp_error *error);

typedef struct tp_memory_plane {
    tp_image input, output;
    bool has_output;
    int number, channel;
} tp_memory_plane;

/* Planes along the third axis, of which those from `first` to before `end` are to be made. */
typedef struct tp_memory_track {
    int planes, first, end;
    tp_memory_plane (*find)(const void *user, int plane);
    const void *user;
} tp_memory_track;

/* The first is for a stream without neighbours, and the second for one with them. `delay` is the
 * graph's. After a failure the caller stops the queue. */
bool tp_stream_push_plane(tp_stream *stream, const tp_memory_plane *plane, tp_error *error);
bool tp_stream_push_track(tp_stream *stream, const tp_memory_track *track, int delay,
                          tp_error *error);

/* Waits for the frames of a pass that only counts, and forgets them. */
bool tp_stream_end_pass(tp_stream *stream, tp_error *error);

#endif
