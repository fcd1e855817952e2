#include "pipeline/files/survey.h"

#include "pipeline/core/decoding.h"

bool tp_survey_open(tp_survey *survey, tp_run *run, const char *path, tp_error *error)
{
    survey->options = run->options;
    survey->options.on_warning = NULL;
    survey->options.on_span = NULL;
    tp_observer_init(&survey->observer, &survey->options);
    survey->decoder = tp_run_decoder(run, path, 1, 1);
    survey->decoder.observer = &survey->observer;
    return tp_open_file(&survey->container, path, &survey->decoder, error);
}

void tp_survey_close(tp_survey *survey)
{
    tp_decoder_close(&survey->decoder);
    tp_container_close(&survey->container);
}

bool tp_survey_count(tp_survey *survey, tp_error *error)
{
    return survey->container.frames > 0 || tp_container_count(&survey->container, error);
}

bool tp_survey_layout(tp_survey *survey, tp_layout *layout, tp_error *error)
{
    bool ended;
    if (!tp_container_next(&survey->container, &survey->decoder, &ended, error))
        return false;
    if (ended)
        return tp_fail(error, "it has no frames");
    tp_image_desc image = tp_desc_of(&survey->decoder);
    *layout = tp_seen(&image);
    return true;
}

bool tp_count_frames(tp_run *run, const char *path, int64_t *frames, tp_error *error)
{
    tp_survey survey;
    bool ok = tp_survey_open(&survey, run, path, error) && tp_survey_count(&survey, error);
    *frames = survey.container.frames;
    tp_survey_close(&survey);
    return ok;
}
