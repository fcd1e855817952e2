/* An array as a job sees it: its planes, its third axis, and the boxes of it that are held, made
 * and needed. */
#ifndef TP_PIPELINE_MEMORY_BOXES_H
#define TP_PIPELINE_MEMORY_BOXES_H

#include "pipeline/memory/stream.h"

/* Copies the caller's struct, checks it, and spells out what is left 0. */
bool tp_array_read(tp_array *array, const tp_array *given, tp_error *error);

/* The same for a box of an array that has been read. */
bool tp_box_read(tp_box *box, const tp_box *given, const tp_array *array, tp_error *error);

bool tp_array_is_whole(const tp_array *array);

/* The part of the plane `at` that is in memory. Without pixels if the array does not hold it. */
tp_image tp_array_plane(const tp_array *array, const int at[3]);

/* The third axis, which is t or z. */
bool tp_array_along(const tp_array *array, const tp_options *options, tp_dimension *along,
                    tp_error *error);

/* A bit for each dimension that the options' stack combines. */
unsigned tp_stacked_dimensions(const tp_options *options);

/* Sets the stream up to make that box of the output of `input`, whose planes have `sides`; or, with
 * a round from 1, to count that box of the input. */
bool tp_stream_take_box(tp_stream *stream, const tp_array *input, int round, const tp_box *box,
                        const tp_layout *sides, tp_error *error);

/* What the stream then needs of the input, and its graph's delay. */
bool tp_stream_needs(tp_stream *stream, const tp_array *input, const tp_box *box, tp_box *needed,
                     int *delay, tp_error *error);

#endif
