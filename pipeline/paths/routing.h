/* What a listing keeps in order to name its outputs and to know its inputs again. */
#ifndef TP_PIPELINE_PATHS_ROUTING_H
#define TP_PIPELINE_PATHS_ROUTING_H

#include "pipeline/paths/listing.h"
#include "pipeline/paths/names.h"

/* A file that the job reads, by whatever name. */
typedef struct tp_identity {
    dev_t device;
    ino_t inode;
    bool of_chain; /* every frame reads it */
} tp_identity;

typedef struct tp_routing {
    const tp_options *options;
    const tp_format *format; /* that the options or the pattern ask for; else NULL */
    tp_pattern pattern;
    size_t folder_length; /* every output starts with so much of OUT, */
    char *folder;         /* which leads here */
    tp_identity *inputs;  /* sorted */
    size_t input_count;
} tp_routing;

void tp_routing_destroy(tp_routing *routing);

/* Notes every entry, selected or not, and the chain's files. */
bool tp_note_inputs(tp_listing *listing, const char *const *files, int file_count, tp_error *error);

/* Refuses an output that would replace an input without leave. */
bool tp_check_output(const tp_listing *listing, const char *output, tp_error *error);

/* The same for every entry's output; also refuses two that are one file. */
bool tp_check_entries(const tp_listing *listing, tp_error *error);

#endif
