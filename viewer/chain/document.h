/* The chain that the user is building, as plain data, and its history for undo and redo. */
#ifndef TP_VIEWER_CHAIN_DOCUMENT_H
#define TP_VIEWER_CHAIN_DOCUMENT_H

#include "viewer/chain/stages.h"

/* Zero is an empty chain. */
typedef struct view_document {
    tp_text stages; /* with those that are bypassed */
    int count;
    int ids[VIEW_MAX_STAGES]; /* from 1; a stage keeps its own when it is moved or changed */
    bool bypassed[VIEW_MAX_STAGES];
    int looks_after; /* the id of the last stage that is shown, or 0 to show all */
} view_document;

/* `to` holds nothing before. Its stages' `failed` tells of a lack of memory. */
void view_document_copy(view_document *to, const view_document *from);

/* The text of the stage at `place`, which must be there. */
const char *view_document_stage(const view_document *document, int place);

/* The place of the stage with that id, or -1. */
int view_document_find(const view_document *document, int id);

/* How many of the stages before `place` are not bypassed. */
int view_active_before(const view_document *document, int place);

/* Zero is an empty history. */
typedef struct view_history {
    view_document *steps;
    size_t count, at; /* `at` is the present step; those after it have been undone */
} view_history;

/* Makes the document the present step, and drops those that were undone. */
bool view_history_add(view_history *history, const view_document *document, tp_error *error);

/* Puts the document in the present step's place, so that one undo takes both back. */
bool view_history_amend(view_history *history, const view_document *document, tp_error *error);

void view_history_free(view_history *history);

#endif
