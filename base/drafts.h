/* Drafts: the hidden names that incomplete outputs have, and the removal of those that a killed
 * process has left.
 *
 * A writer holds a lock on its draft for as long as that has a name, and the kernel ends the lock
 * with the process. Some network file systems keep locks to one machine, so a draft's name also
 * tells which machine made it. */
#ifndef TP_BASE_DRAFTS_H
#define TP_BASE_DRAFTS_H

#include "base/threads.h"

/* `name` has no folder. */
bool tp_is_draft_name(const char *name);

/* Gives the unnamed file *fd a draft's name beside `target`, or creates the file if *fd is -1. The
 * name is to be freed. The lock lasts until *fd and all its duplicates are closed. *machine_id
 * starts as 0, and saves later calls from asking the system which machine this is. */
char *tp_draft_create(const char *target, int *fd, uint64_t *machine_id, tp_error *error);

/* The folders that were written to last. Zero is none. */
typedef struct tp_draft_folders {
    struct tp_draft_folder {
        uint64_t hash;   /* of its path */
        int64_t outputs; /* that are still to come until it is listed; negative after that */
    } recent[16];
    unsigned count;
} tp_draft_folders;

/* Call it for each output. It removes the abandoned drafts beside `target`, as far as it can. A
 * folder is listed once, and a large one only when enough outputs have gone there to outweigh the
 * cost. `monitor` guards `folders`, and the caller does not hold it. */
void tp_drafts_clean_up(tp_draft_folders *folders, tp_monitor *monitor, const char *target);

#endif
