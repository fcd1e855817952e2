/* Telling the images in a folder from what merely lies beside them. */
#ifndef TP_PIPELINE_PATHS_NON_IMAGES_H
#define TP_PIPELINE_PATHS_NON_IMAGES_H

#include <stdbool.h>

/* `is_regular` spares a look at a file that is known to be one. `asked` is the folder or the glob
 * that found it. A file is opened only if its extension does not tell. */
bool tp_is_non_image(const char *path, bool is_regular, const char *asked);

#endif
