/* The private folder, and the sockets in it. */
#ifndef TP_APP_WARM_PLACE_H
#define TP_APP_WARM_PLACE_H

#include "base/common.h"

#include <limits.h>

typedef struct warm_folder {
    char path[PATH_MAX];
    int fd;
} warm_folder;

/* Fails unless the folder is this user's, and closed to all others. Close `fd` afterwards. */
bool warm_folder_open(warm_folder *folder, bool creates, tp_error *error);

/* Held while a socket is replaced or removed. False if it is still taken at the deadline. */
bool warm_folder_lock(const warm_folder *folder, double deadline);
void warm_folder_unlock(const warm_folder *folder);

/* Both return a socket, or -1 with errno set. Connecting never waits; listening replaces a socket
 * of that name. */
int warm_connect(const warm_folder *folder, const char *name);
int warm_listen(const warm_folder *folder, const char *name);

/* True if the process at the other end is of this user. */
bool warm_is_own_peer(int connection);

#endif
