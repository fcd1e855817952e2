/* AVIF, through libavif. */
#ifndef TP_FORMATS_AVIF_AVIF_H
#define TP_FORMATS_AVIF_AVIF_H

#include "formats/whole/whole.h"

/* The file and the package that match <avif/avif.h>, whose structs change between them. */
#define TP_AVIF_FILE (AVIF_VERSION_MAJOR ? "libavif.so.16" : "libavif.so.15")
#define TP_AVIF_PACKAGE (AVIF_VERSION_MAJOR ? "libavif16" : "libavif15")

extern const tp_format tp_avif_format;

bool tp_avif_open(tp_container *container, tp_error *error);
bool tp_avif_decode(tp_decoder *decoder, const tp_region *region, tp_error *error);
void tp_avif_close(void *priv);

#endif
