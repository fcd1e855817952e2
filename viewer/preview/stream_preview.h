/* Previews a chain that remembers the previous frame, on an input that cannot be read again. The
 * frames go through one tp_stream. A change starts a new stream, which remembers nothing. */
#ifndef TP_VIEWER_PREVIEW_STREAM_PREVIEW_H
#define TP_VIEWER_PREVIEW_STREAM_PREVIEW_H

#include "viewer/preview/state.h"

/* Zero is a closed one. */
typedef struct view_stream_preview {
    tp_chain *chain;
    tp_stream *stream; /* on the previewer's context */
    unsigned chain_version;
    uint64_t pushed;
    int frame; /* the last that it has run */
} view_stream_preview;

/* The previewer calls both with the lock, which they drop while they work. */
void view_stream_preview_run(view_stream_preview *preview, view_state *state);
void view_stream_preview_close(view_stream_preview *preview, view_state *state);

#endif
