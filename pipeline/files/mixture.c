#include "pipeline/files/mixture.h"

#include "pipeline/core/decoding.h"
#include "pipeline/files/survey.h"

/* A number from 1 for what the code depends on. */
static int kind_of(const tp_image_desc *image)
{
    return 10 * (int)image->layout.depth + 2 * image->layout.channels + (image->conversion != NULL);
}

/* 0 for a file that cannot be read, and for a video, which would take a process to look into. */
static int kind_of_file(tp_run *run, const char *path)
{
    tp_input *file = tp_input_open(path, NULL);
    const tp_format *format = file ? tp_format_of_input(file, NULL) : NULL;
    tp_input_close(file);
    if (!format || format->is_video)
        return 0;
    tp_survey survey = {0};
    tp_layout layout;
    tp_error error;
    int kind = 0;
    if (tp_survey_open(&survey, run, path, &error) && tp_survey_layout(&survey, &layout, &error)) {
        tp_image_desc image = tp_desc_of(&survey.decoder);
        kind =
            tp_convert_input(&run->colours, &survey.decoder, &image, &error) ? kind_of(&image) : 0;
    }
    tp_survey_close(&survey);
    return kind;
}

void tp_judge_mixture(tp_run *run, const tp_listing *listing)
{
    const size_t most_files = 12,
                 files = listing->count > 1 ? TP_MIN(listing->count, most_files) : 0;
    for (size_t i = 0; i < files && run->usual_kind >= 0; i++) {
        const char *path = listing->entries[i * (listing->count - 1) / (files - 1)].input;
        struct stat status;
        int kind = stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
                       ? kind_of_file(run, path)
                       : 0;
        if (kind)
            run->usual_kind = !run->usual_kind || run->usual_kind == kind ? kind : -1;
    }
}

void tp_note_mixture(const tp_run *run, tp_graph_spec *spec)
{
    spec->is_mixed = run->usual_kind && run->usual_kind != kind_of(spec->sources);
    spec->may_convert = spec->is_mixed && run->colours.has_target;
}
