/* A look at a file that a job is about to replace or to pass over. It gives no warnings. */
#ifndef TP_PIPELINE_FILES_SURVEY_H
#define TP_PIPELINE_FILES_SURVEY_H

#include "pipeline/core/run.h"

/* It must not move while it is open. */
typedef struct tp_survey {
    tp_container container;
    tp_decoder decoder;
    tp_options options;
    tp_observer observer;
} tp_survey;

/* Opens the container. Close the survey even if this fails. Errors do not name the file. */
bool tp_survey_open(tp_survey *survey, tp_run *run, const char *path, tp_error *error);
void tp_survey_close(tp_survey *survey);

/* Sets the container's `frames`, which may decode a whole video. Call it before the next. */
bool tp_survey_count(tp_survey *survey, tp_error *error);

/* Of the first frame, as stages would see it. */
bool tp_survey_layout(tp_survey *survey, tp_layout *layout, tp_error *error);

/* Opens, counts and closes. */
bool tp_count_frames(tp_run *run, const char *path, int64_t *frames, tp_error *error);

#endif
