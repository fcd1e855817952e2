#include "pipeline/core/compiled.h"

#include <stdlib.h>

enum {
    MOST_IDLE = 8 /* enough for a folder of portraits and landscapes from a few cameras */
};

static void drop_plans(tp_compiled_chain *compiled)
{
    for (int i = 0; i < TP_MOST_DEVICES; i++) {
        for (int k = 0; k < 2 && compiled->builds[i]; k++)
            tp_plan_free(&compiled->builds[i]->plans[k]);
    }
}

static void destroy(tp_compiled_chain *compiled)
{
    drop_plans(compiled);
    for (int i = 0; i < TP_MOST_DEVICES; i++) {
        if (!compiled->builds[i])
            continue;
        tp_program_free(&compiled->builds[i]->program);
        free(compiled->builds[i]);
    }
    tp_graph_free(&compiled->graph);
    free(compiled);
}

static void keep_idle(tp_chain_cache *cache, int most)
{
    for (tp_compiled_chain **link = &cache->latest; *link;) {
        tp_compiled_chain *compiled = *link;
        if (compiled->holders > 0 || most-- > 0) {
            link = &compiled->next;
        } else {
            *link = compiled->next;
            destroy(compiled);
        }
    }
}

tp_compiled_chain *tp_chain_cache_take(tp_chain_cache *cache, const tp_chain *chain,
                                       const tp_graph_spec *spec, tp_error *error)
{
    tp_lock(&cache->monitor);
    tp_compiled_chain **link = &cache->latest;
    while (*link && ((*link)->graph.chain != chain || (*link)->changed != chain->changed ||
                     !tp_same_spec(&(*link)->graph.spec, spec)))
        link = &(*link)->next;
    tp_compiled_chain *compiled = *link;
    if (compiled) {
        *link = compiled->next;
    } else {
        keep_idle(cache, MOST_IDLE);
        compiled = tp_alloc(1, sizeof *compiled, error);
        if (compiled && !tp_graph_build(&compiled->graph, chain, spec, error)) {
            destroy(compiled);
            compiled = NULL;
        }
    }
    if (compiled) {
        compiled->changed = chain->changed;
        compiled->holders++;
        compiled->next = cache->latest;
        cache->latest = compiled;
    }
    tp_unlock(&cache->monitor);
    return compiled;
}

void tp_chain_cache_release(tp_chain_cache *cache, tp_compiled_chain *compiled)
{
    if (!compiled)
        return;
    tp_lock(&cache->monitor);
    compiled->holders--;
    tp_unlock(&cache->monitor);
}

static bool has_conversion(const tp_graph_spec *spec)
{
    bool has = spec->output.conversion != NULL;
    for (int i = 0; i < spec->source_count; i++)
        has |= spec->sources[i].conversion != NULL;
    return has;
}

void tp_chain_cache_hand_over(tp_chain_cache *from, tp_chain_cache *to)
{
    tp_compiled_chain **end = &to->latest;
    while (from->latest) {
        tp_compiled_chain *compiled = from->latest;
        from->latest = compiled->next;
        compiled->next = NULL;
        if (has_conversion(&compiled->graph.spec)) {
            destroy(compiled);
            continue;
        }
        drop_plans(compiled);
        *end = compiled;
        end = &compiled->next;
    }
}

void tp_chain_cache_free(tp_chain_cache *cache)
{
    keep_idle(cache, 0);
}
