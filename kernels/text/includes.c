#include "kernels/text/includes.h"

#include "base/input.h"
#include "base/text.h"
#include "kernels/text/lexer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_STRING_MACROS = 64,
    NOT_IN_EFFECT = -1
};

typedef struct source {
    const char *path;
    char *text;
    dev_t device;
    ino_t inode;
    bool once;      /* it has #pragma once */
    tp_token guard; /* the macro of an #ifndef around all of it; else without a length */
    /* No text before the first copy has the guard's name, so the guard is not a real condition. */
    bool guard_passes;
    /* While a second copy would certainly be empty: the conditions around the first one. */
    int in_effect_at;
} source;

/* One copy of a file, on its way into the result. */
typedef struct reading {
    int file;
    tp_token next;
    const char *copied; /* the text before this is in the result */
    const char *counted;
    int line;          /* of `counted` */
    int conditions;    /* that were open at its start */
    bool has_included; /* so a branch that the compiler skips may have shifted its lines */
} reading;

typedef struct expansion {
    int stage;
    tp_includes *includes;
    tp_text result;
    source files[1 + TP_MAX_INCLUDED_FILES]; /* the kernel's own first */
    reading stack[1 + TP_MAX_INCLUDE_DEPTH];
    int depth, conditions, include_lines;
    struct string_macro {
        tp_token name, value; /* the value has no length if definitions differ */
    } macros[MOST_STRING_MACROS];
    int macro_count;
} expansion;

static bool same_text(tp_token a, tp_token b)
{
    return a.length == b.length && (!a.length || memcmp(a.text, b.text, a.length) == 0);
}

static bool continues_directive(tp_token token)
{
    return token.length && token.in_directive && !token.starts_line;
}

/* The token after the directive that `token` is in. *end, if wanted, becomes where that ends. */
static tp_token after_directive(tp_token token, const char **end)
{
    do {
        if (end)
            *end = token.text + token.length;
        token = tp_next_token(token);
    } while (continues_directive(token));
    return token;
}

static tp_token skip_comments(tp_token token)
{
    return token.kind == TP_TOKEN_COMMENT ? tp_next_code(token) : token;
}

/* The first '#' from `token` on, which must not be inside a directive. */
static tp_token find_directive(tp_token token)
{
    while (token.length && !tp_token_is(token, "#"))
        token = tp_next_token(token);
    return token;
}

static bool opens_condition(tp_token word)
{
    return tp_token_is(word, "if") || tp_token_is(word, "ifdef") || tp_token_is(word, "ifndef");
}

static bool starts_other_branch(tp_token word)
{
    return tp_token_is(word, "else") || (word.length >= 4 && strncmp(word.text, "elif", 4) == 0);
}

static bool is_pragma_once(tp_token word)
{
    return tp_token_is(word, "pragma") && tp_token_is(tp_next_code(word), "once");
}

/* NAME, if the text starts with "#ifndef NAME" or "#if !defined NAME", and "#define NAME". */
static tp_token find_guard_name(const char *text)
{
    const tp_token none = {0};
    tp_token hash = skip_comments(tp_first_token(text)), name = tp_next_code(hash);
    if (tp_token_is(name, "if") && tp_token_is(tp_next_code(name), "!"))
        name = tp_next_code(tp_next_code(name));
    if (!tp_token_is(hash, "#") || !(tp_token_is(name, "ifndef") || tp_token_is(name, "defined")))
        return none;
    name = tp_next_code(name);
    bool in_parentheses = tp_token_is(name, "(");
    name = in_parentheses ? tp_next_code(name) : name;
    hash = tp_next_code(in_parentheses ? tp_next_code(name) : name);
    tp_token word = tp_next_code(hash);
    bool defines = tp_token_is(hash, "#") && tp_token_is(word, "define");
    return defines && same_text(tp_next_code(word), name) ? name : none;
}

static void find_protection(source *file, const tp_text *before)
{
    file->guard = find_guard_name(file->text);
    int open = 0;
    for (tp_token hash = find_directive(tp_first_token(file->text)); hash.length;) {
        tp_token word = tp_next_code(hash), after = after_directive(hash, NULL);
        file->once |= is_pragma_once(word);
        open += opens_condition(word) - tp_token_is(word, "endif");
        if ((open == 0 && skip_comments(after).length) || (open == 1 && starts_other_branch(word)))
            file->guard.length = 0;
        hash = find_directive(after);
    }
    file->guard_passes = file->guard.length && !memmem(tp_text_string(before), before->length,
                                                       file->guard.text, file->guard.length);
}

/* An open comment would run on into the including file. */
static bool ends_in_open_comment(const char *text)
{
    tp_token last = tp_first_token(text);
    for (tp_token token = last; token.length; token = tp_next_token(token))
        last = token;
    return strncmp(last.text, "/*", 2) == 0 && !strstr(last.text + 2, "*/");
}

/* ---- The result ---- */

static int line_at(reading *r, const char *at)
{
    for (; r->counted < at; r->counted++)
        r->line += *r->counted == '\n';
    return r->line;
}

static void copy_to(expansion *e, reading *r, const char *at)
{
    tp_text_append(&e->result, r->copied, (size_t)(at - r->copied));
    r->copied = at;
}

/* Tells the compiler where the text that is copied next comes from. */
static void put_place(expansion *e, reading *r)
{
    tp_text_printf(&e->result, "\n#line %d \"" TP_STAGE_FILE "%d", line_at(r, r->copied), e->stage);
    if (r->file)
        tp_text_printf(&e->result, "_%d", r->file);
    tp_text_add(&e->result, "\"\n");
}

/* ---- Files ---- */

static bool is_file(const char *folder, int folder_length, const char *name, int length,
                    char path[PATH_MAX], struct stat *status)
{
    return snprintf(path, PATH_MAX, "%.*s%.*s", folder_length, folder, length, name) < PATH_MAX &&
           stat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* `spelled` starts with "name" or <name>. Backslashes in it are plain characters, as in C. */
static bool find_file(const char *includer, const char *spelled, char path[PATH_MAX],
                      struct stat *status)
{
    bool quoted = *spelled == '"';
    if (!quoted && *spelled != '<')
        return false;
    const char *name = spelled + 1, *slash = strrchr(includer, '/');
    int length = (int)strcspn(name, quoted ? "\"\n" : ">\n");
    int beside = slash && *name != '/' ? (int)(slash + 1 - includer) : 0;
    return name[length] == (quoted ? '"' : '>') &&
           (is_file(includer, quoted ? beside : 0, name, length, path, status) ||
            is_file(includer, quoted ? 0 : beside, name, length, path, status));
}

/* Returns the file's number, or -1. */
static int load(expansion *e, const char *path, const struct stat *status, tp_error *error)
{
    tp_includes *list = e->includes;
    for (int i = 0; i <= list->count; i++) {
        if (e->files[i].device == status->st_dev && e->files[i].inode == status->st_ino)
            return i;
    }
    if (list->count == TP_MAX_INCLUDED_FILES) {
        tp_fail(error, "the kernel is over the limit of %d included files", TP_MAX_INCLUDED_FILES);
        return -1;
    }
    char **paths = tp_grow(list->paths, (size_t)list->count, sizeof *paths, error);
    if (!paths)
        return -1;
    list->paths = paths;
    char *copy = strdup(path);
    if (!copy) {
        tp_no_memory(error);
        return -1;
    }
    paths[list->count++] = copy;
    source *file = &e->files[list->count];
    *file = (source){.path = copy,
                     .text = tp_read_text_file(path, TP_MAX_INCLUDED_MIB * TP_MIB, error),
                     .device = status->st_dev,
                     .inode = status->st_ino,
                     .in_effect_at = NOT_IN_EFFECT};
    if (!file->text)
        return -1;
    if (ends_in_open_comment(file->text)) {
        tp_fail(error, "%s: a comment is not closed", path);
        return -1;
    }
    find_protection(file, &e->result);
    return list->count;
}

static void begin_copy(expansion *e, int number)
{
    source *file = &e->files[number];
    reading *r = &e->stack[e->depth++];
    *r = (reading){number, tp_first_token(file->text), file->text, file->text, .line = 1};
    r->conditions = e->conditions;
    e->conditions -= file->guard_passes;
    if (file->once || file->guard.length)
        file->in_effect_at = r->conditions;
    if (e->depth == 1)
        return;
    put_place(e, r);
    if (file->once) { /* The macro is named after the file, so that stages can share it. */
        char name[64];
        snprintf(name, sizeof name, "TP_ONCE_%llx_%llx", (unsigned long long)file->device,
                 (unsigned long long)file->inode);
        tp_text_printf(&e->result, "#ifndef %s\n#define %s", name, name);
        put_place(e, r);
    }
}

static void end_copy(expansion *e)
{
    reading *r = &e->stack[--e->depth];
    tp_text_add(&e->result, r->copied);
    e->conditions = r->conditions;
    if (e->depth == 0)
        return;
    tp_text_add(&e->result, e->files[r->file].once ? "\n\n#endif" : "\n");
    put_place(e, r - 1);
}

/* ---- Directives ---- */

static struct string_macro *find_macro(expansion *e, tp_token name)
{
    for (int i = 0; i < e->macro_count; i++) {
        if (same_text(e->macros[i].name, name))
            return &e->macros[i];
    }
    return NULL;
}

/* Remembers "#define NAME "text"", for "#include NAME". */
static void note_macro(expansion *e, tp_token name)
{
    tp_token value = tp_next_code(name);
    struct string_macro *known = find_macro(e, name);
    if (known && !same_text(known->value, value))
        known->value.length = 0;
    else if (!known && *value.text == '"' && e->macro_count < MOST_STRING_MACROS)
        e->macros[e->macro_count++] = (struct string_macro){name, value};
}

static bool count_include_line(expansion *e, tp_error *error)
{
    return ++e->include_lines <= TP_MAX_INCLUDE_LINES ||
           tp_fail(error, "the kernel is over the limit of %d includes", TP_MAX_INCLUDE_LINES);
}

static bool read_include(expansion *e, reading *r, tp_token hash, const char *end, tp_error *error)
{
    /* A file may include itself under a condition, so only a deeper nest counts as a cycle. */
    const int most_open_copies = 3;
    tp_token name = tp_next_code(tp_next_code(hash));
    const struct string_macro *macro = find_macro(e, name);
    char path[PATH_MAX];
    struct stat status;
    if (!count_include_line(e, error))
        return false;
    if (!continues_directive(name) ||
        !find_file(e->files[r->file].path,
                   macro && macro->value.length ? macro->value.text : name.text, path, &status))
        return true;
    copy_to(e, r, hash.text);
    int number = load(e, path, &status, error), open_copies = 0;
    if (number < 0)
        return false;
    for (int i = 0; i < e->depth; i++)
        open_copies += e->stack[i].file == number;
    r->has_included = true;
    bool is_empty = e->files[number].in_effect_at != NOT_IN_EFFECT;
    bool is_cycle = !is_empty && open_copies == most_open_copies;
    if (is_cycle)
        tp_text_add(&e->result, "#error the includes form a cycle: add a guard, or #pragma once");
    r->copied = end;
    if (is_empty || is_cycle) {
        put_place(e, r);
        return true;
    }
    if (e->depth > TP_MAX_INCLUDE_DEPTH)
        return tp_fail(error, "includes nest deeper than the limit of %d", TP_MAX_INCLUDE_DEPTH);
    if (e->result.length + strlen(e->files[number].text) > TP_MAX_INCLUDED_MIB * TP_MIB)
        return tp_fail(error, "with its includes the kernel is over the limit of %d MiB",
                       TP_MAX_INCLUDED_MIB);
    begin_copy(e, number);
    return true;
}

/* Puts 1 for each __has_include of a file that the compiler would not find by itself. */
static bool answer_has_include(expansion *e, reading *r, tp_token token, tp_error *error)
{
    for (; continues_directive(token); token = tp_next_code(token)) {
        if (!tp_token_is(token, "__has_include") || token.text < r->copied)
            continue;
        if (!count_include_line(e, error))
            return false;
        tp_token opening = tp_next_code(token), name = tp_next_code(opening), closing = name;
        while (continues_directive(closing) && !tp_token_is(closing, ")"))
            closing = tp_next_code(closing);
        char path[PATH_MAX];
        struct stat status;
        if (!tp_token_is(opening, "(") || !continues_directive(closing) ||
            !find_file(e->files[r->file].path, name.text, path, &status))
            continue;
        copy_to(e, r, token.text);
        tp_text_add(&e->result, "1");
        r->copied = closing.text + 1;
    }
    return true;
}

static void end_branch(expansion *e, reading *r, bool is_last, const char *end)
{
    bool is_guard = e->files[r->file].guard_passes && e->conditions == r->conditions;
    for (int i = 0; i <= e->includes->count && !is_guard; i++) {
        if (e->files[i].in_effect_at >= e->conditions)
            e->files[i].in_effect_at = NOT_IN_EFFECT;
    }
    e->conditions -= is_last;
    if (r->has_included) {
        copy_to(e, r, end);
        put_place(e, r);
    }
}

static bool read_directive(expansion *e, reading *r, tp_token hash, tp_error *error)
{
    const char *end;
    r->next = after_directive(hash, &end);
    tp_token word = tp_next_code(hash), name = tp_next_code(word);
    if (!continues_directive(word))
        return true;
    if (tp_token_is(word, "include"))
        return read_include(e, r, hash, end, error);
    if ((tp_token_is(word, "if") || tp_token_is(word, "elif")) &&
        !answer_has_include(e, r, name, error))
        return false;
    if (opens_condition(word)) {
        e->conditions++;
    } else if (starts_other_branch(word) || tp_token_is(word, "endif")) {
        end_branch(e, r, tp_token_is(word, "endif"), end);
    } else if (tp_token_is(word, "define")) {
        note_macro(e, name);
    } else if (tp_token_is(word, "undef")) {
        for (int i = 0; i <= e->includes->count; i++) {
            if (!e->files[i].once && same_text(e->files[i].guard, name))
                e->files[i].in_effect_at = NOT_IN_EFFECT;
        }
    } else if (is_pragma_once(word) && continues_directive(name)) {
        copy_to(e, r, hash.text);
        r->copied = name.text + name.length;
    }
    return true;
}

static bool expand(expansion *e, tp_error *error)
{
    find_protection(e->files, &e->result);
    begin_copy(e, 0);
    while (e->depth > 0) {
        reading *r = &e->stack[e->depth - 1];
        tp_token hash = find_directive(r->next);
        int line = line_at(r, hash.text);
        if (!hash.length)
            end_copy(e);
        else if (!read_directive(e, r, hash, error))
            return tp_fail_in(error, "%s:%d", e->files[r->file].path, line);
    }
    return !e->result.failed || tp_no_memory(error);
}

bool tp_expand_includes(char **code, const char *path, int stage, tp_includes *includes,
                        tp_error *error)
{
    if (!strstr(*code, "include"))
        return true;
    expansion *e = tp_alloc(1, sizeof *e, error);
    if (!e)
        return false;
    struct stat status;
    if (stat(path, &status) != 0)
        status = (struct stat){0};
    e->stage = stage;
    e->includes = includes;
    e->files[0] =
        (source){path, *code, status.st_dev, status.st_ino, .in_effect_at = NOT_IN_EFFECT};
    bool ok = expand(e, error);
    for (int i = 1; i <= includes->count; i++)
        free(e->files[i].text);
    free(ok ? *code : e->result.data);
    if (ok)
        *code = e->result.data;
    free(e);
    return ok;
}

void tp_includes_free(tp_includes *includes)
{
    while (includes->count > 0)
        free(includes->paths[--includes->count]);
    free(includes->paths);
}

const char *tp_read_stage_file(const char *text, long *stage, long *file)
{
    size_t length = strlen(TP_STAGE_FILE);
    if (strncmp(text, TP_STAGE_FILE, length) != 0 || !strspn(text + length, "0123456789"))
        return NULL;
    char *end;
    *stage = strtol(text + length, &end, 10);
    *file = *end == '_' && strspn(end + 1, "0123456789") ? strtol(end + 1, &end, 10) : 0;
    return end;
}
