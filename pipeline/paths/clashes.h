/* Refusing an output or a report that would replace an input, or another output. */
#ifndef TP_PIPELINE_PATHS_CLASHES_H
#define TP_PIPELINE_PATHS_CLASHES_H

#include "pipeline/paths/listing.h"

/* Notes every entry, selected or not, and the files of the chain and the options. Refuses a report
 * of the routing that is one of them. */
bool tp_note_inputs(tp_listing *listing, const tp_chain *chain, tp_error *error);

/* True if `path` leads to a file that was noted. */
bool tp_is_input(const tp_listing *listing, const char *path);

/* Refuses an output that would replace an input unless the options allow that, and one that is a
 * report. */
bool tp_check_output(const tp_listing *listing, const char *output, tp_error *error);

/* The second alone, for an output in a folder or a pattern. */
bool tp_check_against_reports(const tp_listing *listing, const char *output, tp_error *error);

/* Both for every entry's output; also refuses two that are one file. */
bool tp_check_entries(const tp_listing *listing, tp_error *error);

/* Finds where `path` leads and adds it to the routing's reports, for which the caller has made
 * room. Refuses it if it is an earlier one. A pipe or a device replaces nothing and is left out. */
bool tp_add_report(tp_routing *routing, const char *path, tp_error *error);

#endif
