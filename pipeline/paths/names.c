#include "pipeline/paths/names.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char digits[] = "0123456789";

const char *tp_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *tp_extension(const char *path)
{
    const char *name = tp_base_name(path), *dot = strrchr(name, '.');
    return dot && dot != name ? dot + 1 : name + strlen(name);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

int tp_compare_names(const char *a, const char *b)
{
    const char *x = a, *y = b;
    while (*x && *y) {
        if (is_digit(*x) && is_digit(*y)) {
            x += strspn(x, "0");
            y += strspn(y, "0");
            size_t length = strspn(x, digits), other = strspn(y, digits);
            int order = length == other ? memcmp(x, y, length) : length < other ? -1 : 1;
            if (order)
                return order;
            x += length;
            y += length;
        } else if (*x == *y) {
            x++;
            y++;
        } else {
            break;
        }
    }
    return *x == *y ? strcmp(a, b) : (unsigned char)*x - (unsigned char)*y;
}

size_t tp_literal_length(const char *path)
{
    size_t length = 0;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char folder[PATH_MAX];
        struct stat status;
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path) + 1, path);
        if (stat(folder, &status) != 0)
            break;
        length = (size_t)(slash - path) + 1;
    }
    return length;
}

/* The length of the number's mark that `text` starts with, or 0. A lone # and the %20d of
 * "my%20dog.png" are common in plain names, so they are no marks. */
static size_t read_mark(const char *text, int *width)
{
    size_t hashes = strspn(text, "#");
    if (hashes >= 2) {
        *width = (int)TP_MIN(hashes, NAME_MAX);
        return hashes;
    }
    if (*text != '%')
        return 0;
    size_t count = strspn(text + 1, digits);
    if (text[1 + count] != 'd' || count > (text[1] == '0' ? 3 : 1))
        return 0;
    *width = (int)strtol(text + 1, NULL, 10);
    return count + 2;
}

bool tp_pattern_parse(tp_pattern *pattern, const char *path, tp_error *error)
{
    *pattern = (tp_pattern){0};
    if (!strpbrk(path, "%#"))
        return true;
    size_t literal = tp_literal_length(path);
    tp_text_append(&pattern->before, path, literal);
    tp_text_add(&pattern->after, "");
    for (const char *at = path + literal; *at;) {
        size_t mark = read_mark(at, &pattern->width);
        if (mark && pattern->found)
            return tp_misuse(error, "%s: a pattern has one place for the number, not two", path);
        if (mark) {
            pattern->found = true;
            at += mark;
        } else {
            tp_text_append(pattern->found ? &pattern->after : &pattern->before, at, 1);
            at += strncmp(at, "%%", 2) == 0 ? 2 : 1;
        }
    }
    return !(pattern->before.failed || pattern->after.failed) || tp_no_memory(error);
}

void tp_pattern_free(tp_pattern *pattern)
{
    tp_text_free(&pattern->before);
    tp_text_free(&pattern->after);
}

void tp_pattern_fill(const tp_pattern *pattern, int number, tp_text *name)
{
    tp_text_printf(name, "%s%0*d%s", pattern->before.data, pattern->width, number,
                   pattern->after.data);
}

static void go_up(char *place)
{
    char *slash = strrchr(place, '/');
    if (slash)
        slash[slash == place] = '\0';
}

bool tp_follow_path(char place[PATH_MAX], const char *path, tp_error *error)
{
    const int most_links = 40; /* as Linux */
    char ahead[PATH_MAX], target[PATH_MAX];
    int links = 0;
    for (const char *rest = path; *rest;) {
        if (*rest == '/')
            memcpy(place, "/", 2);
        rest += strspn(rest, "/");
        const char *name = rest;
        size_t length = strcspn(name, "/"), used = strlen(place);
        rest += length + strspn(name + length, "/");
        if (length <= 2 && strncmp(name, "..", length) == 0) {
            if (length == 2)
                go_up(place);
            continue;
        }
        if (used + 1 + length >= PATH_MAX)
            return tp_fail(error, "%s", strerror(ENAMETOOLONG));
        snprintf(place + used, PATH_MAX - used, "%s%.*s", used > 1 ? "/" : "", (int)length, name);
        ssize_t got = readlink(place, target, sizeof target);
        if (got <= 0)
            continue;
        if (++links > most_links || (size_t)got + 1 + strlen(rest) >= PATH_MAX)
            return tp_fail(error, "%s", strerror(links > most_links ? ELOOP : ENAMETOOLONG));
        memmove(ahead + got + 1, rest, strlen(rest) + 1);
        memcpy(ahead, target, (size_t)got);
        ahead[got] = '/';
        rest = ahead;
        go_up(place);
    }
    return true;
}

bool tp_find_place(char place[PATH_MAX], const char *path, tp_error *error)
{
    memcpy(place, "/", 2);
    if (*path != '/' && !getcwd(place, PATH_MAX))
        return tp_fail(error, "the current folder: %s", strerror(errno));
    return tp_follow_path(place, path, error);
}
