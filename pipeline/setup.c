#include "pipeline/setup.h"

#include <stdlib.h>

enum {
    MOST_IDLE = 8 /* enough for a folder of portraits and landscapes from a few cameras */
};

static void destroy(tp_setup *setup)
{
    for (int i = 0; i < TP_MOST_DEVICES; i++) {
        if (!setup->ready[i])
            continue;
        tp_program_free(&setup->ready[i]->program);
        tp_plan_free(&setup->ready[i]->plan);
        free(setup->ready[i]);
    }
    tp_graph_free(&setup->graph);
    free(setup);
}

static void keep_idle(tp_setups *setups, int most)
{
    for (tp_setup **link = &setups->latest; *link;) {
        tp_setup *setup = *link;
        if (setup->holders > 0 || most-- > 0) {
            link = &setup->next;
        } else {
            *link = setup->next;
            destroy(setup);
        }
    }
}

tp_setup *tp_setup_take(tp_setups *setups, const tp_chain *chain, const tp_graph_spec *given,
                        const tp_options *options, tp_error *error)
{
    tp_graph_spec whole = *given, *spec = &whole;
    whole.border = options->border;
    whole.linear = options->linear;
    whole.raw = options->raw;
    whole.stack = options->stack;
    tp_lock(&setups->monitor);
    tp_setup **link = &setups->latest;
    while (*link && ((*link)->graph.chain != chain || !tp_same_spec(&(*link)->graph.spec, spec)))
        link = &(*link)->next;
    tp_setup *setup = *link;
    if (setup) {
        *link = setup->next;
    } else {
        keep_idle(setups, MOST_IDLE);
        setup = tp_alloc(1, sizeof *setup, error);
        if (setup && !tp_graph_build(&setup->graph, chain, spec, error)) {
            destroy(setup);
            setup = NULL;
        }
    }
    if (setup) {
        setup->holders++;
        setup->next = setups->latest;
        setups->latest = setup;
    }
    tp_unlock(&setups->monitor);
    return setup;
}

void tp_setup_drop(tp_setups *setups, tp_setup *setup)
{
    if (!setup)
        return;
    tp_lock(&setups->monitor);
    setup->holders--;
    tp_unlock(&setups->monitor);
}

void tp_setups_free(tp_setups *setups)
{
    keep_idle(setups, 0);
}
