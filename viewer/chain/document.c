#include "viewer/chain/document.h"

#include <stdlib.h>

void view_document_copy(view_document *to, const view_document *from)
{
    *to = *from;
    to->stages = (tp_text){0};
    view_copy_stages(&to->stages, &from->stages);
}

const char *view_document_stage(const view_document *document, int place)
{
    const char *stage = view_next_stage(&document->stages, NULL);
    while (place-- > 0)
        stage = view_next_stage(&document->stages, stage);
    return stage;
}

int view_document_find(const view_document *document, int id)
{
    int place = document->count - 1;
    while (place >= 0 && document->ids[place] != id)
        place--;
    return place;
}

int view_active_before(const view_document *document, int place)
{
    int count = 0;
    for (int i = 0; i < place; i++)
        count += !document->bypassed[i];
    return count;
}

bool view_history_add(view_history *history, const view_document *document, tp_error *error)
{
    while (history->count > history->at + 1)
        tp_text_free(&history->steps[--history->count].stages);
    view_document *steps = tp_grow(history->steps, history->count, sizeof *steps, error);
    if (!steps)
        return false;
    history->steps = steps;
    history->at = history->count++;
    view_document_copy(&steps[history->at], document);
    return !steps[history->at].stages.failed || tp_no_memory(error);
}

bool view_history_amend(view_history *history, const view_document *document, tp_error *error)
{
    view_document *present = &history->steps[history->at];
    tp_text_free(&present->stages);
    view_document_copy(present, document);
    return !present->stages.failed || tp_no_memory(error);
}

void view_history_free(view_history *history)
{
    while (history->count > 0)
        tp_text_free(&history->steps[--history->count].stages);
    free(history->steps);
}
