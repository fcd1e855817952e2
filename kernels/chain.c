#include "kernels/chain.h"

#include "base/host.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

tp_chain *tp_chain_create(tp_error *error)
{
    return tp_alloc(1, sizeof(tp_chain), error);
}

static void keep_first(tp_chain *chain, int count)
{
    while (chain->all_count > count)
        tp_stage_destroy(chain->all[--chain->all_count]);
}

void tp_chain_destroy(tp_chain *chain)
{
    if (chain)
        keep_first(chain, chain->borrowed);
    free(chain);
}

/* The chain owns it, even if reading it fails. */
static tp_stage *add_part(tp_chain *chain, const tp_stage *like, const char *text,
                          const char *named_in, const char *source, tp_error *error)
{
    if (chain->all_count == TP_MAX_PARTS) {
        tp_misuse(error, "with those that are derived, the chain is over the limit of %d stages",
                  TP_MAX_PARTS);
        return NULL;
    }
    tp_stage *stage = tp_alloc(1, sizeof *stage, error);
    if (!stage)
        return NULL;
    chain->all[chain->all_count++] = stage;
    stage->number = like->number;
    stage->position = like->position;
    stage->is_before = like->is_before;
    stage->id = chain->all_count;
    return tp_stage_read(stage, text, named_in, source, error) ? stage : NULL;
}

/* Appends a stage of a derive line, with each $NAME as that argument. Its text stays one argument.
 */
static bool put_arguments(const tp_stage *owner, const char *line, size_t length, tp_text *text,
                          tp_error *error)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    for (const char *end = line + length; line < end;) {
        if (*line++ != '$') {
            tp_text_append(text, line - 1, 1);
            continue;
        }
        char *name = strndup(line, strspn(line, letters));
        if (!name)
            return tp_no_memory(error);
        int param = tp_filter_find_param(&owner->filter, name);
        if (param < 0)
            tp_fail(error, "$%s is not one of its parameters", name);
        line += strlen(name);
        free(name);
        if (param < 0)
            return false;
        for (const char *letter = owner->arguments[param].text; *letter; letter++)
            tp_text_printf(text, strchr("\\,=:", *letter) ? "\\%c" : "%c", *letter);
    }
    return !text->failed || tp_no_memory(error);
}

/* Puts the parts of one of the owner's lines before it, at **link, which moves on. */
static bool derive(tp_chain *chain, tp_stage *owner, int index, tp_stage ***link, tp_error *error)
{
    const tp_stage *last = owner->follows;
    for (const char *line = owner->filter.derived[index].text; line;) {
        line += strspn(line, " \t");
        size_t length = strcspn(line, "|");
        const char *rest = line[length] ? line + length + 1 : NULL;
        while (length > 0 && strchr(" \t", line[length - 1]))
            length--;
        tp_text text = {0};
        tp_stage *part =
            put_arguments(owner, line, length, &text, error)
                ? add_part(chain, owner, tp_text_string(&text), owner->filter.name, NULL, error)
                : NULL;
        tp_text_free(&text);
        if (!part)
            return false;
        if (part->filter.remembers || part->result.bands)
            return tp_misuse(error, "%s %s, which a derived image cannot", part->filter.name,
                             part->result.bands ? "makes further bands"
                                                : "remembers the previous frame");
        part->follows = last;
        part->next = owner;
        last = **link = part;
        *link = &part->next;
        line = rest;
    }
    owner->derived[index] = last;
    return true;
}

/* A part may have parts of its own, so the walk goes on with those that it has just added. */
static bool add_derived(tp_chain *chain, tp_stage *stage, tp_error *error)
{
    stage->first = stage;
    for (tp_stage **link = &stage->first; *link;) {
        tp_stage *owner = *link, **end = link;
        if (!owner->filter.derived_count || owner->derived[0]) {
            link = &owner->next;
            continue;
        }
        for (int i = 0; i < owner->filter.derived_count; i++) {
            if (!derive(chain, owner, i, &end, error))
                return tp_fail_in(error, "%s: derive %s", owner->filter.name,
                                  owner->filter.derived[i].name);
        }
    }
    return true;
}

static bool check_halo(const tp_chain *chain, const tp_stage *last, tp_error *error)
{
    int64_t halo = 0, halo_z = 0;
    for (int i = 0; i < chain->all_count; i++) {
        halo += chain->all[i]->halo;
        halo_z += chain->all[i]->halo_z;
    }
    return TP_MAX(halo, halo_z) <= TP_MAX_HALO ||
           tp_misuse(error, "%s: the chain's halo%s of %lld is over the limit of %d",
                     last->filter.name, halo_z > halo ? "_z" : "", (long long)TP_MAX(halo, halo_z),
                     TP_MAX_HALO);
}

static bool add_stage(tp_chain *chain, const char *text, const char *source, bool is_before,
                      tp_error *error)
{
    int *count = is_before ? &chain->before_count : &chain->count, known = chain->all_count;
    const tp_stage place = {.number = chain->count + chain->before_count + 1,
                            .position = *count + 1,
                            .is_before = is_before};
    if (place.number > TP_MAX_STAGES)
        return tp_misuse(error, "the chain is over the limit of %d stages", TP_MAX_STAGES);
    tp_stage *stage = add_part(chain, &place, text, NULL, source, error);
    if (!stage || !add_derived(chain, stage, error) || !check_halo(chain, stage, error)) {
        keep_first(chain, known);
        return false;
    }
    chain->stages[stage->number - 1] = stage;
    ++*count;
    chain->changed = tp_now();
    return true;
}

bool tp_chain_add(tp_chain *chain, const char *text, tp_error *error)
{
    return add_stage(chain, text, NULL, false, error);
}

bool tp_chain_add_source(tp_chain *chain, const char *text, const char *source, tp_error *error)
{
    return add_stage(chain, text, source, false, error);
}

tp_chain *tp_chain_with_before(const tp_chain *chain, const char *const *before, tp_error *error)
{
    tp_chain *joined = tp_chain_create(error);
    if (!joined)
        return NULL;
    *joined = *chain;
    joined->borrowed = chain->all_count;
    for (; *before; before++) {
        bool ok = add_stage(joined, *before, NULL, true, error);
        const tp_stage *stage = joined->stages[joined->count + joined->before_count - 1];
        if (ok && stage->filter.remembers)
            ok = tp_misuse(error,
                           "%s remembers the previous frame, but a stack's frames run side by side",
                           stage->filter.name);
        for (const tp_stage *part = ok ? stage->first : NULL; ok && part; part = part->next)
            ok = !tp_stage_goes_along(part) ||
                 tp_misuse(error,
                           "%s reaches along the third axis, but a stack's frames run side by "
                           "side; filter them in a run of their own",
                           stage->filter.name);
        if (!ok) {
            tp_chain_destroy(joined);
            return NULL;
        }
    }
    return joined;
}

/* After a stage's own come the kernel files of its parts, each with those that it includes. */
const char *tp_chain_included_file(const tp_chain *chain, int stage, int index)
{
    if (stage < 0 || stage >= chain->count || index < 0)
        return NULL;
    for (int i = 0; i < chain->all_count; i++) {
        const tp_filter *filter = &chain->all[i]->filter;
        if (chain->all[i]->number != stage + 1 || filter->built_in)
            continue;
        if (chain->all[i] != chain->stages[stage] && index-- == 0)
            return filter->name;
        if (index < filter->includes.count)
            return filter->includes.paths[index];
        index -= filter->includes.count;
    }
    return NULL;
}

bool tp_chain_remembers(const tp_chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        if (chain->stages[i]->filter.remembers)
            return true;
    }
    return false;
}

int tp_chain_halo_z(const tp_chain *chain)
{
    int total = 0, reaches[TP_MAX_PARTS + 1] = {0}; /* of each part, from its stage's input */
    for (int i = 0; i < chain->count; i++) {
        for (const tp_stage *part = chain->stages[i]->first; part; part = part->next) {
            int reach = (part->follows ? reaches[part->follows->id] : 0) + part->halo_z;
            for (int k = 0; k < part->filter.derived_count; k++)
                reach = TP_MAX(reach, reaches[part->derived[k]->id]);
            reaches[part->id] = reach;
        }
        total += reaches[chain->stages[i]->id];
    }
    return total;
}

bool tp_chain_goes_along(const tp_chain *chain)
{
    bool goes = false;
    for (int i = 0; i < chain->all_count; i++)
        goes |= tp_stage_goes_along(chain->all[i]);
    return goes;
}

bool tp_chain_sees_original(const tp_chain *chain)
{
    for (int s = 0; s < chain->all_count; s++) {
        const tp_stage *stage = chain->all[s];
        for (int i = 0; i < stage->filter.param_count && !stage->is_before; i++) {
            if (stage->filter.params[i].kind == TP_PARAM_IMAGE && stage->arguments[i].text &&
                stage->arguments[i].number == 0)
                return true;
        }
    }
    return false;
}

const tp_stage *tp_next_measuring_all(const tp_chain *chain, int id)
{
    for (int i = 0; i < chain->count; i++) {
        for (const tp_stage *part = chain->stages[i]->first; part; part = part->next) {
            if (!id && tp_measures_all(part))
                return part;
            id = part->id == id ? 0 : id;
        }
    }
    return NULL;
}
