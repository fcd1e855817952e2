/* Telling the images in a folder from what merely lies beside them. */
#ifndef TP_PIPELINE_PATHS_NON_IMAGES_H
#define TP_PIPELINE_PATHS_NON_IMAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef enum tp_listed_kind {
    TP_LISTED_IMAGE,     /* a frame, or else it fails by name */
    TP_LISTED_STORE,     /* likewise, though it is a folder */
    TP_LISTED_NON_IMAGE, /* nobody would miss it among the results */
    TP_LISTED_UNUSED,    /* it may hold pictures, but is no frame, so the user must hear of it */
    TP_LISTED_FOLDER     /* or a link to one */
} tp_listed_kind;

/* `is_regular` spares a look at a file that is known to be one. `asked` is the folder or the glob
 * that found it. A file is opened only if its extension does not tell. */
tp_listed_kind tp_classify(const char *path, bool is_regular, const char *asked);

/* By the extension alone. */
bool tp_is_named_video(const char *path);
bool tp_is_named_heic(const char *path);

/* True if `path` is, or would be, a file that georeferences or masks `image` from beside it. */
bool tp_is_sidecar_of(const char *path, const char *image);

/* Of a name such as a.fits.fz or a.fit.gz: the length without its last extension. Else 0. */
size_t tp_plain_fits_length(const char *path);

#endif
