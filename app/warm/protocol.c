#include "app/warm/protocol.h"

#include "base/host.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux gives a program at most 6 MiB of arguments and environment. */
#define MOST_TEXT_BYTES (8 * TP_MIB)

/* The descriptors come with it. The arguments and the variables follow, each ended by a zero. */
typedef struct header {
    double seconds;
    uint32_t umask, argument_count, variable_count, text_bytes;
} header;

typedef union files_message {
    struct cmsghdr head;
    char bytes[CMSG_SPACE(WARM_FILES * sizeof(int))];
} files_message;

int warm_milliseconds_until(double deadline)
{
    double left = 1e3 * (deadline - tp_now());
    return left <= 0 ? 0 : (int)TP_MIN(left + 1, INT_MAX);
}

/* After a call that moved no bytes: true if it is worth another try. */
static bool await(int connection, short events, ssize_t result, double deadline)
{
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        return false;
    struct pollfd ready = {.fd = connection, .events = events};
    return poll(&ready, 1, warm_milliseconds_until(deadline)) != 0;
}

static bool receive_all(int connection, void *data, size_t size, double deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(connection, (char *)data + done, size - done, 0);
        if (got <= 0 && !await(connection, POLLIN, got, deadline))
            return false;
        done += (size_t)TP_MAX(got, 0);
    }
    return true;
}

bool warm_say(int connection, warm_word word, int value)
{
    const int8_t message[2] = {(int8_t)word, (int8_t)value};
    return send(connection, message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

warm_word warm_hear(int connection, double deadline, int *value)
{
    uint8_t message[2];
    if (!receive_all(connection, message, sizeof message, deadline))
        return WARM_SAYS_NOTHING;
    if (value)
        *value = message[1] - (message[1] > INT8_MAX ? 256 : 0);
    return (warm_word)message[0];
}

static uint32_t add_words(tp_text *text, char **words)
{
    uint32_t count = 0;
    for (; words && words[count]; count++)
        tp_text_append(text, words[count], strlen(words[count]) + 1);
    return count;
}

static bool send_with_files(int connection, const tp_text *text, const int files[WARM_FILES],
                            double deadline)
{
    files_message control = {.bytes = {0}};
    control.head.cmsg_level = SOL_SOCKET;
    control.head.cmsg_type = SCM_RIGHTS;
    control.head.cmsg_len = CMSG_LEN(WARM_FILES * sizeof(int));
    memcpy(control.bytes + CMSG_LEN(0), files, WARM_FILES * sizeof(int));
    for (size_t done = 0; done < text->length;) {
        struct msghdr message = {.msg_iov = &(struct iovec){text->data + done, text->length - done},
                                 .msg_iovlen = 1,
                                 .msg_control = done ? NULL : &control,
                                 .msg_controllen = done ? 0 : sizeof control};
        ssize_t sent = sendmsg(connection, &message, MSG_NOSIGNAL);
        if (sent <= 0 && !await(connection, POLLOUT, sent, deadline))
            return false;
        done += (size_t)TP_MAX(sent, 0);
    }
    return true;
}

bool warm_request_send(int connection, const warm_job *job, double deadline)
{
    header head = {.seconds = job->seconds, .umask = umask(0)};
    umask(head.umask);
    tp_text text = {0};
    tp_text_append(&text, (const char *)&head, sizeof head);
    head.argument_count = add_words(&text, job->argv);
    head.variable_count = add_words(&text, environ);
    head.text_bytes = (uint32_t)(text.length - sizeof head);
    if (!text.failed)
        memcpy(text.data, &head, sizeof head);
    int folder = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int files[WARM_FILES] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, folder};
    bool ok = !text.failed && folder >= 0 && send_with_files(connection, &text, files, deadline);
    if (folder >= 0)
        close(folder);
    tp_text_free(&text);
    return ok;
}

static bool receive_header(int connection, header *head, int files[WARM_FILES], double deadline)
{
    files_message control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){head, sizeof *head},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got;
    while ((got = recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) <= 0) {
        if (!await(connection, POLLIN, got, deadline))
            return false;
    }
    if (message.msg_controllen >= CMSG_LEN(0) && control.head.cmsg_type == SCM_RIGHTS)
        memcpy(files, control.bytes + CMSG_LEN(0),
               TP_MIN(control.head.cmsg_len - CMSG_LEN(0), WARM_FILES * sizeof(int)));
    return files[WARM_FILES - 1] >= 0 &&
           receive_all(connection, (char *)head + got, sizeof *head - (size_t)got, deadline);
}

/* Returns what follows the words, or NULL if the text ends before them. */
static char *split(char *text, const char *end, uint32_t count, char ***words)
{
    *words = text ? tp_alloc((size_t)count + 1, sizeof **words, NULL) : NULL;
    for (uint32_t i = 0; *words && i < count; i++) {
        char *zero = memchr(text, '\0', (size_t)(end - text));
        if (!zero)
            return NULL;
        (*words)[i] = text;
        text = zero + 1;
    }
    return *words ? text : NULL;
}

bool warm_request_receive(int connection, warm_request *request, double deadline)
{
    *request = (warm_request){.files = {-1, -1, -1, -1}};
    header head;
    if (!receive_header(connection, &head, request->files, deadline) || !(head.seconds > 0) ||
        head.text_bytes > MOST_TEXT_BYTES || head.argument_count == 0 ||
        (uint64_t)head.argument_count + head.variable_count > head.text_bytes)
        return false;
    request->seconds = head.seconds;
    request->umask = head.umask;
    request->argc = (int)head.argument_count;
    request->text = malloc(head.text_bytes);
    if (!request->text || !receive_all(connection, request->text, head.text_bytes, deadline))
        return false;
    const char *end = request->text + head.text_bytes;
    char *variables = split(request->text, end, head.argument_count, &request->argv);
    return split(variables, end, head.variable_count, &request->environment) == end;
}

void warm_request_free(warm_request *request)
{
    for (int i = 0; i < WARM_FILES; i++) {
        if (request->files[i] >= 0)
            close(request->files[i]);
    }
    free(request->argv);
    free(request->environment);
    free(request->text);
    *request = (warm_request){.files = {-1, -1, -1, -1}};
}
