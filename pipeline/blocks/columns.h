/* How large the columns of a job may be. A column is a rectangle of whole files of the output's
 * full size, through all its planes. */
#ifndef TP_PIPELINE_BLOCKS_COLUMNS_H
#define TP_PIPELINE_BLOCKS_COLUMNS_H

#include "pipeline/files/job.h"

/* Sets its width and height, in files, so that the chunks and the planes that it has under way
 * fit their shares of the budget. They cover the whole plane where smaller ones would not help.
 * `first` is the job's first frame, which has begun the store. */
void tp_choose_column(const tp_job *job, const tp_frame *first, int files[2]);

#endif
