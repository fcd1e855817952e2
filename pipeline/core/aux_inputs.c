#include "pipeline/core/aux_inputs.h"

#include "pipeline/core/decoding.h"

#include <stdlib.h>

/* True for a picture that is laid over the frame. Other second images are data, whose colours are
 * never converted. */
static bool is_shown(const tp_chain *chain, const char *path)
{
    bool shown = false;
    for (int s = 0; s < chain->all_count; s++) {
        const tp_stage *stage = chain->all[s];
        for (int i = 0; i < stage->filter.param_count; i++)
            shown |= stage->filter.params[i].image == TP_IMAGE_PLACED &&
                     strcmp(stage->arguments[i].text, path) == 0;
    }
    return shown;
}

bool tp_aux_inputs_open(tp_aux_inputs *aux, tp_run *run, tp_error *error)
{
    int count = tp_chain_files(run->chain, aux->paths, error);
    if (count <= 0)
        return count == 0;
    aux->inputs = tp_alloc((size_t)count, sizeof *aux->inputs, error);
    while (aux->inputs && aux->count < count) {
        const char *path = aux->paths[aux->count];
        struct tp_aux_input *input = &aux->inputs[aux->count++];
        input->decoder = tp_run_decoder(run, path, run->options.threads, count + 1);
        input->decoder.level = 0; /* the option is the input's */
        if (!tp_open_still(&input->container, &input->decoder, path, error))
            return tp_fail_in(error, "%s", tp_input_name(path));
        input->image = tp_desc_of(&input->decoder);
        if (is_shown(run->chain, path) &&
            !tp_convert_input(&run->colours, &input->decoder, &input->image, error))
            return false;
    }
    return aux->inputs != NULL;
}

bool tp_aux_inputs_load(tp_aux_inputs *aux, tp_run *run, tp_error *error)
{
    if (aux->count == 0 || aux->inputs->storage)
        return true;
    uint64_t bytes = 0;
    for (int i = 0; i < aux->count; i++)
        bytes += tp_image_bytes(&aux->inputs[i].image.layout);
    if (!tp_budget_reserve_images(&run->budget, bytes))
        return tp_fail(error,
                       "%s%s: second images are needed for every frame, so they are held whole, "
                       "which needs over %s; the memory limit is %s",
                       aux->inputs->decoder.name, aux->count > 1 ? " and others" : "",
                       tp_size_text(bytes).text, tp_size_text(run->budget.memory).text);
    for (struct tp_aux_input *input = aux->inputs; input < aux->inputs + aux->count; input++) {
        input->storage =
            tp_storage_create(TP_IN_MEMORY, tp_image_bytes(&input->image.layout), error);
        if (!input->storage)
            return tp_fail_in(error, "%s", input->decoder.name);
        tp_source source = {tp_store_in(input->storage, 0, &input->image.layout), &input->decoder,
                            0};
        tp_first_error failure = {0};
        if (!tp_decoding_run(&(tp_decoding){.source = &source, .error = &failure}))
            return tp_first_error_check(&failure, error);
    }
    return true;
}

void tp_aux_inputs_stop(tp_aux_inputs *aux)
{
    for (int i = 0; i < aux->count; i++)
        tp_container_stop(&aux->inputs[i].container);
}

void tp_aux_inputs_close(tp_aux_inputs *aux)
{
    for (int i = 0; i < aux->count; i++) {
        tp_decoder_close(&aux->inputs[i].decoder);
        tp_container_close(&aux->inputs[i].container);
        tp_storage_destroy(&aux->inputs[i].storage);
    }
    free(aux->inputs);
}

tp_source tp_aux_source(const tp_aux_inputs *aux, int index)
{
    struct tp_aux_input *input = &aux->inputs[index];
    if (input->storage)
        return (tp_source){.store = tp_store_in(input->storage, 0, &input->image.layout)};
    return (tp_source){.decoder = &input->decoder};
}

tp_graph_spec tp_spec_with_inputs(tp_run *run, const tp_image_desc *input, const tp_aux_inputs *aux)
{
    tp_graph_spec spec = tp_spec_with(&run->options);
    spec.sources[spec.source_count++] = *input;
    for (int i = 0; aux && i < aux->count; i++) {
        const tp_image_desc *second = &aux->inputs[i].image;
        spec.sources[spec.source_count++] = *second;
        if (second->is_physical && input->is_physical && second->is_top_down != input->is_top_down)
            tp_warn(&run->observer,
                    "%s: its ROWORDER is not the input's, so its first stored row meets the "
                    "input's last",
                    aux->paths[i]);
    }
    /* An image of another size, such as a texture, does not share its unit with the input. */
    for (const tp_image_desc *own = spec.sources; own < spec.sources + spec.source_count; own++)
        spec.raw |= own->is_physical && own->layout.width == input->layout.width &&
                    own->layout.height == input->layout.height;
    spec.scales_output = spec.raw && tp_chain_rescales(run->chain, true);
    return spec;
}
