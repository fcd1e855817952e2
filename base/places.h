/* Questions about an output's path. */
#ifndef TP_BASE_PLACES_H
#define TP_BASE_PLACES_H

#include "base/text.h"

#include <sys/types.h>

bool tp_is_standard_output(const char *path);

/* True if writing one path would replace the other, which need not exist yet. */
bool tp_is_same_place(const char *a, const char *b);

/* True for what is written directly: "-", a pipe or a device. */
bool tp_is_stream(const char *path);

/* The length of the path's folder with its last slash; 0 for a bare name. */
int tp_folder_length(const char *path);

/* A name for an open file, even for one that has no other. */
tp_short_text tp_descriptor_path(int fd);

/* To be freed. Unlike realpath, this also follows a link to a file that does not exist yet. */
char *tp_follow_links(const char *path, tp_error *error);

/* Creates the folders that lead to a file. */
bool tp_make_folders_with(mode_t mode, const char *path, tp_error *error);

static inline bool tp_make_folders_for(const char *path, tp_error *error)
{
    return tp_make_folders_with(0777, path, error);
}

#endif
