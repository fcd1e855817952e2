/* YUV4MPEG2: a line of tags, then for each frame a line and its planes. */
#ifndef TP_FORMATS_VIDEO_Y4M_H
#define TP_FORMATS_VIDEO_Y4M_H

#include "formats/video/video.h"

extern const tp_format tp_y4m_format;

#define TP_Y4M_MAGIC "YUV4MPEG2 "

/* Y4M has no tag for the matrix. Ours is written only where the height does not imply it. */
#define TP_Y4M_MATRIX "XMATRIX="

typedef struct tp_y4m {
    tp_video video;
    char header[1024];    /* as it was read */
    uint64_t first, next; /* in a file: where those frames' lines start */
} tp_y4m;

bool tp_y4m_open(tp_container *container, tp_error *error);
bool tp_y4m_count(tp_container *container, tp_error *error);
bool tp_y4m_advance(tp_container *container, bool *ended, tp_error *error);

#endif
