/* Which files a job reads and writes: what IN and OUT name, checked before any work. */
#ifndef TP_PIPELINE_PATHS_LISTING_H
#define TP_PIPELINE_PATHS_LISTING_H

#include "formats/registry.h"
#include "pipeline/paths/names.h"

typedef struct tp_entry {
    char *input;
    char *output; /* of a batch into a folder or a pattern; else NULL */
    int number;
    bool is_neighbour; /* a shard or resuming has left it out, so it is only read for others */
} tp_entry;

typedef enum tp_output_kind {
    TP_TO_NOWHERE,
    TP_TO_FILE, /* or "-" */
    TP_TO_FOLDER,
    TP_TO_PATTERN
} tp_output_kind;

typedef enum tp_input_role {
    TP_ROLE_FRAME,
    TP_ROLE_SECOND_IMAGE, /* every frame reads it */
    TP_ROLE_SETTING,      /* a kernel, a file that it includes, a table or a profile */
    TP_ROLE_HOLDER        /* a folder that has any of those within it */
} tp_input_role;

/* A file, by whatever name, and what the job reads it as. */
typedef struct tp_identity {
    dev_t device;
    ino_t inode;
    tp_input_role role;
    bool is_folder;
} tp_identity;

/* A file that the caller writes beside the job. */
typedef struct tp_report {
    const char *path;
    char place[PATH_MAX]; /* where that leads; empty for standard output */
    bool exists;
    tp_identity identity; /* if it exists */
} tp_report;

/* What routing adds to a listing, in order to name its outputs and to know its inputs again. */
typedef struct tp_routing {
    const tp_options *options;
    const tp_format *format; /* that the options or the pattern ask for; else NULL */
    bool knows_formats;      /* by names alone, so the codec and the settings have been checked */
    uint64_t claimed;        /* by that check; see tp_check_settings */
    tp_pattern pattern;
    char *store;          /* OUT without a closing slash, if it is one store */
    size_t folder_length; /* every output starts with so much of OUT, */
    char *folder;         /* which leads here */
    tp_identity *inputs;  /* sorted */
    size_t input_count;
    bool reads_store;
    char *last_place; /* while they are noted, if their folders are too: the latest one's */
    tp_report *reports;
    int report_count;
} tp_routing;

/* Zero is an empty one. */
typedef struct tp_listing {
    bool is_batch;     /* IN is a folder, a glob or a pattern; else it is the one entry */
    tp_entry *entries; /* in order */
    size_t count;
    size_t root_length; /* if IN is a folder: of its part in each entry, with the slash; else 0 */
    uint64_t skipped;   /* by `resume`, and no longer among the entries */
    bool keeps_neighbours;          /* files that are left out stay among the entries */
    const struct tp_listing *batch; /* that the one entry is of, if it is a job of its own */

    tp_output_kind target;
    const char *output; /* OUT */
    tp_routing routing;
} tp_listing;

/* Takes out each entry that `finished` marks, and counts it as skipped. */
void tp_listing_skip(tp_listing *listing, const bool *finished);

void tp_listing_free(tp_listing *listing);

#endif
