/* For a chain that remembers the previous frame, on an input that cannot be read again: the held
 * frames go through one stream. A change starts a new stream, which remembers nothing. */
#ifndef TP_VIEWER_PREVIEW_STREAM_PREVIEW_H
#define TP_VIEWER_PREVIEW_STREAM_PREVIEW_H

#include "viewer/preview/state.h"

/* Zero is a closed one. */
typedef struct view_sequel {
    tp_chain *chain;
    tp_stream *stream; /* on the tuner's context */
    unsigned edition;
    uint64_t pushed;
    int frame; /* the last that it has run */
} view_sequel;

/* Both are for the tuner, with the lock, which they drop meanwhile. */
void view_sequel_run(view_sequel *sequel, view_studio *studio);
void view_sequel_close(view_sequel *sequel, view_studio *studio);

#endif
