#include "kernels/scope.h"
#include "kernels/source.h"

#include <stdlib.h>
#include <string.h>

/* The stage whose file `text` starts by naming, or NULL. */
static const tp_stage *named_stage(const tp_chain *chain, const char *text, const char **end)
{
    if (strncmp(text, TP_STAGE_FILE, strlen(TP_STAGE_FILE)) != 0)
        return NULL;
    char *after;
    long number = strtol(text + strlen(TP_STAGE_FILE), &after, 10);
    *end = after;
    return number >= 1 && number <= chain->count ? chain->stages[number - 1] : NULL;
}

/* Puts file names in, and takes the prefixes of renamed names out. */
static void translate(const tp_chain *chain, const char *log, tp_text *text)
{
    while (*log) {
        const char *end;
        const tp_stage *stage = named_stage(chain, log, &end);
        size_t prefix = tp_scope_prefix_length(log);
        if (stage) {
            tp_text_add(text, stage->filter.name);
            log = end;
        } else if (prefix) {
            log += prefix;
        } else {
            tp_text_append(text, log++, 1);
        }
    }
    while (text->length && strchr("\n ", text->data[text->length - 1]))
        text->data[--text->length] = '\0';
}

/* The user's stage that the first error is in. */
static const tp_stage *find_culprit(const tp_chain *chain, const char *log)
{
    const tp_stage *first = NULL;
    for (const char *at = log, *end; (at = strstr(at, TP_STAGE_FILE)); at++) {
        const tp_stage *stage = named_stage(chain, at, &end);
        if (!stage || stage->filter.built_in)
            continue;
        const char *line = at;
        while (line > log && line[-1] != '\n')
            line--;
        if (memmem(line, strcspn(line, "\n"), "error", 5))
            return stage;
        first = first ? first : stage;
    }
    return first;
}

bool tp_explain_build_log(const tp_graph *graph, const char *log, tp_error *error)
{
    const tp_stage *culprit = find_culprit(graph->chain, log);
    tp_text text = {0};
    translate(graph->chain, log, &text);
    tp_fail(error, "%s does not compile:\n%s", culprit ? culprit->filter.name : "the chain",
            tp_text_string(&text));
    tp_text_free(&text);
    return false;
}
