/* What tells one job from another, so that an incomplete store never gets the chunks of two. */
#ifndef TP_PIPELINE_BLOCKS_RECORD_H
#define TP_PIPELINE_BLOCKS_RECORD_H

#include "pipeline/files/job.h"

/* Fills in the request's record. It covers all that changes pixels, and nothing that only changes
 * how they are made. Files count by their sizes and times, and not by where they lie. */
void tp_record_job(const tp_job *job, tp_folder_request *request);

#endif
