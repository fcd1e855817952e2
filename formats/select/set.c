#include "formats/select/set.h"

#include "base/places.h"
#include "formats/microscopy/ome.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_IDLE = 16 /* files that stay open without a decoder */
};

typedef struct member {
    const char *name;
    tp_container container; /* zero while it is closed */
    atomic_int users;
    struct member *next_open;
    bool exists;
    dev_t device;
    ino_t inode;
} member;

/* `from` is NULL for the file that was named. */
typedef struct source {
    member *from;
    int64_t page;
} source;

typedef struct set {
    const char *path;
    tp_description description; /* the file's, with the axes of the set */
    member *members, *open;
    size_t member_count;
    source *sources;
    tp_ranked *ranked; /* for each frame, its rank and its source */
    int64_t *ranks;
    size_t count;
    bool is_alone;
} set;

static void close_idle(set *s, int spared)
{
    for (member **link = &s->open; *link;) {
        member *m = *link;
        if (m->users > 0 || spared-- > 0) {
            link = &m->next_open;
        } else {
            tp_container_close(&m->container);
            *link = m->next_open;
        }
    }
}

static bool open_member(set *s, member *m, const tp_container *named, tp_error *error)
{
    char place[PATH_MAX];
    close_idle(s, MOST_IDLE);
    if (!tp_ome_find_file(s->path, m->name, place, error))
        return false;
    tp_decoder settings = named->state->settings;
    settings.name = m->name;
    settings.is_member = true;
    tp_input *input = tp_input_open(place, error);
    if (!input ||
        !tp_container_open(&m->container, named->format, input, place, &settings, error)) {
        tp_container_close(&m->container);
        return tp_fail_in(error, "'%s' of its set", m->name);
    }
    m->next_open = s->open;
    s->open = m;
    return true;
}

static bool open_frame(tp_container *container, tp_decoder *decoder, tp_error *error)
{
    set *s = container->state->wrapper_priv;
    source at = s->sources[s->ranked[container->state->position].index];
    member *m = at.from;
    tp_container *file = m ? &m->container : container->state->wrapped;
    if (m && !file->state && !open_member(s, m, container->state->wrapped, error))
        return false;
    if (m && at.page >= file->frames)
        return tp_fail(error, "'%s' of its set lacks page %" PRId64 ", which the OME-XML states",
                       m->name, at.page + 1);
    if (m) {
        m->users++;
        decoder->users = &m->users;
        decoder->member = m->name;
    }
    file->state->position = at.page;
    if (!tp_container_next(file, decoder, &(bool){false}, error))
        return m && tp_fail_in(error, "'%s' of its set", m->name);
    tp_item *text = tp_metadata_find(&decoder->metadata, TP_ITEM_TEXT, "Description");
    if (text && tp_ome_dialect.recognise((const char *)text->data))
        tp_metadata_remove(&decoder->metadata, text);
    return true;
}

static void close_set(void *priv)
{
    set *s = priv;
    for (member *m = s->open; m; m = m->next_open)
        tp_container_close(&m->container);
    free(s->members);
    free(s->sources);
    free(s->ranked);
    free(s->ranks);
    free(s);
}

static const tp_wrapper wrapper = {open_frame, close_set};

static int compare_members(const void *first, const void *second)
{
    return strcmp(((const member *)first)->name, ((const member *)second)->name);
}

/* Their identities only keep outputs off them, so a name that is refused later does no harm. */
static bool list_members(set *s, const tp_ome *ome, tp_error *error)
{
    member *all = s->members = tp_alloc(ome->span_count + 1, sizeof *all, error);
    if (!all)
        return false;
    size_t count = 0;
    for (; count < ome->span_count; count++)
        all[count].name = ome->spans[count].file;
    if (ome->companion)
        all[count++].name = ome->companion;
    qsort(all, count, sizeof *all, compare_members);
    for (size_t i = 0; i < count; i++) {
        if (s->member_count > 0 && compare_members(&all[i], &all[s->member_count - 1]) == 0)
            continue;
        member *m = &all[s->member_count++];
        char place[PATH_MAX];
        struct stat status = {0};
        m->name = all[i].name;
        m->exists = tp_ome_find_file(s->path, m->name, place, NULL) && stat(place, &status) == 0;
        m->device = status.st_dev;
        m->inode = status.st_ino;
    }
    return true;
}

static bool add_plane(set *s, tp_plane plane, source at, tp_error *error)
{
    if (s->count == TP_MOST_SET_PLANES)
        return tp_fail(error, "its set has more than %d planes", TP_MOST_SET_PLANES);
    source *sources = tp_grow(s->sources, s->count, sizeof *sources, error);
    s->sources = sources ? sources : s->sources;
    tp_ranked *ranked = sources ? tp_grow(s->ranked, s->count, sizeof *ranked, error) : NULL;
    if (!ranked)
        return false;
    s->ranked = ranked;
    sources[s->count] = at;
    ranked[s->count] =
        (tp_ranked){tp_rank_of_plane(&s->description.axes, plane), (int64_t)s->count};
    s->count++;
    return true;
}

/* A span that states no count has all its file's pages, which only opening that tells. If it
 * cannot be opened, its first plane will say why. */
static int64_t count_pages(set *s, member *m, const tp_container *named)
{
    return m->container.state || open_member(s, m, named, NULL) ? m->container.frames : 1;
}

/* True for a file that has been taken away from all the others of its set. */
static bool is_alone(const set *s, const tp_container *named, const tp_ome *ome)
{
    bool alone = named->axes.ranks && ome->span_count > 0;
    for (size_t i = 0; alone && i < ome->span_count; i++)
        alone = tp_ome_is_missing(s->path, ome->spans[i].file);
    return alone;
}

static bool list_planes(set *s, const tp_container *named, const tp_ome *ome, tp_error *error)
{
    const tp_description *description = named->description;
    bool ok = true;
    for (int64_t page = 0; ok && named->axes.ranks && page < named->frames; page++) {
        tp_plane plane = tp_plane_of_rank(&named->axes, named->axes.ranks[page]);
        ok = plane.series >= description->series_count ||
             add_plane(s, plane, (source){NULL, page}, error);
    }
    if ((s->is_alone = is_alone(s, named, ome)))
        return ok;
    for (const tp_ome_span *span = ome->spans; ok && span < ome->spans + ome->span_count; span++) {
        member *m = bsearch(&(member){.name = span->file}, s->members, s->member_count, sizeof *m,
                            compare_members);
        int64_t count = span->count < TP_MAX_PLANES ? span->count : count_pages(s, m, named);
        for (int64_t i = 0; ok && i < count; i++) {
            tp_plane plane = tp_plane_of_rank(&span->axes, span->rank + i);
            if (plane.series > 0)
                break;
            plane.series = span->series;
            ok = add_plane(s, plane, (source){m, span->page + i}, error);
        }
    }
    return ok;
}

bool tp_join_set(tp_container *container, const char *path, tp_error *error)
{
    const tp_description *description = container->description;
    if (!description || !description->is_set)
        return true;
    const tp_ome *ome = description->priv;
    set *s = tp_alloc(1, sizeof *s, error);
    if (!s || !tp_container_wrap(container, &wrapper, s, error))
        return false;
    s->path = path;
    s->description = *description;
    memcpy(s->description.axes.order, ome->order, sizeof ome->order);
    if (!list_members(s, ome, error) || !list_planes(s, container->state->wrapped, ome, error) ||
        !(s->count > 0 || tp_fail(error, "its OME-XML places no plane in any file")) ||
        !(s->ranks = tp_alloc(s->count, sizeof *s->ranks, error)))
        return false;
    tp_sort_ranked(s->ranked, s->count);
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) { /* a plane that is stated twice counts once */
        if (kept == 0 || s->ranked[i].rank != s->ranks[kept - 1]) {
            s->ranks[kept] = s->ranked[i].rank;
            s->ranked[kept++] = s->ranked[i];
        }
    }
    container->description = &s->description;
    container->axes = s->description.axes;
    container->axes.ranks = s->ranks;
    container->frames = (int64_t)kept;
    container->unread = "its place in a set of files";
    if (s->is_alone)
        tp_warn(container->state->settings.observer,
                "%s: only %zu of the %" PRId64
                " planes are read, as the other files of its set are missing, such as '%s'",
                container->state->settings.name, kept, description->planes, ome->spans->file);
    else if (container->frames < description->planes)
        tp_warn(container->state->settings.observer,
                "%s: its OME-XML places only %zu of its %" PRId64 " planes in a file",
                container->state->settings.name, kept, description->planes);
    return true;
}

bool tp_is_in_set(const tp_container *container, const char *path)
{
    while (container && container->state && container->state->wrapper != &wrapper)
        container = container->state->wrapped;
    struct stat status;
    if (!container || !container->state ||
        (tp_is_standard_output(path) ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) != 0)
        return false;
    const set *s = container->state->wrapper_priv;
    bool found = false;
    for (const member *m = s->members; m < s->members + s->member_count; m++)
        found |= m->exists && m->device == status.st_dev && m->inode == status.st_ino;
    return found;
}
