#include "kernels/codegen.h"
#include "kernels/scope.h"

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
        } else if (strncmp(log, " <Spelling=", 11) == 0) { /* where PoCL keeps a macro's text */
            log += 2;
            for (int depth = 1; depth > 0 && *log && *log != '\n'; log++)
                depth += (*log == '<') - (*log == '>');
        } else if (prefix) {
            log += prefix;
        } else {
            tp_text_append(text, log++, 1);
        }
    }
    while (text->length && strchr("\n ", text->data[text->length - 1]))
        text->data[--text->length] = '\0';
}

/* Returns the user's stage that the first error is in, or else the first that the log names. */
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

/* Appends "file:line" for a line of the whole program, by the #line directive before it. */
static void put_place(const char *code, long wanted, tp_text *text)
{
    const char *file = "program\"";
    long line = 1;
    for (long at = 1; at < wanted && code; at++, line++) {
        char *rest;
        long stated = strncmp(code, "#line ", 6) == 0 ? strtol(code + 6, &rest, 10) : 0;
        if (stated > 0) {
            line = stated - 1;
            file = strncmp(rest, " \"", 2) == 0 ? rest + 2 : file;
        }
        code = strchr(code, '\n');
        code += code != NULL;
    }
    tp_text_printf(text, "%.*s:%ld", (int)strcspn(file, "\"\n"), file, line);
}

/* NVIDIA's compiler ignores #line, and counts the lines of a file that it calls <kernel>. */
static void apply_line_directives(const char *code, const char *log, tp_text *text)
{
    static const char name[] = "<kernel>:";
    for (const char *found; (found = strstr(log, name));) {
        char *rest;
        tp_text_append(text, log, (size_t)(found - log));
        put_place(code, strtol(found + strlen(name), &rest, 10), text);
        log = rest;
    }
    tp_text_add(text, log);
}

bool tp_explain_build_log(const tp_graph *graph, const char *code, const char *log, tp_error *error)
{
    tp_text placed = {0}, text = {0};
    apply_line_directives(code, log, &placed);
    const tp_stage *culprit = find_culprit(graph->chain, tp_text_string(&placed));
    translate(graph->chain, tp_text_string(&placed), &text);
    tp_fail(error, "%s does not compile:\n%s", culprit ? culprit->filter.name : "the chain",
            tp_text_string(&text));
    tp_text_free(&placed);
    tp_text_free(&text);
    return false;
}
