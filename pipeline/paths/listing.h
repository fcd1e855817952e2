/* Which files a job reads and writes: what IN and OUT name, checked before any work. */
#ifndef TP_PIPELINE_PATHS_LISTING_H
#define TP_PIPELINE_PATHS_LISTING_H

#include "formats/registry.h"
#include "pipeline/paths/names.h"

typedef struct tp_entry {
    char *input;
    char *output; /* of a batch into a folder or a pattern; else NULL */
    int number;
} tp_entry;

typedef enum tp_output_kind {
    TP_TO_NOWHERE,
    TP_TO_FILE, /* or "-" */
    TP_TO_FOLDER,
    TP_TO_PATTERN
} tp_output_kind;

/* A file that the job reads, by whatever name. */
typedef struct tp_identity {
    dev_t device;
    ino_t inode;
    bool of_chain; /* every frame reads it */
} tp_identity;

/* What routing adds to a listing, in order to name its outputs and to know its inputs again. */
typedef struct tp_routing {
    const tp_options *options;
    const tp_format *format; /* that the options or the pattern ask for; else NULL */
    tp_pattern pattern;
    size_t folder_length; /* every output starts with so much of OUT, */
    char *folder;         /* which leads here */
    tp_identity *inputs;  /* sorted */
    size_t input_count;
} tp_routing;

/* Zero is an empty one. */
typedef struct tp_listing {
    bool is_batch;     /* IN is a folder, a glob or a pattern; else it is the one entry */
    tp_entry *entries; /* in order */
    size_t count;
    uint64_t skipped; /* by `resume`, and no longer among the entries */

    tp_output_kind target;
    const char *output; /* OUT */
    tp_routing routing;
} tp_listing;

/* Finds IN's files; there is at least one. Files that are no images are passed over and gaps warned
 * of. Images of a kind that cannot be read stay, to fail by name in their turn. Free it even if
 * this fails. */
bool tp_listing_find(tp_listing *listing, const char *input, tp_observer *observer,
                     tp_error *error);
void tp_listing_free(tp_listing *listing);

#endif
