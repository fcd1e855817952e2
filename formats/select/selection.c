#include "formats/select/selection.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SERIES = TP_AXES,
    TO_THE_END = -1
};

static const char *const keys[] = {"c", "z", "t", "series"};
static const char *const nouns[] = {"channel", "z plane", "time"};

/* A name, or numbers from 1. */
typedef struct item {
    const char *text;
    int length;
    bool is_name;
    int first, last;
} item;

static const char *read_number(const char *at, int *number)
{
    int64_t value = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        value = TP_MIN(10 * value + (*at - '0'), INT32_MAX);
    *number = (int)value;
    return at;
}

/* Reads the item at *at and moves on; *at is NULL after the last. */
static item next_item(const char **at)
{
    item it = {.text = *at + strspn(*at, " ")};
    it.length = (int)strcspn(it.text, ",");
    *at = it.text[it.length] ? it.text + it.length + 1 : NULL;
    const char *end = read_number(it.text, &it.first);
    it.last = it.first;
    if (end > it.text && *end == '-') {
        const char *start = end + 1;
        end = read_number(start, &it.last);
        it.last = end == start ? TO_THE_END : it.last;
    }
    it.is_name = end == it.text || end != it.text + it.length;
    return it;
}

static const char *find_list(const char *const *words, int key)
{
    size_t length = strlen(keys[key]);
    for (; words && *words; words++) {
        if (strncasecmp(*words, keys[key], length) == 0 && (*words)[length] == '=')
            return *words + length + 1;
    }
    return NULL;
}

static bool check_list(const char *word, int key, tp_error *error)
{
    for (const char *at = strchr(word, '=') + 1; at;) {
        item it = next_item(&at);
        if (key == SERIES && (at || it.is_name || it.first != it.last))
            return tp_misuse(error, "the selection '%s' must be one number, as in series=2", word);
        if (it.length == 0 || (it.is_name && key != TP_PLANE_C))
            return tp_misuse(error, "the selection '%s' must list %s, as in %s=1,4-6", word,
                             key == TP_PLANE_C ? "numbers, ranges or names" : "numbers or ranges",
                             keys[key]);
        if (!it.is_name && (it.first == 0 || it.last == 0))
            return tp_misuse(error, "the selection '%s' has a 0, but it counts from 1", word);
    }
    return true;
}

bool tp_check_selection(const tp_options *options, tp_error *error)
{
    for (const char *const *word = options->select; word && *word; word++) {
        int key = 0;
        while (key <= SERIES && !find_list((const char *const[]){*word, NULL}, key))
            key++;
        if (key > SERIES)
            return tp_misuse(error,
                             "a selection is written as AXIS=LIST, where the axis is c, z, t or "
                             "series; not '%s'",
                             *word);
        if (find_list(word + 1, key))
            return tp_misuse(error, "%s is selected twice; give it one list, as in c=4,3,2",
                             keys[key]);
        if (!check_list(*word, key, error))
            return false;
    }
    return true;
}

const char *tp_selected_list(const tp_options *options, tp_plane_axis axis)
{
    return find_list(options->select, axis);
}

int tp_selected_series(const tp_options *options)
{
    const char *list = find_list(options->select, SERIES);
    return list ? next_item(&list).first - 1 : -1;
}

/* The name's own case counts first. Returns -1 if no channel has it. */
static int find_name(const tp_volume *names, const char *name, size_t length)
{
    for (int pass = 0; names && length > 0 && pass < 2; pass++) {
        for (int i = 0; i < names->channel_count; i++) {
            const char *own = names->channels[i].name;
            if ((pass ? strncasecmp : strncmp)(own, name, length) == 0 && !own[length])
                return i;
        }
    }
    return -1;
}

static bool fail_name(const tp_volume *names, item it, tp_error *error)
{
    tp_text list = {0};
    for (int i = 0; names && i < names->channel_count && list.length < 400; i++) {
        if (*names->channels[i].name)
            tp_text_printf(&list, "%s'%s'", list.length ? ", " : "", names->channels[i].name);
    }
    tp_error_set(error, TP_USAGE, "it has no channel named '%.*s'; %s%s", it.length, it.text,
                 list.length ? "its names are " : "it names none, so give a number",
                 tp_text_string(&list));
    tp_text_free(&list);
    return false;
}

static bool add_range(tp_places *places, int first, int last, tp_error *error)
{
    if (abs(last - first) >= TP_MAX_PLANES - places->count)
        return tp_misuse(error, "a selection may have at most %d planes", TP_MAX_PLANES);
    for (int i = 0; i <= abs(last - first); i++) {
        int *at = tp_grow(places->at, (size_t)places->count, sizeof *at, error);
        if (!at)
            return false;
        places->at = at;
        at[places->count++] = first - 1 + (last < first ? -i : i);
    }
    return true;
}

bool tp_resolve_list(const char *list, tp_plane_axis axis, int size, const tp_volume *names,
                     tp_places *places, tp_error *error)
{
    *places = (tp_places){0};
    int whole = find_name(names, list, strlen(list)); /* a name may have commas */
    if (whole >= 0 && whole < size && strchr(list, ','))
        return add_range(places, whole + 1, whole + 1, error);
    for (const char *at = list; at;) {
        item it = next_item(&at);
        /* A channel may be called by its wavelength, which is no place among so few. */
        if (it.is_name || it.first > size) {
            int found = find_name(names, it.text, (size_t)it.length);
            if (found < 0 && it.is_name)
                return fail_name(names, it, error);
            if (found >= 0)
                it.first = it.last = found + 1;
        }
        if (TP_MAX(it.first, it.last) > size)
            return tp_misuse(error, "it has %d %s%s, so %s=%.*s cannot be selected", size,
                             nouns[axis], size == 1 ? "" : "s", keys[axis], it.length, it.text);
        if (!add_range(places, it.first, it.last == TO_THE_END ? size : it.last, error))
            return false;
    }
    return true;
}

bool tp_list_is_run(const char *list, int64_t *first, int64_t *end)
{
    item it = next_item(&list);
    *first = it.first - 1;
    *end = it.last == TO_THE_END ? INT64_MAX : it.last;
    return !list && *first < *end;
}

bool tp_list_is_open(const char *list)
{
    bool is_open = false;
    while (list)
        is_open |= next_item(&list).last == TO_THE_END;
    return is_open;
}
