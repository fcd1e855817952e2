/* Refusing an output that would replace an input, or another output. */
#ifndef TP_PIPELINE_PATHS_CLASHES_H
#define TP_PIPELINE_PATHS_CLASHES_H

#include "pipeline/paths/listing.h"

/* Notes every entry, selected or not, and the chain's files. */
bool tp_note_inputs(tp_listing *listing, const char *const *files, int file_count, tp_error *error);

/* Refuses an output that would replace an input unless the options allow that. */
bool tp_check_output(const tp_listing *listing, const char *output, tp_error *error);

/* The same for every entry's output; also refuses two that are one file. */
bool tp_check_entries(const tp_listing *listing, tp_error *error);

#endif
