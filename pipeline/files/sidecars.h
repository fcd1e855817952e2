/* Makes an input's sidecars follow it to the output, and removes those of a replaced output. */
#ifndef TP_PIPELINE_FILES_SIDECARS_H
#define TP_PIPELINE_FILES_SIDECARS_H

#include "pipeline/core/encoding.h"
#include "pipeline/files/sidecar_search.h"
#include "pipeline/paths/listing.h"

/* What a job keeps from frame to frame. Zero is a closed one. */
typedef struct tp_sidecars {
    const tp_listing *listing;
    tp_observer *observer;
    tp_folder_cache inputs, outputs;
    size_t checked_layers; /* of a stack of files, beyond the first */

    /* A file that the frames share gets the sidecars of its first. */
    tp_monitor monitor;
    bool has_first;
    tp_text first[TP_FOLLOWED_KINDS];
} tp_sidecars;

void tp_sidecars_open(tp_sidecars *sidecars, const tp_listing *listing, tp_observer *observer);
void tp_sidecars_close(tp_sidecars *sidecars);

/* Gives the encoding's container the edits to make when it is committed, and warns of what cannot
 * follow. It changes no file. The input is `entry`, or the listing's first if that is NULL, and
 * has that `format`. Call it once the encoding's metadata is corrected, from any thread. */
bool tp_sidecars_follow(tp_sidecars *sidecars, const tp_entry *entry, const tp_format *format,
                        tp_encoding *encoding, tp_error *error);

#endif
