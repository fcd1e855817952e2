/* What a command and a background process say to each other.
 *
 *     command      JOB          request  [PAUSE, RESUME]...  [CANCEL]
 *     process           READY                                          DONE and a status
 *
 * Until a command has sent its whole request, either side may hang up, and the command does the job
 * itself. After that only DECLINED hands the job back, so no job is ever done twice. */
#ifndef TP_APP_WARM_PROTOCOL_H
#define TP_APP_WARM_PROTOCOL_H

#include "app/warm/warm.h"

#include <sys/types.h>

typedef enum warm_word {
    WARM_SAYS_NOTHING, /* the other end has hung up, or the deadline has passed */
    WARM_SAYS_JOB = 'J',
    WARM_SAYS_END = 'E', /* it is also sent to other builds' processes, so it must never change */
    WARM_SAYS_READY = 'R',
    WARM_SAYS_DECLINED = 'N',
    WARM_SAYS_PAUSE = 'P',
    WARM_SAYS_RESUME = 'G',
    WARM_SAYS_CANCEL = 'C',
    WARM_SAYS_DONE = 'D'
} warm_word;

/* Each message is two bytes: the word, and a signed value. Saying is safe in a signal handler. */
bool warm_say(int connection, warm_word word, int value);

/* Deadlines are by tp_now. `value` may be NULL. */
warm_word warm_hear(int connection, double deadline, int *value);

/* For poll: what is left until the deadline, rounded up. */
int warm_milliseconds_until(double deadline);

enum {
    WARM_FOLDER_FILE = 3, /* after the three standard streams */
    WARM_FILES
};

typedef struct warm_request {
    int files[WARM_FILES];
    mode_t umask;
    double seconds;
    int argc;
    char **argv, **environment; /* each ends with NULL */
    char *text;                 /* what they point into */
} warm_request;

/* Sends the job with this process's streams, working folder, umask and environment. */
bool warm_request_send(int connection, const warm_job *job, double deadline);

/* Free the request even if this fails. */
bool warm_request_receive(int connection, warm_request *request, double deadline);
void warm_request_free(warm_request *request);

#endif
