/* GIF, still or animated. stb_image unpacks one image at a time, and gif.c draws it. */
#ifndef TP_FORMATS_GIF_GIF_H
#define TP_FORMATS_GIF_GIF_H

#include "formats/common/container_format.h"

extern const tp_format tp_gif_format;

/* A place in the file. */
typedef struct tp_gif_cursor {
    const tp_input *input;
    uint64_t at;
    bool ran_out;
    uint64_t start; /* of what is buffered */
    size_t size;
    uint8_t buffer[16 * TP_KIB];
} tp_gif_cursor;

typedef struct tp_gif_screen {
    int width, height;
    uint8_t palette[256][3];
} tp_gif_screen;

/* What happens to an image's rectangle before the next is drawn. */
typedef enum tp_gif_disposal {
    TP_GIF_CLEAR = 2,
    TP_GIF_RESTORE = 3
} tp_gif_disposal;

typedef struct tp_gif_image {
    tp_rect rect;
    bool interlaced;
    int transparent; /* an index, or -1 */
    int disposal;
    int delay; /* hundredths of a second */
    uint8_t palette[256][3];
    uint64_t data, end; /* of its packed indices */
} tp_gif_image;

/* Each moves the cursor past what it reads. */
void tp_gif_read_screen(tp_gif_cursor *cursor, tp_gif_screen *screen);
bool tp_gif_read_image(tp_gif_cursor *cursor, const tp_gif_screen *screen, tp_gif_image *image,
                       bool *ended, tp_error *error);

/* A byte for each pixel of its rectangle, to be freed with stbi_image_free. */
uint8_t *tp_gif_unpack(const tp_input *input, const tp_gif_image *image, tp_error *error);

#endif
