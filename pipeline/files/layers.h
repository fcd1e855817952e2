/* A stack or an iteration from files, which needs all of the job's input frames at once.
 *
 * Some files stay open and stream. The others are decoded into a temporary file first: those beyond
 * a limit on open files, those that cannot stream, and the frames of one file.
 * A hyperstack is a stack for each of its groups, one after the other. */
#ifndef TP_PIPELINE_FILES_LAYERS_H
#define TP_PIPELINE_FILES_LAYERS_H

#include "pipeline/files/job.h"

/* Submits every frame; failures go to the queue. */
void tp_run_layers(tp_job *job);

#endif
