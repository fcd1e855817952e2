/* The background process. */
#ifndef TP_APP_WARM_SERVER_H
#define TP_APP_WARM_SERVER_H

#include "app/warm/place.h"
#include "app/warm/warm.h"

/* Forks the process, which serves `listener`, the socket of that name. The caller has no threads,
 * and closes its own copy of the socket. */
bool warm_server_start(const warm_folder *folder, const char *name, int listener,
                       const warm_job *first, const warm_worker *worker, tp_error *error);

#endif
