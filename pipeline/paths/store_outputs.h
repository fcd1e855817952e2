/* Outputs that are stores: one image, though a folder holds it. */
#ifndef TP_PIPELINE_PATHS_STORE_OUTPUTS_H
#define TP_PIPELINE_PATHS_STORE_OUTPUTS_H

#include "pipeline/paths/listing.h"

/* Whether that output of the listing gets a format that is a folder. */
bool tp_is_store_output(const tp_listing *listing, const char *output);

/* If OUT is to be one store, this sets the routing's `store` and makes that the listing's output.
 * It refuses a store that cannot be written, or that would be taken for a plain folder. */
bool tp_find_store_output(tp_listing *listing, tp_error *error);

#endif
