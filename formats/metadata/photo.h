/* EXIF and XMP together, whichever format they came in. */
#ifndef TP_FORMATS_METADATA_PHOTO_H
#define TP_FORMATS_METADATA_PHOTO_H

#include "base/observer.h"
#include "formats/metadata/metadata.h"

/* For metadata that was just read: fills in the resolution and the profile where only EXIF states
 * them, and drops damaged EXIF with a warning. It sets the metadata's `orientation` to the one
 * given, which is the format's own, or if that is 0 to EXIF's, XMP's or 1. */
bool tp_photo_interpret(tp_metadata *metadata, const tp_layout *layout, int orientation,
                        tp_observer *observer, const char *name, tp_error *error);

#endif
