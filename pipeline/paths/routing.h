/* Which frames a job does, and the name that each is written under. */
#ifndef TP_PIPELINE_PATHS_ROUTING_H
#define TP_PIPELINE_PATHS_ROUTING_H

#include "pipeline/paths/listing.h"

/* Decides where frames go, and refuses what is wrong usage by names and options alone: an output
 * that is an input or one of the chain's files, two inputs with one output, a shard or resuming
 * where frames depend on each other or share a file. `output` must last. It may be NULL, and then
 * so may `chain`.
 *
 * Of a batch it keeps the entries that the options select (frames, then shard), which may be none,
 * and names their outputs, unless the job makes other frames than it reads (a stack, an iteration).
 * It creates nothing. */
bool tp_listing_route(tp_listing *listing, const char *output, const tp_chain *chain,
                      tp_observer *observer, tp_error *error);

/* The format that is written under that extension, or NULL. */
const tp_format *tp_format_by_extension(const char *extension);

/* For a folder or a pattern: the file, to be freed, of a frame that has no entry of its own (a
 * page, a video's frame, a stack, a snapshot). In a folder it gets the first entry's name, with
 * `number` unless it is `alone`, and the extension of `format`. Fails as tp_listing_route would.
 * Any thread may call it. */
char *tp_listing_name(const tp_listing *listing, int number, bool alone, const tp_format *format,
                      tp_error *error);

/* Refuses a report of the routing that has a name which tp_listing_name could give. */
bool tp_check_later_names(const tp_listing *listing, tp_error *error);

/* Of `count` frames numbered from 1 (0 if unknown, which excludes a shard), the places from 0 that
 * the options' frames and shard select: from `first` to before `end`, which is INT64_MAX for all
 * the rest. A shard may be empty; frames that select nothing are an error. */
bool tp_select_frames(const tp_options *options, int64_t count, int64_t *first, int64_t *end,
                      tp_error *error);

#endif
