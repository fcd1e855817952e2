/* Choosing among all formats, by a file's content or by its name. */
#ifndef TP_FORMATS_REGISTRY_H
#define TP_FORMATS_REGISTRY_H

#include "formats/common/container.h"

/* Tells the format by content. For a known format that is not read, the error names it. */
const tp_format *tp_format_of_input(tp_input *input, tp_error *error);

/* The format that `name` (if not NULL) or else the path's extension asks for. A stream with
 * neither gets `fallback`, or PNG or Y4M if that cannot be written. */
const tp_format *tp_format_for_output(const char *name, const char *path, const tp_format *fallback,
                                      tp_error *error);

/* Opens a file of any format, or "-". Otherwise it is as tp_container_open. */
bool tp_open_file(tp_container *container, const char *path, const tp_decoder *settings,
                  tp_error *error);

/* Opens a file that is not a video, and `decoder` on its first frame. The caller has set the
 * decoder's first fields, and closes both even if this fails. */
bool tp_open_still(tp_container *container, tp_decoder *decoder, const char *path, tp_error *error);

#endif
