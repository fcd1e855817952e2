/* The small files beside an output that are written or removed when it gets its name. */
#ifndef TP_FORMATS_COMMON_SIDECAR_EDITS_H
#define TP_FORMATS_COMMON_SIDECAR_EDITS_H

#include "base/observer.h"
#include "base/output.h"

typedef enum tp_sidecar_action {
    TP_SIDECAR_CREATE, /* a file that has the name by then is another's, and is left alone */
    TP_SIDECAR_REPLACE,
    TP_SIDECAR_REMOVE
} tp_sidecar_action;

/* A zeroed one is empty. */
typedef struct tp_sidecar_edits {
    struct tp_sidecar_edit *edits;
    size_t count;
} tp_sidecar_edits;

/* Copies the path and the content, which is NULL for a removal. */
bool tp_sidecar_edits_add(tp_sidecar_edits *edits, tp_sidecar_action action, const char *path,
                          const tp_text *content, tp_error *error);
void tp_sidecar_edits_free(tp_sidecar_edits *edits);

/* Commits the image, which warnings call `name`, and then makes the edits. New sidecars are
 * complete before that, so failing to write one leaves every old file as it was. */
bool tp_commit_with_sidecars(tp_output *image, tp_sidecar_edits *edits, const char *name,
                             tp_observer *observer, tp_error *error);

/* Appends a whole file of at most `limit` bytes. Running out of memory also marks `content`. */
bool tp_sidecar_read(const char *path, size_t limit, tp_text *content, tp_error *error);

/* True if the file starts with those bytes and, if `whole`, has no others. */
bool tp_sidecar_matches(const char *path, const char *bytes, size_t size, bool whole);

#endif
