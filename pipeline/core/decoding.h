/* Decoding an image into a store, on as many threads as its format allows. */
#ifndef TP_PIPELINE_CORE_DECODING_H
#define TP_PIPELINE_CORE_DECODING_H

#include "formats/registry.h"
#include "kernels/spec.h"
#include "tiling/frame.h"

tp_image_desc tp_desc_of(const tp_decoder *decoder);

/* What must be decoded to get `needed`: the file's tiles or strips that it touches, or else the
 * whole image. */
tp_rect tp_decoded_region(const tp_decoder *decoder, tp_rect needed);

/* That region of one of a frame's sources, as the place and size of a store. */
tp_store tp_decoded_part(const tp_frame *frame, int source);

/* Fills all of a source's store from its decoder. Set the first fields, and leave the rest zero. */
typedef struct tp_decoding {
    tp_source *source;
    tp_first_error *error; /* gets a failure; and once it has one, decoding ends */
    tp_frame *frame;       /* is stopped on a failure; may be NULL for a whole store */

    tp_thread_group threads;
    tp_monitor monitor;
    int64_t taken;    /* pieces */
    int *pieces_done; /* in each strip */
    int strips_done;
} tp_decoding;

/* Decodes until it is done. False if `error` has a failure. */
bool tp_decoding_run(tp_decoding *decoding);

/* The same in the background. Waiting accepts one that has not been started. */
void tp_decoding_start(tp_decoding *decoding);
void tp_decoding_wait(tp_decoding *decoding);

#endif
