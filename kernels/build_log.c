/* A compiler's log, in terms of the user's own files. Every driver's compiler is a clang, but some
 * print the source line and some do not, and theirs has our renamed names. So we print it. */
#include "kernels/codegen.h"
#include "kernels/text/dialects.h"
#include "kernels/text/scope.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SHOWN = 8,    /* messages with a source line; later errors mostly follow from the first */
    MOST_BYTES = 3000, /* no message starts after this, so that the last one fits in a tp_error */
    SHOWN_COLUMNS = 120
};

/* A position in a user's file, as a line of the log gives it. */
typedef struct place {
    const tp_stage *stage;
    const char *path;
    const char *name; /* in the #line directives */
    size_t name_length;
    long line, column; /* from 1; 0 if the log has none */
    const char *message;
} place;

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static bool line_has(const char *line, const char *word)
{
    return memmem(line, strcspn(line, "\n"), word, strlen(word)) != NULL;
}

/* False unless `text` starts by naming a file of a stage. */
static bool read_name(const tp_chain *chain, const char *text, place *at)
{
    long number, file;
    const char *end = tp_read_stage_file(text, &number, &file);
    if (!end || number < 1 || number > chain->all_count)
        return false;
    const tp_stage *stage = chain->all[number - 1];
    if (file > stage->filter.includes.count)
        return false;
    *at = (place){stage, file ? stage->filter.includes.paths[file - 1] : stage->filter.name, text,
                  .name_length = (size_t)(end - text), .message = end};
    return true;
}

static long read_position(const char **text)
{
    if (**text != ':' || !strspn(*text + 1, "0123456789"))
        return 0;
    char *end;
    long number = strtol(*text + 1, &end, 10);
    *text = end;
    return number;
}

/* The first place in a user's file that this line of the log names. */
static bool find_place(const tp_chain *chain, const char *line, place *at)
{
    for (; *line && *line != '\n'; line++) {
        if (read_name(chain, line, at) && !at->stage->filter.built_in) {
            at->line = read_position(&at->message);
            at->column = read_position(&at->message);
            return true;
        }
    }
    return false;
}

/* Appends the rest of a line, with file names put in and the prefixes of renamed names left out. */
static void translate(const tp_chain *chain, const char *log, tp_text *text)
{
    while (*log && *log != '\n') {
        place at;
        size_t prefix = tp_scope_prefix_length(log);
        if (read_name(chain, log, &at)) {
            tp_text_add(text, at.path);
            log = at.message;
        } else if (strncmp(log, " <Spelling=", 11) == 0) { /* where PoCL keeps a macro's text */
            log += 2;
            for (int depth = 1; depth > 0 && *log && *log != '\n'; log++)
                depth += (*log == '<') - (*log == '>');
        } else if (strncmp(log, "'_cl_", 5) == 0) { /* PoCL renames the built-in functions */
            tp_text_add(text, "'");
            log += 5;
        } else if (prefix) {
            log += prefix;
        } else {
            tp_text_append(text, log++, 1);
        }
    }
}

/* Returns the user's stage that the first error is in, or else the first that the log names. */
static const tp_stage *find_culprit(const tp_chain *chain, const char *log)
{
    const tp_stage *first = NULL;
    for (place at; *log; log = next_line(log)) {
        if (!find_place(chain, log, &at))
            continue;
        if (line_has(log, "error"))
            return at.stage;
        first = first ? first : at.stage;
    }
    return first;
}

/* ---- Lines of the program ---- */

/* A line of the whole program, and what the #line directive before it calls that. */
typedef struct cursor {
    const char *text;
    const char *file; /* it ends at a quote */
    long line;
} cursor;

static cursor first_line(const char *code)
{
    return (cursor){code, "program\"", 1};
}

static void advance(cursor *c)
{
    char *rest;
    long stated = strncmp(c->text, "#line ", 6) == 0 ? strtol(c->text + 6, &rest, 10) : 0;
    if (stated > 0 && stated <= INT32_MAX) {
        c->line = stated - 1;
        c->file = strncmp(rest, " \"", 2) == 0 ? rest + 2 : c->file;
    }
    c->line++;
    c->text = next_line(c->text);
}

/* NVIDIA's compiler ignores #line, and counts the lines of a file that it calls <kernel>. */
static void apply_line_directives(const char *code, const char *log, tp_text *text)
{
    static const char name[] = "<kernel>:";
    for (const char *found; (found = strstr(log, name));) {
        char *rest;
        cursor c = first_line(code);
        for (long line = strtol(found + strlen(name), &rest, 10); line > 1 && *c.text; line--)
            advance(&c);
        tp_text_append(text, log, (size_t)(found - log));
        tp_text_printf(text, "%.*s:%ld", (int)strcspn(c.file, "\"\n"), c.file, c.line);
        log = rest;
    }
    tp_text_add(text, log);
}

/* NULL if there is none, or it is one that tilepipe has added. */
static const char *find_source_line(const char *code, const place *at)
{
    for (cursor c = first_line(code); *c.text; advance(&c)) {
        if (c.line == at->line && strncmp(c.file, at->name, at->name_length) == 0 &&
            c.file[at->name_length] == '"' && *c.text != '\n' &&
            strncmp(c.text, "#line ", 6) != 0 && !line_has(c.text, "TP_ONCE_"))
            return line_has(c.text, "tp_end_of_file") || line_has(c.text, "#error") ? NULL : c.text;
    }
    return NULL;
}

/* Appends the line as its author wrote it, and returns where in that the compiler's column is. */
static size_t restore_line(const char *line, long column, tp_text *text)
{
    size_t caret = 0;
    for (const char *at = line; *at && *at != '\n';) {
        size_t prefix = tp_scope_prefix_length(at);
        caret = at - line < column ? text->length : caret;
        if (!prefix)
            tp_text_append(text, *at == '\t' ? " " : at, 1);
        at += prefix ? prefix : 1;
    }
    return column > (long)strcspn(line, "\n") ? text->length : caret;
}

static void put_source_line(const place *at, const char *line, size_t caret, tp_text *text)
{
    size_t start = caret > SHOWN_COLUMNS - 20 ? caret - SHOWN_COLUMNS / 2 : 0;
    tp_text_printf(text, "%5ld | %.*s\n", at->line, SHOWN_COLUMNS, line + start);
    int characters = 0;
    for (size_t i = start; i < caret; i++)
        characters += (line[i] & 0xc0) != 0x80; /* the later bytes of UTF-8 take no column */
    if (at->column)
        tp_text_printf(text, "      | %*s^\n", characters, "");
}

/* ---- The log ---- */

/* Passes over a source line and the line with its caret, if the compiler printed them here. */
static const char *skip_quotation(const char *log)
{
    const char *marks = next_line(log);
    bool is_quotation = line_has(marks, "^") && strspn(marks, " \t|~^") >= strcspn(marks, "\r\n");
    return is_quotation ? next_line(marks) : log;
}

/* A file that a chain has twice gets each message twice. */
static bool is_repeat(const tp_chain *chain, const place *at, const place *shown, int count)
{
    tp_text message = {0}, earlier = {0};
    bool same = false;
    translate(chain, at->message, &message);
    for (int i = 0; i < count && !same; i++) {
        translate(chain, shown[i].message, &earlier);
        same = shown[i].line == at->line && strcmp(shown[i].path, at->path) == 0 &&
               strcmp(tp_text_string(&earlier), tp_text_string(&message)) == 0;
        tp_text_free(&earlier);
    }
    tp_text_free(&message);
    return same;
}

static void explain_place(const tp_chain *chain, const char *source, const place *at, bool is_error,
                          uint64_t *hints, tp_text *text)
{
    tp_text line = {0}, message = {0};
    size_t caret = restore_line(source, at->column, &line);
    translate(chain, at->message, &message);
    text->failed |= line.failed || message.failed;
    if (!text->failed) {
        put_source_line(at, tp_text_string(&line), caret, text);
        if (strstr(tp_text_string(&message), "file not found"))
            tp_text_add(text, "hint: #include looks beside the including file, then in the "
                              "working folder\n");
        else if (is_error)
            tp_hint_at_dialects(tp_text_string(&line), tp_text_string(&message),
                                at->stage->filter.code, hints, text);
    }
    tp_text_free(&line);
    tp_text_free(&message);
}

static void explain(const tp_chain *chain, const char *code, const char *log, tp_text *text)
{
    place shown[MOST_SHOWN], at;
    int count = 0;
    uint64_t hints = 0;
    while (*log) {
        const char *line = log;
        bool is_placed = find_place(chain, line, &at);
        log = next_line(log);
        /* A call that matches no overload gets a note for each of them in the driver's header. */
        if (is_placed ? is_repeat(chain, &at, shown, count) : line_has(line, "note: candidate")) {
            log = skip_quotation(log);
            continue;
        }
        if (text->length > MOST_BYTES || (is_placed && count == MOST_SHOWN)) {
            tp_text_add(text, "(and more)");
            break;
        }
        translate(chain, line, text);
        tp_text_add(text, "\n");
        if (!is_placed)
            continue;
        shown[count++] = at;
        log = skip_quotation(log);
        const char *source = find_source_line(code, &at);
        if (source)
            explain_place(chain, source, &at, line_has(line, "error"), &hints, text);
    }
    while (text->length && strchr("\n ", text->data[text->length - 1]))
        text->data[--text->length] = '\0';
}

bool tp_explain_build_log(const tp_graph *graph, const char *code, const char *log, tp_error *error)
{
    tp_text placed = {0}, text = {0};
    apply_line_directives(code, log, &placed);
    const tp_stage *culprit = find_culprit(graph->chain, tp_text_string(&placed));
    explain(graph->chain, code, tp_text_string(&placed), &text);
    tp_fail(error, "%s does not compile:\n%s", culprit ? culprit->filter.name : "the chain",
            placed.failed || text.failed ? "out of memory" : tp_text_string(&text));
    tp_text_free(&placed);
    tp_text_free(&text);
    return false;
}
