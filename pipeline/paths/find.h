/* Finding the files that IN names. */
#ifndef TP_PIPELINE_PATHS_FIND_H
#define TP_PIPELINE_PATHS_FIND_H

#include "pipeline/paths/listing.h"

/* Finds IN's files; there is at least one. Files that are no images are passed over, and gaps and
 * subfolders warned of. Images of a kind that cannot be read stay, to fail by name in their turn.
 * The folder of `output`, which may be NULL, is no subfolder. Free it even if this fails. */
bool tp_listing_find(tp_listing *listing, const char *input, const char *output,
                     tp_observer *observer, tp_error *error);

#endif
