/* Divides the planes of a hyperstack into the groups that a stack combines, one for each output
 * page. Planes of different channels or series are never in one group. */
#ifndef TP_PIPELINE_FILES_GROUPS_H
#define TP_PIPELINE_FILES_GROUPS_H

#include "pipeline/files/job.h"

/* Zero is a closed one. */
typedef struct tp_groups {
    /* The job's one file, or the first of a batch if that is a TIFF; else NULL. */
    tp_container *container;
    tp_container first_file;

    int64_t count;     /* 0 unless the job stacks hyperstacks */
    int64_t *frames;   /* of each file, group after group */
    int64_t *starts;   /* of each group in `frames`, and then the end of the last */
    int64_t *firsts;   /* the first frame of each group */
    unsigned combined; /* a bit for each axis along which the planes of a group differ */
} tp_groups;

/* Close them even if this fails. */
bool tp_groups_open(tp_groups *groups, tp_job *job, tp_error *error);
void tp_groups_close(tp_groups *groups);

#endif
