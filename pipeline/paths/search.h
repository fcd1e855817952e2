/* A search for IN's files while it is under way: what it has taken, and what it has passed over. */
#ifndef TP_PIPELINE_PATHS_SEARCH_H
#define TP_PIPELINE_PATHS_SEARCH_H

#include "pipeline/paths/listing.h"

#include <dirent.h>

/* Things of one kind that were passed over. */
typedef struct tp_omission {
    size_t count;
    char first[NAME_MAX + 1]; /* the name that sorts first, as an example */
} tp_omission;

typedef struct tp_search {
    tp_listing *listing;
    const char *input;
    tp_observer *observer;
    tp_pattern pattern;
    struct stat output; /* of OUT's folder; zero if there is none yet */
    bool has_stores;    /* among what a folder or a glob has given */

    char **subfolders; /* that are to be searched, in that order */
    size_t subfolder_count;

    tp_omission misfits; /* names that the pattern would match, but for their number of digits */
    tp_omission folders, links, stores, unused, videos;
} tp_search;

void tp_omit(tp_omission *omission, const char *name);

/* Makes `path` an entry, and takes it over. */
bool tp_search_add(tp_search *search, tp_text *path, int number, tp_error *error);

/* The same for what a folder or a glob has given, if that is an image. */
bool tp_search_consider(tp_search *search, tp_text *path, bool is_regular, tp_error *error);

typedef bool tp_visit(tp_search *search, const char *folder, const struct dirent *file,
                      tp_error *error);

/* Visits each name in `folder`. Errors call it `name`. */
bool tp_search_scan(tp_search *search, const char *folder, const char *name, tp_visit *visit,
                    tp_error *error);

/* Finds the images in IN, which is a folder, and below it if the options are recursive. */
bool tp_search_folder(tp_search *search, tp_error *error);

/* Says what a folder or a glob has passed over that the user could miss. */
void tp_search_warn(const tp_search *search);

#endif
