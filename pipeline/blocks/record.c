#include "pipeline/blocks/record.h"

#include "base/bytes.h"
#include "kernels/chain.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>

static void add_number(uint64_t *hash, uint64_t number)
{
    uint8_t bytes[sizeof number];
    tp_put(bytes, sizeof bytes, true, number);
    tp_hash_add(hash, bytes, sizeof bytes);
}

/* NULL counts as empty. */
static void add_text(uint64_t *hash, const char *text)
{
    text = text ? text : "";
    tp_hash_add(hash, text, strlen(text) + 1);
}

static void add_list(uint64_t *hash, const char *const *texts)
{
    for (; texts && *texts; texts++)
        add_text(hash, *texts);
    add_text(hash, NULL);
}

/* A store counts by all its files, in whatever order they are listed. */
static void add_file(uint64_t *hash, const char *path)
{
    char *paths[] = {(char *)path, NULL};
    FTS *walk = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    uint64_t sum = 0;
    for (const FTSENT *file; walk && (file = fts_read(walk));) {
        if (file->fts_info != FTS_F && file->fts_info != FTS_SL)
            continue;
        const struct stat *status = file->fts_statp;
        uint64_t own = TP_EMPTY_HASH;
        add_text(&own, file->fts_level ? file->fts_path + strlen(path) : file->fts_name);
        add_number(&own, (uint64_t)status->st_size);
        add_number(&own, (uint64_t)status->st_mtim.tv_sec);
        add_number(&own, (uint64_t)status->st_mtim.tv_nsec);
        sum += own;
    }
    if (walk)
        fts_close(walk);
    add_number(hash, sum);
}

static uint64_t hash_chain(const tp_chain *chain)
{
    uint64_t hash = TP_EMPTY_HASH;
    for (int i = 0; i < chain->all_count; i++) {
        const tp_stage *stage = chain->all[i];
        const tp_filter *filter = &stage->filter;
        add_text(&hash, tp_base_name(filter->name));
        add_text(&hash, filter->code);
        for (int p = 0; p < filter->param_count; p++) {
            const tp_argument *argument = &stage->arguments[p];
            bool is_stage = filter->params[p].kind == TP_PARAM_IMAGE && argument->number >= 0;
            if (filter->params[p].names_file && argument->text && !is_stage)
                add_file(&hash, argument->text);
            else
                add_text(&hash, argument->text);
        }
    }
    return hash;
}

/* The codec and the settings show in the store's own description, which its writer adds. */
static uint64_t hash_options(const tp_options *o)
{
    const double numbers[] = {o->border,
                              o->linear,
                              o->raw,
                              o->depth,
                              o->channels,
                              o->has_nodata,
                              o->has_nodata ? o->nodata : 0,
                              o->has_frames ? o->first_frame : 0,
                              o->has_frames ? o->last_frame : 0,
                              o->matrix,
                              o->iterate,
                              o->every,
                              o->stack,
                              o->along,
                              o->draft,
                              o->encode,
                              o->kappa,
                              o->level,
                              o->pyramid ? o->pyramid : TP_PYRAMID_MEAN};
    uint64_t hash = TP_EMPTY_HASH;
    for (int i = 0; i < TP_COUNT(numbers); i++)
        add_number(&hash, tp_sample_bits(numbers[i], TP_DEPTH_F64));
    add_list(&hash, o->before);
    add_list(&hash, o->select);
    if (o->profile) {
        add_text(&hash, tp_base_name(o->profile));
        add_file(&hash, o->profile);
    }
    return hash;
}

void tp_record_job(const tp_job *job, tp_folder_request *request)
{
    const tp_listing *listing = job->listing;
    uint64_t input = TP_EMPTY_HASH;
    if (listing->batch && tp_chain_goes_along(job->run->chain)) { /* it may read the others */
        add_file(&input, listing->entries->input);
        listing = listing->batch;
    }
    for (size_t i = 0; i < listing->count; i++)
        add_file(&input, listing->entries[i].input);
    snprintf(request->record, sizeof request->record,
             "input is: %016" PRIx64 "\nchain is: %016" PRIx64 "\noptions are: %016" PRIx64 "\n",
             input, hash_chain(job->run->chain), hash_options(&job->run->options));
}
